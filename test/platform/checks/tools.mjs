import assert from 'node:assert/strict';
import { test } from 'node:test';
import { writeFiles } from '../../api/support/fixture.mjs';
import { skipUnless, works } from '../../api/support/machine.mjs';
import { setUpHere } from './expected.mjs';

test('git makes a repository, commits and clones', async (t) => {
  const commit = 'git -c user.name=a -c user.email=a@example.invalid commit -qm first';
  const script = `git init -q one && cd one && echo text >file && git add . && ${commit}`;
  const clone = 'git clone -q . ../two && cat ../two/file';
  assert.equal(await setUpHere(t).output(`${script} && ${clone}`), 'text\n');
});

test('gcc builds a program that runs', async (t) => {
  const { workspace, output } = setUpHere(t);
  writeFiles(workspace, { 'a.c': '#include <stdio.h>\nint main(void) { puts("built"); }\n' });
  assert.equal(await output('gcc a.c -o a && ./a'), 'built\n');
});

const hasNpm = works('command -v npm');
// The NixOS layout has no /usr/local, where Node's own installer puts npm.
const skip = works('test -d /nix/store')
  ? !hasNpm && 'npm is not in the store'
  : skipUnless(hasNpm, 'npm is in no system folder');
test('npm installs a local package', { skip }, async (t) => {
  const { workspace, output } = setUpHere(t);
  writeFiles(workspace, {
    'package.json': '{}',
    'part/package.json': JSON.stringify({ name: 'part', version: '1.0.0' }),
    '.npmrc': 'offline=true\naudit=false\nfund=false\nupdate-notifier=false\ninstall-links=true\n',
  });
  assert.equal(await output('npm install -s ./part && ls node_modules/part'), 'package.json\n');
});

test("Python's multiprocessing runs a pool", async (t) => {
  const code = 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1, -2]))';
  assert.equal(await setUpHere(t).output(['python3', '-c', code]), '[1, 2]\n');
});
