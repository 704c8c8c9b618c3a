/** The HTTP requests and replies of one decrypted connection. */
import http from 'node:http';
import { type Duplex, pipeline, type Transform } from 'node:stream';
import zlib from 'node:zlib';
import { messageOf } from '../../base/errors.js';
import type { Rewritten, SecretHolder } from './holder.js';
import { namesOf } from './names.js';
import type { Redaction } from './redaction.js';
import { redactFrames } from './websocket.js';

const MAX_HEADER_BYTES = 256 << 10;
const MAX_CODINGS = 4;
const DECODERS = new Map<string, () => Transform>([
  ['gzip', zlib.createUnzip],
  ['x-gzip', zlib.createUnzip],
  ['deflate', zlib.createUnzip],
  ['br', zlib.createBrotliDecompress],
]);
/** They would let a server reply in a form that cannot be searched, or are answered here. */
const NOT_SENT = /^(accept-encoding|te|expect|sec-websocket-extensions)$/i;
/** A body is decoded and searched, so its length changes. */
const NOT_RETURNED = /^(content-length|content-encoding|transfer-encoding|trailer)$/i;

export interface Route {
  holder: SecretHolder;
  /** The name or address that the gateway connected to, and whose certificate was verified. */
  host: string;
  port: number;
  /** The secrets of that destination. */
  bits: number;
  /** Has the one connection to it. */
  agent: http.Agent;
  /** Settles when the latest reply has been passed on. */
  replied?: Promise<unknown>;
}

const routes = new WeakMap<object, Route>();

const without = (headers: string[], names: RegExp): string[] =>
  headers.filter((_, index) => !names.test(headers[index - (index % 2)]));

const listIn = (...headers: (string | undefined)[]): string[] =>
  headers
    .join()
    .toLowerCase()
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

/** A front server passes a request on by the name in it, whatever name it was reached by. */
function isForRoute(
  { url, headersDistinct }: http.IncomingMessage,
  { host, port }: Route,
): boolean {
  const [given, second] = headersDistinct.host ?? [];
  const names = namesOf(host)
    .map((name) => (name.includes(':') ? `[${name}]` : name))
    .flatMap((name) => [`${name}:${port}`, ...(port === 443 ? [name] : [])]);
  return url?.[0] === '/' && second === undefined && names.includes(given?.toLowerCase());
}

function rewrite(request: http.IncomingMessage, route: Route): Promise<Rewritten> {
  const { holder, host, bits } = route;
  const codings = listIn(request.headers['accept-encoding'] as string | undefined).filter((item) =>
    DECODERS.has(item.split(';')[0].trim()),
  );
  const headers = [
    ...without(request.rawHeaders, NOT_SENT),
    ...['Accept-Encoding', codings.join(', ') || 'identity'],
  ];
  holder.report({ kind: 'requested', host });
  return holder.rewrite(headers, isForRoute(request, route) ? bits : 0, host);
}

function send({ method, url: path }: http.IncomingMessage, { agent }: Route, headers: string[]) {
  // An array is sent as it is, with its order and its repeated names.
  const raw = headers as unknown as http.OutgoingHttpHeaders;
  return http.request({ agent, method, path, headers: raw, maxHeaderSize: MAX_HEADER_BYTES });
}

function refuse(response: http.ServerResponse, reason: string): void {
  response.writeHead(502, { connection: 'close' }).end(`The sandbox: ${reason}\n`);
}

function answer(reply: http.IncomingMessage, response: http.ServerResponse, redaction: Redaction) {
  const { statusCode = 502, statusMessage = '', headers, rawHeaders } = reply;
  const bodiless =
    response.req.method === 'HEAD' ||
    [204, 304].includes(statusCode) ||
    headers['content-length'] === '0';
  const transfers = listIn(headers['transfer-encoding']);
  if (transfers.at(-1) === 'chunked') transfers.pop();
  const codings = [...listIn(headers['content-encoding']), ...transfers].filter(
    (it) => it !== 'identity',
  );
  const decoders = bodiless ? [] : codings.reverse().map((coding) => DECODERS.get(coding));
  if (decoders.length > MAX_CODINGS || decoders.includes(undefined)) {
    reply.destroy();
    return refuse(response, 'the reply has an encoding that cannot be searched for secrets.');
  }
  const kept = bodiless ? rawHeaders : without(rawHeaders, NOT_RETURNED);
  response.sendDate = false;
  response.writeHead(
    statusCode,
    redaction.text(statusMessage),
    kept.map((it) => redaction.text(it)),
  );
  response.flushHeaders();
  const stages = decoders.map((make) => (make as () => Transform)());
  pipeline([reply, ...stages, redaction.stream(), response], () => {});
}

/** Whatever goes wrong ends the connection, as it would without the sandbox. */
function orHangUp<Args extends unknown[]>(socket: Duplex, step: (...args: Args) => unknown) {
  return async (...args: Args): Promise<void> => {
    try {
      await step(...args);
    } catch {
      socket.destroy();
    }
  };
}

async function onRequest(request: http.IncomingMessage, response: http.ServerResponse) {
  const { socket } = request;
  const route = routes.get(socket) as Route;
  route.replied = new Promise((done) => response.on('close', done));
  const rewritten = await rewrite(request, route).catch((error) =>
    refuse(response, messageOf(error)),
  );
  if (!rewritten) return;
  const outgoing = send(request, route, rewritten.headers);
  outgoing.on(
    'response',
    orHangUp(socket, (reply) => answer(reply, response, rewritten.redaction)),
  );
  // A server may answer and hang up before it has taken the whole body.
  outgoing.on('error', () => response.headersSent || socket.destroy()).flushHeaders();
  request.pipe(outgoing);
}

async function onUpgrade(request: http.IncomingMessage, socket: Duplex, early: Buffer) {
  const route = routes.get(socket) as Route;
  route.replied = new Promise((done) => socket.on('close', done));
  const response = () => {
    const made = new http.ServerResponse(request);
    made.shouldKeepAlive = false;
    made.assignSocket(request.socket);
    return made.on('finish', () => socket.end());
  };
  if (request.headers.upgrade?.toLowerCase() !== 'websocket')
    return refuse(response(), "with a secret's host, only HTTP/1.1 and WebSockets work.");
  const { headers, redaction } = await rewrite(request, route);
  const join = (reply: http.IncomingMessage, server: Duplex, first: Buffer) => {
    const lines = reply.rawHeaders.map((text, index) => text + (index % 2 ? '\r\n' : ': '));
    socket.write(
      redaction.text(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`),
      'latin1',
    );
    server.unshift(first);
    socket.unshift(early);
    socket.pipe(server);
    pipeline(server, redactFrames(redaction), socket, () => {});
  };
  send(request, route, headers)
    .on('upgrade', orHangUp(socket, join))
    .on(
      'response',
      orHangUp(socket, (reply) => answer(reply, response(), redaction)),
    )
    .on('error', () => socket.destroy())
    .end();
}

const server = http
  .createServer({
    maxHeaderSize: MAX_HEADER_BYTES,
    requestTimeout: 0,
    keepAliveTimeout: 0,
    requireHostHeader: false,
  })
  .on('request', (request, response) => orHangUp(request.socket, onRequest)(request, response))
  .on('upgrade', (request, socket, early) => orHangUp(socket, onUpgrade)(request, socket, early));
// Past its limit Node leaves headers out of the parsed ones, while they would still be sent on.
server.maxHeadersCount = 0;

/** Serves the requests that a command sends on `socket`. */
export function serve(socket: Duplex, route: Route): void {
  routes.set(socket, route);
  server.emit('connection', socket);
}
