import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { attempts, firstOutput, lines, refused } from './support/files.mjs';
import { makeFolder, setUp, writeFiles } from './support/fixture.mjs';

const files = { 'dir/a.secret': 'hidden', 'dir/plain': 'plain' };
const ways = [
  'held("dir/a.secret")',
  'held("dir/a.secret", O_RDWR)',
  'c("openat", held("dir"), "a.secret", O_RDONLY)',
  'held(by_proc("dir/a.secret"))',
  'held("/proc/self/root" + os.getcwd() + "/dir/a.secret")',
  '(os.symlink("dir/a.secret", "soft"), held("soft"))',
  'os.link("dir/a.secret", "hard")',
  'os.rename("dir", "moved")',
];

for (const entry of ['*.secret', '**/*.secret', 'dir/*.secret', 'dir/a.secret']) {
  test(`denyRead "${entry}" holds against every way to the content`, async (t) => {
    const { sandbox, output, workspace } = setUp(t);
    writeFiles(workspace, files);
    const results = await output(attempts(...ways, 'held("dir/plain")'), { denyRead: [entry] });
    assert.deepEqual(lines(results), [...ways.map(() => 'EACCES'), 'ok']);
    const allowed = await sandbox.execute(attempts(...ways), makeFolder(files));
    assert.deepEqual(new Set(lines(allowed.stdout)), new Set(['ok']));
  });
}

test('a nested denyRead holds when the host makes or replaces the file mid-command', async (t) => {
  const { spawn, workspace } = setUp(t);
  writeFiles(workspace, { 'dir/old': 'first' });
  const child = spawn('echo; read; cat dir/old dir/new dir/plain', {
    denyRead: ['dir/old', 'dir/new'],
  });
  await firstOutput(child);
  writeFiles(workspace, { draft: 'second', 'dir/new': 'new', 'dir/plain': 'plain' });
  fs.renameSync(`${workspace}/draft`, `${workspace}/dir/old`);
  child.stdin.end('\n');
  assert.equal((await child.result).stdout, '\nplain');
});

test('a denied folder cannot be listed, but for a deeper folder that is allowed', async (t) => {
  const { output, workspace } = setUp(t);
  writeFiles(workspace, { 'vault/a': '', 'vault/open/b': '' });
  const calls = attempts('os.listdir("vault")', 'held("vault/a")', 'held("vault/open/b")');
  const config = { denyRead: ['./vault'], allowRead: ['.', 'vault/open'] };
  assert.deepEqual(lines(await output(calls, config)), ['EACCES', 'EACCES', 'ok']);
});

test("the workspace's programs run while reads are watched, but a denied one does not", async (t) => {
  const { run, output, workspace } = setUp(t);
  writeFiles(workspace, { script: '#!/bin/sh\necho script' });
  await output('cp /bin/echo echo; cp /bin/echo a.secret');
  const script = './script; ./echo binary; ./a.secret denied; cat <(echo pipe) /dev/null';
  assert.equal((await run(script, { denyRead: ['*.secret'] })).stdout, 'script\nbinary\npipe\n');
  assert.match(await output(script), /denied/);
});

test('refused reads are listed only with reportReads, and missing files never', async (t) => {
  const { run, workspace, outside } = setUp(t);
  writeFiles(workspace, files);
  const script = `cat dir/a.secret ${outside}/note ${outside}/missing missing dir/plain`;
  const config = { denyRead: ['*.secret'] };
  assert.deepEqual(refused(await run(script, config), workspace), []);
  assert.deepEqual((await run(script, { ...config, reportReads: true })).violations, [
    {
      operation: 'read',
      target: `${workspace}/dir/a.secret`,
      rule: 'denyRead "*.secret"',
      reason: { kind: 'listed', list: 'denyRead', entry: '*.secret' },
    },
    {
      operation: 'read',
      target: `${outside}/note`,
      rule: 'outside allowRead',
      reason: { kind: 'outside', list: 'allowRead' },
      grant: { read: [`${outside}/note`] },
    },
  ]);
});
