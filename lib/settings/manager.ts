import { EventEmitter } from 'node:events';
import { guardListeners } from '../base/listeners.js';
import type {
  AuditPage,
  AuditQuery,
  ConfigManagerOptions,
  SettingsUpdate,
  StatusNote,
} from '../base/settings-types.js';
import type { SandboxMode, SandboxSettings } from '../base/types.js';
import {
  checkBoolean,
  checkCount,
  checkName,
  checkObject,
  checkPath,
  checkText,
  optional,
  snapshotObject,
} from '../base/values.js';
import { defaultSettingsPath, IN_MEMORY } from './location.js';
import { SettingsStore } from './store.js';

const POLL_MS = 1000;
/** Long enough for another process's update to end. Commands do not wait at all. */
const READ_WAIT_MS = 100;
const DEFAULT_PAGE = 50;
const MAX_PAGE = 1000;
const AUDIT_BYTES = { least: 1 << 20, usual: 16 << 20, most: 2 ** 32 };

export interface SettingsWatcher {
  /** While it is, other processes' changes are looked for. */
  readonly busy: boolean;
  /** It must not throw. */
  settingsChanged(): void;
}

/** What QimingSandbox needs from a manager beyond its public methods. */
export interface SettingsSource {
  store: SettingsStore;
  /** They hear of a change, a reset or `enableForSession` before the app's listeners do. */
  watchers: Set<SettingsWatcher>;
  /** Whether `settings` put this session's commands in the sandbox. */
  covers(settings: SandboxSettings, sessionId: string | undefined): boolean;
}

const sources = new WeakMap<object, SettingsSource>();

/** `undefined` for anything but a SandboxConfigManager. */
export function sourceOf(manager: unknown): SettingsSource | undefined {
  return sources.get(manager as object);
}

/** The mode that holds on this system. */
export function modeHere({ mode, platform }: SandboxSettings): SandboxMode {
  return platform[process.platform as keyof typeof platform]?.enabled === false ? 'off' : mode;
}

function checkManagerOptions(options: unknown) {
  const given = checkObject('options', options, ['path', 'mainSessionId', 'maxAuditBytes']);
  const { path, mainSessionId = 'main', maxAuditBytes = AUDIT_BYTES.usual } = given;
  return {
    path: path === IN_MEMORY ? path : (optional('path', path, checkPath) ?? defaultSettingsPath()),
    mainSessionId: checkName('mainSessionId', mainSessionId),
    maxAuditBytes: checkCount('maxAuditBytes', maxAuditBytes, AUDIT_BYTES.most, AUDIT_BYTES.least),
  };
}

/** The stored settings and the audit log. Several processes may share one file. */
export class SandboxConfigManager extends EventEmitter<{ change: [settings: SandboxSettings] }> {
  /** The database: an absolute path, or `':memory:'`. */
  readonly path: string;
  readonly mainSessionId: string;
  readonly #store: SettingsStore;
  readonly #watchers = new Set<SettingsWatcher>();
  readonly #enabledSessions = new Set<string>();

  constructor(options: ConfigManagerOptions = {}) {
    super();
    const { path, mainSessionId, maxAuditBytes } = checkManagerOptions(options);
    this.path = path;
    this.mainSessionId = mainSessionId;
    this.#store = new SettingsStore(path, maxAuditBytes, () => this.#announce());
    sources.set(this, {
      store: this.#store,
      watchers: this.#watchers,
      covers: (settings, id) => this.#covers(settings, id),
    });
    guardListeners(this, 'the settings');
    if (path !== IN_MEMORY) SandboxConfigManager.#watch(new WeakRef(this));
  }

  /** A copy of the settings as they are stored now. */
  getConfig(): SandboxSettings {
    this.#store.current(READ_WAIT_MS);
    return structuredClone(this.#store.known);
  }

  /** Objects merge and arrays replace, in one transaction. A bad update changes nothing. */
  updateConfig(partial: SettingsUpdate): SandboxSettings {
    return structuredClone(this.#store.change('update', snapshotObject('config', partial)));
  }

  /** As `updateConfig`, but what `settings` leaves out goes back to its default. */
  replaceConfig(settings: SettingsUpdate): SandboxSettings {
    return structuredClone(this.#store.change('import', snapshotObject('config', settings)));
  }

  setMode(mode: SandboxMode): SandboxSettings {
    return this.updateConfig({ mode: checkText('mode', mode) as SandboxMode });
  }

  /** Goes back to the defaults. It takes back every permission. The audit log stays. */
  reset(): SandboxSettings {
    const settings = this.#store.change('reset', {});
    this.#tellWatchers();
    return structuredClone(settings);
  }

  /** Whether a command of this session runs in the sandbox. No id is not the main session. */
  isEnabled(sessionId?: string): boolean {
    return this.#covers(
      this.#store.current(READ_WAIT_MS),
      optional('sessionId', sessionId, checkText),
    );
  }

  /** Counts in the mode `on-demand`. It is not stored. */
  enableForSession(id: string, on = true): void {
    checkName('id', id);
    if (checkBoolean('on', on)) this.#enabledSessions.add(id);
    else this.#enabledSessions.delete(id);
    this.#tellWatchers();
  }

  /** What is wrong with the files, such as that a damaged one was set aside. */
  get notes(): StatusNote[] {
    this.#store.current(READ_WAIT_MS);
    return this.#store.notes();
  }

  /** One page of the audit log, newest first. It holds every command that has ended. */
  async getAudit(query: AuditQuery = {}): Promise<AuditPage> {
    const given = checkObject('query', query, ['before', 'limit', 'sessionId']);
    const { before, limit = DEFAULT_PAGE, sessionId } = given;
    return this.#store.readLog(
      before === undefined ? 0 : checkCount('before', before, Number.MAX_SAFE_INTEGER),
      checkCount('limit', limit, MAX_PAGE),
      optional('sessionId', sessionId, checkText),
    );
  }

  /** Writes the rest of the audit log and closes the files. Later calls throw. */
  close(): void {
    this.#store.close();
  }

  #covers(settings: SandboxSettings, sessionId: string | undefined): boolean {
    if (!this.#store.modeIsKnown) return true;
    switch (modeHere(settings)) {
      case 'off':
        return false;
      case 'on-demand':
        return sessionId !== undefined && this.#enabledSessions.has(sessionId);
      case 'non-main':
        return sessionId !== this.mainSessionId;
      default:
        return true;
    }
  }

  #tellWatchers(): void {
    for (const watcher of this.#watchers) watcher.settingsChanged();
  }

  #announce(): void {
    this.#tellWatchers();
    this.emit('change', structuredClone(this.#store.known));
  }

  /** Lets listeners hear of other processes' changes, and keeps neither Node nor `ref` alive. */
  static #watch(ref: WeakRef<SandboxConfigManager>): void {
    const timer = setInterval(() => {
      const manager = ref.deref();
      if (manager === undefined || manager.#store.closed) clearInterval(timer);
      else if (manager.listenerCount('change') > 0 || [...manager.#watchers].some((it) => it.busy))
        manager.#store.current();
    }, POLL_MS).unref();
  }
}
