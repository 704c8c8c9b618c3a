import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import v8 from 'node:v8';
import vm from 'node:vm';
import { QimingSandbox } from '@qiming/sandbox-native';
import { exists, makeFolder, setUp } from './support/fixture.mjs';
import { descendantsNamed, LINGER, until } from './support/processes.mjs';

const helpers = () => descendantsNamed('qiming-sandbox-helper');

test('it ends one session and spares the others', async (t) => {
  const { sandbox, spawn, succeeds } = setUp(t);
  assert(await succeeds('touch "$TMPDIR/f"'));
  assert(await succeeds('touch "$TMPDIR/f"', { sessionId: 'other' }));
  const child = spawn(LINGER);
  await once(child, 'spawn');
  await sandbox.cleanup('');
  await sandbox.cleanup('never opened');
  await assert.rejects(child.result, { code: 'EXECUTION_FAILED' });
  assert(!(await succeeds('test -e "$TMPDIR/f"')));
  assert(await succeeds('test -e "$TMPDIR/f"', { sessionId: 'other' }));
});

test('it waits for sessions that were already closing', async (t) => {
  const { sandbox, output } = setUp(t);
  const folder = await output('printf %s "$TMPDIR"', { sessionId: 'a' });
  assert(helpers().length > 0);
  sandbox.cleanup('a');
  await sandbox.cleanup();
  assert.deepEqual([sandbox.listSessions(), exists(folder), helpers()], [[], false, []]);
});

test('it fails a command that still waits to start', async (t) => {
  const { sandbox, run } = setUp(t);
  const initialized = sandbox.initialize({});
  const failed = assert.rejects(run('true'), { code: 'EXECUTION_FAILED' });
  await Promise.all([sandbox.cleanup(), initialized, failed]);
});

test("a collected instance's session is closed, once its command has ended", async (t) => {
  v8.setFlagsFromString('--expose-gc');
  const collect = vm.runInNewContext('gc');
  const child = new QimingSandbox().spawn('cat', makeFolder());
  t.after(() => child.kill());
  await once(child, 'spawn');
  for (const line of ['one\n', 'two\n', 'three\n']) {
    collect();
    child.stdin.write(line);
    await once(child.stdout, 'data');
  }
  assert(helpers().length > 0);
  child.stdin.end();
  assert.equal((await child.result).exitCode, 0);
  await until(() => {
    collect();
    return helpers().length === 0;
  });
});
