/** The HTTP requests and replies of one decrypted connection. */
import http from 'node:http';
import { type Duplex, pipeline, type Transform } from 'node:stream';
import zlib from 'node:zlib';
import { messageOf } from '../../base/errors.js';
import { gather } from './gather.js';
import type { Rewritten, SecretHolder } from './holder.js';
import { namesOf } from './names.js';
import { passFrames } from './websocket.js';

const MAX_HEADER_BYTES = 256 << 10;
const MAX_CODINGS = 4;
/** How many requests a command may send on one connection without waiting for their replies. */
const MAX_PIPELINED = 32;
const PIECES = { chunkSize: 64 << 10 };
const unzip = () => zlib.createUnzip(PIECES);
const DECODERS = new Map<string, () => Transform>([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', () => zlib.createBrotliDecompress(PIECES)],
]);
/** They would let a server reply in a form that cannot be searched, or are written anew here. */
const NOT_SENT =
  /^(accept-encoding|te|expect|sec-websocket-extensions|content-length|transfer-encoding)$/i;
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
  /** Resets the command's connection, so that no client takes half a reply for a whole one. */
  abort(): void;
  /** Settles when the reply to the latest request has been passed on. */
  replied?: Promise<unknown>;
  unanswered: number;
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

/**
 * Says where the body ends in the one way that all servers read alike. If a server took the next
 * request for a part of this one's body, the value would be in a body.
 */
function framing({ method, headers }: http.IncomingMessage): string[] {
  if (headers['transfer-encoding']) return ['Transfer-Encoding', 'chunked'];
  const length = BigInt(headers['content-length'] ?? 0);
  return length > 0 || !/^(GET|HEAD)$/.test(method ?? '') ? ['Content-Length', `${length}`] : [];
}

function rewrite(request: http.IncomingMessage, route: Route): Promise<Rewritten> {
  const { holder, host, bits } = route;
  const codings = listIn(request.headers['accept-encoding'] as string | undefined).filter((item) =>
    DECODERS.has(item.split(';')[0].trim()),
  );
  const headers = [
    ...without(request.rawHeaders, NOT_SENT),
    ...['Accept-Encoding', codings.join(', ') || 'identity'],
    ...framing(request),
  ];
  holder.report({ kind: 'requested', host });
  return holder.rewrite(headers, isForRoute(request, route) ? bits : 0, host);
}

function send({ method, url: path }: http.IncomingMessage, { agent }: Route, headers: string[]) {
  // An array is sent as it is, with its order and its repeated names.
  const raw = headers as unknown as http.OutgoingHttpHeaders;
  const options = { agent, method, path, headers: raw, maxHeaderSize: MAX_HEADER_BYTES };
  return Object.assign(http.request(options), { maxHeadersCount: 0 });
}

/** `flushHeaders` would encode them as UTF-8, and so change every byte past ASCII. */
function sendHead(message: http.OutgoingMessage): void {
  message.write(Buffer.alloc(0));
}

function refuse(response: http.ServerResponse, reason: string): void {
  response.writeHead(502, { connection: 'close' }).end(`The sandbox: ${reason}\n`);
}

function answer(
  outgoing: http.ClientRequest,
  reply: http.IncomingMessage,
  response: http.ServerResponse,
  { redaction }: Rewritten,
  { abort }: Route,
) {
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
  response.shouldKeepAlive &&= outgoing.shouldKeepAlive;
  response.writeHead(
    statusCode,
    redaction.text(statusMessage),
    kept.map((it) => redaction.text(it)),
  );
  sendHead(response);
  const stages = decoders.map((make) => (make as () => Transform)());
  // Node ends a reply that has no length as if it were whole, also when its connection fails.
  outgoing.on('error', () => reply.complete || abort());
  for (const stage of [reply, ...stages]) stage.on('error', abort);
  pipeline([reply, ...stages, gather(), redaction.stream(), response], () => {});
}

