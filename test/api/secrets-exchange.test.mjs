// Seeded requests and replies, whole and damaged, through the code that rewrites a secret's HTTP.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { test } from 'node:test';
import zlib from 'node:zlib';
import { serve } from '../../dist/secrets/thread/exchange.js';
import { SecretHolder } from '../../dist/secrets/thread/holder.js';
import { seeded } from './support/random-policies.mjs';

const [VALUE, STAND_IN] = ['the-real-value', 'qiming-stand-in-1'];
const { below, pick, some } = seeded(1);

const chunked = (body) => `${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`;
const gzipped = (body) => zlib.gzipSync(body).toString('latin1');
const ODD_HEADERS = [
  ...['Content-Length: 5', 'Content-Length: 500', 'Transfer-Encoding: chunked'],
  ...['Transfer-Encoding: gzip, chunked', 'Content-Encoding: gzip', 'Content-Encoding: zstd'],
  ...['Connection: close', 'Connection: content-length', 'Expect: 100-continue', 'Trailer: X'],
  ...['Connection: upgrade\r\nUpgrade: websocket', 'Host: other.test', ' folded', 'X\xff: \xff'],
];

/** One in three has odd headers, and one in six is cut short or has a byte put in. */
function message(head, body) {
  const [framing, framed] = pick([
    [`Content-Length: ${body.length}`, body],
    ['Transfer-Encoding: chunked', chunked(body)],
  ]);
  const odd = below(3) ? [] : some(1, 2, () => pick(ODD_HEADERS));
  const text = [...head, framing, ...odd, '', framed].join('\r\n');
  const at = below(6) ? text.length : below(text.length);
  const rest = at < text.length ? pick(['', pick('\r\n\0 :') + text.slice(at)]) : '';
  return text.slice(0, at) + rest;
}

function makeRequest() {
  const line = `${pick(['GET', 'POST', 'HEAD'])} /${STAND_IN} HTTP/1.${pick('1110')}`;
  const host = `Host: ${pick(['api.test', 'api.test', 'api.test', 'other.test'])}`;
  return message([line, host, `Authorization: ${STAND_IN}`], STAND_IN);
}

function makeReply() {
  const head = [`HTTP/1.1 ${pick([200, 200, 200, 103, 204, 101])} ${VALUE}`, `X-Seen: ${VALUE}`];
  if (below(2)) return message(head, `a ${VALUE} b`);
  return message([...head, 'Content-Encoding: gzip'], gzipped(`a ${VALUE} b`));
}

async function listen(t, server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  return server.address().port;
}

test('the value is sent only in headers for its host, and never comes back', async (t) => {
  const seen = [];
  const far = http.createServer({ insecureHTTPParser: true }, (request) => {
    const entry = { headers: request.headers, rest: request.url };
    seen.push(entry);
    request.on('data', (chunk) => {
      entry.rest += chunk;
    });
    request.on('end', () => request.socket.end(replies.pop() ?? '', 'latin1'));
  });
  const farPort = await listen(t, far);
  const holder = new SecretHolder({
    port: { on() {}, postMessage() {} },
    ended: new Int32Array(1),
    secrets: [{ name: 'A', standIn: STAND_IN, value: VALUE, renews: false }],
  });
  const near = net.createServer((socket) => {
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
    agent.createConnection = () => net.connect(farPort, '127.0.0.1');
    socket.on('error', () => {}).on('close', () => agent.destroy());
    const abort = () => socket.destroy();
    serve(socket, { holder, host: 'api.test', port: 443, bits: 1, agent, abort, unanswered: 0 });
  });
  const nearPort = await listen(t, near);

  const replies = Array.from({ length: 720 }, makeReply);
  const exchange = async (requests, patienceMs) => {
    let received = '';
    const socket = net.connect(nearPort, '127.0.0.1').setEncoding('latin1');
    socket.setTimeout(patienceMs, () => socket.destroy()).on('error', () => {});
    socket.on('data', (text) => {
      received += text;
    });
    socket.write(requests, 'latin1');
    await new Promise((resolve) => socket.on('close', resolve));
    return received;
  };
  replies.push(`HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n${VALUE}`);
  const plain = `GET / HTTP/1.0\r\nHost: api.test\r\nAuthorization: ${STAND_IN}\r\n\r\n`;
  assert((await exchange(plain, 0)).endsWith(STAND_IN));
  assert.equal(seen[0].headers.authorization, VALUE);

  const all = [];
  while (all.length < 240) {
    const batch = Array.from({ length: 30 }, () => some(1, pick([1, 1, 3]), makeRequest).join(''));
    // A request that was cut short is never answered.
    all.push(...(await Promise.all(batch.map((requests) => exchange(requests, 250)))));
  }

  for (const received of all) assert(!received.includes(VALUE), received);
  for (const { headers, rest } of seen) {
    assert(!rest.includes(VALUE), rest);
    if (JSON.stringify(headers).includes(VALUE)) assert.equal(headers.host, 'api.test');
  }
});
