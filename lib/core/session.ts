import type { BackendSession } from '../backends/backend.js';
import { SandboxError, SandboxErrorCode } from '../base/errors.js';
import { SessionApprovals } from './ask/session-approvals.js';
import type { CheckedSession } from './options.js';
import { ValidatedValue } from './validated-value.js';

/** A caller's own ids are never empty. */
export const DEFAULT_SESSION_ID = '';

export class Session {
  /** What `openSession` gave, if it was called. */
  readonly options = new ValidatedValue<CheckedSession | undefined>(undefined);
  /** The workspace of the command that opened the session, if one did. */
  readonly firstWorkspace: string | undefined;
  readonly approvals = new SessionApprovals();
  /** Those that have not ended. */
  readonly commands = new Set<{ cut(): Promise<void> }>();
  readonly #closeListeners = new Set<() => void>();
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

  /** For a command that the back end does not know yet. Returns the function that undoes it. */
  onClose(listener: () => void): () => void {
    if (this.#closed) queueMicrotask(listener);
    this.#closeListeners.add(listener);
    return () => this.#closeListeners.delete(listener);
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const listener of this.#closeListeners) listener();
    await this.#backend.close();
  }
}
