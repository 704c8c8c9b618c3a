// An HTTPS server on the loopback that says where a token arrived, and repeats it in many ways.
import { once } from 'node:events';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import zlib from 'node:zlib';
import { WebSocketServer } from 'ws';

export const TOKEN = 'tok-7f3a9c1e/5b2d+4086a1c3e5f7';

const LARGE = Buffer.alloc(50 << 20);
const ENCODERS = { gzip: zlib.gzipSync, br: zlib.brotliCompressSync, deflate: zlib.deflateSync };

const asEscape = (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`;

async function respond(request, reply, seen, reset) {
  const { pathname, searchParams } = new URL(request.url, 'https://any.test');
  const { authorization = '' } = request.headers;
  if (pathname === '/early') return reply.writeHead(401, { connection: 'close' }).end();
  let [body, size] = ['', 0];
  for await (const chunk of request)
    [body, size] = [(body + chunk).slice(0, 999), size + chunk.length];
  const basic = Buffer.from(authorization.replace(/^Basic /, ''), 'base64');
  seen.push({ header: `${request.rawHeaders} ${basic}`, rest: `${request.url} ${body}` });
  const coding = searchParams.get('coding');
  if (pathname === '/echo')
    reply.writeHead(200, authorization, { 'x-seen': authorization }).end(`${authorization}\n`);
  else if (pathname === '/encoded')
    reply.writeHead(200, { 'content-encoding': coding }).end((ENCODERS[coding] ?? String)(TOKEN));
  else if (pathname === '/stored')
    reply.end([encodeURIComponent(TOKEN), btoa(`a:${TOKEN}`), btoa(`ab:${TOKEN}`)].join('\n'));
  else if (pathname === '/respelt') {
    const token = authorization.slice(7);
    const escaped = Buffer.from(token, 'latin1')
      .toString()
      .replace(/[^ -~]|\+/g, asEscape);
    const url = Buffer.from(`??>${token}`, 'latin1').toString('base64url').slice(4);
    reply.end([token.replace(/[a-z]/g, (it) => it.toUpperCase()), token, escaped, url].join('\n'));
  } else if (pathname === '/crowded') {
    const many = Array.from({ length: 2100 }, (_, index) => [`x${index}`, '']);
    reply.writeHead(200, [...many, ['content-encoding', 'gzip']]).end(zlib.gzipSync(TOKEN));
  } else if (pathname === '/raw') {
    request.socket.write(searchParams.get('text'));
    await sleep(50);
    if (searchParams.has('reset')) reset(request.socket);
    else request.socket.end();
  } else if (pathname === '/split') {
    for (const character of TOKEN) await sleep(2, reply.write(character));
    reply.end();
  } else if (pathname === '/events') reply.write('data: first\n\n');
  else if (pathname === '/away') reply.writeHead(302, { location: searchParams.get('to') }).end();
  else reply.end(`${size} bytes\n`);
}

/** `seen` has what came with each request, and `connections()` counts those. */
export async function startSecretHost(t, { key, cert }) {
  const seen = [];
  let connections = 0;
  const server = https.createServer({ key, cert }, (request, reply) =>
    respond(request, reply, seen, reset).catch(() => reply.destroy()),
  );
  const byPort = new Map();
  const reset = ({ remotePort }) => byPort.get(remotePort).resetAndDestroy();
  server.on('connection', (socket) => byPort.set(socket.remotePort, socket));
  server.on('secureConnection', () => connections++);
  new WebSocketServer({ server, perMessageDeflate: true }).on('connection', (socket, request) => {
    const { authorization } = request.headers;
    seen.push({ header: authorization, rest: '' });
    socket.on('error', () => {});
    if (request.url === '/unfinished')
      socket.send(LARGE, { fin: false, compress: false }, () => socket.ping());
    socket.on('message', (message) => {
      socket.send(`${message} ${authorization.slice(0, 12)}`, { fin: false });
      socket.send(authorization.slice(12));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const host = `localhost:${server.address().port}`;
  return { host, url: `https://${host}`, seen, connections: () => connections };
}
