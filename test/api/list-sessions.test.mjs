import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setUp } from './support/fixture.mjs';

test('sessions are listed with their workspace and running commands', async (t) => {
  const { sandbox, spawn, workspace, outside } = setUp(t);
  assert.deepEqual(sandbox.listSessions(), []);
  await sandbox.openSession('default', { workspace: outside });
  const child = spawn('cat');
  assert.deepEqual(sandbox.listSessions(), [
    { id: 'default', workspace: outside, running: 0 },
    { id: '', workspace, running: 1 },
  ]);
  child.stdin.end();
  await child.result;
  assert.equal(sandbox.listSessions()[1].running, 0);
});
