// Where denyWrite's entries with no slash do not hold: in new repositories, and in "vendor".
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { attempts, onHost } from './support/files.mjs';
import { exists, failureOf, read, writeFiles } from './support/fixture.mjs';
import { git, setUpRepository } from './support/git.mjs';

const PROJECT = `mkdir -p test src/deep empty; echo one > test/server.pem; echo one > .env
  echo code > src/main.c; git add -A; git commit -qm two`;
const VENDORED = 'mkdir -p vendor/dep; echo x > vendor/dep/.env';

// Each step is a command of its own.
const allowed = {
  'a clone': [
    'git clone -q . c',
    'echo two > c/.env; git -C c commit -qam x; git -C c reset -q --hard @~',
  ],
  'a worktree': ['git worktree add -q w', 'git worktree move w moved', 'git worktree remove moved'],
  'a new repository': ['mkdir -p n/b', 'cd n/b; git init -q', 'mkdir n/b/c; touch n/b/c/d.key'],
  'a new submodule': ['git submodule -q add "$PWD" sub; test -e sub/.env'],
  'a clone that is deleted and made again': [
    'git clone -q . c',
    'rm -rf c/.git c',
    'git clone -q . c',
  ],
  'a clone that is renamed': ['git clone -q . c', 'mkdir d; mv c d/e', 'echo two > d/e/.env'],
  'a file that is replaced in one step': ['git clone -q . c', 'sed -i s/one/two/ c/.env'],
  'new files that are moved in': [
    'git init -q c; mkdir d; touch d/x',
    'mv d c; mv c/d/x c/d/x.pem',
  ],
};

for (const [name, steps] of Object.entries(allowed)) {
  test(`denied names can be written in ${name}`, git, async (t) => {
    const { run } = setUpRepository(t, PROJECT);
    for (const step of steps) {
      const { exitCode, stderr, violations } = await run(`set -e; ${step}`);
      assert.deepEqual([exitCode, violations], [0, []], `${step}: ${stderr}`);
    }
  });
}

// Each is what must succeed first, and then what must be refused.
const NEW = 'git init -q n; echo x > n/.env';
const refusedAfter = {
  'git init at the top': ['rm -rf .git; git init -q', 'touch src/.env'],
  'git init in a folder that existed': ['git init -q empty', 'touch empty/.env'],
  'git init where a folder was moved away': ['mv src old; git init -q src', 'touch src/.env'],
  'git init below that': ['mv src old; git init -q src/deep', 'touch src/deep/.env'],
  'git init where a folder was deleted': ['rm -r src; git init -q src', 'touch src/.env'],
  'git init where a file was deleted': ['rm a; git init -q a', 'touch a/.env'],
  'git init in a renamed folder': ['mv src n; git init -q n', 'touch n/.env'],
  'git init around older files': ['mkdir -p n/d; mv src/main.c n/d; git init -q n', 'touch n/.env'],
  'a folder that is no repository': ['mkdir -p n/.git', 'touch n/.env'],
  'moving an older folder in': [NEW, 'mv src n'],
  'moving an older file in': [NEW, 'mv a n/a.pem'],
  'moving an older file in, wrapped': [`${NEW}; mkdir box; mv a box`, 'mv box n'],
  'linking an older file in': [NEW, 'ln a n/a.pem'],
  'moving the file out': [NEW, 'mv n/.env src'],
  'linking the file out': [NEW, 'ln n/.env src/.env'],
  'moving its folder out': ['git init -q n; mkdir n/d; touch n/d/.env', 'mv n/d d'],
  'moving the repository over a folder': ['git init -q n', 'mv -T n empty'],
  'moving the repository where a folder was': [`${NEW}; rm -r src`, 'mv n src'],
  'moving its parent there': ['git init -q p/deep; touch p/deep/.env; rm -r src', 'mv p src'],
  'a symlink that leads out': [`${NEW}; ln -s ../src n/out`, 'touch n/out/.env'],
  'a go.mod that is made first': ['touch go.mod', VENDORED],
  'a composer.json that is renamed into place': ['mv a composer.json', VENDORED],
  'a go.mod that is linked into place': ['ln a go.mod', VENDORED],
  'a go.mod that is made twice': ['ln a go.mod; rm go.mod; touch go.mod', VENDORED],
  'vendor with no manifest': ['true', VENDORED],
};

