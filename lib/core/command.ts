import { StringDecoder } from 'node:string_decoder';
import type { CommandRequest, Question } from '../addon/binding.js';
import type { BackendResult, CommandControl, CommandEvents } from '../backends/backend.js';
import {
  AbortError,
  type Failure,
  messageOf,
  SandboxError,
  SandboxErrorCode,
  toSandboxError,
} from '../base/errors.js';
import type { ExecuteResult, OutputStream, Violation } from '../base/types.js';
import { diagnose } from './hints/diagnose.js';
import { OutputSample } from './hints/output-sample.js';
import type { CheckedCommand } from './options.js';
import type { Session } from './session.js';
import type { ShellRun } from './shell/run.js';

/** Follows a command for `spawn`. Its methods must not throw. */
export interface CommandObserver
  extends Omit<CommandEvents, 'asked' | 'violated' | 'scriptEnded' | 'ended'> {
  ended(result: ExecuteResult | undefined): void;
}

/** Follows a command for its instance. Its methods must not throw. */
export interface CommandWatcher {
  /** The paths that the user has let it write. */
  readonly allowedPaths: string[];
  asked(question: Question): void;
  violated(violations: Violation[]): void;
  /** The caller gets this result, and the command's jobs go on. */
  scriptEnded(result: ExecuteResult): void;
  /** Comes once, before the caller hears of the result. `error` is what the call rejects with. */
  ended(result: ExecuteResult | undefined, error: unknown): void;
}

/** One command, from the call that asked for it to its result. It may have to wait to start. */
export class Command implements CommandEvents {
  readonly result: Promise<ExecuteResult>;
  /** Set before the launch, if this is one run of a shell. */
  shellRun: ShellRun | undefined;
  #resolve!: (result: ExecuteResult) => void;
  #reject!: (error: unknown) => void;
  readonly #observer: CommandObserver | undefined;
  #call: CheckedCommand | undefined;
  #watcher: CommandWatcher | undefined;
  #control: CommandControl | undefined;
  #waiting: ((control: CommandControl) => void)[] = [];
  #decoders: Record<OutputStream, StringDecoder> | undefined;
  #handlerFailure: { cause: unknown } | undefined;
  #started: { session: Session; request: CommandRequest } | undefined;
  readonly #sample = new OutputSample();
  #stopReason: Error | undefined;
  /** Set once jobs have outlived the script. It resolves when the caller has its result. */
  #scriptReported: Promise<void> | undefined;
  #ended = false;

