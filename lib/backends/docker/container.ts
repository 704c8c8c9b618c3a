/** One container, whose process 1 is the helper. It ends when its stream to this process does. */
import type { Socket } from 'node:net';
import type Docker from 'dockerode';
import type { Bind, Layout } from '../../addon/binding.js';
import { messageOf } from '../../base/errors.js';
import { readPackageJson } from '../../base/package-files.js';
import { ownerName } from '../external/folders.js';
import { type Engine, type EngineFacts, OWNER_LABEL, Unavailable } from './engine.js';
import { type Channel, Message, Tunnel } from './tunnel.js';
import { type Reader, splitFrames } from './wire.js';

/** As in native/policy/view.h. */
const OWN_FOLDER = '/.qiming';
const HELPER = `${OWN_FOLDER}/helper`;
const HAS_FILTERS = 1;
const HAS_BROKER = 2;
const CPU_PERIOD_US = 100_000;
const LEAST_MEMORY = 16 << 20;
/** For the helper's own, and so that a command can be seen to pass its limit. */
const SPARE_PROCESSES = 64;

export type Limits = Pick<Layout, 'memoryBytes' | 'cores' | 'processes'>;

export interface ContainerSpec {
  facts: EngineFacts;
  /** The Linux helper, where the engine can see it. */
  helper: string;
  binds: Bind[];
  limits: Limits;
  /** The container whose localhost it shares. */
  beside?: string;
}

/** A running command, which is offered the connections that it makes. */
export interface RunningCommand {
  limits: Limits;
  connect(type: Message, channel: Channel, body: Reader): void;
}

/** Each command has its own limits watched. The kernel holds their sum. */
function resourcesFor(all: Limits[], { most }: EngineFacts): Docker.HostConfig {
  const sum = (key: keyof Limits, spare: number, ceiling: number) =>
    Math.min(
      ceiling,
      all.reduce((total, it) => total + (it[key] ? it[key] + spare : ceiling), 0),
    );
  const memory = most.memory && Math.max(LEAST_MEMORY, sum('memoryBytes', 0, most.memory));
  return {
    Memory: memory,
    MemorySwap: memory,
    CpuPeriod: most.cpu && CPU_PERIOD_US,
    CpuQuota: most.cpu && Math.max(1000, Math.round(sum('cores', 0, most.cpu) * CPU_PERIOD_US)),
    PidsLimit: most.processes && sum('processes', SPARE_PROCESSES, most.processes),
  };
}

function optionsFor({
  facts,
  helper,
  binds,
  limits,
  beside,
}: ContainerSpec): Docker.ContainerCreateOptions {
  const { shells } = (readPackageJson('config/system.json') as { linux: { shells: string[] } })
    .linux;
  const mounts = [{ source: helper, target: HELPER, write: false }, ...binds];
  return {
    Image: facts.imageId,
    Entrypoint: [HELPER],
    Cmd: ['contain', ...shells],
    User: facts.rootless ? '0:0' : `${process.getuid?.() ?? 1000}:${process.getgid?.() ?? 1000}`,
    WorkingDir: '/',
    Labels: { [OWNER_LABEL]: ownerName() },
    Healthcheck: { Test: ['NONE'] },
    ...{
      OpenStdin: true,
      StdinOnce: true,
      AttachStdin: true,
      AttachStdout: true,
      AttachStderr: true,
    },
    HostConfig: {
      // In memory, one command's files there would count against the next one's limit.
      Mounts: [
        { Type: 'volume', Source: '', Target: '/tmp' },
        ...mounts.map(
          ({ source, target, write }) =>
            ({
              Type: 'bind',
              Source: source,
              Target: target,
              ReadOnly: !write,
            }) as const,
        ),
      ],
      Tmpfs: { [`${OWN_FOLDER}/state`]: 'mode=1777,size=1m' },
      ...(beside
        ? { NetworkMode: `container:${beside}` }
        : { NetworkMode: 'none', Dns: ['127.0.0.1'] }),
      ReadonlyRootfs: true,
      CapDrop: ['ALL'],
      SecurityOpt: ['no-new-privileges'],
      // With remapped users, the workspace's files would be a stranger's.
      UsernsMode: 'host',
      Init: false,
      AutoRemove: true,
      LogConfig: { Type: 'none', Config: {} },
      ...resourcesFor([limits], facts),
    },
  };
}

