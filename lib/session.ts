import type { BackendSession } from './backends/backend.js';
import { SandboxError, SandboxErrorCode } from './errors.js';
import type { CheckedSession } from './options.js';
import { Staged } from './staged.js';

/** A caller's own ids are never empty. */
export const DEFAULT_SESSION_ID = '';

export class Session {
  /** What `openSession` gave, if it was called. */
  readonly options = new Staged<CheckedSession | undefined>(undefined);
  /** The workspace of the command that opened the session, if one did. */
  readonly firstWorkspace: string | undefined;
  running = 0;
  readonly #backend: BackendSession;
  #closed = false;

  constructor(backend: BackendSession, firstWorkspace?: string) {
    this.#backend = backend;
    this.firstWorkspace = firstWorkspace;
  }

  /** Unknown until the `openSession` that made the session has succeeded. */
  get workspace(): string | undefined {
    return this.options.accepted?.workspace ?? this.firstWorkspace;
  }

  /** Throws if the session was closed while the caller waited. */
  get backend(): BackendSession {
    if (!this.#closed) return this.#backend;
    throw new SandboxError(
      SandboxErrorCode.EXECUTION_FAILED,
      'cleanup() closed the session before this call could start.',
    );
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#backend.close();
  }
}
