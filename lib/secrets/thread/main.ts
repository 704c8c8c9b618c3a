/**
 * The thread that decrypts the connections to secrets' hosts, so that the app's own loop stays
 * free. native/net/interception.h describes how they arrive.
 */
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { setDefaultHighWaterMark } from 'node:stream';
import tls from 'node:tls';
import { parentPort } from 'node:worker_threads';
import type { Registration, Report } from '../messages.js';
import { Authority } from './authority.js';
import { type Route, serve } from './exchange.js';
import { SecretHolder } from './holder.js';
import { isLoopback, namesOf } from './names.js';
import { type Roots, rootsWith } from './roots.js';

const MAX_AUTHORITIES = 64;
/** For a connection's greeting, its pair, and the server's handshake. */
const OPENING_MS = 30_000;
/** Of one command at a time. Each costs the app six descriptors. */
const MAX_CONNECTIONS = 512;
const GREETING = /^(\w+) (command|server) (\d+) (\d+) \[?(\S+?)\]?:(\d+)\n/;

// At Node 20's 16 KiB, a socket stops and starts again for each TLS record.
setDefaultHighWaterMark(false, 128 << 10);

interface Command {
  holder: SecretHolder;
  authority: Authority;
  roots: Roots;
  /** The first of each pair of connections, until the second has come. */
  waiting: Map<string, net.Socket>;
  connections: number;
}

/** By token. */
const commands = new Map<string, Command>();
/** The least recently used first. */
const authorities = new Map<string, Authority>();

function authorityFor({ authority: key, secrets }: Registration): Authority {
  const hosts = secrets.flatMap((secret) =>
    secret.hosts.map((it) => it.replace(/^(\*\.|\[)|\]?(:\d+)?$/g, '')),
  );
  const names = hosts.flatMap(namesOf).filter((host) => !net.isIP(host));
  const authority = authorities.get(key) ?? new Authority([...new Set(names)]);
  authorities.delete(key);
  authorities.set(key, authority);
  if (authorities.size > MAX_AUTHORITIES) authorities.delete([...authorities.keys()][0]);
  return authority;
}

/** The command is answered only once the server has proved who it is. */
function decrypt(
  command: Command,
  near: net.Socket,
  far: net.Socket,
  host: string,
  port: number,
  bits: number,
) {
  const { holder, authority, roots } = command;
  const server = tls.connect({
    socket: far,
    host,
    servername: net.isIP(host) ? undefined : host,
    secureContext: roots.context,
    rejectUnauthorized: true,
    checkServerIdentity(_, certificate) {
      const errors = namesOf(host).map((name) => tls.checkServerIdentity(name, certificate));
      return errors.includes(undefined) ? undefined : errors[0];
    },
    ALPNProtocols: ['http/1.1'],
  });
  const failed = () => {
    if (server.authorizationError) holder.report({ kind: 'unverified', host });
    near.destroy();
  };
  near.on('close', () => server.destroy());
  server.on('error', () => {}).on('close', failed);
  const onClient = (client: tls.TLSSocket) => {
    client.disableRenegotiation();
    client.on('error', () => client.destroy()).on('close', () => server.destroy());
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
    let unused: tls.TLSSocket | undefined = server;
    // Once the server has hung up, so does this end, and the command connects again.
    Object.assign(agent, {
      createConnection(_: unknown, fail: (error: Error) => void) {
        const socket = unused?.destroyed ? undefined : unused;
        unused = undefined;
        return socket ?? fail(new Error('the server has closed the connection'));
      },
    });
    // A socket that is being shut down cannot be reset.
    const abort = () => {
      if (client.writable && !near.destroyed) near.resetAndDestroy();
      else client.destroy();
    };
    const route: Route = { holder, host, port, bits, agent, abort, unanswered: 0 };
    serve(client, route);
    server.off('close', failed).on('close', async () => {
      await route.replied;
      client.end();
    });
  };
  server.on('secureConnect', () => {
    holder.report({ kind: 'greeted', host });
    for (const socket of [near, far]) socket.setTimeout(0);
    // A TLSSocket that no server has made keeps its errors to itself, and all that follows one.
    tls
      .createServer(authority.identityFor(host), onClient)
      .on('tlsClientError', () => near.destroy())
      .emit('connection', near);
  });
}

function greet(socket: net.Socket): void {
  const bytes: Buffer = socket.read() ?? Buffer.alloc(0);
  const [line, token, side, number, bits, host, port] =
    GREETING.exec(bytes.toString('latin1', 0, 512)) ?? [];
  const command = commands.get(token);
  if (line === undefined || command === undefined) return void socket.destroy();
  socket.unshift(bytes.subarray(line.length));
  const other = command.waiting.get(number);
  if (other === undefined) {
    command.waiting.set(number, socket);
    socket.on('close', () => command.waiting.delete(number));
    return;
  }
  command.waiting.delete(number);
  const [near, far] = side === 'command' ? [socket, other] : [other, socket];
  near.on('close', () => command.connections--);
  if (++command.connections > MAX_CONNECTIONS) {
    for (const end of [near, far]) end.destroy();
    return;
  }
  decrypt(command, near, far, isLoopback(host) ? 'localhost' : host, Number(port), Number(bits));
}

const listener = net.createServer({ noDelay: true }, (socket) => {
  socket.on('error', () => {}).setTimeout(OPENING_MS, () => socket.destroy());
  socket.once('readable', () => greet(socket));
});
const listening = once(listener.listen({ host: '127.0.0.1', backlog: 4096, port: 0 }), 'listening');

async function register(registration: Registration): Promise<void> {
  const { port } = registration;
  const token = randomBytes(16).toString('hex');
  const [authority, roots] = [authorityFor(registration), rootsWith(registration.rootFiles)];
  commands.set(token, {
    holder: new SecretHolder(registration),
    authority,
    roots,
    waiting: new Map(),
    connections: 0,
  });
  port.on('close', () => commands.delete(token));
  await listening;
  const bundle = authority.certificate + roots.pem;
  port.postMessage({
    kind: 'ready',
    port: (listener.address() as net.AddressInfo).port,
    token,
    bundle,
    bundleName: `certificates-${createHash('sha256').update(bundle).digest('hex').slice(0, 16)}.pem`,
  } satisfies Report);
}

parentPort?.on('message', (registration: Registration) =>
  register(registration).catch(() => registration.port.close()),
);
// Such an error is one connection's, as when the app has no descriptor left to accept it with. The
// thread holds the secrets of every command, so it goes on.
process.on('uncaughtException', () => {});
