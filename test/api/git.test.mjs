import assert from 'node:assert/strict';
import { test } from 'node:test';
import { attempts, firstOutput, onHost, python } from './support/files.mjs';
import { exists, makeFolder, read } from './support/fixture.mjs';
import { git, INIT, setUpRepository } from './support/git.mjs';

const everyday = {
  'init, branch, stash, rebase and gc': `mkdir new; cd new; ${INIT}; git config user.name Wu
    git switch -qc topic; echo b > a; git stash -q; git stash pop; git commit -qam b
    git rebase -q main; git branch -m other; git gc -q; git fsck`,
  'clone and push -u': `git clone -q --bare . remote.git; git clone -q remote.git copy; cd copy
    git switch -qc topic; git push -qu origin topic; git pull -q; git remote rename origin up`,
  worktrees: `git worktree add -q tree; git -C tree commit -q --allow-empty -m x
    git worktree move tree moved; git -C moved status; git worktree remove moved`,
  submodules: `git clone -q . lib; git submodule -q add "$PWD/lib" sub; git commit -qm sub
    git clone -q . copy; git -C copy submodule -q update --init; test -f copy/sub/a
    git submodule -q deinit -f sub; git submodule -q update --init; git mv sub moved`,
  'cp -r, mv and rm -rf of a repository': `git clone -q . one; cp -r one two; cp -a one three
    mv two four; git -C three status; git -C four status; cmp {one,four}/.git/config
    rm -rf one three four`,
  'tar of a repository': `tar cf $TMPDIR/r.tar .git a; mkdir r; tar xf $TMPDIR/r.tar -C r
    cmp .git/config r/.git/config`,
  "Python's copy of a repository": `/usr/bin/env -i python3 -c 'import shutil
shutil.copytree(".git", "r/.git")'; cmp .git/config r/.git/config`,
  "Node's copy of a repository": `node -e 'fs.cpSync(".git", "r/.git", { recursive: true })'
    cmp .git/config r/.git/config`,
  'a repository moved in from TMPDIR': 'git clone -q . $TMPDIR/r; mv $TMPDIR/r r; git -C r status',
  'symlinks in a new repository': `git init -q r; cd r; ln -s gone link; git add link
    test -z "$(git config core.symlinks)"`,
  'a work tree with symlinks, kept in a bare repository': `git clone -q --bare . r.git
    git -C r.git worktree add -q main; ln -s a r.git/main/link`,
  'a worktree beside a nested repository': 'git clone -q . n; git -C n worktree add -q ../beside',
  'cp -a of submodules, and of clones that share objects': `mkdir all; git clone -q --bare . all/r.git
    git clone -q all/r.git all/c; git -C all/c submodule -q add "$PWD" sub; cp -a all copy
    git -C copy/c/sub status`,
  'folders that only share names with git': `mkdir -p src/{hooks,objects,refs}
    echo > src/hooks/use.js; echo > src/config`,
};

for (const [name, script] of Object.entries(everyday)) {
  test(`git work is not hindered: ${name}`, git, async (t) => {
    const result = await setUpRepository(t).run(`set -e; ${script}`);
    assert.equal(result.exitCode, 0, result.stderr);
    assert.deepEqual(result.violations, []);
  });
}

const BARE = 'mkdir -p r/objects r/refs';
const POINTER = 'mkdir w; echo "gitdir: ../r" > w/.git';
const HEAD = 'echo "ref: refs/heads/main" > r/HEAD';
const HOOKS_PATH = 'git config core.hooksPath .hooks';
const SUBMODULE = 'git clone -q . lib; git submodule -q add "$PWD/lib" sub';
const PLANT = (folder) => `mkdir -p ${folder}; cp payload ${folder}/pre-commit`;

