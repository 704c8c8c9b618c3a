/** A command in a container. It speaks native/ipc/protocol.h with its supervisor there. */
import path from 'node:path';
import { type Failure, SandboxErrorCode } from '../../base/errors.js';
import type { FileChange, OutputStream } from '../../base/types.js';
import type { Driver, Ending, Job } from '../external/runner.js';
import { type Field, frame, type Reader, splitFrames } from '../external/wire.js';
import type { Container, Limits, Tenant } from './container.js';
import { type Channel, Message } from './tunnel.js';

enum Order {
  Start,
  Signal,
  Resize,
  Stop,
  Answer,
  Started,
  Failed,
  Violation,
  Ask,
  End,
}

const BREACHES = [null, null, 'time', 'memory', 'processes'] as const;
const CHANGES = [null, 'created', 'modified', 'deleted'] as const;
const CODES = [null, ...Object.values(SandboxErrorCode)];
/** Linux's, whatever the host is. */
const ERRNO = { ENOENT: 2, EACCES: 13, ECONNREFUSED: 111 };
const LONGEST_ARGUMENT = 120_000;
const MAX_QUESTIONS = 32;
const MAX_CHANGES = 10_000;
const BASE_ENV = ['PATH=/usr/local/bin:/usr/bin:/bin', 'HOME=/home/sandbox', 'LANG=C.UTF-8'];

function environmentOf({ request, admission }: Job, imageEnv: string[]): Map<string, string> {
  const entries = [...BASE_ENV, ...imageEnv, ...admission.environment];
  const all = new Map(entries.map((entry) => [entry.split('=', 1)[0], entry]));
  for (const [name, value] of Object.entries(request.env ?? {}))
    if (value === null) all.delete(name);
  return all;
}

/** Gives the arguments, and the script where it is too long to be one of them. */
function programOf({ request: { command, shell } }: Job, usualShell: string): [string[], string] {
  if (Array.isArray(command)) return [command, ''];
  const program = shell ?? (usualShell || 'sh');
  if (Buffer.byteLength(command) > LONGEST_ARGUMENT) return [[program], command];
  return [[program, '-c', command.replace(/^[-+]/, ' $&')], ''];
}

export class ContainerCommand implements Driver, Tenant {
  readonly limits: Limits;
  readonly #id: number;
  readonly #release: () => void;
  /** For each question, the destination that it is about, if it is about one. */
  readonly #questions = new Map<number, string | undefined>();
  readonly #approved = new Set<string | undefined>();
  #channels: Record<'orders' | 'stdin' | OutputStream, Channel> | undefined;
  #ending: Ending | undefined;
  #password: string | undefined;

  constructor(
    readonly container: Container,
    readonly job: Job,
  ) {
    this.limits = job.admission;
    this.#id = container.tunnel.newId();
    this.#release = container.hold();
    container.tenants.set(this.#id, this);
  }

  async start(): Promise<this> {
    try {
      await this.container.fitLimits();
      await this.job.confirm();
      if (this.container.ending) this.#end(0);
      else this.#order();
      return this;
    } catch (error) {
      this.#leave();
      throw error;
    }
  }

  write(data: Uint8Array): void {
    this.#channels?.stdin.write(data, () => this.job.written());
  }

  endInput(): void {
    this.#channels?.stdin.finish();
  }

  pause(stream: OutputStream, paused: boolean): void {
    this.#channels?.[stream].hold(paused);
  }

  signal(signal: number): void {
    this.#send(Order.Signal, signal);
  }

  resize(cols: number, rows: number): void {
    this.#send(Order.Resize, cols, rows);
  }

  answer(question: number, allow: boolean): void {
    if (allow) this.#approved.add(this.#questions.get(question));
    this.#send(Order.Answer, question, allow);
  }

  stop(): void {
    this.#send(Order.Stop);
  }

  abandon(): void {
    this.container.remove('a command in it could not be ended');
  }

  connect(type: Message, channel: Channel, body: Reader): void {
    if (type === Message.Dial) {
      const [claimsYes, target] = [body.number(), body.text()];
      this.#dial(channel, target, claimsYes !== 0 && this.#approved.has(target));
    } else {
      this.#password ??= body.text();
      this.#admitToProxy(channel, this.#password);
    }
  }

  async #dial(channel: Channel, target: string, approved: boolean): Promise<void> {
    try {
      const socket = await this.job.gate.dial(target, approved);
      channel.send(Message.Dialed, 0);
      channel.join(socket);
    } catch (error) {
      channel.send(
        Message.Dialed,
        Object(error).code === 'EACCES' ? ERRNO.EACCES : ERRNO.ECONNREFUSED,
      );
      channel.drop();
    }
  }

