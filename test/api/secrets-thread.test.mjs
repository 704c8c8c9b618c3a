// The parts of the decrypting thread whose cases no server can be made to hit on time.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { gather } from '../../dist/secrets/thread/gather.js';
import { SecretHolder } from '../../dist/secrets/thread/holder.js';
import { Redaction } from '../../dist/secrets/thread/redaction.js';
import { seeded } from './support/random-policies.mjs';

const streamed = (redaction, chunks) =>
  text(Readable.from(chunks.map((it) => Buffer.from(it))).pipe(redaction.stream()));

test('however a body is cut, it comes out as a plain search would leave it', async () => {
  const { below } = seeded(1);
  const word = (letters, length) =>
    Array.from({ length }, () => letters[below(letters.length)]).join('');
  for (let round = 0; round < 400; round++) {
    const values = [...new Set([word('ab', 6), word('ab ', 6 + below(9)), word('a', 7)])];
    values.sort((a, b) => b.length - a.length);
    const parts = Array.from({ length: 30 }, () => values[below(9)] ?? word('aAb \n', below(9)));
    const body = parts.join('');
    const expected = body.replace(new RegExp(values.join('|'), 'gi'), '*');
    const redaction = new Redaction(values.map((it) => [it, '*']));
    const chunks = body.match(new RegExp(`[^]{1,${1 + below(20)}}`, 'g'));
    assert.equal(await streamed(redaction, chunks), expected, JSON.stringify([values, chunks]));
  }
});

test('a value that overlaps itself does not make the search hold a whole body', () => {
  const stream = new Redaction([['aaaaaa', '*']]).stream();
  stream.write('a'.repeat(60_001));
  assert.equal(String(stream.read()), '*'.repeat(10_000));
});

test('no value is sent unless the app will hear of its use', async () => {
  const reports = [];
  const ended = new Int32Array(new SharedArrayBuffer(4));
  const holder = new SecretHolder({
    port: { on() {}, postMessage: (report) => reports.push(report) },
    ended,
    secrets: [{ name: 'A', standIn: 'stand-in', value: 'the-value', renews: false }],
  });
  const send = async (host) => (await holder.rewrite(['X', 'stand-in'], 1, host)).headers[1];
  for (let i = 0; i < 1000; i++) holder.report({ kind: 'greeted', host: `${i}.test` });
  for (let i = 0; i < 1000; i++) assert.equal(await send(`${i}.test`), 'the-value');
  assert.equal(reports.filter(({ kind }) => kind === 'used').length, 1000);
  await assert.rejects(send('more.test'), /too many hosts/);
  assert.equal(await send('0.test'), 'the-value');
  ended[0] = 1;
  await assert.rejects(send('0.test'), /has ended/);
});

test('chunks are joined, and a slow reader makes a slow source wait', async () => {
  const stream = gather();
  for (const chunk of 'abc') stream.write(chunk);
  assert.equal(String((await once(stream, 'data'))[0]), 'abc');
  stream.pause();
  let turns = 0;
  while (turns++ < 1000 && stream.write(Buffer.alloc(4096))) await setImmediate();
  assert(turns < 100);
});
