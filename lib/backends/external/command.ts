/** One command of a hosted back end: its admission, its clock and its result. */
import type { Admission, CommandRequest, Question } from '../../addon/binding.js';
import { type Failure, messageOf, SandboxError, SandboxErrorCode } from '../../base/errors.js';
import { signalName } from '../../base/signals.js';
import type { OutputStream, Violation } from '../../base/types.js';
import type { BackendResult, BackendSession, CommandControl, CommandEvents } from '../backend.js';
import { Capture } from './capture.js';
import { Gate } from './gate.js';
import type { Driver, Ending, Job, Runner } from './runner.js';

const MAX_VIOLATIONS = 1000;
const START_WAIT_MS = 60_000;
const STOP_WAIT_MS = 10_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const KILLED = 9;

function failureOf(error: unknown): Failure {
  if (!(error instanceof SandboxError))
    return { code: SandboxErrorCode.EXECUTION_FAILED, message: messageOf(error), cause: error };
  const { code, message, field, cause } = error;
  return cause === undefined ? { code, message, field } : { code, message, field, cause };
}

function explain(breach: Ending['breach'], limits: Admission): Failure {
  if (breach === 'time') {
    const message = `the command ran past its timeout of ${limits.timeoutMs / 1000} s and was ended. Raise timeout, or set it to null.`;
    return { code: SandboxErrorCode.TIMEOUT, message };
  }
  const [option, amount] =
    breach === 'memory'
      ? ['memoryLimit', `${Math.floor(limits.memoryBytes / 2 ** 20)} MiB`]
      : ['processLimit', limits.processes];
  const message = `the command went over its ${option} of ${amount} and was ended. Raise ${option}, or have it do less at once.`;
  return { code: SandboxErrorCode.RESOURCE_LIMIT, message };
}

export class HostedCommand implements Job {
  admission!: Admission;
  policy!: Buffer;
  readonly gate: Gate;
  readonly done: Promise<void>;
  #resolveDone!: () => void;
  readonly #began = performance.now();
  readonly #captures: Record<OutputStream, Capture>;
  readonly #violations = new Map<string, Violation>();
  readonly #questions = new Set<number>();
  #waiting: ((driver: Driver) => void)[] = [];
  #driver: Driver | undefined;
  #gaps = '';
  #stop: Failure | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** What is left of its time, and since when the clock runs. */
  #clock = { leftMs: 0, since: 0 };
  #started = false;
  #ended = false;

  constructor(
    readonly core: BackendSession,
    readonly runner: Runner,
    readonly request: CommandRequest,
    readonly events: CommandEvents,
  ) {
    const { command: _, cwd: __, ...rules } = request;
    this.gate = new Gate(core, { ...rules, view: runner.view });
    const { maxOutputBytes } = request;
    this.#captures = { stdout: new Capture(maxOutputBytes), stderr: new Capture(maxOutputBytes) };
    this.done = new Promise((resolve) => {
      this.#resolveDone = resolve;
    });
  }

