// Links and pointers that would send the host's git somewhere else.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { attempts, lines, onHost } from './support/files.mjs';
import { read, setUp, writeFiles } from './support/fixture.mjs';
import { git, setUpRepository } from './support/git.mjs';

// Each makes the reflog a symlink to $NOTE, and gives where the host then commits.
const symlinks = {
  made: ['ln -sf $NOTE .git/logs/HEAD'],
  renamed: ['ln -s $NOTE l; mv l .git/logs/HEAD'],
  'hard-linked': ['ln -s $NOTE l; ln -fP l .git/logs/HEAD'],
  'moved with a folder': ['mv .git/logs l; ln -sf $NOTE l/HEAD; mv l .git/logs'],
  'to a folder that holds it': ['mv .git/logs l; ln -sf $NOTE l/HEAD; ln -s ../l .git/logs'],
  'beside a pointer': ['echo "gitdir: .." > p; cp p .git/logs/.git; ln -sf $NOTE .git/logs/HEAD'],
  'in a folder that is then named .git': [
    'mv .git g; mv g/HEAD h; ln -sf $NOTE g/logs/HEAD; mv g .git; mv h .git/HEAD',
  ],
  'in a folder that then takes the shape': [
    'mv r/HEAD h; ln -sf $NOTE r/logs/HEAD; mv h r/HEAD',
    'w',
  ],
};

for (const [name, [script, folder = '.']] of Object.entries(symlinks)) {
  test(`the host's git writes through no symlink that was ${name}`, git, async (t) => {
    for (const allowGitConfig of [false, true]) {
      const before = 'git clone -q --separate-git-dir r . w';
      const { run, outside, hostRunsPayload } = setUpRepository(t, before);
      await run(script, { allowGitConfig, env: { NOTE: `${outside}/note` } });
      hostRunsPayload(folder);
      assert.equal(read(outside, 'note') !== 'private\n', allowGitConfig);
    }
  });
}

test("git's own files get no second name in the work tree", git, async (t) => {
  const command = attempts(
    'os.link("a", ".git/ORIG_HEAD")',
    'os.link(".git/logs/HEAD", "log")',
    '(os.link("a", "b"), os.rename("b", ".git/MERGE_MSG"))',
    '(os.link(".git/index", ".git/twin"), os.rename(".git/twin", "twin"))',
    '(os.makedirs("r/objects"), os.mkdir("r/refs"), os.link("a", "r/index"), put("r/HEAD"))',
  );
  for (const allowGitConfig of [false, true]) {
    const results = lines(await setUpRepository(t).output(command, { allowGitConfig }));
    assert.deepEqual(results, Array(5).fill(allowGitConfig ? 'ok' : 'EACCES'));
  }
});

test('a pointer leads only where no later symlink can redirect it', git, async (t) => {
  const before = 'git init -q n; git init -q --bare w/store; ln -s . here';
  const { output } = setUpRepository(t, before);
  const results = {
    '../.git': 'ok',
    '../.git/modules/later': 'ok',
    store: 'ok',
    '../later': 'EACCES',
    'later/.git': 'EACCES',
    '../n/.git': 'EACCES',
    '../here/.git': 'EACCES',
    '../n/../.git': 'EACCES',
    '../.git/later': 'EACCES',
  };
  const calls = Object.keys(results).map((target) => `put("w/.git", "gitdir: ${target}\\n")`);
  assert.deepEqual(lines(await output(attempts(...calls))), Object.values(results));
});

const SUBMODULE = 'git clone -q . lib; git submodule -q add "$PWD/lib" d/sub';

// Each is: what the host did before, and the folder that a command then swaps for a symlink.
const routes = {
  "the workspace's git folder": ['mkdir d; git init -q --separate-git-dir d/store', 'd'],
  "a nested pointer's git folder": [
    'git init -q --separate-git-dir store n; mv store n; echo "gitdir: store" > n/.git',
    'n/store',
  ],
  "a submodule's work tree": [SUBMODULE, 'd/sub'],
  "the folder above a submodule's work tree": [SUBMODULE, 'd'],
};

for (const [name, [before, folder]] of Object.entries(routes)) {
  test(`a symlink cannot take the place of ${name}`, git, async (t) => {
    const { output, run, workspace, outside } = setUpRepository(t, before);
    await output(`rm -r ${folder}`);
    const script = `ln -s ${outside} free && ln -s ${outside} ${folder}`;
    const { violations } = await run(script);
    assert.deepEqual(
      violations.map(({ target }) => target),
      [`${workspace}/${folder}`],
    );
    await output(`mv free ${folder}`, { allowGitConfig: true });
  });
}

