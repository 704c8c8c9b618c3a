/** The engine in C, which runs the commands of every back end. Only this module calls its core. */

import {
  type Admission,
  type Binding,
  type CallRequest,
  type CommandRequest,
  type Core,
  CoreEvent,
  type CoreOptions,
  type Outcome,
  type SlotReport,
} from '../addon/binding.js';
import { pruneWhenDue } from '../addon/cache-layers.js';
import { toFailure } from '../addon/failure.js';
import {
  type Failure,
  messageOf,
  SandboxError,
  SandboxErrorCode,
  toSandboxError,
} from '../base/errors.js';
import { hostEnv } from '../base/host.js';
import { signalName } from '../base/signals.js';
import type { ExecuteResult } from '../base/types.js';
import type {
  Backend,
  BackendSession,
  BackendStatus,
  CallAnswer,
  CommandControl,
  CommandEvents,
} from './backend.js';
import { undoStatus } from './undo-status.js';

/** The further events and methods of a command with an external slot. `Core` describes them. */
export interface SlotEvents {
  admitted(admission: Admission, policy: Buffer): void;
  orders(frames: Buffer, stop: boolean): void;
}

export interface SlotControl extends CommandControl {
  readonly id: number;
  restart(request: CommandRequest): void;
  feed(stream: 0 | 1 | 2, data: Uint8Array): void;
  report(report: SlotReport): void;
}

export interface CoreSession extends BackendSession {
  start(request: CommandRequest, events: CommandEvents & Partial<SlotEvents>): SlotControl;
}

interface Task {
  events?: CommandEvents & Partial<SlotEvents>;
  /** Whether its command writes to a cache layer. */
  caches?: boolean;
  /** Those who wait for a `Cut`, in order. */
  cuts?: (() => void)[];
  done(outcome: Outcome, first?: Buffer, second?: Buffer): void;
}

export class NativeBackend implements Backend {
  readonly #core: Core;
  readonly #tasks = new Map<number, Task>();
  readonly #helper: string;
  #lastId = 0;

  constructor(binding: Binding, options: CoreOptions) {
    this.#helper = options.helperPath;
    this.#core = new binding.Core(JSON.stringify(options), this.#onEvent.bind(this));
  }

  status(): BackendStatus {
    const request = JSON.stringify({ hostEnv: hostEnv() });
    const { brokered, ...status } = JSON.parse(callCore(() => this.#core.status(request)));
    return status.available ? { ...status, undo: undoStatus(brokered) } : status;
  }

  reprobe(): void {
    this.#core.reprobe();
  }

  openSession(): CoreSession {
    const session = ++this.#lastId;
    callCore(() => this.#core.openSession(session));
    return {
      start: (request, events) => this.#start(session, request, events),
      call: (request, data) => this.#call(session, request, data),
      close: async () => (await this.#ask((id) => this.#core.closeSession(id, session))).value,
    };
  }

  #start(session: number, request: CommandRequest, events: CommandEvents): SlotControl {
    const core = this.#core;
    const id = ++this.#lastId;
    callCore(() => core.start(id, session, requestText(request)));
    const cuts: (() => void)[] = [];
    this.#tasks.set(id, {
      events,
      cuts,
      caches: !(request.view?.external && request.view.ephemeral),
      done: (outcome, stdout, stderr) => endCommand(events, outcome, stdout, stderr),
    });
    return {
      write: (data) => core.write(id, data),
      endInput: () => core.endInput(id),
      pause: (stream, paused) => core.pause(id, stream === 'stdout' ? 1 : 2, paused),
      signal: (signal) => core.signal(id, signal),
      resize: (cols, rows) => core.resize(id, cols, rows),
      answer: (question, reply) => core.answer(id, question, reply),
      setNetwork: (rules) => core.setNetwork(id, JSON.stringify(rules)),
      cut: () =>
        new Promise((resolve) => {
          if (!this.#tasks.has(id)) return resolve();
          cuts.push(resolve);
          core.cut(id);
        }),
      keepAlive: (keep) => core.keepAlive(id, keep),
      abort: () => core.abort(id),
      id,
      restart: (changed) => core.restart(id, requestText(changed)),
      feed: (stream, data) => core.feed(id, stream, data),
      report: (report) => core.report(id, JSON.stringify(report, wellFormed)),
    };
  }

  #call(session: number, request: CallRequest, data?: Uint8Array): Promise<CallAnswer> {
    const { workspace, layers, grant, permitted, protect, hide, hostEnv, env, view, ...call } =
      request;
    const rules = JSON.stringify({
      workspace,
      layers,
      grant,
      permitted,
      protect,
      hide,
      hostEnv,
      env,
      view,
    });
    return this.#ask((id) =>
      this.#core.call(id, session, `${rules}\n${JSON.stringify(call)}`, data),
    );
  }

