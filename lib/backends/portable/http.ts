/** A worker's HTTP requests, made on the app's thread through the command's proxy. */
import { once } from 'node:events';
import http from 'node:http';
import { isIP, type Socket } from 'node:net';
import tls from 'node:tls';
import type { CommandNetwork } from '../external/network.js';
import type { HttpRequest, HttpResponse } from './messages.js';

const MAX_BODY_BYTES = 256 << 20;

async function connect(
  network: CommandNetwork,
  { protocol, hostname, port }: URL,
): Promise<Socket> {
  const secure = protocol === 'https:';
  if (!secure && protocol !== 'http:') throw new Error(`only HTTP and HTTPS work here`);
  const socket = await network.dial(`${hostname}:${port || (secure ? 443 : 80)}`);
  const host = hostname.replace(/^\[|\]$/g, '');
  return secure ? tls.connect({ socket, host, servername: isIP(host) ? undefined : host }) : socket;
}

/** Follows no redirect. */
export async function fetchThrough(
  network: CommandNetwork,
  given: HttpRequest,
): Promise<HttpResponse> {
  const url = new URL(given.url);
  const login = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
  const socket = (await connect(network, url)).on('error', () => {});
  try {
    const request = http.request({
      method: given.method,
      path: url.pathname + url.search,
      headers: {
        host: url.host,
        ...given.headers,
        ...(given.body && { 'content-length': given.body.length }),
      },
      auth: url.username ? login : undefined,
      signal: given.timeoutMs ? AbortSignal.timeout(Math.ceil(given.timeoutMs)) : undefined,
      createConnection: () => socket,
    });
    request.on('error', () => {}).end(given.body);
    const [response] = (await once(request, 'response')) as [http.IncomingMessage];
    const pieces: Buffer[] = [];
    let length = 0;
    for await (const piece of response) {
      length += piece.length;
      if (length > MAX_BODY_BYTES)
        throw new Error(`the answer is over ${MAX_BODY_BYTES >> 20} MiB`);
      pieces.push(piece);
    }
    const headers = Object.entries(response.headers).map(([name, it]) => [
      name,
      [it].flat().join(', '),
    ]);
    return {
      status: response.statusCode ?? 0,
      statusText: response.statusMessage ?? '',
      headers: Object.fromEntries(headers),
      body: Buffer.concat(pieces),
    };
  } finally {
    socket.destroy();
  }
}
