import assert from 'node:assert/strict';
import { test } from 'node:test';
import { SandboxConfigManager } from '@qiming/sandbox-native';
import { failureOf, makeFolder, setUp } from './support/fixture.mjs';
import { cliPath, runOnHost } from './support/processes.mjs';
import { testSsh } from './support/ssh-table.mjs';
import { setUpTools } from './support/tools.mjs';

const setUpSsh = testSsh('bubblewrap');

test('the stored setting holds until a call turns it off', async (t) => {
  await setUpSsh(t);
  const settings = new SandboxConfigManager({ path: `${makeFolder()}/settings.db` });
  t.after(() => settings.close());
  const { succeeds, run } = setUp(t, { settings });
  assert.equal(settings.getConfig().sshAgent, false);
  assert.equal(await succeeds('ssh-add -l'), false);
  settings.updateConfig({ sshAgent: true });
  assert.equal(await succeeds('ssh-add -l'), true);
  assert.equal((await run('ssh-add -l', { sshAgent: false })).hints[0].detail, 'off');
  assert.throws(() => settings.updateConfig({ sshAgent: 'yes' }), { field: 'sshAgent' });
});

test('the command line and the agent tools take it', async (t) => {
  const { workspace, publicKey } = await setUpSsh(t);
  const cli = (...flags) =>
    runOnHost([process.execPath, cliPath, 'run', ...flags, '--', 'ssh-add -L'], { cwd: workspace });
  assert.ok((await cli('--ssh-agent')).stdout.includes(publicKey));
  assert.match((await cli()).stderr, /--ssh-agent/);
  const { ok } = setUpTools(t, {}, { config: { sshAgent: true } });
  const listed = await ok('bash', { command: 'ssh-add -L', description: 'List the keys' });
  assert.ok(listed.includes(publicKey.trim()));
});

test('the portable back end refuses it, and says the way out', async (t) => {
  const { run, succeeds } = setUp(t, { backend: 'portable' });
  const { code, message } = await failureOf(run('true', { sshAgent: true }));
  assert.equal(code, 'SANDBOX_UNAVAILABLE');
  assert.match(message, /Use another back end, or turn sshAgent off/);
  assert.ok(await succeeds('true'));
});
