import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { QimingSandbox } from '@qiming/sandbox-native';
import { exists, home, makeFolder, read } from './support/fixture.mjs';
import { setUpTools } from './support/tools.mjs';

const asking = (t, onAsk) => setUpTools(t, { f: 'x' }, { sandbox: new QimingSandbox({ onAsk }) });

test('access is asked for with its reason, and then holds for every tool', async (t) => {
  const outside = makeFolder();
  const asked = [];
  const { ok, refused } = asking(t, (request) => (asked.push(request) > 1 ? 'allow' : 'deny'));
  const command = `cd ${outside} && touch made`;
  assert.match(await ok('bash', { command }), /call bash again with "access": \{"read":/);
  const access = { write: [outside], reason: '保存' };
  assert.match(await refused('bash', { command, access }), /The command was not run/);
  await ok('bash', { command, access });
  await ok('write', { filePath: `${outside}/written`, content: 'y' });
  assert.deepEqual([exists(outside, 'made'), read(outside, 'written')], [true, 'y']);
  assert.deepEqual([asked[0].explanation, asked[0].grant], ['保存', { write: [outside] }]);

  const tooMuch = { write: [home], reason: 'all' };
  assert.match(await refused('bash', { command, access: tooMuch }), /cannot be allowed/);
  assert.match(await refused('bash', { command, access: { read: [outside] } }), /reason/);
  assert.equal(asked.length, 2);
});

test('the wait for an answer does not count towards the timeout, which still ends a command', async (t) => {
  const timeout = 1500;
  const { refused, workspace } = asking(t, () => sleep(timeout, 'allow'));
  const command = 'touch a.pem; sleep 600';
  assert.match(await refused('bash', { command, timeout }), /was ended after/);
  assert.ok(exists(workspace, 'a.pem'));
});

test('a workdir that is a symlink outside gives the call that asks for it', async (t) => {
  const sandbox = new QimingSandbox({ onAsk: () => 'allow' });
  const { ok, refused } = setUpTools(
    t,
    {},
    { sandbox, shell: { allowWorkdirOutsideProject: true } },
  );
  const outside = makeFolder({ 'real/note': 'x' });
  fs.symlinkSync('real', `${outside}/link`);
  const args = { command: 'cat note', workdir: `${outside}/link` };
  await ok('bash', JSON.parse(/call bash with (\{.*\})/.exec(await refused('bash', args))[1]));
  assert.equal(await ok('bash', args), 'x');
});

test('a file tool that is refused gives the call that asks for access, if a yes would help', async (t) => {
  const { ok, refused } = asking(t, () => 'allow');
  const adding = (file) => `*** Begin Patch\n*** Add File: ${file}\n+x\n*** End Patch`;
  for (const [name, list, argsFor] of [
    ['read', 'read', (folder) => ({ filePath: `${folder}/note` })],
    ['ls', 'read', (path) => ({ path })],
    ['grep', 'read', (path) => ({ path, pattern: 'x' })],
    ['write', 'write', (folder) => ({ filePath: `${folder}/新`, content: 'x' })],
    ['apply_patch', 'write', (folder) => ({ patchText: adding(`${folder}/new`) })],
  ]) {
    const args = argsFor(makeFolder({ note: 'x' }));
    const offered = JSON.parse(/call bash with (\{.*\})/.exec(await refused(name, args))[1]);
    assert.deepEqual(Object.keys(offered.access), [list, 'reason']);
    await ok('bash', offered);
    await ok(name, args);
  }
  for (const filePath of ['.env', '~/.bashrc', '~/.ssh/id'])
    assert.match(await refused('write', { filePath, content: '' }), /will fail too/, filePath);
  assert.match(await refused('ls', { path: '~' }), /will fail too/);
  assert.match(await setUpTools(t).refused('ls', { path: makeFolder() }), /will fail too/);
});
