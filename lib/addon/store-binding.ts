/** What the addon exports for the settings. Data goes both ways as JSON text. */
import type { Outcome } from './binding.js';

export type StoreFailure = NonNullable<Outcome['error']>;

export type SettingsAction = 'update' | 'reset' | 'import';

/** How far the settings can be trusted, as `qs_settings_state` describes it. */
export type SettingsState = 'known' | 'mode-lost' | 'unread';

export interface StoreBinding {
  Store: new () => Store;
  /** The simple commands of a script, each ended by a NUL; undefined if it is nested too deeply. */
  commandsOf(script: string): string | undefined;
  /** What makes the command risky, if anything does. A script is read as `shell` reads it. */
  riskOf(command: string | string[], workspace: string, shell: string): string | undefined;
}

export interface Store {
  /** `defaults` is a SandboxConfig that sets everything. Either path may be `:memory:`. */
  open(
    path: string,
    defaults: string,
    logPath: string,
    logBytes: number,
    toAsciiDomain: (entry: string) => string,
  ): StoreFailure | undefined;
  /** The settings, unless they are those that it last gave. It waits `waitMs` at most for a lock. */
  poll(waitMs: number): string | undefined;
  /** It changes only when `poll` gives settings. */
  state(): SettingsState;
  /** Lays `config` over what is stored for an update, else over the defaults. */
  change(action: SettingsAction, config: string): StoreFailure | undefined;
  notes(): string | undefined;
  /** Queues an entry that lacks its `id` and `time`. It takes the place of `start`. */
  log(sessionId: string, entry: string, start?: string): void;
  /** Queues an entry that stands for a command until it ends. */
  logStart(sessionId: string, entry: string): void;
  logPending(): boolean;
  /** Resolves to an AuditPage. `before` is 0 for the newest entries. Those whose text starts with
   * `skip` are left out. */
  readLog(
    before: number,
    limit: number,
    sessionId: string | undefined,
    skip: string,
  ): Promise<string | StoreFailure>;
  /** Writes what is queued. From then on `log` writes at once. */
  stopLog(): void;
  /** Also writes the log, in the background if it is locked. The log stays usable. */
  close(): void;
}
