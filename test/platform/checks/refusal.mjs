import assert from 'node:assert/strict';
import { test } from 'node:test';
import { exists, failureOf, setUp } from '../../api/support/fixture.mjs';
import { host } from './expected.mjs';

test('with no sandbox nothing runs, whatever `unenforced` says', async (t) => {
  const { sandbox, workspace, run } = setUp(t);
  const status = sandbox.getStatus();
  assert.deepEqual([sandbox.isAvailable(), status.available, status.type], [false, false, 'none']);
  assert.deepEqual([...new Set(Object.values(status.enforcement))], ['none']);
  for (const unenforced of ['strict', 'refuse', 'report']) {
    const error = await failureOf(run('touch ran', { unenforced }));
    assert.equal(error.code, 'SANDBOX_UNAVAILABLE');
    assert.ok(error.message.includes(host.fix), error.message);
  }
  assert.ok(!exists(workspace, 'ran'));
});