  constructor(observer?: CommandObserver) {
    this.#observer = observer;
    this.result = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  /** Takes on the call's `signal` and `onOutput`. */
  prepare(call: CheckedCommand, watcher: CommandWatcher): void {
    this.#call = call;
    this.#watcher = watcher;
    call.signal?.addEventListener('abort', this.#abort);
    if (call.onOutput)
      this.#decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  }

  /** Does nothing if the command was aborted while it waited. */
  start(session: Session, request: CommandRequest): void {
    if (this.#ended) return;
    const control = session.backend.start(request, this);
    this.#started = { session, request };
    this.#control = control;
    for (const action of this.#waiting.splice(0)) action(control);
  }

  /** Runs `action` now, or at the start if that is still to come. After the end it is dropped. */
  control(action: (control: CommandControl) => void): void {
    if (this.#ended) return;
    if (this.#control) action(this.#control);
    else this.#waiting.push(action);
  }

  /** See `CommandControl.cut`. A command that has not started has nothing to cut. */
  async cut(): Promise<void> {
    if (!this.#ended) await this.#control?.cut();
  }

  /** Ends it as its `signal` would. */
  stop(reason: Error): void {
    this.#stopReason = reason;
    this.#abort();
  }

  /** Rejects a command that was not started. */
  fail(error: unknown): void {
    if (!this.#ended) this.#finish(undefined, error);
  }

  started(): void {
    this.#observer?.started();
  }

  output(stream: OutputStream, bytes: Buffer): void {
    this.#sample.add(stream, bytes);
    if (this.#decoders) this.#report(this.#decoders[stream].write(bytes), stream);
    this.#observer?.output(stream, bytes);
  }

  written(): void {
    this.#observer?.written();
  }

  asked(question: Question): void {
    this.#watcher?.asked(question);
  }

  violated(violations: Violation[]): void {
    this.#watcher?.violated(violations);
  }

  scriptEnded(result: BackendResult): void {
    this.#flushOutput();
    this.#call?.signal?.removeEventListener('abort', this.#abort);
    this.shellRun?.scriptEnded(result, false);
    this.#scriptReported = Promise.resolve(this.#diagnose(undefined, result)).then(() => {
      const error = this.#errorFor(undefined, result);
      if (error) this.#reject(error);
      else this.#resolve(result);
      this.#watcher?.scriptEnded(result);
    });
  }

  ended(failure: Failure | undefined, result: BackendResult | undefined): void {
    this.#flushOutput();
    if (result && !this.#scriptReported) this.shellRun?.scriptEnded(result, failure !== undefined);
    const finish = () => this.#finish(result, this.#errorFor(failure, result));
    const pending = result && this.#diagnose(failure, result);
    if (pending || this.#scriptReported) Promise.all([pending, this.#scriptReported]).then(finish);
    else finish();
  }

  #flushOutput(): void {
    if (!this.#decoders) return;
    this.#report(this.#decoders.stdout.end(), 'stdout');
    this.#report(this.#decoders.stderr.end(), 'stderr');
  }

  #diagnose(failure: Failure | undefined, result: BackendResult): Promise<void> | undefined {
    const allowed = this.#watcher?.allowedPaths ?? [];
    return (
      this.#started &&
      diagnose({ ...this.#started, result, failure, sample: this.#sample, allowed })
    );
  }

  #errorFor(failure: Failure | undefined, result: ExecuteResult | undefined): Error | undefined {
    if (this.#handlerFailure) {
      const { cause } = this.#handlerFailure;
      const message = `onOutput threw, so the command was ended: ${messageOf(cause)}`;
      return new SandboxError(SandboxErrorCode.EXECUTION_FAILED, message, { cause, result });
    }
    if (failure?.code === 'ABORT_ERR')
      return new AbortError(this.#stopReason ?? this.#call?.signal?.reason, result);
    return failure && toSandboxError(failure, result);
  }

  #finish(result: ExecuteResult | undefined, error: unknown): void {
    if (result !== undefined && error === undefined) this.#resolve(result);
    else this.#reject(error);
    this.#ended = true;
    this.#waiting.length = 0;
    this.#call?.signal?.removeEventListener('abort', this.#abort);
    this.#watcher?.ended(result, error);
    // It leads to the instance, which a process that the caller keeps must not keep alive.
    this.#watcher = this.#started = undefined;
    this.#observer?.ended(result);
    this.shellRun?.ended(this.#scriptReported && result, error);
  }

  readonly #abort = (): void => {
    if (this.#control) this.#control.abort();
    else this.fail(new AbortError(this.#stopReason ?? this.#call?.signal?.reason));
  };

  #report(text: string, stream: OutputStream): void {
    const onOutput = this.#call?.onOutput;
    if (text === '' || this.#handlerFailure) return;
    try {
      const returned: unknown = onOutput?.(text, stream);
      if (returned instanceof Promise) returned.catch((cause) => this.#handlerThrew(cause));
    } catch (cause) {
      this.#handlerThrew(cause);
    }
  }

  #handlerThrew(cause: unknown): void {
    if (this.#ended) process.emitWarning(`onOutput threw after the end: ${messageOf(cause)}`);
    this.#handlerFailure ??= { cause };
    this.control((control) => control.abort());
  }
}