  /** `admitted` hears of the admission before anything runs. */
  async run(admitted: (admission: Admission) => void): Promise<void> {
    try {
      await this.#admit();
      admitted(this.admission);
      if (this.#ended) return;
      const driver = await this.runner.start(this);
      this.#driver = driver;
      if (this.#stop) driver.stop();
      else if (!this.#started && !this.#ended) this.#awaitStart();
      for (const action of this.#waiting.splice(0)) action(driver);
    } catch (error) {
      this.end({ failure: failureOf(error) });
    }
  }

  get control(): CommandControl {
    const drive = (action: (driver: Driver) => void) => {
      if (this.#ended) return;
      if (this.#driver) action(this.#driver);
      else this.#waiting.push(action);
    };
    return {
      write: (data) => {
        const copy = Buffer.from(data);
        drive((it) => it.write(copy));
      },
      endInput: () => drive((it) => it.endInput()),
      pause: (stream, paused) => drive((it) => it.pause(stream, paused)),
      signal: (signal) => drive((it) => it.signal(signal)),
      resize: (cols, rows) => drive((it) => it.resize(cols, rows)),
      answer: (question, allow) => {
        if (!this.#questions.delete(question)) return;
        drive((it) => it.answer(question, allow));
        this.#runClock();
      },
      abort: () => this.stop({ code: 'ABORT_ERR', message: 'The operation was aborted' }),
    };
  }

  stop(failure: Failure): void {
    if (this.#stop || this.#ended) return;
    this.#stop = failure;
    clearTimeout(this.#timer);
    const driver = this.#driver;
    const giveUp = () => {
      driver?.abandon();
      this.end({});
    };
    this.#timer = setTimeout(giveUp, driver ? STOP_WAIT_MS : 0);
    driver?.stop();
  }

  async confirm(): Promise<void> {
    if (!this.#ended && JSON.stringify(this.runner.gaps(this.admission)) !== this.#gaps)
      await this.#admit();
    if (this.#stop) throw new Error(this.#stop.message);
  }

  started(): void {
    if (this.#started || this.#ended) return;
    this.#started = true;
    if (!this.#stop) clearTimeout(this.#timer);
    this.#clock.leftMs = this.admission.timeoutMs;
    this.#runClock();
    this.events.started();
  }

  output(stream: OutputStream, bytes: Buffer): void {
    if (this.#ended || bytes.length === 0) return;
    this.started();
    this.#captures[stream].add(bytes);
    if (this.request.stream) this.events.output(stream, bytes);
  }

  written(): void {
    queueMicrotask(() => this.#ended || this.events.written());
  }

  refused(violation: Violation): void {
    if (this.#violations.size <= MAX_VIOLATIONS)
      this.#violations.set(`${violation.operation} ${violation.target}`, violation);
  }

  asked(question: Question): void {
    if (this.#ended || this.#stop) return;
    if (this.#questions.size === 0) this.#clock.leftMs -= performance.now() - this.#clock.since;
    clearTimeout(this.#timer);
    this.#questions.add(question.id);
    this.events.asked?.(question);
  }

  end({ breach, failure, ...facts }: Ending): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#waiting = [];
    clearTimeout(this.#timer);
    const duration = performance.now() - this.#began;
    const cause = this.#stop ?? failure ?? (breach && explain(breach, this.admission));
    this.gate
      .close()
      .catch(() => [])
      .then((refusals) => {
        for (const violation of refusals) this.refused(violation);
        this.events.ended(cause, this.#started ? this.#result(facts, duration) : undefined);
        this.#resolveDone();
      });
  }

  async #admit(): Promise<void> {
    const gaps = this.runner.gaps(this.admission);
    const view = { ...this.runner.view, gaps };
    const { value, data } = await this.core.call({ ...this.request, view, call: 'admit' });
    this.#gaps = JSON.stringify(gaps);
    this.admission = value as Admission;
    this.policy = data as Buffer;
  }

  #awaitStart(): void {
    const message = 'the sandbox did not answer, so the command was dropped';
    const giveUp = () => this.stop({ code: SandboxErrorCode.EXECUTION_FAILED, message });
    this.#timer = setTimeout(giveUp, START_WAIT_MS);
  }

  #runClock(): void {
    if (!this.admission.timeoutMs || this.#questions.size > 0 || this.#stop || this.#ended) return;
    const stepMs = Math.min(Math.max(this.#clock.leftMs, 0), LONGEST_TIMER_MS);
    this.#clock.since = performance.now();
    this.#timer = setTimeout(() => {
      this.#clock.leftMs -= stepMs;
      if (this.#clock.leftMs > 0) this.#runClock();
      else this.stop(explain('time', this.admission));
    }, stepMs);
  }

  #result(
    { signal, ...facts }: Omit<Ending, 'breach' | 'failure'>,
    duration: number,
  ): BackendResult {
    const { stdout, stderr } = this.#captures;
    const violations = [...this.#violations.values()];
    const number = signal ?? (facts.exitCode === undefined ? KILLED : 0);
    return {
      exitCode: 128 + number,
      resources: { cpuMs: 0, peakMemoryBytes: 0 },
      changesTruncated: false,
      ...facts,
      stdout: stdout.text(),
      stderr: stderr.text(),
      truncated: stdout.truncated || stderr.truncated,
      signal: signalName(number),
      sandboxed: true,
      duration,
      violations: violations.slice(0, MAX_VIOLATIONS),
      violationsTruncated: facts.violationsTruncated || violations.length > MAX_VIOLATIONS,
      unenforced: this.admission.unenforced,
    };
  }
}
