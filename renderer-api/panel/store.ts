/** A view's copy of the settings and the status, and the way to change them. */
import type { SandboxSettings, SandboxStatus, SettingsUpdate } from '@qiming/sandbox-native';
import type { PushChannel, PushChannels, SandboxBridge } from '../channels.js';

type Watcher = (settings: SandboxSettings, status: SandboxStatus) => void;

export type Change = (current: SandboxSettings) => SettingsUpdate;

export class Store {
  readonly #watchers: Watcher[] = [];
  #settings: SandboxSettings | undefined;
  #status: SandboxStatus | undefined;
  #lastSave: Promise<unknown> = Promise.resolve();

  constructor(
    readonly bridge: SandboxBridge,
    readonly signal: AbortSignal,
  ) {}

  /** Only after `load`. */
  get settings(): SandboxSettings {
    return this.#settings as SandboxSettings;
  }

  async load(): Promise<void> {
    this.on('sandbox:changed', () => this.refresh().catch(() => {}));
    await this.refresh();
  }

  async refresh(): Promise<void> {
    [this.#settings, this.#status] = await Promise.all([
      this.bridge.invoke('sandbox:get-config'),
      this.bridge.invoke('sandbox:get-status'),
    ]);
    for (const watcher of this.#watchers) watcher(this.#settings, this.#status);
  }

  /** Calls `watcher` now, and after every change. */
  watch(watcher: Watcher): void {
    this.#watchers.push(watcher);
    if (this.#settings && this.#status) watcher(this.#settings, this.#status);
  }

  on<Channel extends PushChannel>(
    channel: Channel,
    listener: (value: PushChannels[Channel]) => void,
  ): void {
    if (!this.signal.aborted) {
      const stop = this.bridge.on(channel, listener);
      this.signal.addEventListener('abort', () => stop());
    }
  }

  /** A list is replaced whole, so saves take turns, and each starts from what is stored by then. */
  save(change: Change): Promise<void> {
    const saving = this.#lastSave.then(async () => {
      const current = await this.bridge.invoke('sandbox:get-config');
      await this.bridge.invoke('sandbox:update-config', change(current));
      await this.refresh();
    });
    this.#lastSave = saving.catch(() => {});
    return saving;
  }
}
