import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { QimingSandbox } from '@qiming/sandbox-native';
import { createTools } from '@qiming/sandbox-native/tools';
import { exists, failureOf, read, writeFiles } from './support/fixture.mjs';
import { until } from './support/processes.mjs';
import { setUpTools } from './support/tools.mjs';

const checkpointIn = (output) => /Checkpoint (\w+): /.exec(output)[1];

function treeOf(folder) {
  const entryOf = (name) => {
    const status = fs.statSync(path.join(folder, name));
    return [name, status.mode, status.isFile() && read(folder, name)];
  };
  return fs.readdirSync(folder, { recursive: true }).sort().map(entryOf);
}

const PATCH = `*** Begin Patch
*** Add File: new/deep/x
+x
*** Add File: new/y
+y
*** Update File: a
*** Move to: moved
@@
-one
+1
*** Delete File: sub/b
*** End Patch`;

const WRITES = [
  ['bash', { command: 'rm -r sub; chmod 700 a; echo > made' }],
  ['write', { filePath: 'a', content: 'other' }],
  ['write', { filePath: 'new/deep/file', content: 'x' }],
  ['edit', { filePath: 'a', oldString: 'one', newString: '一' }],
  ['multiedit', { filePath: 'a', edits: [{ oldString: 'one', newString: '1' }] }],
  ['apply_patch', { patchText: PATCH }],
];

for (const backend of ['native', 'portable']) {
  test(`each tool that writes is undone in one step, and redone, on ${backend}`, async (t) => {
    const options = { undo: true, sandbox: new QimingSandbox({ backend }) };
    const { workspace, ok, see } = setUpTools(t, { a: 'one\n', 'sub/b': 'two\n' }, options);
    const before = treeOf(workspace);
    for (const [name, args] of WRITES) {
      await see('a', 'sub/b');
      const checkpoint = checkpointIn(await ok(name, args));
      const after = treeOf(workspace);
      assert.notDeepEqual(after, before, name);
      const undone = await ok('undo', { checkpoint });
      assert.deepEqual(treeOf(workspace), before, name);
      await ok('undo', { checkpoint: checkpointIn(undone) });
      assert.deepEqual(treeOf(workspace), after, name);
      await ok('undo', {});
      assert.deepEqual(treeOf(workspace), before, name);
    }
  });
}

test('an edit and its formatting are one step', async (t) => {
  const prettier = 'node_modules/.bin/prettier';
  const files = { '.prettierrc': '{}', 'a.js': 'one\n' };
  const { workspace, ok, see } = setUpTools(t, files, { undo: true });
  writeFiles(workspace, { [prettier]: '#!/bin/sh\necho >> cache; tr a-z A-Z\n' });
  fs.chmodSync(path.join(workspace, prettier), 0o755);
  await see('a.js');
  await ok('edit', { filePath: 'a.js', oldString: 'one', newString: 'two' });
  assert.deepEqual([read(workspace, 'a.js'), exists(workspace, 'cache')], ['TWO\n', true]);
  await ok('undo', {});
  assert.deepEqual([read(workspace, 'a.js'), exists(workspace, 'cache')], ['one\n', false]);
});

test('with no checkpoint it goes back a call at a time, background commands too', async (t) => {
  const { workspace, ok, refused } = setUpTools(t, {}, { undo: true });
  await ok('bash', { command: 'echo 1 > a; echo 1 > b' });
  assert.doesNotMatch(await ok('bash', { command: 'cat a' }), /Checkpoint/);
  await ok('bash', { command: 'echo 2 > a; sleep 600', background: true });
  await until(() => read(workspace, 'a') === '2\n');
  assert.match(await ok('bash-stop', { id: 'bash-1' }), /Checkpoint/);
  await ok('undo', {});
  assert.equal(read(workspace, 'a'), '1\n');
  await ok('undo', { paths: ['b'] });
  assert.deepEqual(fs.readdirSync(workspace), ['a']);
  await ok('undo', {});
  assert.deepEqual(fs.readdirSync(workspace), []);
  assert.match(await refused('undo', {}), /no change left/);
});

test("it reaches no other toolset's checkpoint, even with the same session id", async (t) => {
  const options = { undo: true, sessionId: 'same' };
  const { workspace, ok } = setUpTools(t, { a: 'one' }, options);
  const other = setUpTools(t, {}, { ...options, workspace });
  const checkpoint = checkpointIn(await ok('bash', { command: 'rm a' }));
  assert.match(await other.refused('undo', { checkpoint }), /only their own/);
  await other.refused('undo', {});
  assert.ok(!exists(workspace, 'a'));
  await ok('undo', { checkpoint });
  assert.equal(read(workspace, 'a'), 'one');
});