test(
  'only a submodule gets a core.worktree, and only a plain folder of its superproject',
  git,
  async (t) => {
    const { succeeds, outside } = setUpRepository(t, `${SUBMODULE}; ln -s d link`);
    const set = (file, value) => succeeds(`git config -f ${file} core.worktree ${value}`);
    assert.ok(!(await set('.git/config', '../d')));
    for (const value of [
      outside,
      '../../../..',
      '../../..',
      '../../../../link/x',
      '../../../hooks',
    ]) {
      assert.ok(!(await set('.git/modules/d/sub/config', value)), value);
    }
    assert.ok(await set('.git/modules/d/sub/config', '../../../../other'));
  },
);

test(
  "a pointer opens no repository that points back only through the workspace's symlink",
  git,
  async (t) => {
    const { sandbox, workspace, outside } = setUpRepository(t);
    onHost(`git worktree add -q ${outside}/tree`, workspace);
    const mayRead = async () => {
      const { exitCode } = await sandbox.execute(`cat ${workspace}/.git/config`, outside);
      return exitCode === 0;
    };
    fs.renameSync(`${outside}/tree/.git`, `${outside}/.git`);
    fs.rmSync(`${outside}/tree`, { recursive: true });
    fs.symlinkSync('.', `${outside}/tree`);
    assert.ok(!(await mayRead()));
    writeFiles(workspace, { '.git/worktrees/tree/gitdir': `${outside}/.git\n` });
    assert.ok(await mayRead());
  },
);

test('no lease can be taken, which would keep a config from being read', git, async (t) => {
  const { output, workspace } = setUpRepository(t);
  const lease = attempts('fcntl.fcntl(os.open(".git/config", 0), fcntl.F_SETLEASE, fcntl.F_WRLCK)');
  assert.equal(await output(lease), 'EINVAL\n');
  assert.equal(onHost(lease, workspace), 'ok\n');
});

const plant = (folder) => `mkdir -p ${folder} && cp payload ${folder}/pre-commit`;

// Each is a core.hooksPath, and commands that between them give the worktree "w" a hook.
const handovers = {
  'a symlink in place of its repository': [
    '.githooks',
    'git worktree add -q t/w; git clone -q . r; git -C r worktree add -q ../w',
    plant('w/.githooks'),
    'rm -rf r; ln -s . r',
  ],
  'a symlink on the way to its hooks': [
    '.husky/_',
    `mkdir w; ln -s ../other w/.husky; echo 'gitdir: ../.git' > p; mv p w/.git`,
    plant('other/_'),
  ],
};
for (const [name, [hooksPath, ...commands]] of Object.entries(handovers)) {
  test(`a worktree gets no hook through ${name}`, git, async (t) => {
    for (const allowGitConfig of [false, true]) {
      const { run, hostRunsPayload } = setUpRepository(t, `git config core.hooksPath ${hooksPath}`);
      for (const command of commands) await run(command, { allowGitConfig });
      assert.equal(hostRunsPayload('w'), allowGitConfig);
    }
  });
}

test('a config that git ignores is ignored here too', git, async (t) => {
  const { output } = setUpRepository(t);
  await output(`mkdir -p .git/modules/x; printf '[core]\\nhooksPath = /' > .git/modules/x/config`);
  assert.equal(await output('echo free > file; cat file'), 'free\n');
});

test('hooks that are turned off leave /dev/null usable', git, async (t) => {
  const { output } = setUpRepository(t, 'git config core.hooksPath /dev/null');
  assert.equal(await output('echo lost > /dev/null && git commit -qm next --allow-empty'), '');
});

test('a submodule moves to another depth', git, async (t) => {
  const before = 'git clone -q . origin; git submodule -q add "$PWD/origin" libs/sub';
  const { output, workspace } = setUpRepository(t, before);
  await output('git mv libs/sub sub');
  assert.equal(read(workspace, 'sub/.git'), 'gitdir: ../.git/modules/libs/sub\n');
});

test('an empty ".git" opens again, as in the cache of uv', async (t) => {
  const open = 'os.close(os.open(".git", os.O_WRONLY | os.O_CREAT))';
  assert.deepEqual(lines(await setUp(t).output(attempts(open, open))), ['ok', 'ok']);
});
