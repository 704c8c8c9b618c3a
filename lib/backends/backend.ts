/** What the public classes need from a back end. */

import type {
  CallRequest,
  CommandRequest,
  PolicyRequest,
  Question,
  Reply,
} from '../addon/binding.js';
import type { Failure } from '../base/errors.js';
import type { ExecuteResult, OutputStream, SandboxStatus, Violation } from '../base/types.js';

export type BackendStatus = Omit<SandboxStatus, 'enabled' | 'mode' | 'platform'>;

export interface Backend {
  status(): BackendStatus;
  /** Throws SANDBOX_UNAVAILABLE if the back end could not be loaded. */
  openSession(): BackendSession;
}

/** Nothing may be asked of it once `close` was called. */
export interface BackendSession {
  start(request: CommandRequest, events: CommandEvents): CommandControl;
  /** Takes its copy of `data` before it returns. Rejects with a SandboxError. */
  call(request: CallRequest, data?: Uint8Array): Promise<CallAnswer>;
  /** Ends its commands, and resolves when all it made is gone. */
  close(): Promise<unknown>;
}

export interface CallAnswer {
  value: unknown;
  data: Buffer | undefined;
}

/** A result before its hints are worked out. */
export interface BackendResult extends ExecuteResult {
  /** The command exited and left processes running, which were killed. */
  jobsEnded?: boolean;
  /** See `Wrapper.stateFile`. */
  shellState?: string;
}

/** They are never called from inside a method of the back end, and must not throw. */
export interface CommandEvents {
  started(): void;
  output(stream: OutputStream, bytes: Buffer): void;
  /** One `write` was taken or dropped. */
  written(): void;
  /** Only for a request with `ask`. The call waits until `answer` replies. */
  asked?(question: Question): void;
  /** The result lists them again. */
  violated?(violations: Violation[]): void;
  /** Only for a request with a `wrapper`, whose jobs go on. `ended` then has only what came later. */
  scriptEnded?(result: BackendResult): void;
  /** The last event, with one of the two or both. */
  ended(failure: Failure | undefined, result: BackendResult | undefined): void;
}

/** Every method may be called before the command has started and after it has ended. */
export interface CommandControl {
  write(data: Uint8Array): void;
  endInput(): void;
  pause(stream: OutputStream, paused: boolean): void;
  signal(signal: number): void;
  resize(cols: number, rows: number): void;
  answer(question: number, reply: Reply): void;
  /** Returns false if these network rules cannot reach the command. */
  setNetwork(rules: PolicyRequest): boolean;
  /** Resolves once the command's checkpoint has started afresh, or the command has ended. */
  cut(): Promise<void>;
  keepAlive(keep: boolean): void;
  abort(): void;
}