test("it asks first, leaves the user's later change alone, and cannot force", async (t) => {
  const { tools, workspace, ok, refused } = setUpTools(t, { a: 'one', b: 'one' }, { undo: true });
  await ok('bash', { command: 'echo two | tee a b' });
  writeFiles(workspace, { a: 'mine' });
  const approve = (approval) => Promise.reject(approval);
  const asked = await failureOf(tools.call('undo', {}, { approve }));
  assert.deepEqual([asked.permission, asked.patterns.sort()], ['edit', ['a', 'b']]);
  assert.match(await refused('undo', { force: true }), /Bad arguments/);
  assert.equal(read(workspace, 'b'), 'two\n');
  assert.match(await ok('undo', {}, { approve() {} }), /- a: it has changed since/);
  assert.deepEqual([read(workspace, 'a'), read(workspace, 'b')], ['mine', 'one']);
});

test("it says so when all that it took back is git's index", async (t) => {
  const { workspace, ok } = setUpTools(t, { a: 'one', '.git/index': 'one' }, { undo: true });
  await ok('bash', { command: 'echo two > a' });
  await ok('bash', { command: 'echo two > .git/index' });
  assert.match(await ok('undo', {}), /undo again/);
  assert.doesNotMatch(await ok('undo', {}), /undo again/);
  assert.equal(read(workspace, 'a'), 'one');
});

test('the tool is off by default, and is apart from the settings of undo', async (t) => {
  const { tools, workspace, ok, refused } = setUpTools(t);
  assert.equal(tools.definitions.length, 14);
  assert.equal(await ok('bash', { command: 'touch a' }), '(no output)');
  assert.match(await refused('undo', {}), /There is no tool "undo"/);
  assert.equal((await new QimingSandbox().listCheckpoints({ workspace })).length, 1);
  assert.throws(() => createTools({ workspace, undo: { enabled: false } }), /config\.undo/);

  const unkept = setUpTools(t, {}, { undo: true, config: { undo: { enabled: false } } });
  assert.equal(unkept.tools.definitions.at(-1).name, 'undo');
  assert.doesNotMatch(await unkept.ok('write', { filePath: 'a', content: '' }), /Checkpoint/);
  await unkept.refused('undo', {});
});

test('a long list of what was restored names folders, so that none crowds out the rest', async (t) => {
  const many = Array.from({ length: 60 }, (_, index) => [`modules/${index}/index.js`, '']);
  const { ok } = setUpTools(t, { ...Object.fromEntries(many), 'src/a': '', z: '' }, { undo: true });
  await ok('bash', { command: 'rm -r modules src z' });
  assert.match(await ok('undo', {}), /:\n- modules\/ \(120 in it\)\n- src\/ \(1 in it\)\n- z\n/);
});

test('git status is no change, so it does not get in the way of undoing a commit', async (t) => {
  const { ok, workspace } = setUpTools(t, { a: '' }, { undo: true });
  const commit = 'git add . && git -c user.name=a -c user.email=a@example.test commit -qm a';
  await ok('bash', { command: `git init -q && ${commit}` });
  await ok('bash', { command: `echo > b && ${commit}` });
  fs.utimesSync(path.join(workspace, 'a'), 1, 1);
  assert.equal(await ok('bash', { command: 'git status -s' }), '(no output)');
  await ok('undo', {});
  assert.equal(await ok('bash', { command: 'git status -s; git ls-files; ls' }), 'a\na');
});

test('a diff gives a Chinese name as it is, and quotes one with a line break', async (t) => {
  const sandbox = new QimingSandbox();
  const { ok, workspace } = setUpTools(t, {}, { undo: true, sandbox });
  for (const [filePath, shown] of [
    ['说明.md', String],
    ['a\nb', JSON.stringify],
  ]) {
    const output = await ok('write', { filePath, content: 'x\n' });
    assert(output.includes(`\n+++ ${shown(filePath)}\n@@ `), output);
    const [{ patch }] = await sandbox.diff(checkpointIn(output));
    const name = shown(path.join(workspace, filePath));
    assert.equal(patch, `--- ${name}\n+++ ${name}\n@@ -0,0 +1,1 @@\n+x\n`);
  }
});
