import assert from 'node:assert/strict';
import { once } from 'node:events';
import { buffer, text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { exists, setUp } from './support/fixture.mjs';
import { LINGER } from './support/processes.mjs';

test('the streams carry raw bytes, never cut', async (t) => {
  const bytes = Buffer.from(Array.from({ length: 1 << 20 }, (_, index) => index % 251));
  const child = setUp(t).spawn('cat; echo err >&2', { maxOutputBytes: 100 });
  child.stdin.end(bytes);
  assert(bytes.equals(await buffer(child.stdout)));
  assert.equal(await text(child.stderr), 'err\n');
  assert((await child.result).truncated);
});

test('a command answers while its input is open', async (t) => {
  const child = setUp(t).spawn('cat');
  for (const line of ['one\n', 'two\n']) {
    child.stdin.write(line);
    assert.equal(`${await once(child.stdout, 'data')}`, line);
  }
  child.stdin.end();
  assert.equal((await child.result).exitCode, 0);
});

test('the stdin option is the whole input', async (t) => {
  assert.equal(await text(setUp(t).spawn('cat', { stdin: 'given' }).stdout), 'given');
});

test("it emits 'spawn', then 'exit'", async (t) => {
  const child = setUp(t).spawn('exit 4');
  await once(child, 'spawn');
  assert.deepEqual(await once(child, 'exit'), [4, null]);
});

test('output that is not read holds the command back', async (t) => {
  const { spawn, workspace } = setUp(t);
  const child = spawn('head -c 50000000 /dev/zero; touch done');
  await once(child.stdout, 'readable');
  await sleep(200);
  assert(!exists(workspace, 'done'));
  assert.equal((await buffer(child.stdout)).length, 50_000_000);
  assert(exists(workspace, 'done'));
});

test('a destroyed stream does not hold the command back', async (t) => {
  const child = setUp(t).spawn('head -c 50000000 /dev/zero');
  await once(child.stdout, 'readable');
  child.stdout.destroy();
  assert.equal((await child.result).exitCode, 0);
});

test('writing to a command that has ended is no error', async (t) => {
  const child = setUp(t).spawn('true');
  child.stdin.write(Buffer.alloc(5 << 20));
  await child.result;
  await new Promise((done) => child.stdin.write('late', done));
  child.kill();
});

test('kill sends SIGTERM, or the signal that is named', async (t) => {
  const { spawn } = setUp(t);
  for (const name of [undefined, 'SIGKILL']) {
    const child = spawn(LINGER);
    await once(child.stdout, 'data');
    assert.throws(() => child.kill('SIGNOPE'), { code: 'INVALID_CONFIG', message: /SIGNOPE/ });
    child.kill(name);
    assert.equal((await child.result).signal, name ?? 'SIGTERM');
  }
});

test('kill works before the command has started', async (t) => {
  const { sandbox, spawn } = setUp(t);
  sandbox.initialize({});
  const child = spawn(LINGER);
  child.kill('SIGKILL');
  assert.equal((await child.result).signal, 'SIGKILL');
});

test('only the timeout of its own call applies', async (t) => {
  const { spawn } = setUp(t, { config: { timeout: 0.01 } });
  assert.equal((await spawn('sleep 0.2').result).exitCode, 0);
  await assert.rejects(spawn(LINGER, { timeout: 0.05 }).result, { code: 'TIMEOUT' });
});

test('pty gives a terminal that can be resized', async (t) => {
  const { spawn } = setUp(t);
  const child = spawn('stty size; read -r line; stty size', { pty: { cols: 90, rows: 30 } });
  await once(child.stdout, 'data');
  assert.throws(() => child.resize(0, 40), { field: 'cols' });
  child.resize(100, 40);
  child.stdin.write('\n');
  assert.match((await child.result).stdout, /30 90\s+40 100/);
  assert.throws(() => spawn('true').resize(80, 24), { field: 'pty' });
});

test('bad input rejects the result and ends the streams', async (t) => {
  const { spawn } = setUp(t);
  for (const config of [{ pty: { cols: 0, rows: 1 } }, { denyWrites: [] }]) {
    const child = spawn('true', config);
    child.stdin.write('unread');
    assert.deepEqual(await once(child, 'exit'), [null, null]);
    assert.deepEqual([await text(child.stdout), await text(child.stderr)], ['', '']);
    await sleep(1); // an unhandled rejection would be reported here
    await assert.rejects(child.result, { code: 'INVALID_CONFIG' });
  }
});

test('a listener that throws becomes a warning', async (t) => {
  const warn = t.mock.method(process, 'emitWarning', () => {});
  const child = setUp(t).spawn('echo out');
  child.on('spawn', () => assert.fail('listener'));
  child.stdout.on('data', () => assert.fail('listener'));
  await once(child.stdout, 'end');
  assert.equal((await child.result).stdout, 'out\n');
  assert.equal(warn.mock.callCount(), 2);
});