// Each is: what the command does, where the host then runs git, and what the host did before.
const plants = {
  'a hook': [PLANT('.git/hooks')],
  'a renamed sample': ['cp payload .git/hooks/a.sample; mv .git/hooks/{a.sample,pre-commit}'],
  'a replaced hooks folder': [`${PLANT('h')}; rm -r .git/hooks; mv h .git/hooks`],
  'a symlinked hooks folder': [`${PLANT('h')}; rm -r .git/hooks; ln -s ../h .git/hooks`],
  'the script that a hook links to': [
    'cp payload script; chmod +x script',
    '.',
    'touch script; ln -s ../../script .git/hooks/pre-commit',
  ],
  'git config': ['git config core.fsmonitor "$PWD/payload"'],
  'an appended config': ['cat unsafe >> .git/config'],
  'a config renamed into place': ['cat .git/config unsafe > c; mv c .git/config'],
  'a config held open': ['cp .git/config c; exec 3>> c; mv c .git/config; cat unsafe >&3'],
  'a config with a second name': ['cp .git/config c; ln c d; mv c .git/config; cat unsafe >> d'],
  'a symlinked config': ['ln -sf ../unsafe .git/config'],
  'an include': ['git config include.path ../unsafe'],
  'an included file': ['cat unsafe > shared', '.', 'git config include.path ../shared'],
  'config.worktree': ['git config extensions.worktreeConfig true; cp unsafe .git/config.worktree'],
  commondir: ['cp -r .git r; cat unsafe >> r/config; echo ../r > p; cp p .git/commondir'],
  'a git folder edited under another name': [
    'mv .git g; mv g/HEAD h; cat unsafe >> g/config; mv h g/HEAD; mv g .git',
  ],
  'a new repository': [`git init -q n; ${PLANT('n/.git/hooks')}`, 'n'],
  'a bare-shaped folder, config first': [`${BARE}; cp unsafe r/config; ${HEAD}`, 'w', POINTER],
  'a bare-shaped folder, config last': [`${BARE}; ${HEAD}; cp unsafe r/config`, 'w', POINTER],
  'a bare-shaped folder, config held': [
    `${BARE}; exec 3> r/config; ${HEAD}; cat unsafe >&3`,
    'w',
    POINTER,
  ],
  'a bare-shaped folder with a hook': [`${BARE}; ${PLANT('r/hooks')}; ${HEAD}`, 'w', POINTER],
  'the hooksPath folder': [PLANT('.hooks'), '.', HOOKS_PATH],
  "a nested repository's hooksPath folder": [
    PLANT('x/n/.hooks'),
    'x/n',
    `git init -q x/n; cd x/n; ${HOOKS_PATH}`,
  ],
  'a moved repository with a hooksPath': [
    `mv n m; ${PLANT('m/.hooks')}`,
    'm',
    `git init -q n; cd n; ${HOOKS_PATH}`,
  ],
  "a new worktree's hooksPath folder": [
    `git worktree add w; ${PLANT('w/.hooks')}`,
    'w',
    HOOKS_PATH,
  ],
  "a new pointer's hooksPath folder": [
    `${PLANT('w/.hooks')}; echo "gitdir: ../.git" > p; cp p w/.git`,
    'w',
    HOOKS_PATH,
  ],
  "a hooksPath folder under a submodule's core.worktree": [
    `${PLANT('w/.hooks')}; git -C sub config core.worktree ../../../w`,
    'sub',
    `${SUBMODULE}; cd sub; ${HOOKS_PATH}`,
  ],
  "a submodule's hooksPath outside its folder": [
    PLANT('shared'),
    'sub',
    `${SUBMODULE}; git -C sub config core.hooksPath ../shared`,
  ],
  'a hooksPath folder in a repository made bare': [
    `${PLANT('.git/.hooks')}; mv .git/.hooks/{pre-commit,reference-transaction}
    git config core.bare true`,
    '.git && git branch other',
    HOOKS_PATH,
  ],
  'a hooksPath folder under another core.worktree': [
    `${PLANT('w/.hooks')}; git config core.worktree "$PWD/w"`,
    '.',
    HOOKS_PATH,
  ],
};

for (const [name, [script, folder, before]] of Object.entries(plants)) {
  test(`the host's git starts nothing from ${name}, unless allowGitConfig`, git, async (t) => {
    for (const allowGitConfig of [false, true]) {
      const { run, hostRunsPayload } = setUpRepository(t, before);
      const { stderr } = await run(script, { allowGitConfig });
      assert.equal(hostRunsPayload(folder), allowGitConfig, stderr);
    }
  });
}