  async #admitToProxy(channel: Channel, password: string): Promise<void> {
    try {
      channel.join(await this.job.gate.enter(password));
      channel.send(Message.Dialed, 0);
    } catch {
      channel.drop();
    }
  }

  #send(order: Order, ...fields: Field[]): void {
    this.#channels?.orders.write(frame(order, ...fields));
  }

  #order(): void {
    const { job, container } = this;
    const { request, admission } = job;
    const [orders, stdin, stdout, stderr] = [0, 1, 2, 3].map((it) =>
      container.tunnel.open(this.#id + it),
    );
    this.#channels = { orders, stdin, stdout, stderr };
    orders.onData = splitFrames((type, body) => this.#take(type, body));
    orders.onDrop = (kills) => this.#end(kills);
    stdout.onData = (bytes) => job.output('stdout', bytes);
    stderr.onData = (bytes) => job.output('stderr', bytes);

    const env = environmentOf(job, container.blueprint.facts.imageEnv);
    const { reportReads = false, ask = false, pty, command } = request;
    const searchPath = env.get('PATH')?.slice('PATH='.length) ?? '';
    const watchReads = admission.deniesInside || reportReads;
    orders.send(
      Message.Run,
      job.policy,
      searchPath,
      watchReads,
      reportReads,
      pty !== undefined,
      ask,
    );
    const [argv, script] = programOf(job, container.shell);
    const limits = [admission.timeoutMs, pty?.cols ?? 0, pty?.rows ?? 0];
    this.#send(
      Order.Start,
      argv,
      [...env.values()],
      script,
      admission.cwd,
      !Array.isArray(command),
      ...limits,
    );
    if (!request.input) stdin.finish();
  }

  #take(type: Order, body: Reader): void {
    if (type === Order.Started) {
      this.job.started();
    } else if (type === Order.Violation) {
      const violation = body.violation();
      // One that is out of the sandbox's sight may be about nothing at all.
      if (!body.number())
        this.job.refused({ ...violation, target: this.#onHost(violation.target) });
    } else if (type === Order.Ask) {
      this.#takeQuestion(body);
    } else if (type === Order.Failed) {
      this.#ending = { failure: readFailure(body) };
    } else if (type === Order.End) {
      this.#ending = this.#readEnding(body);
    }
  }

  #takeQuestion(body: Reader): void {
    const [id, { operation, target, ...why }, later] = [
      body.number(),
      body.violation(),
      body.number(),
    ];
    if (id >= MAX_QUESTIONS || this.#questions.has(id)) throw new RangeError('a bad question');
    const network = operation === 'network';
    this.#questions.set(id, network ? target : undefined);
    // No answer can open the image's files, and one for the session would open the host's.
    if (!network && !this.#bindOf(target)) this.#send(Order.Answer, id, false);
    else
      this.job.asked({
        id,
        operation: network ? 'network' : 'write',
        target: this.#onHost(target),
        ...why,
        later: later !== 0,
      });
  }

  #readEnding(body: Reader): Ending {
    const breach = body.oneOf(BREACHES) ?? undefined;
    const [exitCode, signal, cpuMs, peakMemoryBytes, , , jobs] = Array.from({ length: 7 }, () =>
      body.number(),
    );
    this.job.started();
    this.job.output('stdout', body.bytes());
    const [violationsTruncated, known] = [body.number() !== 0, body.number()];
    const changes: FileChange[] = [];
    for (let kind = body.oneOf(CHANGES); kind; kind = body.oneOf(CHANGES)) {
      if (changes.push({ path: this.#onHost(body.text()), kind }) > MAX_CHANGES)
        throw new RangeError('too many changes');
    }
    return {
      ...{ breach, exitCode, signal, resources: { cpuMs, peakMemoryBytes }, violationsTruncated },
      ...(known ? { changes } : {}),
      jobsEnded: jobs !== 0,
      changesTruncated: body.number() !== 0,
    };
  }

  #bindOf(inside: string) {
    return this.job.admission.binds.findLast(({ target }) => `${inside}/`.startsWith(`${target}/`));
  }

  #onHost(inside: string): string {
    const bind = this.#bindOf(inside);
    return bind ? path.join(bind.source, inside.slice(bind.target.length)) : inside;
  }

  #leave(): void {
    for (const channel of Object.values(this.#channels ?? {}))
      channel.tunnel.channels.delete(channel.id);
    if (this.container.tenants.delete(this.#id)) this.#release();
  }

  #end(killsForMemory: number): void {
    const { ending: lost, tenants } = this.container;
    const message = lost
      ? `the container ended under the command: ${lost}. Check that Docker runs, and run it again; the next command starts a new one.`
      : "the sandbox's helper died under the command. The next command starts a new one.";
    const ending = this.#ending ?? {
      failure: { code: SandboxErrorCode.EXECUTION_FAILED, message },
    };
    // The kernel's count is the container's, so a command that went well beside others is spared.
    if (
      killsForMemory > 0 &&
      this.limits.memoryBytes &&
      (tenants.size === 1 || ending.exitCode !== 0)
    )
      Object.assign(ending, { breach: ending.breach ?? 'memory', failure: undefined });
    this.#leave();
    this.job.end(ending);
  }
}

function readFailure(body: Reader): Failure {
  const code = CODES[body.number()] ?? SandboxErrorCode.EXECUTION_FAILED;
  const [errno, message] = [body.number(), body.text().slice(0, 2000)];
  const [name] = Object.entries(ERRNO).find(([, number]) => number === errno) ?? [];
  return name
    ? { code, message, cause: Object.assign(new Error(name), { code: name }) }
    : { code, message };
}
