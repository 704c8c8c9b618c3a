import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { exists, failureOf, home, read } from './support/fixture.mjs';
import { openSettings, setUpWithSettings } from './support/settings.mjs';

test("the default file is in the config folder, and its owner's alone", async (t) => {
  const settings = openSettings(t, { path: undefined });
  settings.setMode('all');
  await settings.getAudit();
  assert.equal(settings.path, `${home}/.config/qiming-sandbox/settings.db`);
  for (const file of [settings.path, `${settings.path}-audit`]) {
    assert.equal(fs.statSync(file).mode & 0o777, 0o600, file);
  }
});

test('each mode covers the sessions that it should', (t) => {
  const settings = openSettings(t, { path: ':memory:', mainSessionId: 'chat' });
  settings.enableForSession('chosen');
  const covered = () => [undefined, 'chat', 'main', 'chosen'].map((id) => +settings.isEnabled(id));
  const table = { off: '0000', 'on-demand': '0001', 'non-main': '1011', all: '1111' };
  for (const [mode, expected] of Object.entries(table)) {
    settings.setMode(mode);
    assert.equal(covered().join(''), expected, mode);
  }
  settings.updateConfig({ platform: { [process.platform]: { enabled: false } } });
  assert.equal(covered().join(''), '0000');
});

test('objects merge, arrays replace, flat keys count, and reset undoes it', (t) => {
  const settings = openSettings(t);
  const defaults = settings.getConfig();
  const heard = [];
  settings.on('change', (now) => heard.push(now));
  settings.updateConfig({ network: { enabled: true, allowedDomains: ['a.test', 'b.test'] } });
  settings.updateConfig({ allowedDomains: [' HTTPS://C.test./path '], memoryLimit: null });
  assert.deepEqual(openSettings(t, { path: settings.path }).getConfig(), {
    ...defaults,
    network: { ...defaults.network, enabled: true, allowedDomains: ['c.test'] },
    resources: { ...defaults.resources, memory: null },
  });
  settings.getConfig().filesystem.denyRead.length = 0;
  assert.deepEqual(settings.getConfig().filesystem, defaults.filesystem);
  settings.reset();
  assert.equal(heard.length, 3);
  assert.deepEqual(heard.at(-1), defaults);
});

test('a bad update names its field and changes nothing', (t) => {
  const settings = openSettings(t);
  const before = settings.getConfig();
  for (const [field, update] of Object.entries({
    mode: { mode: 'sometimes' },
    'network.enabeld': { network: { enabeld: true } },
    'resources.memory': { resources: { memory: '2 gigs' } },
    'network.allowedDomains': { network: { allowedDomains: ['a b'] } },
    'filesystem.denyWrite': { filesystem: { denyWrite: ['[a'] } },
    denyWrite: { denyWrite: ['.env、*.pem'] },
    denyRead: { denyRead: ['~/.ssh ~/.aws'] },
    upstreamProxy: { upstreamProxy: 'http://proxy.test' },
  })) {
    const mixed = { preferences: { auditLogging: false }, ...update };
    assert.throws(() => settings.updateConfig(mixed), { code: 'INVALID_CONFIG', field });
  }
  assert.deepEqual(settings.getConfig(), before);
});

test('a sandbox follows the mode from the next command on', async (t) => {
  const { run, settings, outside, sandbox } = setUpWithSettings(t);
  const outcome = async (options) => {
    const { sandboxed, exitCode } = await run(`cat ${outside}/note`, options);
    assert.equal(exitCode === 0, !sandboxed);
    return sandboxed;
  };
  assert.equal(await outcome(), true);
  assert.equal(await outcome({ sessionId: 'main' }), false);
  assert.equal(await outcome({ sessionId: 'main', sandbox: true }), true);
  assert.equal(await outcome({ sandbox: false }), false);
  settings.setMode('all');
  assert.equal(await outcome({ sessionId: 'main' }), true);
  assert.equal((await failureOf(outcome({ sandbox: false }))).code, 'PERMISSION_DENIED');
  settings.setMode('off');
  assert.equal(await outcome(), false);
  assert.equal(sandbox.getStatus().enabled, false);
});

test('stored deny lists apply beside those of a call, and a running command keeps its rules', async (t) => {
  const { succeeds, spawn, settings, workspace } = setUpWithSettings(t);
  const early = spawn('read line; touch early.lock');
  await once(early, 'spawn');
  settings.updateConfig({ denyWrite: ['*.lock'] });
  assert(!(await succeeds('touch late.lock', { denyWrite: [] })));
  early.stdin.end('\n');
  await early.result;
  assert(exists(workspace, 'early.lock'));
  settings.reset();
  assert(await succeeds('touch late.lock'));
});

test('no command reads the database or writes its files, whatever the user answers', async (t) => {
  const { succeeds, settings } = setUpWithSettings(t, {}, { onAsk: () => 'allow' });
  const folder = settings.path.replace(/\/[^/]*$/, '');
  const config = { allowWrite: ['.', folder] };
  const before = read(settings.path);
  for (const ending of ['', '-journal', '-wal', '-audit', '-audit-journal']) {
    assert(!(await succeeds(`echo x > ${settings.path}${ending}`, config)), ending);
  }
  assert(!(await succeeds(`cat ${settings.path}`, config)));
  assert(!(await succeeds(`mv ${folder} moved`, { allowWrite: ['.', home] })));
  assert.equal(read(settings.path), before);
  assert(await succeeds(`echo x > ${folder}/other`, config));
});
