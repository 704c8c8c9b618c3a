import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { failureOf, makeFolder, read } from './support/fixture.mjs';
import { runOnHost } from './support/processes.mjs';
import { openSettings, setUpWithSettings, withManager } from './support/settings.mjs';

test('a command is logged with its session, outcome, violations and answers', async (t) => {
  const { run, settings, workspace } = setUpWithSettings(t, {}, { onAsk: () => 'deny' });
  await run('touch .env; exit 3', { sessionId: '会话' });
  await failureOf(run(['sleep', '600'], { timeout: 0.05 }));
  await run('true', { sandbox: false });
  const [outside, slow, refused] = (await settings.getAudit()).entries;
  const violation = {
    operation: 'write',
    target: `${workspace}/.env`,
    rule: 'denyWrite ".env"',
  };
  const reason = { kind: 'listed', list: 'denyWrite', entry: '.env' };
  assert.deepEqual([refused.sessionId, refused.exitCode, refused.sandboxed], ['会话', 3, true]);
  assert.deepEqual(refused.violations, [{ ...violation, reason }]);
  assert.deepEqual(refused.answers, [{ ...violation, answer: 'deny', by: 'user' }]);
  assert.deepEqual([slow.command, slow.error], ['sleep 600', 'TIMEOUT']);
  assert.equal(outside.sandboxed, false);
  assert.deepEqual((await settings.getAudit({ sessionId: '会话' })).entries, [refused]);
});

test('no value of env reaches the file', async (t) => {
  const { run, settings } = setUpWithSettings(t);
  await run('touch "$TOKEN.key" # hunter2-token', { env: { TOKEN: 'hunter2-token' } });
  assert.equal((await settings.getAudit()).entries[0].violations.length, 1);
  await run(['true', "hunter2's"], { env: { TOKEN: "hunter2's\n" } });
  await run(': < /dev/tcp/$TOKEN.test/80', { env: { TOKEN: 'Hunter2' } });
  await settings.getAudit();
  assert.doesNotMatch(read(`${settings.path}-audit`), /hunter2/);
});

test('turning the log off is the last entry, and turning it on the next', async (t) => {
  const { run, settings } = setUpWithSettings(t, { preferences: { auditLogging: false } });
  await run('true');
  settings.setMode('all');
  settings.updateConfig({ preferences: { auditLogging: true } });
  const key = 'preferences.auditLogging';
  assert.deepEqual(
    (await settings.getAudit()).entries.map(({ changes }) => changes),
    [[{ key, from: false, to: true }], [{ key, from: true, to: false }]],
  );
});

test('the oldest entries go at the cap, and pages hold each of the rest once', async (t) => {
  const maxAuditBytes = 1 << 20;
  const settings = openSettings(t, { maxAuditBytes });
  for (let n = 1; n <= 100; n++) {
    settings.updateConfig({
      denyWrite: Array.from({ length: 100 }, (_, i) => `${n}-${i}`.padEnd(99, 'x')),
    });
  }
  const ids = [];
  let before;
  do {
    const page = await settings.getAudit({ limit: 7, before });
    ids.push(...page.entries.map(({ id }) => id));
    before = page.next;
  } while (before);
  assert(ids.length > 20 && ids.length < 100, `${ids.length}`);
  assert.deepEqual(
    ids,
    ids.map((_, i) => 100 - i),
  );
  assert(fs.statSync(`${settings.path}-audit`).size <= maxAuditBytes);
});

test('an app that exits in mid-command loses no entry', async (t) => {
  const settings = openSettings(t);
  const cwd = JSON.stringify(makeFolder());
  const app = `const sandbox = new QimingSandbox({ settings });
    sandbox.execute('true', ${cwd}).then(() =>
      sandbox.execute('echo up; sleep 600', ${cwd}, { onOutput: () => process.exit() }));`;
  await runOnHost(withManager(settings.path, app));
  const { entries } = await settings.getAudit();
  assert.deepEqual(
    entries.map(({ exitCode }) => exitCode),
    [null, 0],
  );
});
