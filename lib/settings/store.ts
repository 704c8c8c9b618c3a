/** The addon's store, as the manager and the sandbox use it. */

import { toFailure } from '../addon/failure.js';
import { loadAddon } from '../addon/loader.js';
import type { SettingsAction, Store, StoreFailure } from '../addon/store-binding.js';
import { DEFAULT_CONFIG } from '../base/defaults.js';
import { SandboxError, SandboxErrorCode, toSandboxError } from '../base/errors.js';
import { readPackageJson } from '../base/package-files.js';
import type { AuditPage, CommandAuditEntry, StatusNote } from '../base/settings-types.js';
import type { SandboxSettings } from '../base/types.js';
import { auditLogPath, databaseFiles, IN_MEMORY, realFile } from './location.js';
import { withReasons } from './old-reasons.js';

export type NewAuditEntry = Omit<CommandAuditEntry, 'id' | 'time'>;

/** Long enough for the log's thread to have written what it was given. */
const HOLD_MS = 15_000;

/** The stores that may have entries to write at exit. The others may be collected. */
const held = new Map<SettingsStore, NodeJS.Timeout>();
let exit: 'unwatched' | 'watched' | 'begun' = 'unwatched';

function watchExit(): void {
  if (exit !== 'unwatched') return;
  exit = 'watched';
  process.once('exit', () => {
    exit = 'begun';
    for (const store of held.keys()) store.finishLog();
  });
}

function check(failure: StoreFailure | undefined): void {
  if (failure) throw toSandboxError(toFailure(failure));
}

export class SettingsStore {
  /** The paths that commands must not write. */
  readonly files: string[];
  /** Nor read: any reader could hold a lock on one, and stall the app. */
  readonly databases: string[];
  readonly #store: Store;
  readonly #onChange: () => void;
  /** For each command that has not ended, what to log if this process ends first. */
  readonly #running = new Set<() => NewAuditEntry>();
  #settings: SandboxSettings;
  #closed = false;

  constructor(path: string, maxAuditBytes: number, onChange: () => void) {
    const defaults = { ...DEFAULT_CONFIG, ...(readPackageJson('config/settings.json') as object) };
    const file = realFile(path);
    this.#store = new (loadAddon().Store)();
    check(this.#store.open(file, JSON.stringify(defaults), auditLogPath(file), maxAuditBytes));
    this.#settings = JSON.parse(this.#store.poll() as string);
    this.#onChange = onChange;
    this.files = databaseFiles(path);
    this.databases = file === IN_MEMORY ? [] : [file, auditLogPath(file)];
    watchExit();
  }

  /** As `current` last found them. */
  get known(): SandboxSettings {
    return this.#settings;
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** The settings as they are stored now. The caller must not change them. */
  current(): SandboxSettings {
    const text = this.#open.poll();
    if (text !== undefined) {
      this.#settings = JSON.parse(text);
      this.#onChange();
    }
    return this.#settings;
  }

  change(action: SettingsAction, config: object): SandboxSettings {
    check(this.#open.change(action, JSON.stringify(config)));
    this.#hold();
    return this.current();
  }

  notes(): StatusNote[] {
    return JSON.parse(this.#open.notes() ?? '[]');
  }

  /** Returns the function that logs the command's end. */
  beginEntry(atExit: () => NewAuditEntry): (entry: NewAuditEntry) => void {
    this.#running.add(atExit);
    this.#hold();
    return (entry) => {
      if (!this.#running.delete(atExit)) return;
      this.#store.log(entry.sessionId, JSON.stringify(entry));
      this.#hold();
    };
  }

  async readLog(before: number, limit: number, sessionId?: string): Promise<AuditPage> {
    const page = await this.#open.readLog(before, limit, sessionId);
    if (typeof page !== 'string') throw toSandboxError(toFailure(page));
    return withReasons(JSON.parse(page));
  }

  /** For the end of the process, which ends its commands too. */
  finishLog(): void {
    for (const atExit of this.#running) {
      const entry = atExit();
      this.#store.log(entry.sessionId, JSON.stringify(entry));
    }
    this.#running.clear();
    this.#store.stopLog();
  }

  close(): void {
    this.#closed = true;
    this.#store.close();
  }

  get #open(): Store {
    if (!this.#closed) return this.#store;
    throw new SandboxError(
      SandboxErrorCode.EXECUTION_FAILED,
      'The settings were closed. Make a new SandboxConfigManager, or call close() later.',
    );
  }

  #hold(): void {
    if (exit === 'begun') this.finishLog();
    else if (held.has(this)) held.get(this)?.refresh();
    else held.set(this, setTimeout(() => this.#release(), HOLD_MS).unref());
  }

  #release(): void {
    if (this.#running.size > 0) held.get(this)?.refresh();
    else held.delete(this);
  }
}
