import assert from 'node:assert/strict';
import { test } from 'node:test';
import { home, setUp } from './support/fixture.mjs';

test('it gives each verdict with its rule, and opens no session', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const inside = await sandbox.explain('a.txt', workspace);
  assert.equal(inside.path, `${workspace}/a.txt`);
  assert(inside.read.allowed && inside.write.allowed);
  const { path, read } = await sandbox.explain('~/.ssh/id', workspace);
  assert.deepEqual(
    [path, read],
    [
      `${home}/.ssh/id`,
      {
        allowed: false,
        rule: 'denyRead "~/.ssh"',
        reason: { kind: 'listed', list: 'denyRead', entry: '~/.ssh' },
      },
    ],
  );
  assert.deepEqual(sandbox.listSessions(), []);
});

test("it follows the instance's config, the call's and a grant", async (t) => {
  const { sandbox, workspace } = setUp(t, { config: { allowWrite: [] } });
  const write = async (config) => (await sandbox.explain('a', workspace, config)).write;
  assert.deepEqual(await write(), {
    allowed: false,
    rule: 'outside allowWrite',
    reason: { kind: 'outside', list: 'allowWrite' },
  });
  assert((await write({ allowWrite: ['.'] })).allowed);
  assert((await write({ grant: { write: [workspace] } })).allowed);
});