  #ask(send: (id: number) => void): Promise<CallAnswer> {
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId;
      callCore(() => send(id));
      this.#tasks.set(id, {
        done: ({ error, value }, data) =>
          error ? reject(toSandboxError(toFailure(error))) : resolve({ value, data }),
      });
    });
  }

  #onEvent(id: number, event: CoreEvent, detail: number | string, first?: Buffer, second?: Buffer) {
    const task = this.#tasks.get(id);
    switch (event) {
      case CoreEvent.Started:
        if (task?.caches) pruneWhenDue(this.#helper);
        return task?.events?.started();
      case CoreEvent.Output:
        return task?.events?.output(detail === 1 ? 'stdout' : 'stderr', first as Buffer);
      case CoreEvent.Written:
        return task?.events?.written();
      case CoreEvent.Asked:
        return task?.events?.asked?.(JSON.parse(detail as string));
      case CoreEvent.Violated:
        return task?.events?.violated?.(JSON.parse(detail as string));
      case CoreEvent.Admitted:
        return task?.events?.admitted?.(JSON.parse(detail as string), first as Buffer);
      case CoreEvent.Orders:
        return task?.events?.orders?.(first as Buffer, detail === 1);
      case CoreEvent.ScriptEnded:
        return endScript(this.#core, id, task?.events, detail as string, first, second);
      case CoreEvent.Cut:
        return task?.cuts?.shift()?.();
      case CoreEvent.Done:
        this.#tasks.delete(id);
        for (const resolve of task?.cuts ?? []) resolve();
        return task?.done(parseOutcome(detail as string), first, second);
    }
  }
}

function requestText({
  command,
  cwd,
  origin,
  wrapper,
  intercept,
  ...rules
}: CommandRequest): string {
  return `${JSON.stringify(rules)}\n${JSON.stringify({ command, cwd, origin, wrapper, intercept })}`;
}

/** A command chooses its files' names, and the core's JSON parser rejects half a surrogate pair. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? Buffer.from(value).toString() : value;
}

function callCore<Result>(call: () => Result): Result {
  try {
    return call();
  } catch (cause) {
    throw new SandboxError(SandboxErrorCode.EXECUTION_FAILED, messageOf(cause), { cause });
  }
}

function parseOutcome(text: string): Outcome {
  try {
    return JSON.parse(text);
  } catch (error) {
    return { error: unreadable(error) };
  }
}

function endCommand(events: CommandEvents, outcome: Outcome, stdout?: Buffer, stderr?: Buffer) {
  let failure = outcome.error && toFailure(outcome.error);
  let result: ExecuteResult | undefined;
  try {
    if (outcome.value) result = toResult(outcome.value, stdout, stderr);
  } catch (error) {
    failure ??= unreadable(error);
  }
  events.ended(failure, result);
}

/** If its result cannot be read, the command is ended, so that the caller does not wait for jobs. */
function endScript(
  core: Core,
  id: number,
  events: CommandEvents | undefined,
  outcome: string,
  stdout?: Buffer,
  stderr?: Buffer,
) {
  try {
    events?.scriptEnded?.(toResult(parseOutcome(outcome).value, stdout, stderr));
  } catch {
    core.abort(id);
  }
}

function toResult(value: unknown, stdout?: Buffer, stderr?: Buffer): ExecuteResult {
  const result = value as ExecuteResult;
  result.signal = signalName((value as { signal: number }).signal);
  result.stdout = stdout?.toString() ?? '';
  result.stderr = stderr?.toString() ?? '';
  return result;
}

function unreadable(error: unknown): Failure {
  const message = `The sandbox's answer could not be read: ${messageOf(error)}`;
  return { code: SandboxErrorCode.EXECUTION_FAILED, message };
}
