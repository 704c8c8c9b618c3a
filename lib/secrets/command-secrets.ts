/** The app's side of one command's secrets. It is loaded when a command first has one. */
import { createHash } from 'node:crypto';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import type { CommandRequest, PolicyRequest } from '../addon/binding.js';
import { SandboxError, SandboxErrorCode } from '../base/errors.js';
import type { EnvChanges } from '../base/host.js';
import { packageFile, readPackageJson } from '../base/package-files.js';
import type { Secret, SecretUse } from '../base/types.js';
import type { Registration, Renewal, Report } from './messages.js';
import { checkValue } from './options.js';

/** Time for a person to unlock a keychain. */
const VALUE_WAIT_MS = 60_000;
const IDLE_MS = 60_000;

export type SecretsRequest = PolicyRequest & Pick<CommandRequest, 'command' | 'direct'>;
type Ready = Extract<Report, { kind: 'ready' }>;

/** The variables that name a file of certificates, and not a folder of them. */
const BUNDLE_VARIABLES: string[] = Object(
  readPackageJson('config/environment.json'),
).certificates.filter((name: string) => !name.endsWith('_DIR'));

let thread: { worker: Worker; users: number; idle: NodeJS.Timeout } | undefined;

function useThread(): NonNullable<typeof thread> {
  if (thread === undefined) {
    const file = packageFile('dist/secrets/thread/main.js');
    const worker = new Worker(file, { env: {}, execArgv: [] });
    const forget = () => {
      if (thread === own) thread = undefined;
    };
    const endIfIdle = () => {
      if (own.users > 0) return;
      forget();
      void worker.terminate();
    };
    const own = { worker, users: 0, idle: setTimeout(endIfIdle, IDLE_MS).unref() };
    // Its commands learn of its end when their ports close.
    worker.on('error', forget).on('exit', forget).unref();
    thread = own;
  }
  thread.users++;
  return thread;
}

function notStarted(): SandboxError {
  const message = 'the thread that adds secrets to requests did not start, so nothing was run.';
  return new SandboxError(SandboxErrorCode.EXECUTION_FAILED, message);
}

/** It is the same in every session, so that one which a tool has saved goes on working. */
function standInFor(name: string): string {
  return `qiming-stand-in-${createHash('sha256').update(name).digest('hex').slice(0, 24)}`;
}

/** What the function threw is left out, since it may quote the value. */
async function readValue(name: string, { value }: Secret): Promise<string> {
  if (typeof value === 'string') return value;
  const field = `secrets.${name}.value`;
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise((_, reject) => {
    timer = setTimeout(reject, VALUE_WAIT_MS).unref();
  });
  const given = await Promise.race([late, (async () => value())()])
    .catch(() => {
      const message = `${field}: the function threw, or took over ${VALUE_WAIT_MS / 1000} s. Nothing was run.`;
      throw new SandboxError(SandboxErrorCode.EXECUTION_FAILED, message, { field });
    })
    .finally(() => clearTimeout(timer));
  return checkValue(field, given);
}