export class Container {
  readonly commands = new Map<number, RunningCommand>();
  readonly tunnel: Tunnel;
  /** Whether the helper can take a command's calls. */
  brokers = false;
  shell = '';
  /** Why it has ended, once it has. */
  ending: string | undefined;
  readonly #stream: Socket;
  readonly #greeting: Promise<void>;
  #onGreeting!: () => void;
  #complaint = '';
  #resources: string;
  #resizing: Promise<unknown> = Promise.resolve();
  #holds = 0;

  private constructor(
    readonly engine: Engine,
    readonly id: string,
    readonly spec: ContainerSpec,
    stream: Socket,
  ) {
    this.#stream = stream;
    this.tunnel = new Tunnel(stream);
    this.#resources = JSON.stringify(resourcesFor([spec.limits], spec.facts));
    this.#greeting = new Promise((resolve) => {
      this.#onGreeting = resolve;
    });
    const split = splitFrames((type, body) => this.#take(type, body));
    const take = (bytes: Buffer) => {
      try {
        if (!this.ending) split(bytes);
      } catch (error) {
        this.end(`its helper sent something that could not be read (${messageOf(error)})`);
      }
    };
    engine.demultiplex(stream, take, (bytes) => {
      this.#complaint = (this.#complaint + bytes).slice(0, 500);
    });
    const lost = () => this.end(this.#complaint.trim() || 'it was stopped, or Docker was');
    stream.on('error', lost).on('end', lost).on('close', lost);
  }

  static async start(engine: Engine, spec: ContainerSpec): Promise<Container> {
    const id = await engine.create(optionsFor(spec));
    let container: Container | undefined;
    try {
      container = new Container(engine, id, spec, (await engine.attach(id)) as Socket);
      await engine.start(id, container.#greeting);
      if (container.ending) {
        const problem = `The sandbox's helper did not run in ${engine.image}: ${container.ending}.`;
        throw new Unavailable(
          problem,
          "Use an image for this machine's processor, and Docker's own runtime.",
        );
      }
      container.#stream.unref();
      return container;
    } catch (error) {
      container?.end('it did not start');
      await engine.remove(id);
      throw error;
    }
  }

  /** Keeps Node from exiting until the function that it gives is called. */
  hold(): () => void {
    if (this.#holds++ === 0) this.#stream.ref();
    return () => --this.#holds === 0 && this.#stream.unref();
  }

  /** Sets the kernel's limits to those of its commands. */
  fitLimits(): Promise<unknown> {
    const fit = async () => {
      const all = [...this.commands.values()].map(({ limits }) => limits);
      const resources = resourcesFor(all, this.spec.facts);
      if (all.length === 0 || JSON.stringify(resources) === this.#resources) return;
      await this.engine.setLimits(this.id, resources);
      this.#resources = JSON.stringify(resources);
    };
    this.#resizing = this.#resizing.then(fit, fit);
    return this.#resizing;
  }

  end(cause: string): void {
    if (this.ending) return;
    this.ending = cause;
    this.#stream.destroy();
    this.tunnel.close();
    this.#onGreeting();
  }

  remove(cause: string): Promise<void> {
    this.end(cause);
    return this.engine.remove(this.id);
  }

  #take(type: Message, body: Reader): void {
    const id = body.number();
    if (type === Message.Hello) {
      const features = body.number();
      this.brokers = (features & HAS_BROKER) !== 0;
      this.shell = body.text();
      if (!(features & HAS_FILTERS)) this.end('seccomp filters do not work there');
      this.#onGreeting();
    } else if (type === Message.Dial || type === Message.Arrived) {
      const channel = this.tunnel.open(id);
      const command = this.commands.get(body.number());
      if (command) command.connect(type, channel, body);
      else channel.drop();
    } else {
      this.tunnel.channels.get(id)?.take(type, body);
    }
  }
}
