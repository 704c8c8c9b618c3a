/** A session whose rules are the core's, and whose commands a runner starts. */
import type { Admission, CallRequest, CommandRequest } from '../../addon/binding.js';
import { SandboxErrorCode } from '../../base/errors.js';
import type { BackendSession, CallAnswer, CommandControl, CommandEvents } from '../backend.js';
import { HostedCommand } from './command.js';
import { claimFolder, removeFolder } from './folders.js';
import type { Runner } from './runner.js';

export class HostedSession implements BackendSession {
  readonly #commands = new Set<HostedCommand>();
  readonly #work = new Set<Promise<unknown>>();
  readonly #folders = new Set<string>();

  constructor(
    readonly core: BackendSession,
    readonly runner: Runner,
  ) {}

  start(request: CommandRequest, events: CommandEvents): CommandControl {
    if (request.direct) return this.core.start(request, events);
    const command = new HostedCommand(this.core, this.runner, request, events);
    this.#commands.add(command);
    command.done.then(() => this.#commands.delete(command));
    this.#track(command.run(({ folder }) => this.#claim(folder)));
    return command.control;
  }

  async call(request: CallRequest, data?: Uint8Array): Promise<CallAnswer> {
    if (request.call === 'plan') return this.core.call(request);
    if (request.call === 'exposePort')
      return { value: await this.runner.expose(request.port), data: undefined };
    if (request.call === 'check' || request.call === 'warm')
      return this.#track(this.#check(request));
    return this.core.call({ ...request, view: this.runner.view }, data);
  }

  async close(): Promise<void> {
    const message = 'the command was ended by cleanup() of its session';
    const commands = [...this.#commands];
    for (const it of commands) it.stop({ code: SandboxErrorCode.EXECUTION_FAILED, message });
    await Promise.allSettled([...this.#work, ...commands.map(({ done }) => done)]);
    await this.runner.close();
    const folder = await this.core.close();
    if (folder) this.#folders.add(folder as string);
    await Promise.all([...this.#folders].map(removeFolder));
  }

  async #check(request: CallRequest): Promise<CallAnswer> {
    const admit = async (earlier?: Admission) => {
      const view = { ...this.runner.view, gaps: this.runner.gaps(earlier) };
      const { value } = await this.core.call({ ...request, view, call: 'admit' });
      this.#claim((value as Admission).folder);
      return value as Admission;
    };
    const admission = await admit();
    await this.runner.check(request.call === 'warm' ? admission : undefined);
    return { value: await admit(admission), data: undefined };
  }

  #claim(folder: string): void {
    if (!this.#folders.has(folder)) claimFolder(folder, () => this.#commands.size > 0);
    this.#folders.add(folder);
  }

  #track<Result>(work: Promise<Result>): Promise<Result> {
    const forget = () => this.#work.delete(work);
    this.#work.add(work);
    work.then(forget, forget);
    return work;
  }
}