export class CommandSecrets {
  /** By name, as they were at the start. */
  readonly values: Record<string, string> = {};
  readonly #used: SecretUse[] = [];
  readonly #secrets: Map<string, Secret>;
  readonly #channel = new MessageChannel();
  readonly #hosts = {
    greeted: new Set<string>(),
    requested: new Set(),
    unverified: new Set<string>(),
  };
  #thread: typeof thread;
  #onReady: ((ready: Ready) => void) | undefined;
  readonly #ended = new Int32Array(new SharedArrayBuffer(4));
  #closed = false;

  constructor(secrets: Map<string, Secret>) {
    this.#secrets = secrets;
    for (const [name, { value }] of secrets)
      if (typeof value === 'string') this.values[name] = value;
  }

  /**
   * What the thread has reported since the last call. A host is `distrusted` if the command hung up
   * on the sandbox's certificate and sent no request, and `unverified` if its own was refused.
   */
  takeReports(): { used: SecretUse[]; unverified: string[]; distrusted: string[] } {
    this.#takeAll();
    const { greeted, requested, unverified } = this.#hosts;
    const distrusted = [...greeted].filter((host) => !requested.has(host));
    const reports = { used: this.#used.splice(0), unverified: [...unverified], distrusted };
    greeted.clear();
    unverified.clear();
    return reports;
  }

  /**
   * Returns what to add to the command's request. `share` writes a file that the command can read,
   * and gives its path. Call `close` afterwards, also after a failure.
   */
  async open(
    session: string,
    { command, env = {} }: SecretsRequest,
    share: (name: string, content: string) => Promise<string>,
  ): Promise<Pick<CommandRequest, 'command' | 'env' | 'intercept'>> {
    for (const [name, secret] of this.#secrets) this.values[name] = await readValue(name, secret);
    const hosts = [...this.#secrets.values()].map((secret) => secret.hosts);
    const { port, token, bundle, bundleName } = await this.#register(`${session} ${hosts}`);
    if (this.#closed) throw notStarted();
    const file = await share(bundleName, bundle);
    return {
      command: Array.isArray(command) ? command.map((word) => this.hide(word)) : this.hide(command),
      env: this.#variables(env, file),
      intercept: { port, token, hosts },
    };
  }

  /** Every use of a value has been reported by then, and `takeReports` has it. */
  close(): void {
    Atomics.store(this.#ended, 0, 1);
    this.#takeAll();
    this.#closed = true;
    this.#channel.port1.close();
    if (this.#thread === undefined) return;
    this.#thread.users--;
    this.#thread.idle.refresh();
    this.#thread = undefined;
  }

  /** `text` with the stand-ins in place of the values. */
  hide(text: string): string {
    return Object.entries(this.values)
      .sort(([, a], [, b]) => b.length - a.length)
      .reduce((rest, [name, value]) => rest.replaceAll(value, standInFor(name)), text);
  }

  #takeAll(): void {
    const receive = () => !this.#closed && receiveMessageOnPort(this.#channel.port1);
    for (let next = receive(); next; next = receive()) this.#take(next.message);
  }

  #register(authority: string): Promise<Ready> {
    const { port1, port2 } = this.#channel;
    const registration: Registration = {
      port: port2,
      ended: this.#ended,
      authority,
      secrets: [...this.#secrets].map(([name, { value, hosts }]) => ({
        name,
        standIn: standInFor(name),
        value: this.values[name],
        hosts,
        renews: typeof value === 'function',
      })),
      rootFiles: BUNDLE_VARIABLES.flatMap((name) => process.env[name] || []),
    };
    return new Promise((resolve, reject) => {
      const fail = () => reject(notStarted());
      if (this.#closed) return fail();
      this.#onReady = resolve;
      this.#thread = useThread();
      this.#thread.worker.postMessage(registration, [port2]);
      port1.on('message', (report) => this.#take(report)).on('close', fail);
    });
  }

  #take(report: Report): void {
    if (report.kind === 'ready') this.#onReady?.(report);
    else if (report.kind === 'used') this.#used.push({ name: report.name, host: report.host });
    else if (report.kind === 'renew') void this.#renew(report.name);
    else this.#hosts[report.kind].add(report.host);
  }

  async #renew(name: string): Promise<void> {
    const value = await readValue(name, this.#secrets.get(name) as Secret).catch(() => undefined);
    this.#channel.port1.postMessage({ name, value } satisfies Renewal);
  }

  /** A caller that passes on the app's whole environment passes the values and its roots too. */
  #variables(given: EnvChanges, bundle: string): EnvChanges {
    const env: EnvChanges = {};
    for (const [name, text] of Object.entries(given)) env[name] = text && this.hide(text);
    for (const name of BUNDLE_VARIABLES)
      if (given[name] === undefined || given[name] === process.env[name]) env[name] = bundle;
    for (const name of this.#secrets.keys()) env[name] = standInFor(name);
    return env;
  }
}
