/** What the addon exports for the settings. Data goes both ways as JSON text. */
import type { Outcome } from './binding.js';

export type StoreFailure = NonNullable<Outcome['error']>;

export type SettingsAction = 'update' | 'reset' | 'import';

export interface StoreBinding {
  Store: new () => Store;
  /** The simple commands of a script, each ended by a NUL; undefined if it is nested too deeply. */
  commandsOf(script: string): string | undefined;
  /** What makes the command risky, if anything does. */
  riskOf(command: string | string[], workspace: string): string | undefined;
}

export interface Store {
  /** `defaults` is a SandboxConfig that sets everything. Either path may be `:memory:`. */
  open(path: string, defaults: string, logPath: string, logBytes: number): StoreFailure | undefined;
  /** The settings, unless they are those that it last gave. */
  poll(): string | undefined;
  /** Lays `config` over what is stored for an update, else over the defaults. */
  change(action: SettingsAction, config: string): StoreFailure | undefined;
  notes(): string | undefined;
  /** Queues an entry that lacks its `id` and `time`. */
  log(sessionId: string, entry: string): void;
  /** Resolves to an AuditPage. `before` is 0 for the newest entries. */
  readLog(before: number, limit: number, sessionId?: string): Promise<string | StoreFailure>;
  /** Writes what is queued. From then on `log` writes at once. */
  stopLog(): void;
  /** Also stops the log, which stays usable. */
  close(): void;
}
