/** A slot in a container. It carries bytes between the engine and the command's channels. */
import type { SlotTraits } from '../../addon/binding.js';
import { SandboxErrorCode } from '../../base/errors.js';
import type { OutputStream } from '../../base/types.js';
import type { Job, Slot } from '../external/runner.js';
import type { Container, Limits, RunningCommand } from './container.js';
import { type Channel, Message } from './tunnel.js';
import type { Reader } from './wire.js';

/** Linux's, whatever the host is. */
const ERRNO = { EACCES: 13, ECONNREFUSED: 111 };

export class ContainerSlot implements Slot, RunningCommand {
  readonly limits: Limits;
  readonly #id: number;
  readonly #unhold: () => void;
  #channels: Record<'orders' | 'stdin' | OutputStream, Channel> | undefined;
  #password: string | undefined;

  constructor(
    readonly container: Container,
    readonly traits: SlotTraits,
    readonly job: Job,
  ) {
    this.limits = job.admission;
    this.#id = container.tunnel.newId();
    this.#unhold = container.hold();
    container.commands.set(this.#id, this);
  }

  open(): void {
    const { job, container } = this;
    if (container.ending) {
      this.#end(0);
      return;
    }
    const [orders, stdin, stdout, stderr] = [0, 1, 2, 3].map((it) =>
      container.tunnel.open(this.#id + it),
    );
    this.#channels = { orders, stdin, stdout, stderr };
    orders.onData = (bytes) => job.feed(0, bytes);
    orders.onDrop = (kills) => this.#end(kills);
    stdout.onData = (bytes) => job.feed(1, bytes);
    stderr.onData = (bytes) => job.feed(2, bytes);

    const { environment, deniesInside } = job.admission;
    const { reportReads = false, ask = false, pty, input } = job.request;
    const searchPath = environment.find((it) => it.startsWith('PATH='))?.slice('PATH='.length);
    const flags = [deniesInside || reportReads, reportReads, pty !== undefined, ask];
    orders.send(Message.Run, job.policy, searchPath ?? '', ...flags);
    if (!input) stdin.finish();
  }

  orders(frames: Buffer): void {
    this.#channels?.orders.write(frames);
  }

  write(data: Uint8Array): void {
    this.#channels?.stdin.write(data, () => this.job.written());
  }

  endInput(): void {
    this.#channels?.stdin.finish();
  }

  pause(stream: OutputStream, paused: boolean): void {
    this.#channels?.[stream].hold(paused);
  }

  release(): void {
    if (this.#leave() && this.#channels)
      this.container.remove('a command in it could not be ended');
  }

  connect(type: Message, channel: Channel, body: Reader): void {
    if (type === Message.Dial) {
      const claimsApproval = body.number() !== 0;
      this.#dial(channel, body.text(), claimsApproval);
    } else {
      this.#password ??= body.text();
      this.#joinToProxy(channel, this.#password);
    }
  }

  async #dial(channel: Channel, target: string, claimsApproval: boolean): Promise<void> {
    try {
      const socket = await this.job.network.dial(target, claimsApproval);
      channel.send(Message.Dialed, 0);
      channel.join(socket);
    } catch (error) {
      const refused = Object(error).code === 'EACCES';
      channel.send(Message.Dialed, refused ? ERRNO.EACCES : ERRNO.ECONNREFUSED);
      channel.drop();
    }
  }

  async #joinToProxy(channel: Channel, password: string): Promise<void> {
    try {
      channel.join(await this.job.network.connectToProxy(password));
      channel.send(Message.Dialed, 0);
    } catch {
      channel.drop();
    }
  }

  /** Returns whether it was still in the container. */
  #leave(): boolean {
    if (!this.container.commands.delete(this.#id)) return false;
    for (const { tunnel, id } of Object.values(this.#channels ?? {})) tunnel.channels.delete(id);
    this.#unhold();
    return true;
  }

  #end(killsForMemory: number): void {
    const { ending, commands } = this.container;
    const message = `the container ended under the command: ${ending}. Check that Docker runs, and run it again; the next command starts a new one.`;
    const failure = ending ? { code: SandboxErrorCode.EXECUTION_FAILED, message } : undefined;
    // The kernel's count is the container's, so a command that went well beside others is spared.
    const certainty = commands.size === 1 ? 'certain' : 'possible';
    const outOfMemory = killsForMemory > 0 && this.limits.memoryBytes ? certainty : undefined;
    if (this.#leave()) this.job.report({ kind: 'ended', failure, outOfMemory });
  }
}
