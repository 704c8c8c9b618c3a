import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { exists, home, makeFolder, setUp } from './support/fixture.mjs';
import { packageRoot } from './support/processes.mjs';

test('it is true where commands run', async (t) => {
  const { sandbox, succeeds } = setUp(t);
  assert(sandbox.isAvailable() && (await succeeds('true')));
});

test('without the helper it is false, and nothing runs', async (t) => {
  const { sandbox, run, workspace } = setUp(t, { helperPath: `${home}/no-helper` });
  assert.equal(sandbox.isAvailable(), false);
  await assert.rejects(run('touch ran'), { code: 'SANDBOX_UNAVAILABLE' });
  assert(!exists(workspace, 'ran'));
});

test('without the addon the package still loads, and says what is missing', async () => {
  const copy = makeFolder();
  for (const part of ['package.json', 'dist', 'config']) {
    fs.cpSync(`${packageRoot}/${part}`, `${copy}/${part}`, { recursive: true });
  }
  const sandbox = new (createRequire(import.meta.url)(copy).QimingSandbox)();
  const { available, type, notes } = sandbox.getStatus();
  assert.deepEqual([sandbox.isAvailable(), available, type], [false, false, 'none']);
  assert.match(notes[0].problem, /qiming_sandbox\.node/);
  const calls = [
    sandbox.initialize(),
    sandbox.openSession('s', { workspace: copy }),
    sandbox.execute('true', copy),
    sandbox.spawn('true', copy).result,
    sandbox.readFile('s', 'a'),
    sandbox.explain('a', copy),
  ];
  await Promise.all(calls.map((call) => assert.rejects(call, { code: 'SANDBOX_UNAVAILABLE' })));
  await sandbox.cleanup();
});
