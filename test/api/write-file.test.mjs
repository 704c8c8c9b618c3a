import assert from 'node:assert/strict';
import { test } from 'node:test';
import { read, setUp } from './support/fixture.mjs';

test('it writes text or bytes, and makes parent folders', async (t) => {
  const { sandbox, workspace } = setUp(t);
  await sandbox.openSession('s', { workspace });
  const bytes = new Uint8Array([0, 104, 105, 0]).subarray(1, 3);
  for (const [content, expected] of [
    ['你好', '你好'],
    [bytes, 'hi'],
    ['', ''],
  ]) {
    await sandbox.writeFile('s', 'a/b/c', content);
    assert.equal(read(workspace, 'a/b/c'), expected);
  }
});

test("it follows the session's rules", async (t) => {
  const { sandbox, workspace, outside } = setUp(t);
  const write = () => sandbox.writeFile('s', `${outside}/note`, 'new');
  await assert.rejects(write(), { field: 'sessionId' });
  await sandbox.openSession('s', { workspace });
  await assert.rejects(write(), { code: 'PERMISSION_DENIED' });
  assert.equal(read(outside, 'note'), 'private\n');
  sandbox.openSession('s', { workspace, config: { allowWrite: [outside] } });
  await write();
  assert.equal(read(outside, 'note'), 'new');
});
