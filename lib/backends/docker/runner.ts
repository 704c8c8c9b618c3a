/** A session's containers: one, and another on its localhost for each further set of folders. */
import { once } from 'node:events';
import fs from 'node:fs/promises';
import net from 'node:net';
import path from 'node:path';
import type { Gaps, Layout, SlotTraits, View } from '../../addon/binding.js';
import { findLinuxHelper } from '../../addon/loader.js';
import { SandboxError, SandboxErrorCode } from '../../base/errors.js';
import type { Job, Runner, Slot } from '../external/runner.js';
import { ContainerSlot } from './command.js';
import { Container, type Limits } from './container.js';
import { type Engine, type EngineFacts, Unavailable } from './engine.js';
import { Message } from './tunnel.js';

const MAX_IDLE = 4;
const MAX_EXPOSURES = 64;
const BASE_ENV = ['PATH=/usr/local/bin:/usr/bin:/bin', 'HOME=/home/sandbox', 'LANG=C.UTF-8'];

/** What the newest container of an engine showed. */
export interface Findings {
  brokers: boolean;
  shell: string;
  most: EngineFacts['most'];
  imageEnv: string[];
}

function findingsOf({ brokers, shell, spec: { facts } }: Container): Findings {
  return { brokers, shell, most: facts.most, imageEnv: facts.imageEnv };
}

function traitsOf(findings: Findings, layout?: Layout): SlotTraits {
  const environment = [...BASE_ENV, ...findings.imageEnv];
  return { gaps: gapsOf(findings, layout), shell: findings.shell || 'sh', environment };
}

export function gapsOf({ brokers, most }: Findings, layout?: Layout): Gaps {
  const gaps: Gaps = {};
  if (!brokers) {
    const note = {
      problem:
        "The container's seccomp profile or its kernel allows no broker, so only the mounts hold: patterns, denied paths inside them and protected places do not.",
      fix: 'Use Docker 20.10.10 or later with its default profile, on Linux 5.14 or later.',
    };
    gaps.files = { strength: layout?.deniesInside ? 'none' : 'partial', ...note };
    gaps.patterns = gaps.commandPolicy = { strength: 'none', ...note };
  }
  for (const aspect of ['memory', 'cpu', 'processes'] as const) {
    if (most[aspect]) continue;
    gaps[aspect] = {
      strength: brokers ? 'monitored' : 'partial',
      problem: 'This engine has no cgroup for some limits, so those are watched.',
      fix: 'With rootless Docker, delegate the cgroup v2 controllers to the user.',
    };
  }
  return gaps;
}

/** Docker Desktop sees only some of the host's folders, and an app's own may not be among them. */
async function placeHelper(arch: string, folder: string): Promise<string> {
  const helper = findLinuxHelper(arch);
  if (!helper) {
    const problem = `This package has no helper for the image's processor, linux-${arch}.`;
    throw new Unavailable(problem, "Use an image for this machine's, or the published package.");
  }
  if (process.platform === 'linux') return helper;
  const copy = path.join(await fs.mkdtemp(path.join(folder, 'helper-')), 'helper');
  await fs.copyFile(helper, copy);
  await fs.chmod(copy, 0o755);
  return copy;
}

export type Needs = Limits & Pick<Layout, 'binds' | 'folder'>;

export class DockerRunner implements Runner {
  readonly view: View;
  /** The first holds the network. The others follow, the longest unused first. */
  #containers: Container[] = [];
  #turn: Promise<unknown> = Promise.resolve();
  readonly #exposures = new Map<number, Promise<net.Server>>();

  constructor(
    readonly engine: Engine,
    shownAt: string,
    readonly shared: { findings?: Findings; swept?: boolean },
  ) {
    this.view = { shownAt, external: true };
  }

  async check(needs?: Needs): Promise<void> {
    if (needs) await this.#inTurn(() => this.#containerFor(needs));
    else await this.#describe();
  }

  traits(layout?: Layout): SlotTraits {
    return this.shared.findings ? traitsOf(this.shared.findings, layout) : {};
  }

  async reserve(job: Job): Promise<Slot> {
    const slot = await this.#inTurn(async () => {
      const container = await this.#containerFor(job.admission);
      return new ContainerSlot(container, traitsOf(findingsOf(container), job.admission), job);
    });
    await slot.container.fitLimits().catch((error) => {
      slot.release();
      throw error;
    });
    return slot;
  }

  async expose(port: number): Promise<number> {
    if (!this.#exposures.has(port)) {
      if (this.#exposures.size >= MAX_EXPOSURES) {
        const message = `a session may expose ${MAX_EXPOSURES} ports. Use another session.`;
        throw new SandboxError(SandboxErrorCode.EXECUTION_FAILED, message);
      }
      const options = { allowHalfOpen: true, noDelay: true };
      const server = net.createServer(options, (socket) => this.#letIn(socket.unref(), port));
      const listening = once(server.listen(0, '127.0.0.1'), 'listening');
      this.#exposures.set(
        port,
        listening.then(() => server.on('error', () => {}).unref()),
      );
    }
    const server = (await this.#exposures.get(port)) as net.Server;
    return (server.address() as net.AddressInfo).port;
  }

  async close(): Promise<void> {
    for (const server of await Promise.allSettled(this.#exposures.values()))
      if (server.status === 'fulfilled') server.value.close();
    await this.#inTurn(() => this.#remove(this.#containers, 'its session was cleaned up'));
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => {});
    return result;
  }

  #describe(): Promise<EngineFacts> {
    return this.engine.describe().catch((error) => {
      this.shared.findings = undefined;
      throw error;
    });
  }

  #letIn(socket: net.Socket, port: number): void {
    const [first] = this.#containers;
    if (!first || first.ending) {
      socket.destroy();
      return;
    }
    const channel = first.tunnel.open(first.tunnel.newId());
    channel.send(Message.Visit, port);
    channel.join(socket);
  }

  async #remove(gone: Container[], cause: string): Promise<void> {
    this.#containers = this.#containers.filter((it) => !gone.includes(it));
    await Promise.all(gone.map((it) => it.remove(cause)));
  }

  async #containerFor(needs: Needs): Promise<Container> {
    const all = this.#containers;
    const idle = all.slice(1).filter(({ commands }) => commands.size === 0);
    const key = JSON.stringify(needs.binds);
    const fits = (it: Container) => JSON.stringify(it.spec.binds) === key;
    const gone = (it: Container) =>
      it.ending || (idle.length > MAX_IDLE && it === idle[0] && !fits(it));
    await this.#remove(
      all[0]?.ending ? all : all.filter(gone),
      "the session's first container ended",
    );
    const container = this.#containers.find(fits) ?? (await this.#startContainer(needs));
    if (container !== this.#containers[0])
      this.#containers = [...this.#containers.filter((it) => it !== container), container];
    this.shared.findings = findingsOf(container);
    return container;
  }

  async #startContainer({ binds, folder, ...limits }: Needs): Promise<Container> {
    const facts = await this.#describe();
    if (!this.shared.swept) await this.engine.removeOrphans();
    this.shared.swept = true;
    const helper = await placeHelper(facts.arch, folder);
    return Container.start(this.engine, {
      facts,
      helper,
      binds,
      limits,
      beside: this.#containers[0]?.id,
    });
  }
}
