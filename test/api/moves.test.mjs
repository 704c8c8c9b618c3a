// What a move checks, changes and lists, and what an error of the OS is reported as.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { attempts, firstOutput, needs, onHost, refused } from './support/files.mjs';
import { exists, makeFolder, read, setUp, writeFiles } from './support/fixture.mjs';
import { git, INIT, setUpRepository } from './support/git.mjs';

const listed = ({ changes }, workspace) =>
  changes.map((change) => `${change.kind} ${path.relative(workspace, change.path)}`).sort();

const files = (folder, count) =>
  Object.fromEntries(Array.from({ length: count }, (_, i) => [`${folder}/f${i}`, '']));

test('a write in a deleted workspace fails with ENOENT, and is no violation', async (t) => {
  const { spawn, workspace } = setUp(t);
  const child = spawn('echo up; read; echo x > a; mkdir b; echo x > sub/c; ln -s a d');
  await firstOutput(child);
  fs.rmSync(workspace, { recursive: true });
  child.stdin.end('\n');
  const errors = Buffer.concat(await child.stderr.toArray()).toString();
  assert.equal(errors.match(/No such file/g)?.length, 4, errors);
  assert.deepEqual((await child.result).violations, []);
});

const UNSHARE = 'unshare --map-current-user --keep-caps --mount';

test(
  'git config on a full disk is no violation',
  needs('unshare', `git --version && ${UNSHARE} true`),
  () => {
    const workspace = makeFolder();
    // git's own file takes the last free page, so that it is the sandbox's copy which finds no room.
    const script = `git init -q --template=; head -c 4096 /dev/zero > page; cat /dev/zero > filler; rm page
    git config user.name Li; echo $?; ls -A .git | grep qiming; rm filler .git/config.lock
    git config user.name Li; echo $?`;
    const app = `const sandbox = new (require('@qiming/sandbox-native').QimingSandbox)();
    sandbox.execute(${JSON.stringify(script)}, process.argv[1]).then((result) => {
      console.log(JSON.stringify(result)); return sandbox.cleanup(); });`;
    const small = `mount -t tmpfs -o size=1m small ${workspace} &&
    exec setpriv --ambient-caps=-all --inh-caps=-all "$@"`;
    const command = [
      ...UNSHARE.split(' '),
      'sh',
      '-c',
      small,
      'sh',
      process.execPath,
      '-e',
      app,
      workspace,
    ];
    const { stdout, stderr, violations } = JSON.parse(onHost(command, process.cwd()));
    assert.match(stdout, /^[1-9]\d*\n0\n$/);
    assert.match(stderr, /config.*No space left/);
    assert.deepEqual(violations, []);
  },
);

test('a move that is refused, or that fails, leaves a submodule as it was', git, async (t) => {
  const source = makeFolder();
  onHost(INIT, source);
  const { run, output, workspace } = setUpRepository(
    t,
    `git submodule -q add ${source} sub; mkdir -p deep full/x`,
  );
  const state = () => [
    read(workspace, 'sub/.git'),
    fs.statSync(`${workspace}/sub/.git`).ino,
    fs.readdirSync(`${workspace}/sub`),
  ];
  // The refusal must come after the pointer was checked, in whatever order a folder is listed.
  writeFiles(workspace, Object.fromEntries([...'abcdefgh'].map((name) => [`sub/${name}.txt`, ''])));
  const before = state();
  for (const name of 'abcdefgh') {
    const result = await run('mv sub deep/sub', { denyWrite: [`./sub/${name}.txt`] });
    assert.deepEqual(refused(result, workspace), [`write sub/${name}.txt`]);
    assert.deepEqual(state(), before);
  }
  assert.equal(await output(attempts('os.rename("sub", "full")')), 'ENOTEMPTY\n');
  assert.deepEqual(state(), before);
  await output('mv sub deep/sub; git -C deep/sub rev-parse HEAD || test -f deep/sub/.git');
  assert.deepEqual(fs.readdirSync(`${workspace}/deep/sub`), before[2]);
});

const hidden = {
  'a name': ['a/x/y/k.key', {}],
  'a path': ['a/x/y/k', { denyWrite: ['./a/x/y/k'] }],
  'a path that it would have': ['a/x/y/k', { denyWrite: ['./b/x/y/k'] }],
  'a pattern with a folder': ['a/x/y/k.txt', { denyWrite: ['a/**/y/*.txt'] }],
  'a pattern that it would match': ['a/x/y/k.txt', { denyWrite: ['b/*/*/k.*'] }],
  denyRead: ['a/x/y/k', { denyRead: ['**/k'] }],
};
for (const [name, [file, config]] of Object.entries(hidden)) {
  test(`one file among many that is denied by ${name} keeps its folder from moving`, async (t) => {
    const { succeeds, workspace } = setUp(t);
    writeFiles(workspace, { ...files('a', 20), ...files('a/x/y', 20), [file]: '' });
    assert.equal(await succeeds('mv a b', config), false);
    assert.ok(exists(workspace, file));
    assert.equal(await succeeds('mv a b', { denyWrite: [] }), true);
  });
}

test('a move of more files than can be listed is marked as truncated, and lists nothing false', async (t) => {
  const { run, workspace } = setUp(t);
  writeFiles(workspace, files('a', 5100));
  const result = await run('mv a b; rm -r b');
  assert.equal(result.changesTruncated, true);
  assert.ok(result.changes.length >= 5000);
  assert.deepEqual(
    listed(result, workspace).filter((line) => !line.startsWith('deleted a')),
    [],
  );
});

test('files are listed where they are after another command has moved their folder', async (t) => {
  const { spawn, output, workspace } = setUp(t);
  writeFiles(workspace, { 'd/old': '' });
  const child = spawn('cd d; echo > one; echo >> old; echo up; read; echo > two; echo up; read');
  for (const move of ['mv d e', 'mv e f']) {
    await firstOutput(child);
    await output(move);
    child.stdin.write('\n');
  }
  const result = await child.result;
  assert.deepEqual(listed(result, workspace), ['created f/one', 'created f/two', 'modified f/old']);
  assert.equal(result.changesTruncated, false);
});

test('the list is marked as truncated if files in moved folders cannot be found', async (t) => {
  const { spawn, output } = setUp(t);
  const child = spawn('for i in {1..80}; do mkdir -p d/$i; echo > d/$i/f; done; echo up; read');
  await firstOutput(child);
  await output('mv d e');
  child.stdin.write('\n');
  assert.equal((await child.result).changesTruncated, true);
});
