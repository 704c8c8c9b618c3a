import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { failureOf, setUp, writeFiles } from './support/fixture.mjs';

test('it reads text or bytes from the workspace of the first command', async (t) => {
  const { sandbox, run, workspace, outside } = setUp(t);
  writeFiles(workspace, { a: '\ufeff你好', empty: '' });
  await run('true', { sessionId: 's' });
  await sandbox.execute('true', outside, { sessionId: 's' });
  assert.equal(await sandbox.readFile('s', 'a'), '\ufeff你好');
  assert.equal(await sandbox.readFile('s', 'empty'), '');
  assert.deepEqual(await sandbox.readFile('s', `${workspace}/a`, null), Buffer.from('\ufeff你好'));
});

test("it follows the session's rules, never those of one call", async (t) => {
  const { sandbox, run, workspace, outside } = setUp(t);
  const config = { allowRead: ['.', outside] };
  fs.symlinkSync(`${outside}/note`, `${workspace}/link`);
  await run('true', { sessionId: 's', ...config });
  for (const path of [`${outside}/note`, 'link']) {
    await assert.rejects(sandbox.readFile('s', path), { code: 'PERMISSION_DENIED' });
  }
  await sandbox.openSession('s', { workspace, config });
  assert.equal(await sandbox.readFile('s', 'link'), 'private\n');
});

test('an unknown session and a missing file are named', async (t) => {
  const { sandbox, workspace } = setUp(t);
  await assert.rejects(sandbox.readFile('nope', 'a'), { field: 'sessionId', message: /nope/ });
  await sandbox.openSession('s', { workspace });
  const error = await failureOf(sandbox.readFile('s', 'gone'));
  assert.match(error.message, /gone/);
  assert.equal(error.cause.code, 'ENOENT');
});
