import assert from 'node:assert/strict';
import { test } from 'node:test';
import { exists, setUp } from './support/fixture.mjs';

test("its config lies over the constructor's and under the call's", async (t) => {
  const { sandbox, succeeds, outside } = setUp(t, { config: { allowWrite: [] } });
  await sandbox.initialize({ allowRead: ['.', outside] });
  await sandbox.initialize();
  assert(await succeeds(`cat ${outside}/note`));
  assert(!(await succeeds(`cat ${outside}/note`, { allowRead: ['.'] })));
  assert(!(await succeeds('touch a')));
  assert(await succeeds('touch a', { allowWrite: ['.'] }));
  assert.equal(sandbox.listSessions().length, 1);
});

test('changing the config afterwards has no effect', async (t) => {
  const config = { allowWrite: [] };
  const { sandbox, succeeds } = setUp(t);
  await sandbox.initialize(config);
  config.allowWrite.push('.');
  assert(!(await succeeds('touch a')));
  assert(await succeeds('touch a', config));
});

test('a command waits for a call that was not awaited', async (t) => {
  const { sandbox, succeeds } = setUp(t);
  assert(await succeeds('touch a'));
  sandbox.initialize({ allowWrite: [] });
  assert(!(await succeeds('touch b')));
});

test('a bad config fails the commands that waited for it, and is not kept', async (t) => {
  const { sandbox, run, succeeds, workspace } = setUp(t);
  for (const config of [{ denyWrites: [] }, { timeout: Number.NaN }]) {
    const calls = [sandbox.initialize(config), run('touch ran')];
    await Promise.all(calls.map((call) => assert.rejects(call, { code: 'INVALID_CONFIG' })));
  }
  assert(!exists(workspace, 'ran'));
  assert(await succeeds('touch ran'));
});

test('a command that is aborted while it waits runs nothing', async (t) => {
  const { sandbox, run, workspace } = setUp(t);
  const controller = new AbortController();
  const initialized = sandbox.initialize({});
  const waiting = run('touch ran', { signal: controller.signal });
  controller.abort();
  await assert.rejects(waiting, { name: 'AbortError' });
  await initialized;
  await run('true');
  assert(!exists(workspace, 'ran'));
});
