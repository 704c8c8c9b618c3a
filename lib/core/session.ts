import type { BackendSession } from '../backends/backend.js';
import { SandboxError, SandboxErrorCode } from '../base/errors.js';
import type { RunningCommand } from '../base/settings-types.js';
import type { SettingsSource, SettingsWatcher } from '../settings/manager.js';
import { Permissions } from './ask/permissions.js';
import type { CheckedSession } from './options.js';
import { ValidatedValue } from './validated-value.js';

/** A caller's own ids are never empty. */
export const DEFAULT_SESSION_ID = '';

/** A command that has not ended. */
export interface SessionCommand {
  /** See `CommandControl.cut`. */
  cut(): Promise<void>;
  /** Undefined until it has started. */
  describe(): RunningCommand | undefined;
  /** Applies what it can of the settings and the permissions as they are now. */
  followRules(): void;
  stop(): void;
}

export class Session implements SettingsWatcher {
  /** What `openSession` gave, if it was called. */
  readonly options = new ValidatedValue<CheckedSession | undefined>(undefined);
  /** The workspace of the command that opened the session, if one did. */
  readonly firstWorkspace: string | undefined;
  /** Tells it from every other session of this process. */
  readonly key = Math.random().toString(36).slice(2);
  readonly permissions: Permissions;
  readonly commands = new Set<SessionCommand>();
  readonly #closeListeners = new Set<() => void>();
  readonly #backend: BackendSession;
  #source: SettingsSource | undefined;
  #closed = false;

  constructor(backend: BackendSession, onPermissions: () => void, firstWorkspace?: string) {
    this.#backend = backend;
    this.firstWorkspace = firstWorkspace;
    this.permissions = new Permissions(() => {
      for (const command of this.commands) command.followRules();
      onPermissions();
    });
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

  get busy(): boolean {
    return this.commands.size > 0;
  }

  /** Reads the settings, and from now on passes their changes to the permissions and the commands. */
  follow(source: SettingsSource | undefined): void {
    if (source === undefined || this.#closed) return;
    source.store.current();
    if (this.#source) return;
    this.permissions.follow(source.store);
    this.#source = source;
    source.watchers.add(this);
  }

  settingsChanged(): void {
    if (this.#source) this.permissions.follow(this.#source.store);
    for (const command of this.commands) command.followRules();
  }

  /** For a command that the back end does not know yet. Returns the function that undoes it. */
  onClose(listener: () => void): () => void {
    if (this.#closed) queueMicrotask(listener);
    this.#closeListeners.add(listener);
    return () => this.#closeListeners.delete(listener);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#source?.watchers.delete(this);
    for (const listener of this.#closeListeners) listener();
    this.permissions.revoke();
    await this.#backend.close();
  }
}
