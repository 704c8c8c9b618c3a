import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { exists, failureOf, setUp } from './support/fixture.mjs';
import { MIB } from './support/limits.mjs';
import { node, runOnHost, until } from './support/processes.mjs';
import { SIZE } from './support/terminal.mjs';

test('maxOutputBytes holds for each stream, and exactly that much is not cut', async (t) => {
  const { run } = setUp(t);
  const write = (bytes) => `head -c 1000 /dev/zero; head -c ${bytes} /dev/zero >&2`;
  const whole = await run(write(1000), { maxOutputBytes: 1000 });
  assert.deepEqual(
    [whole.stdout.length, whole.stderr.length, whole.truncated],
    [1000, 1000, false],
  );
  const cut = await run(write(1001), { maxOutputBytes: 1000 });
  assert.deepEqual([cut.stdout, cut.truncated], [whole.stdout, true]);
  assert(cut.stderr.length <= 1000);
});

test('onOutput gets everything, past maxOutputBytes too', async (t) => {
  let seen = '';
  const onOutput = (more) => {
    seen += more;
  };
  const { stdout } = await setUp(t).run('yes 沙箱 | head -n 100000', {
    maxOutputBytes: 1001,
    onOutput,
  });
  assert.equal(seen, '沙箱\n'.repeat(100000));
  assert.match(stdout, /^[沙箱\n]+\[\.\.\. \d+ bytes left out \.\.\.\][沙箱\n]+$/);
});

test('a flood of output does not outlast an abort', async (t) => {
  const controller = new AbortController();
  const config = { maxOutputBytes: 1, signal: controller.signal };
  const onOutput = () => controller.abort();
  const error = await failureOf(setUp(t).run('yes & yes >&2', { ...config, onOutput }));
  assert.equal(error.name, 'AbortError');
});

test("300 MB of output does not stay in the host's memory", async (t) => {
  const host = `
    const sandbox = new (require('@qiming/sandbox-native').QimingSandbox)();
    sandbox.execute('head -c 300000000 /dev/zero', process.argv[1]).then(({ stdout }) =>
      console.log(JSON.stringify([stdout.length, process.resourceUsage().maxRSS * 1024])));`;
  const [kept, peak] = JSON.parse((await runOnHost(node(host, setUp(t).workspace))).stdout);
  assert(kept > 15 * MIB && kept <= 16 * MIB);
  assert(peak < 200 * MIB, `${peak}`);
});

for (const [name, stream, redirect, pty] of [
  ['stdout', 'stdout', ''],
  ['stderr', 'stderr', '>&2'],
  ['a terminal', 'stdout', '', SIZE],
]) {
  test(`${name} that is not read holds the command back, and loses nothing`, async (t) => {
    const { spawn, workspace } = setUp(t);
    const child = spawn(`head -c 8000000 /dev/zero ${redirect}; touch done`, { pty });
    await once(child[stream], 'readable');
    await sleep(200);
    assert(child[stream].readableLength < MIB);
    assert(!exists(workspace, 'done'));
    assert.equal((await buffer(child[stream])).length, 8_000_000);
  });

  test(`${name} that is not read does not hold back a timeout`, async (t) => {
    const child = setUp(t).spawn(`yes ${redirect}`, { pty, timeout: 0.3 });
    await assert.rejects(child.result, { code: 'TIMEOUT', message: /was ended/ });
    assert(child[stream].readableLength < 2 * MIB);
  });
}

test('what is still unread at the end can be read later', async (t) => {
  const child = setUp(t).spawn('head -c 30000 /dev/zero; sleep 0.1; head -c 30000 /dev/zero');
  await child.result;
  assert.equal((await buffer(child.stdout)).length, 60000);
});

test('input that is not read holds the writer back, and loses nothing', async (t) => {
  const { spawn, run } = setUp(t);
  const child = spawn('until [ -e go ]; do sleep 0.01; done; sha256sum');
  const hash = createHash('sha256');
  let made = 0;
  function* chunks() {
    for (; made < 16 * MIB; made += 65536) {
      const chunk = randomBytes(65536);
      hash.update(chunk);
      yield chunk;
    }
  }
  const written = pipeline(Readable.from(chunks(), { objectMode: false }), child.stdin);
  await once(child, 'spawn');
  await until(() => child.stdin.writableNeedDrain);
  await sleep(200);
  assert(made < 2 * MIB, `${made}`);
  await run('touch go');
  await written;
  assert.equal(await text(child.stdout), `${hash.digest('hex')}  -\n`);
});

test('a command that closes its input does not hold the writer back', async (t) => {
  const child = setUp(t).spawn('exec <&-; echo closed; sleep 600');
  await once(child.stdout, 'data');
  for (let i = 0; i < 3; i++) await new Promise((done) => child.stdin.write('x'.repeat(MIB), done));
});

test('a stdio server answers line by line, beside other commands, until its input ends', async (t) => {
  const { spawn, output } = setUp(t, { config: { timeout: 60 } });
  const server = `
    require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const { id, params } = JSON.parse(line);
      console.log(JSON.stringify({ id, result: params.toUpperCase() }));
    });`;
  const child = spawn(node(server), { maxOutputBytes: 4096 });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  for (let id = 0; id < 300; id++) {
    const params = '沙箱 a'.repeat(id % 100 === 0 ? 100_000 : id);
    child.stdin.write(`${JSON.stringify({ id, params })}\n`);
    assert.deepEqual(JSON.parse((await lines.next()).value), { id, result: params.toUpperCase() });
    if (id % 100 === 0) await output('sleep 0.1', { denyWrite: [`other-${id}`] });
  }
  child.stdin.end();
  const { exitCode, truncated } = await child.result;
  assert.deepEqual([exitCode, truncated, (await lines.next()).done], [0, true, true]);
});
