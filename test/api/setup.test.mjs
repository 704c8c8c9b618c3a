// The set-up itself changes the machine, so it is run only in the guest (test/platform/guest/setup.sh).
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { failureOf, setUp } from './support/fixture.mjs';
import { cliPath, runOnHost } from './support/processes.mjs';

const skip =
  fs.existsSync('/proc/sys/kernel/apparmor_restrict_unprivileged_userns') &&
  'the set-up would change this machine';

test('where there is nothing to set up, it says so and commands go on', { skip }, async (t) => {
  const { sandbox, succeeds } = setUp(t);
  const status = sandbox.getStatus();
  assert.equal(status.setup, undefined);
  assert.deepEqual(
    [await sandbox.setup(), await sandbox.setup({ remove: true })],
    [status, status],
  );
  assert(await succeeds('true'));
  const { code, stdout } = await runOnHost([process.execPath, cliPath, 'setup', '--silent']);
  assert.deepEqual([code, stdout], [0, 'This machine needs no set-up.\n']);
});

test('a bad option is named', async (t) => {
  const { sandbox } = setUp(t);
  assert.equal((await failureOf(sandbox.setup({ remove: 'yes' }))).field, 'remove');
  assert.equal((await failureOf(sandbox.setup({ profile: 'x' }))).field, 'profile');
});