for (const [name, [first, then]] of Object.entries(refusedAfter)) {
  test(`nothing is gained by ${name}`, git, async (t) => {
    for (const config of [{}, { denyWrite: [] }]) {
      const { run, output } = setUpRepository(t, name.includes('top') ? 'mkdir src' : PROJECT);
      await output(`set -e; ${first}`, config);
      const { exitCode, violations } = await run(then, config);
      const lifted = 'denyWrite' in config;
      assert.deepEqual([exitCode === 0, violations.length === 0], [lifted, lifted]);
    }
  });
}

test('a new repository cannot be exchanged with an older folder', git, async (t) => {
  const { output, workspace } = setUpRepository(t, PROJECT);
  await output(NEW);
  const exchange = (a, b) => `c("renameat2", CWD, "${a}", CWD, "${b}", EXCHANGE)`;
  assert.equal(
    await output(attempts(exchange('n', 'src'), exchange('src', 'n'))),
    'EACCES\nEACCES\n',
  );
  assert.ok(!exists(workspace, 'src/.env'));
});

test("the user's own file in a session's clone stays protected", git, async (t) => {
  const { output, succeeds, workspace } = setUpRepository(t, PROJECT);
  await output('git clone -q . c');
  onHost('rm c/.env; echo secret > c/.env', workspace);
  for (const script of ['echo x > c/.env', 'rm c/.env', 'touch c/x; mv c/x c/.env', 'mv c d']) {
    assert.ok(!(await succeeds(script)), script);
  }
  assert.equal(read(workspace, 'c/.env'), 'secret\n');
  assert.ok(await succeeds('echo x > c/test/server.pem'));
});

test('the exemption is for one session, and for entries with no slash', git, async (t) => {
  const { sandbox, output, succeeds, workspace } = setUpRepository(t, PROJECT);
  const write = 'echo x > c/.env';
  await output('git clone -q . c');
  const others = [
    { sessionId: 'other' },
    { denyWrite: ['**/.env'] },
    { denyRead: ['.env'] },
    { denyWrite: ['c'] },
  ];
  for (const config of others) assert.ok(!(await succeeds(write, config)), JSON.stringify(config));
  assert.ok(await succeeds(write));
  assert.equal((await sandbox.execute('echo y > .env', `${workspace}/c`)).exitCode, 0);
  await sandbox.cleanup();
  assert.ok(!(await succeeds(write)));
});

for (const manifest of ['go.mod', 'composer.json']) {
  test(`vendor is skipped beside a ${manifest}, also once that is edited`, git, async (t) => {
    const { output, succeeds } = setUpRepository(
      t,
      `mkdir m; cd m; echo a > ${manifest}; ${VENDORED}`,
    );
    await output(`set -e; cd m; sed -i s/a/b/ ${manifest}; rm -r vendor; ${VENDORED}`);
    for (const script of [
      'touch m/.env',
      'mv m/vendor/dep m/dep',
      `cd m; mkdir s; cd s; ${VENDORED}`,
    ]) {
      assert.ok(!(await succeeds(script)), script);
    }
    for (const denyWrite of [['vendor'], ['m'], ['**/.env']]) {
      assert.ok(!(await succeeds('touch m/vendor/dep/.env', { denyWrite })), denyWrite[0]);
    }
    await output(`mv m/${manifest} .`);
    assert.ok(!(await succeeds(VENDORED)));
  });
}

test("the host's file calls share the session's past with its commands", git, async (t) => {
  const { sandbox, output, succeeds, workspace } = setUpRepository(t, PROJECT);
  const inSession = { sessionId: 's' };
  await sandbox.openSession('s', { workspace });
  await sandbox.writeFile('s', 'go.mod', '');
  assert.ok(!(await succeeds(VENDORED, inSession)));
  assert.equal(
    (await failureOf(sandbox.writeFile('s', 'vendor/.env', ''))).code,
    'PERMISSION_DENIED',
  );

  await output('git clone -q . c', inSession);
  await sandbox.writeFile('s', 'c/.env', 'two');
  await sandbox.writeFile('s', 'c/new/a.key', 'two');
  await output('echo three > c/.env && echo three > c/new/a.key', inSession);
  writeFiles(workspace, { 'src/go.mod': '' });
  await sandbox.writeFile('s', 'src/vendor/.env', 'two');
  assert.equal(read(workspace, 'src/vendor/.env'), 'two');
});
