import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { onHost } from './support/files.mjs';
import { exists, failureOf, home, read } from './support/fixture.mjs';
import { setUpWithSettings } from './support/settings.mjs';

const inSession = { sessionId: 's' };

/** It gives `answers` in turn, and then the last of them. */
async function answering(t, ...answers) {
  const asked = [];
  const onAsk = (request) => {
    asked.push(request);
    return answers.length > 1 ? answers.shift() : answers[0];
  };
  const context = setUpWithSettings(t, {}, { onAsk });
  await context.sandbox.openSession('s', { workspace: context.workspace });
  return { ...context, asked };
}

test('allow-rule covers one pattern for one command', async (t) => {
  const { run, asked, workspace } = await answering(t, 'allow-rule', 'deny');
  const { violations } = await run('touch {1..50}.pem a.key');
  assert.deepEqual([asked.length, violations.length], [2, 1]);
  assert(exists(workspace, '50.pem'));
  assert.equal((await run('touch more.pem')).violations.length, 1);
});

test('allow-rule lifts no second rule on a file, and no rule but a pattern', async (t) => {
  const { run, asked, workspace, outside } = await answering(t, 'allow-rule', 'deny', 'allow-rule');
  await run('touch a.pem secret.pem', { denyWrite: ['*.pem', 'secret.*'] });
  assert.deepEqual(fs.readdirSync(workspace), ['a.pem']);
  await run(`mkdir -p a/b; touch ${outside}/1 ${outside}/2`);
  await run('touch a/b/1 a/b/2', { denyWrite: ['a/b'] });
  assert.equal(asked.length, 6);
});

test('requestAccess asks once, and a yes lasts for that session until it is revoked', async (t) => {
  const { sandbox, succeeds, asked, outside, settings } = await answering(t, 'deny', 'allow');
  const events = [];
  sandbox.on('permissions', () => events.push(sandbox.listPermissions().length));
  const request = () => sandbox.requestAccess('s', { read: [outside] }, '要总结它');
  const reads = (options) => succeeds(`cat ${outside}/note`, options);
  assert.deepEqual([await request(), await reads(inSession)], [false, false]);
  assert.deepEqual([await request(), await reads(inSession), await reads()], [true, true, false]);
  assert.equal(await sandbox.readFile('s', `${outside}/note`), 'private\n');
  assert.equal(await request(), true);
  assert.equal(asked.length, 2);
  const { operation, target, explanation, expiresAt } = asked[0];
  assert.deepEqual([operation, target, explanation], ['access', outside, '要总结它']);
  assert(expiresAt > Date.now());

  const [{ id, ...permission }] = sandbox.listPermissions();
  assert.deepEqual(permission, { ...inSession, operation, target, grant: { read: [outside] } });
  sandbox.revokePermission(id);
  assert.deepEqual([await reads(inSession), events], [false, [1, 0]]);
  const { entries } = await settings.getAudit();
  assert.equal(entries.filter((it) => it.answers?.[0]?.operation === 'access').length, 2);
});

test('no question is put for what no yes may open', async (t) => {
  const { sandbox, asked, outside, workspace, output } = await answering(t, 'allow');
  await output('git init -q', inSession);
  onHost('git init -q', outside);
  fs.mkdirSync(`${home}/.ssh`);
  fs.symlinkSync(`${home}/.ssh`, `${outside}/link`);
  fs.symlinkSync(`${outside}/dotfiles`, `${home}/.ssh/config`);
  for (const grant of [
    { read: ['~/.ssh'] },
    { read: ['~/.ssh/config'] },
    { read: [outside, `${outside}/link`] },
    { read: ['~'] },
    { write: ['/'] },
    { write: ['~/.bashrc'] },
    { write: ['.git/hooks/pre-commit'] },
    { write: [`${workspace}/.env`] },
    { write: [`${outside}/.git/hooks`] },
    { write: ['/dev/sda'] },
    { domains: ['10.0.0.0/8'] },
  ])
    assert.equal(await sandbox.requestAccess('s', grant), false, JSON.stringify(grant));
  assert.equal(await sandbox.requestAccess('s', { write: [workspace] }), true);
  assert.deepEqual([asked, sandbox.listPermissions()], [[], []]);
  assert.equal(await sandbox.requestAccess('s', { domains: ['HTTPS://例子.test/a'] }), true);
  assert.equal(asked[0].target, 'xn--fsqu00a.test');
});

test('a permission stays with the folder that the user was shown', async (t) => {
  const { sandbox, run, asked, outside } = await answering(t, 'allow');
  onHost('mkdir a b && echo a > a/f && echo b > b/f && ln -s a link', outside);
  const reads = async () => (await run(`cat ${outside}/{link,b}/f`, inSession)).stdout;
  assert(await sandbox.requestAccess('s', { read: [`${outside}/link`] }));
  assert.deepEqual([asked[0].target, await reads()], [`${outside}/a`, 'a\n']);
  onHost('ln -sfn b link', outside);
  assert.equal(await reads(), '');
});

test('a bad request for access names its cause', async (t) => {
  const { sandbox, outside } = await answering(t, 'allow');
  const many = Array.from({ length: 33 }, (_, i) => `${outside}/${i}`);
  for (const [args, field] of [
    [['none', { read: [outside] }], 'sessionId'],
    [['s', { reed: [outside] }], 'grant.reed'],
    [['s', { read: many }], 'grant'],
    [['s', 'all'], 'grant'],
    [['s', { read: [outside] }, 1], 'reason'],
  ])
    assert.equal((await failureOf(sandbox.requestAccess(...args))).field, field);
});

test("a hint's grant leads to one question", async (t) => {
  const { sandbox, run, succeeds, asked, outside } = await answering(t, 'allow');
  const copy = `touch f; cp f ${outside}/`;
  const { hints } = await run(copy, inSession);
  assert(await sandbox.requestAccess('s', hints[0].grant));
  assert(await succeeds(copy, inSession));
  assert.deepEqual([asked.length, read(outside, 'f')], [1, '']);
});

test('reset and cleanup take back every permission', async (t) => {
  const { sandbox, settings, succeeds, outside } = await answering(t, 'allow-session');
  for (const takeBack of [() => settings.reset(), () => sandbox.cleanup('s')]) {
    assert(await succeeds('touch a.key', inSession));
    assert(await sandbox.requestAccess('s', { write: [outside] }));
    assert.equal(sandbox.listPermissions().length, 2);
    await takeBack();
    assert.deepEqual(sandbox.listPermissions(), []);
  }
});

test('a path that the user has allowed is not named as hidden when the command fails', async (t) => {
  const { run, outside } = await answering(t, 'allow');
  const { hints } = await run(`echo 1 > ${outside}/new; cat ${outside}/note`);
  assert.deepEqual(
    hints.flatMap((hint) => hint.paths),
    [`${outside}/note`],
  );
});