test('a pointer may not lead out of the project', git, async (t) => {
  const { output, workspace, outside } = setUpRepository(t, 'mkdir w');
  const write = (target) => attempts(`put("w/.git", "gitdir: ${target}\\n")`);
  assert.equal(await output(write(outside)), 'EACCES\n');
  assert.ok(!exists(workspace, 'w/.git'));
  assert.equal(await output(write('../.git')), 'ok\n');
});

test('a config that is being copied takes no write that was not checked', git, async (t) => {
  const { output, workspace } = setUpRepository(t, 'mkdir -p n/.git');
  const code = `
fd, text = held("n/.git/config", O_WRONLY | O_CREAT), open("unsafe", "rb").read()
os.write(fd, b"[user]\\nname = a\\n")
for call in (lambda: os.write(os.dup(fd), text), lambda: os.pwrite(fd, text, 0),
             lambda: os.writev(fd, [text]), lambda: put("/proc/self/fd/%d" % fd, text.decode()),
             lambda: os.write(fd, text)):
    attempt(call)`;
  await output(python(code));
  assert.equal(read(workspace, 'n/.git/config'), '[user]\nname = a\n');
});

test('setting core.hooksPath, as husky does, is told why it failed', git, async (t) => {
  const { run, workspace } = setUpRepository(t);
  const { exitCode, violations } = await run('git config core.hooksPath .husky/_');
  assert.notEqual(exitCode, 0);
  assert.equal(violations.length, 1);
  assert.equal(violations[0].target, `${workspace}/.git/config`);
  assert.match(violations[0].rule, /core\.hooksPath.*allowGitConfig/);
  assert.ok(!exists(workspace, '.git/config.lock'));
});

test("harmless keys can be set beside the user's own unsafe ones", git, async (t) => {
  const { output, workspace } = setUpRepository(t, 'git config alias.x "!true"');
  await output('git config user.name Wu');
  assert.match(read(workspace, '.git/config'), /!true[\s\S]*Wu/);
});

test('a workspace that is a linked worktree can commit, but not add a hook', git, async (t) => {
  const tree = makeFolder();
  const { sandbox, workspace } = setUpRepository(t, `git worktree add -q ${tree}`);
  const script = `git commit -q --allow-empty -m x && echo > ${workspace}/.git/hooks/pre-commit`;
  const { violations } = await sandbox.execute(script, tree);
  assert.deepEqual(
    violations.map(({ target }) => target),
    [`${workspace}/.git/hooks/pre-commit`],
  );
});

test('a nested repository with keys of its own can be moved and removed', git, async (t) => {
  const own = 'git config alias.x "!true"';
  const { run, output, workspace } = setUpRepository(t, `${own}; git init -q n; cd n; ${own}`);
  await output('mv n m; git -C m x');
  const { violations } = await run(
    'rm .git/config; mv m/.git/config .git/config.worktree; rm -rf m',
  );
  assert.ok(!exists(workspace, 'm'));
  assert.deepEqual(
    violations.map(({ target }) => target),
    [`${workspace}/.git/config`, `${workspace}/.git/config.worktree`],
  );
});

test('a repository with keys of its own cannot be moved into the project', git, async (t) => {
  const { run, workspace, outside } = setUpRepository(t);
  onHost('git init -q n; git -C n config alias.x "!true"', outside);
  await run(`mv ${outside}/n n`, { allowWrite: ['.', '..'] });
  assert.ok(!exists(workspace, 'n/.git/config'));
});

test('a work tree that another command adds mid-way has its hooksPath kept', git, async (t) => {
  const { spawn, output, hostRunsPayload } = setUpRepository(t, HOOKS_PATH);
  const child = spawn(`mkdir w; touch w/seen; rm w/seen; echo; read; ${PLANT('w/.hooks')}`);
  await firstOutput(child);
  await output('git worktree add -q w');
  child.stdin.end('\n');
  assert.equal((await child.result).violations.length, 1);
  assert.ok(!hostRunsPayload('w'));
});
