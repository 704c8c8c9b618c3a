/** The addon's store, as the manager and the sandbox use it. */

import { toFailure } from '../addon/failure.js';
import { loadAddon } from '../addon/loader.js';
import type { SettingsAction, SettingsState, Store, StoreFailure } from '../addon/store-binding.js';
import { DEFAULT_CONFIG } from '../base/defaults.js';
import { toAsciiDomain } from '../base/domains.js';
import { invalid, SandboxError, SandboxErrorCode, toSandboxError } from '../base/errors.js';
import { readPackageJson } from '../base/package-files.js';
import type { AuditPage, CommandAuditEntry, StatusNote } from '../base/settings-types.js';
import type { SandboxSettings } from '../base/types.js';
import { auditLogPath, databaseFiles, IN_MEMORY, realFile } from './location.js';
import { withReasons } from './old-reasons.js';

export type NewAuditEntry = Omit<CommandAuditEntry, 'id' | 'time'>;

/** One command's place in the log. */
export interface OpenEntry {
  /** Logs what stands for the command if its end never gets logged. */
  started(entry: NewAuditEntry): void;
  ended(entry: NewAuditEntry): void;
}

/** The `error` of the entry that is logged when a command starts. */
export const END_UNKNOWN = 'END_UNKNOWN';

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
  /** How often this store has been reset. */
  resets = 0;
  readonly #store: Store;
  readonly #onChange: () => void;
  /** For each command that has not ended, what logs it if this process ends first. */
  readonly #running = new Set<() => void>();
  /** Tells the starts that this store logged from those of any other. */
  readonly #name = `${process.pid}-${Math.random().toString(36).slice(2)}-`;
  #starts = 0;
  #state: SettingsState;
  #settings: SandboxSettings;
  #closed = false;

  constructor(path: string, maxAuditBytes: number, onChange: () => void) {
    const defaults = { ...DEFAULT_CONFIG, ...(readPackageJson('config/settings.json') as object) };
    const file = realFile(path);
    this.#store = new (loadAddon().Store)();
    check(
      this.#store.open(
        file,
        JSON.stringify(defaults),
        auditLogPath(file),
        maxAuditBytes,
        toAsciiDomain,
      ),
    );
    this.#settings = JSON.parse(this.#store.poll(0) as string);
    this.#state = this.#store.state();
    this.#onChange = onChange;
    this.files = databaseFiles(path);
    this.databases = file === IN_MEMORY ? [] : [file, auditLogPath(file)];
    watchExit();
  }

  /** As `current` last found them. It throws if the file has been locked from the start. */
  get known(): SandboxSettings {
    if (this.#state !== 'unread') return this.#settings;
    throw new SandboxError(
      SandboxErrorCode.EXECUTION_FAILED,
      `Could not read the settings in ${this.databases[0]}: another process keeps the file locked. Try again when that process has ended.`,
    );
  }

  /** While it is not, every session is sandboxed. */
  get modeIsKnown(): boolean {
    return this.#state === 'known';
  }

  get closed(): boolean {
    return this.#closed;
  }

  /**
   * The settings as they are stored now, or the last known ones if the file stays locked for
   * `waitMs`. The caller must not change them.
   */
  current(waitMs = 0): SandboxSettings {
    const text = this.#open.poll(waitMs);
    if (text !== undefined) {
      this.#settings = JSON.parse(text);
      this.#state = this.#store.state();
      this.#onChange();
    }
    return this.#settings;
  }

  change(action: SettingsAction, config: object): SandboxSettings {
    if ('secrets' in config)
      throw invalid(
        'secrets',
        'are never stored. Pass them to the sandbox, a session or a command.',
      );
    check(this.#open.change(action, JSON.stringify(config)));
    this.#hold();
    if (action === 'reset') this.resets++;
    return this.current();
  }

  notes(): StatusNote[] {
    return JSON.parse(this.#open.notes() ?? '[]');
  }

  /** `atExit` gives what to log if this process exits before the command has ended. */
  beginEntry(atExit: () => NewAuditEntry): OpenEntry {
    let start: string | undefined;
    const log = (entry: NewAuditEntry) =>
      this.#store.log(entry.sessionId, JSON.stringify(entry), start);
    const logAtExit = () => log(atExit());
    this.#running.add(logAtExit);
    this.#hold();
    return {
      started: (entry) => {
        if (!this.#running.has(logAtExit)) return;
        start = JSON.stringify({ start: this.#name + ++this.#starts, ...entry });
        this.#store.logStart(entry.sessionId, start);
      },
      ended: (entry) => {
        if (!this.#running.delete(logAtExit)) return;
        log(entry);
        this.#hold();
      },
    };
  }

  /** Leaves out the commands that this store knows to be running. */
  async readLog(before: number, limit: number, sessionId?: string): Promise<AuditPage> {
    const page = await this.#open.readLog(before, limit, sessionId, `{"start":"${this.#name}`);
    if (typeof page !== 'string') throw toSandboxError(toFailure(page));
    const found = JSON.parse(page);
    for (const entry of found.entries) delete entry.start;
    return withReasons(found);
  }

  /** For the end of the process, which ends its commands too. */
  finishLog(): void {
    for (const logAtExit of this.#running) logAtExit();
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
    if (this.#running.size > 0 || this.#store.logPending()) held.get(this)?.refresh();
    else held.delete(this);
  }
}
