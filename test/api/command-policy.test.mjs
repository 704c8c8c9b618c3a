import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { python } from './support/files.mjs';
import { exists, setUp, writeFiles } from './support/fixture.mjs';

const block = (...list) => ({ commandPolicy: { mode: 'blacklist', list } });
const only = (...list) => ({ commandPolicy: { mode: 'whitelist', list } });
const summary = ({ violations }) =>
  violations.map(({ operation, target, rule }) => `${operation} ${path.basename(target)}: ${rule}`);

const ways = {
  'by name': 'rm file',
  'by path': '/bin/rm file',
  'through xargs': 'echo file | xargs rm',
  'through find': 'find . -name file -exec rm {} +',
  'through env and a shell': 'env sh -c "r\'\'m file"',
  'through a symlink': 'ln -sf /bin/rm tidy; ./tidy file',
  'as an interpreter': 'printf "#!/bin/rm file\\n" > s; chmod +x s; ./s',
  'by descriptor': python('os.execve(held("/bin/rm"), ["rm", "file"], {})'),
};

for (const [name, command] of Object.entries(ways)) {
  test(`a blocked program does not start ${name}`, async (t) => {
    const { run, workspace } = setUp(t);
    writeFiles(workspace, { file: '' });
    const { violations } = await run(command, block('rm'));
    assert.ok(exists(workspace, 'file'));
    assert.equal(violations[0].operation, 'exec');
    assert.equal(violations[0].rule, 'commandPolicy blacklist "rm"');
    await run(command, block('mv'));
    assert.ok(!exists(workspace, 'file'));
  });
}

test('a blocked name is harmless as an argument', async (t) => {
  const result = await setUp(t).run('/bin/echo rm', block('rm'));
  assert.deepEqual([result.stdout, result.violations], ['rm\n', []]);
});

test('a command given as words is checked too', async (t) => {
  const { run, workspace } = setUp(t);
  for (const config of [block('touch'), only('ls')]) {
    await run(['touch', 'file'], config).catch((error) => error);
    assert.ok(!exists(workspace, 'file'));
  }
  await run(['touch', 'file'], only('touch'));
  assert.ok(exists(workspace, 'file'));
});

test('an allow list starts only what it names, beside the shell and its builtins', async (t) => {
  const result = await setUp(t).run('echo a | cat; ls; sh -c "echo b"', only('cat'));
  assert.equal(result.stdout, 'a\n');
  assert.deepEqual(summary(result), [
    'exec ls: commandPolicy whitelist',
    'exec sh: commandPolicy whitelist',
  ]);
});

test('a program does not get on an allow list by taking a listed name', async (t) => {
  const { run, output } = setUp(t);
  await output('mkdir a b; cp /bin/echo a/cat; ln -s /bin/echo b/cat');
  assert.equal((await run('a/cat copy; b/cat link', only('cat'))).stdout, '');
  assert.equal(await output('a/cat copy', only('./a/cat')), 'copy\n');
});

test('listing a script allows its interpreter', async (t) => {
  const { output, workspace } = setUp(t);
  writeFiles(workspace, { build: '#!/bin/sh\necho built' });
  assert.equal(await output('./build', only('./build')), 'built\n');
});