/** Whatever goes wrong ends the connection, as it would without the sandbox. */
function orAbort<Args extends unknown[]>(route: Route, step: (...args: Args) => unknown) {
  return async (...args: Args): Promise<void> => {
    try {
      await step(...args);
    } catch {
      route.abort();
    }
  };
}

/** Runs `work` once the earlier requests are answered. This one is answered when `end` closes. */
function inTurn(
  { socket }: http.IncomingMessage,
  end: http.ServerResponse | Duplex,
  work: (route: Route) => Promise<void>,
): void {
  const route = routes.get(socket) as Route;
  if (++route.unanswered > MAX_PIPELINED) {
    route.abort();
    return;
  }
  const earlier = route.replied;
  route.replied = new Promise((done) => end.on('close', done)).then(() => route.unanswered--);
  void orAbort(route, async () => {
    await earlier;
    if (!socket.destroyed) await work(route);
  })();
}

/** Sends the request on, and answers with an ordinary reply. Returns nothing if it was refused. */
async function forward(
  request: http.IncomingMessage,
  route: Route,
  respond: () => http.ServerResponse,
) {
  const rewritten = await rewrite(request, route).catch((error) =>
    refuse(respond(), messageOf(error)),
  );
  if (!rewritten) return undefined;
  const outgoing = send(request, route, rewritten.headers);
  const unanswered = () => route.abort();
  const onReply = (reply: http.IncomingMessage) => {
    outgoing.off('close', unanswered);
    answer(outgoing, reply, respond(), rewritten, route);
  };
  outgoing.on('response', orAbort(route, onReply)).on('close', unanswered);
  outgoing.on('error', () => {});
  return { outgoing, unanswered, redaction: rewritten.redaction };
}

function onRequest(request: http.IncomingMessage, response: http.ServerResponse): void {
  inTurn(request, response, async (route) => {
    const { outgoing } = (await forward(request, route, () => response)) ?? {};
    if (outgoing === undefined) return;
    sendHead(outgoing);
    // A server may answer and hang up early, while the client reads only once it has sent all.
    request.pipe(outgoing).on('close', () => request.unpipe().resume());
  });
}

function onUpgrade(request: http.IncomingMessage, socket: Duplex, early: Buffer): void {
  const respond = () => {
    const made = new http.ServerResponse(request);
    made.shouldKeepAlive = false;
    made.assignSocket(request.socket);
    socket.on('drain', () => made.emit('drain'));
    return made.on('finish', () => socket.end().resume());
  };
  inTurn(request, socket, async (route) => {
    if (request.headers.upgrade?.toLowerCase() !== 'websocket' || framing(request).length > 0)
      return refuse(respond(), "with a secret's host, only HTTP/1.1 and WebSockets work.");
    const sent = await forward(request, route, respond);
    if (sent === undefined) return;
    const { outgoing, unanswered, redaction } = sent;
    const join = (reply: http.IncomingMessage, server: Duplex, first: Buffer) => {
      outgoing.off('close', unanswered);
      const lines = reply.rawHeaders.map((text, index) => text + (index % 2 ? '\r\n' : ': '));
      const head = `HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`;
      socket.write(redaction.text(head), 'latin1');
      server.unshift(first);
      socket.unshift(early);
      socket.pipe(server);
      passFrames(server, socket, redaction, route.holder);
    };
    outgoing.on('upgrade', orAbort(route, join)).end();
  });
}

const server = http
  .createServer({
    maxHeaderSize: MAX_HEADER_BYTES,
    requestTimeout: 0,
    keepAliveTimeout: 0,
    requireHostHeader: false,
  })
  .on('request', onRequest)
  .on('upgrade', onUpgrade);
// Past its limit Node leaves headers out of the parsed ones, while they would still be sent on.
server.maxHeadersCount = 0;

/** Serves the requests that a command sends on `socket`. */
export function serve(socket: Duplex, route: Route): void {
  routes.set(socket, route);
  server.emit('connection', socket);
}
