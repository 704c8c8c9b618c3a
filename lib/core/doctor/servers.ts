/** The servers that jobs talk to. They listen on the loopback, and pass nothing on. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { Authority } from '../../secrets/thread/authority.js';
import { WORKED } from './jobs.js';

export interface Servers {
  /** `proxy` refuses everything. It is for tools that would go online outside the sandbox. */
  ports: Record<'web' | 'tls' | 'ssh' | 'proxy', number>;
  /** The `tls` server's authority, and the token that it wants. */
  certificate: string;
  token: string;
  close(): void;
}

export async function startServers(): Promise<Servers> {
  const authority = new Authority(['localhost']);
  const token = `real-value-${randomUUID()}`;
  const servers = {
    web: http.createServer((_, reply) => reply.end(WORKED)),
    tls: https.createServer(authority.identityFor('localhost'), ({ headers }, reply) =>
      reply.end(headers.authorization === token ? WORKED : 'wrong token'),
    ),
    ssh: net.createServer((socket) => socket.end(`SSH-2.0-${WORKED}\r\n`).resume()),
    proxy: http.createServer((_, reply) => reply.writeHead(403).end()),
  };
  const ports = { web: 0, tls: 0, ssh: 0, proxy: 0 };
  for (const name of Object.keys(servers) as (keyof typeof servers)[]) {
    const server: net.Server = servers[name].unref();
    server.on('connection', (socket) => socket.on('error', () => {}).unref());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    ports[name] = (server.address() as net.AddressInfo).port;
  }
  const close = () => {
    for (const server of Object.values(servers)) server.close();
  };
  return { ports, certificate: authority.certificate, token, close };
}
