/** A session of the engine whose commands run in a runner's slots. */
import type { CallRequest, CommandRequest, Layout } from '../../addon/binding.js';
import type { BackendSession, CallAnswer, CommandControl, CommandEvents } from '../backend.js';
import type { CoreSession } from '../native.js';
import { startExternal } from './command.js';
import { claimFolder, removeFolder } from './folders.js';
import type { Runner } from './runner.js';

export class ExternalSession implements BackendSession {
  readonly #checks = new Set<Promise<unknown>>();
  readonly #folders = new Set<string>();
  #running = 0;
  #closing = false;

  constructor(
    readonly core: CoreSession,
    readonly runner: Runner,
  ) {}

  start(request: CommandRequest, events: CommandEvents): CommandControl {
    if (request.direct) return this.core.start(request, events);
    const control = startExternal(this.core, this.runner, request, events, {
      admitted: ({ folder }) => this.#claim(folder),
      ended: () => this.#running--,
    });
    this.#running++;
    return control;
  }

  async call(request: CallRequest, data?: Uint8Array): Promise<CallAnswer> {
    if (request.call === 'plan') return this.core.call(request);
    if (request.call === 'exposePort')
      return { value: await this.runner.expose(request.port), data: undefined };
    if (request.call !== 'check' && request.call !== 'warm')
      return this.core.call({ ...request, view: this.runner.view }, data);
    const check = this.#check(request).finally(() => this.#checks.delete(check));
    this.#checks.add(check);
    await check;
    return { value: undefined, data: undefined };
  }

  async close(): Promise<void> {
    this.#closing = true;
    const [folder] = await Promise.all([this.core.close(), Promise.allSettled(this.#checks)]);
    await this.runner.close();
    if (folder) this.#folders.add(folder as string);
    await Promise.all([...this.#folders].map(removeFolder));
  }

  /** The rules are checked a second time, against what the runner has found out. */
  async #check(request: CallRequest): Promise<void> {
    const layOut = async (earlier?: Layout) => {
      const view = { ...this.runner.view, ...this.runner.traits(earlier) };
      const { value } = await this.core.call({ ...request, view, call: 'layout' });
      this.#claim((value as Layout).folder);
      return value as Layout;
    };
    const layout = await layOut();
    await this.runner.check(request.call === 'warm' ? layout : undefined);
    if (!this.#closing) await layOut(layout);
  }

  #claim(folder: string): void {
    if (!this.#folders.has(folder)) claimFolder(folder, () => this.#running > 0);
    this.#folders.add(folder);
  }
}
