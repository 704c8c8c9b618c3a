/** One command's way to the network: proxy ports of the core's gateway, which holds the rules. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import type { PolicyRequest } from '../../addon/binding.js';
import type { Grant } from '../../base/types.js';
import type { BackendSession } from '../backend.js';

const MAX_CONNECTIONS = 1024;
/** As in native/protocols/handshake.h. */
const PROXY_USER = 'qiming';

export class CommandNetwork {
  /** The destinations that the user has allowed for this command. */
  readonly approved = new Set<string>();
  /** The proxies' ports, by password and by the destination that the user allowed there. */
  readonly #ports = new Map<string, Promise<number>>();
  readonly #sockets = new Set<net.Socket>();
  #password: string | undefined;
  #closed = false;

  constructor(
    readonly core: BackendSession,
    readonly commandId: number,
    private rules: PolicyRequest,
  ) {}

  /** Connects to `host:port`. A refusal has the code EACCES. `claimsApproval` is checked. */
  async dial(target: string, claimsApproval = false): Promise<net.Socket> {
    this.#password ??= randomBytes(16).toString('hex');
    const login = Buffer.from(`${PROXY_USER}:${this.#password}`).toString('base64');
    const approved = claimsApproval && this.approved.has(target);
    const socket = await this.connectToProxy(this.#password, approved ? target : undefined);
    const request = http.request({
      method: 'CONNECT',
      path: target,
      headers: { host: target, 'proxy-authorization': `Basic ${login}` },
      createConnection: () => socket,
    });
    const [{ statusCode }, , early] = await once(request.end(), 'connect');
    if (statusCode === 200) {
      if (early.length > 0) socket.unshift(early);
      return socket;
    }
    socket.destroy();
    const [code, problem] =
      statusCode === 403
        ? ['EACCES', "is refused by the sandbox's rules"]
        : ['ECONNREFUSED', 'could not be reached'];
    throw Object.assign(new Error(`${target} ${problem}`), { code });
  }

  /** Connects to the proxy itself, for a client that knows this password. */
  async connectToProxy(password: string, approved?: string): Promise<net.Socket> {
    this.#requireRoom();
    const port = await this.#open(password, approved);
    this.#requireRoom();
    const socket = net.connect({ port, host: '127.0.0.1', allowHalfOpen: true, noDelay: true });
    this.#sockets.add(socket);
    return socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket));
  }

  /** The engine gives the open proxies the new rules, in place of any that the user allowed. */
  change(rules: PolicyRequest): void {
    this.rules = rules;
    for (const key of this.#ports.keys()) if (!key.endsWith(' undefined')) this.#ports.delete(key);
  }

  close(): void {
    this.#closed = true;
    // The gateway ends them, once it has passed on what the command sent last.
    for (const socket of this.#sockets) socket.unref();
  }

  #requireRoom(): void {
    if (this.#closed || this.#sockets.size >= MAX_CONNECTIONS)
      throw new Error(`a command may have ${MAX_CONNECTIONS} connections, while it runs`);
  }

  #open(password: string, approved: string | undefined): Promise<number> {
    const key = `${password} ${approved}`;
    let port = this.#ports.get(key);
    if (!port) {
      const { commandId, rules } = this;
      const given = rules.grant as Grant | undefined;
      const grant = approved ? { ...given, domains: [...(given?.domains ?? []), approved] } : given;
      const call = this.core.call({ ...rules, grant, call: 'openProxy', commandId, password });
      // Rules that changed while it was being opened have not reached it.
      port = call.then(({ value }) => {
        if (this.rules === rules) return value as number;
        this.#ports.delete(key);
        return this.#open(password, approved);
      });
      this.#ports.set(key, port);
    }
    return port;
  }
}
