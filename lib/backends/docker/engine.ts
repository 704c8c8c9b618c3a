/** The Docker engine: where it is, what it offers, and what its errors mean. */
import { existsSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import type Modem from 'docker-modem';
// Only the types of the engine's API, from @types/dockerode.
import type Docker from 'dockerode';
import { messageOf, SandboxError, SandboxErrorCode } from '../../base/errors.js';
import { absolutePath } from '../../base/host.js';
import { packageFile, requireAtRunTime } from '../../base/package-files.js';
import { hasCrashed } from '../external/folders.js';

export const DEFAULT_IMAGE = 'opencode-sandbox:latest';
export const OWNER_LABEL = 'qiming-sandbox.owner';
const ANSWER_WAIT_MS = 120_000;
const SOCKETS = [
  '/var/run/docker.sock',
  '~/.docker/run/docker.sock',
  '~/.docker/desktop/docker.sock',
];

export interface EngineFacts {
  imageId: string;
  imageEnv: string[];
  /** As `process.arch`. */
  arch: string;
  /** There root in a container is the user. */
  rootless: boolean;
  /** What it can limit, and all there is of it. */
  most: { memory?: number; cpu?: number; processes?: number };
}

/** What is read of the answer to `GET /info`. */
interface EngineInfo {
  OSType: string;
  OperatingSystem: string;
  SecurityOptions?: string[];
  CgroupDriver: string;
  MemoryLimit: boolean;
  CpuCfsQuota: boolean;
  PidsLimit: boolean;
  MemTotal: number;
  NCPU: number;
}

interface RequestOptions {
  query?: object;
  body?: object;
  /** The answer is then the connection itself. */
  hijack?: boolean;
}

export class Unavailable extends SandboxError {
  constructor(
    readonly problem: string,
    readonly fix: string,
    cause?: unknown,
  ) {
    super(SandboxErrorCode.SANDBOX_UNAVAILABLE, `${problem} ${fix}`, cause ? { cause } : {});
  }
}

/** Undefined where DOCKER_HOST is to say, which docker-modem reads. */
function findSocket(): string | undefined {
  const { DOCKER_SOCKET, DOCKER_HOST, XDG_RUNTIME_DIR } = process.env;
  if (DOCKER_SOCKET?.trim()) return DOCKER_SOCKET.trim().replace(/^(unix|npipe):\/\//, '');
  if (DOCKER_HOST) return undefined;
  if (process.platform === 'win32') return '//./pipe/docker_engine';
  const rootless = XDG_RUNTIME_DIR ? [`${XDG_RUNTIME_DIR}/docker.sock`] : [];
  return [...SOCKETS.map(absolutePath), ...rootless].find((it) => existsSync(it)) ?? SOCKETS[0];
}

export class Engine {
  readonly #socketPath = findSocket();
  readonly #address = this.#socketPath ?? process.env.DOCKER_HOST;
  #client: Modem | undefined;

  constructor(readonly image: string) {}

  async describe(): Promise<EngineFacts> {
    const info = await this.#ask('describe itself', this.#request<EngineInfo>('GET', '/info'));
    if (info.OSType !== 'linux')
      throw new Unavailable('Docker runs Windows containers.', 'Switch it to Linux containers.');
    const { Id, Config, Architecture } = await this.#inspectImage();
    const limits = info.CgroupDriver !== 'none';
    return {
      imageId: Id,
      imageEnv: Config?.Env ?? [],
      arch: Architecture === 'amd64' ? 'x64' : Architecture,
      rootless:
        String(info.SecurityOptions).includes('name=rootless') ||
        (process.platform === 'linux' && info.OperatingSystem === 'Docker Desktop'),
      most: {
        memory: limits && info.MemoryLimit ? info.MemTotal : undefined,
        cpu: limits && info.CpuCfsQuota ? info.NCPU : undefined,
        processes: limits && info.PidsLimit ? 2 ** 22 : undefined,
      },
    };
  }

  /** Resolves to the new container's id. */
  async create(body: Docker.ContainerCreateOptions): Promise<string> {
    const made = this.#request<{ Id: string }>('POST', '/containers/create', { body });
    return (await this.#ask('make the container', made)).Id;
  }

  attach(id: string): Promise<Duplex> {
    const query = { stream: 1, stdin: 1, stdout: 1, stderr: 1 };
    return this.#ask(
      'attach to the container',
      this.#request('POST', `/containers/${id}/attach`, { query, hijack: true }),
    );
  }

  /** The wait for `ready` counts towards the time that the engine has to answer. */
  start(id: string, ready: Promise<void>): Promise<void> {
    const started = this.#request('POST', `/containers/${id}/start`).then(() => ready);
    return this.#ask('start the container', started);
  }

  async setLimits(id: string, body: Docker.HostConfig): Promise<void> {
    const updated = this.#request('POST', `/containers/${id}/update`, { body });
    await this.#ask("set the container's limits", updated);
  }

  demultiplex(stream: Duplex, out: (bytes: Buffer) => void, err: (bytes: Buffer) => void): void {
    this.#modem.demuxStream(stream, { write: out } as never, { write: err } as never);
  }

  /** Resolves when it is gone, or the engine is. */
  async remove(id: string): Promise<void> {
    const path = `/containers/${id}`;
    const removed = this.#request('DELETE', path, { query: { force: true, v: true } }).catch(
      // With 409, it is removing itself.
      ({ statusCode }) =>
        statusCode === 409 &&
        this.#request('POST', `${path}/wait`, { query: { condition: 'removed' } }),
    );
    await this.#ask('remove the container', removed).catch(() => {});
  }

  async removeOrphans(): Promise<void> {
    const query = { all: true, filters: { label: [OWNER_LABEL] } };
    const containers = await this.#ask(
      'list its containers',
      this.#request<Docker.ContainerInfo[]>('GET', '/containers/json', { query }),
    );
    const orphans = containers.filter(({ Labels }) => hasCrashed(Labels[OWNER_LABEL]));
    await Promise.all(orphans.map(({ Id }) => this.remove(Id)));
  }

  get #modem(): Modem {
    const socketPath = this.#socketPath;
    const place = socketPath ? { socketPath, host: undefined, protocol: 'http' } : {};
    this.#client ??= new (requireAtRunTime('docker-modem'))(place) as Modem;
    return this.#client;
  }

  /** Rejects with docker-modem's error, which has a `statusCode` if the engine refused. */
  #request<Answer>(
    method: string,
    path: string,
    { query, body = {}, hijack }: RequestOptions = {},
  ): Promise<Answer> {
    const options = {
      method,
      // docker-modem adds the query after a final "?". One written into the path loses its last character.
      path: query ? `${path}?` : path,
      // It sends no body for an empty `_body`, and would send these options for a missing one.
      options: { _query: query, _body: body },
      hijack,
      isStream: hijack,
      statusCodes: { 200: true, 201: true, 204: true },
    };
    return new Promise((resolve, reject) => {
      this.#modem.dial(options, (error, answer) =>
        error ? reject(error) : resolve(answer as Answer),
      );
    });
  }

  /** Rejects with Unavailable if `answer` fails or is late. Its `cause` is the first error. */
  async #ask<Answer>(what: string, answer: Promise<Answer>): Promise<Answer> {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      const error = new Error(`no answer came in ${ANSWER_WAIT_MS / 1000} s`);
      timer = setTimeout(reject, ANSWER_WAIT_MS, error);
    });
    try {
      return await Promise.race([answer, late]);
    } catch (error) {
      throw this.#explain(what, error);
    } finally {
      clearTimeout(timer);
    }
  }

  async #inspectImage(): Promise<Docker.ImageInspectInfo> {
    try {
      return await this.#ask('find the image', this.#request('GET', `/images/${this.image}/json`));
    } catch (error) {
      if (Object(Object(error).cause).statusCode !== 404) throw error;
      const fix =
        this.image === DEFAULT_IMAGE
          ? `Build it: docker build -t ${DEFAULT_IMAGE} "${packageFile('config/docker')}"`
          : `Get it: docker pull ${this.image}`;
      throw new Unavailable(`Docker has no image ${this.image}.`, fix);
    }
  }

  #explain(what: string, error: unknown): Unavailable {
    const { code, json } = Object(error);
    const said = String(json?.message ?? messageOf(error)).trim();
    if (code === 'EACCES' || code === 'EPERM') {
      const fix =
        'Join the group docker ("sudo usermod -aG docker $USER") and log in again, or use rootless Docker.';
      return new Unavailable(`This user may not use Docker at ${this.#address}.`, fix, error);
    }
    if (/^E(NOENT|CONNREFUSED|CONNRESET|PIPE|NOTSOCK|NOTFOUND)$/.test(code)) {
      const fix = 'Start Docker, or name its socket in DOCKER_SOCKET or DOCKER_HOST.';
      return new Unavailable(`Docker does not answer at ${this.#address}.`, fix, error);
    }
    const fix = /mount/i.test(said)
      ? "The engine must see this machine's folders: use a local one, and in Docker Desktop share them."
      : 'Try "docker info", and restart Docker if that fails.';
    return new Unavailable(`Docker could not ${what}: ${said.replace(/\.?$/, '.')}`, fix, error);
  }
}
