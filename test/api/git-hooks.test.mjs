// Hook managers and git-lfs, played by scripts that make the same calls.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { attempts, lines, onHost, python, refused, snapshot } from './support/files.mjs';
import { exists, read, writeFiles } from './support/fixture.mjs';
import { git, setUpRepository } from './support/git.mjs';

const node = (code) => [process.execPath, '-e', code];
const HOOK = '.git/hooks/pre-commit';
const WITH_HOOK = `echo true > ${HOOK}; chmod 755 ${HOOK}`;

// Each is a hooks folder, and the command that installs hooks in it.
const managers = {
  'husky 8': [
    '.husky',
    node(`fs.mkdirSync('.husky/_', { recursive: true });
      fs.writeFileSync('.husky/_/.gitignore', '*');
      fs.copyFileSync('a', '.husky/_/husky.sh');
      child_process.execSync('git config core.hooksPath .husky');`),
  ],
  'husky 9': [
    '.husky',
    node(`child_process.execSync('git config core.hooksPath .husky/_');
      fs.rmSync('.husky/_/husky.sh', { force: true });
      fs.mkdirSync('.husky/_', { recursive: true });
      fs.copyFileSync('a', '.husky/_/h');
      fs.writeFileSync('.husky/_/pre-push', 'true', { mode: 0o755 });
      fs.writeFileSync('.husky/_/husky.sh', 'old');`),
  ],
  lefthook: [
    '.git/hooks',
    python(`if os.path.exists("${HOOK}"): os.unlink("${HOOK}")\nput("${HOOK}", mode=0o755)`),
  ],
  'pre-commit': [
    '.git/hooks',
    python(`put("${HOOK}")\nos.chmod("${HOOK}", os.stat("${HOOK}").st_mode | 0o111)`),
  ],
  'a script with cp, install and chmod': [
    '.hooks',
    `set -e; git config core.hooksPath .hooks; mkdir -p .hooks; cp a .hooks/pre-commit
     install -m 755 a .hooks/commit-msg; cat a > .hooks/pre-push; chmod +x .hooks/*`,
  ],
};

for (const [name, [folder, install]] of Object.entries(managers)) {
  test(`${name} can install again what is installed, and nothing is touched`, git, async (t) => {
    const { run, workspace } = setUpRepository(t);
    onHost(install, workspace);
    const before = snapshot(`${workspace}/${folder}`);
    const { exitCode, stderr, violations, changes } = await run(install);
    assert.deepEqual([exitCode, violations], [0, []], stderr);
    assert.deepEqual(snapshot(`${workspace}/${folder}`), before);
    assert.ok(!changes.some(({ path }) => path.startsWith(`${workspace}/${folder}`)));
  });

  test(`${name} cannot install for the first time, unless allowGitConfig`, git, async (t) => {
    const { run } = setUpRepository(t);
    const { exitCode, violations } = await run(install);
    assert.notEqual(exitCode, 0);
    assert.deepEqual(
      violations.map(({ reason }) => reason.kind),
      ['git-hook'],
    );
    assert.equal((await run(install, { allowGitConfig: true })).exitCode, 0);
  });
}

const edits = {
  'other bytes': `cat payload > ${HOOK}`,
  'more bytes': `cat payload >> ${HOOK}`,
  'no bytes': `: > ${HOOK}`,
  'its removal': `rm ${HOOK}`,
  'another file in its place': `rm ${HOOK}; set -C; install payload ${HOOK}`,
  'a write through a descriptor that stayed open': `exec 3> ${HOOK}; echo true >&3; echo x >&3`,
};

for (const [name, script] of Object.entries(edits)) {
  test(`a change to a hook is discarded and listed: ${name}`, git, async (t) => {
    const { run, workspace, hostRunsPayload } = setUpRepository(t, WITH_HOOK);
    const before = snapshot(`${workspace}/.git/hooks`);
    const result = await run(script);
    assert.deepEqual(refused(result, workspace), [`write ${HOOK}`]);
    assert.deepEqual([result.violations[0].reason.kind, result.changes], ['git-hook', []]);
    assert.deepEqual(snapshot(`${workspace}/.git/hooks`), before);
    assert.ok(!hostRunsPayload());
    await run(script, { allowGitConfig: true });
    assert.notDeepEqual(snapshot(`${workspace}/.git/hooks`), before);
  });
}

test('only the bytes that a command leaves count', git, async (t) => {
  const { run } = setUpRepository(t, WITH_HOOK);
  const { exitCode, violations } = await run(
    `set -e; echo x > ${HOOK}; rm ${HOOK}; printf tr > ${HOOK}; echo ue >> ${HOOK}`,
  );
  assert.deepEqual([exitCode, violations], [0, []]);
});

test('any other change to a hook fails with an error', git, async (t) => {
  const linked = 'touch script; ln -s ../../script .git/hooks/commit-msg';
  const { output, workspace } = setUpRepository(t, `${WITH_HOOK}; ${linked}`);
  const calls = [
    `os.chmod("${HOOK}", 0o644)`,
    `os.chmod("${HOOK}", 0o777)`,
    `os.rename("${HOOK}", "moved")`,
    `os.rename("payload", "${HOOK}")`,
    `os.link("${HOOK}", "other")`,
    'os.unlink(".git/hooks/commit-msg")',
    'put(".git/hooks/commit-msg")',
    'put("script")',
    'os.unlink("script")',
  ];
  const before = snapshot(`${workspace}/.git/hooks`);
  assert.deepEqual(lines(await output(attempts(...calls))), Array(calls.length).fill('EACCES'));
  assert.deepEqual(snapshot(`${workspace}/.git/hooks`), before);
});

test('a hook that another rule covers gets no stand-in', git, async (t) => {
  const { output } = setUpRepository(t, WITH_HOOK);
  const write = attempts(`put("${HOOK}", "true\\n", O_RDWR)`);
  for (const config of [{ denyWrite: ['pre-*'] }, { denyRead: ['pre-*'] }, { allowWrite: [] }]) {
    assert.equal(await output(write, config), 'EACCES\n', JSON.stringify(config));
  }
  assert.equal(await output(write), 'ok\n');
});

const ADVICE = `This repository is configured for Git LFS but 'git-lfs' was not found on your path. If you no longer wish to use Git LFS, remove this hook by deleting`;
const inFolder = (name) =>
  `${ADVICE} the '${name}' file in the hooks directory (set by 'core.hookspath'; usually '.git/hooks').`;
const complaints = [
  (name) => `printf >&2 "\\n%s\\n\\n" "${inFolder(name)}"`,
  (name) => `echo >&2 "\\n${inFolder(name)}\\n"`,
  (name) => `echo >&2 "\\n${ADVICE} '.git/hooks/${name}'.\\n"`,
  (name) => `echo >&2 "\\n${ADVICE} .git/hooks/${name}.\\n"`,
];
const lfsHook = (name, version = 0) =>
  `#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { ${complaints[version](name)}; exit 2; }\ngit lfs ${name} "$@"\n`;
const put = (path, text) => `put("${path}", ${JSON.stringify(text)}, mode=0o755)`;
const PRE_PUSH = '.git/hooks/pre-push';

test("each version of git-lfs's hooks is let through", git, async (t) => {
  const { run, workspace } = setUpRepository(t);
  const names = ['pre-push', 'post-checkout', 'post-commit', 'post-merge'];
  for (const [version, name] of names.entries()) {
    const [path, text] = [`.git/hooks/${name}`, lfsHook(name, version)];
    const { stdout, violations, changes } = await run(attempts(put(path, text)));
    assert.deepEqual([stdout, violations, read(workspace, path)], ['ok\n', [], text]);
    assert.deepEqual(changes, [{ path: `${workspace}/${path}`, kind: 'created' }]);
    fs.accessSync(`${workspace}/${path}`, fs.constants.X_OK);
  }
});

test("git-lfs's hook is let into the core.hooksPath folder", git, async (t) => {
  const { output, workspace } = setUpRepository(t, 'mkdir h; git config core.hooksPath h');
  await output(attempts(put('h/pre-push', lfsHook('pre-push'))));
  assert.equal(read(workspace, 'h/pre-push'), lfsHook('pre-push'));
});

test("a text that is not exactly git-lfs's fails, and leaves nothing", git, async (t) => {
  const { run, workspace } = setUpRepository(t);
  const exact = lfsHook('pre-push');
  const before = fs.readdirSync(`${workspace}/.git/hooks`);
  const wrong = [
    `${exact}./payload\n`,
    exact.slice(0, 60),
    lfsHook('post-merge'),
    'x'.repeat(5000),
  ];
  for (const text of wrong) {
    const result = await run(attempts(put(PRE_PUSH, text)));
    assert.deepEqual(
      [result.stdout, refused(result, workspace)],
      ['EACCES\n', [`write ${PRE_PUSH}`]],
    );
  }
  assert.equal((await run(attempts(put(HOOK, lfsHook('pre-commit'))))).stdout, 'EACCES\n');
  for (const script of [`touch ${PRE_PUSH}`, `: > ${PRE_PUSH}`, `cp payload ${PRE_PUSH}`]) {
    assert.notEqual((await run(script)).exitCode, 0, script);
  }
  assert.deepEqual(fs.readdirSync(`${workspace}/.git/hooks`), before);
});

test("git-lfs's hook replaces no other, and cannot be changed afterwards", git, async (t) => {
  const { run, workspace } = setUpRepository(t, 'echo mine > .git/hooks/post-merge');
  writeFiles(workspace, { exact: lfsHook('pre-push') });
  await run(
    python(`
fd = held("${PRE_PUSH}", O_WRONLY | O_CREAT | O_TRUNC)
assert not os.path.exists("${PRE_PUSH}")
os.write(fd, open("exact", "rb").read())
attempt(lambda: os.write(fd, b"./payload"))
attempt(lambda: os.ftruncate(fd, 9))
attempt(lambda: put("/proc/self/fd/%d" % fd))
attempt(lambda: put("${PRE_PUSH}"))
attempt(lambda: os.unlink("${PRE_PUSH}"))
attempt(lambda: ${put('.git/hooks/post-merge', lfsHook('post-merge'))})`),
  );
  assert.equal(read(workspace, PRE_PUSH), lfsHook('pre-push'));
  assert.equal(read(workspace, '.git/hooks/post-merge'), 'mine\n');
});

test('git-lfs can link an object from another repository on this disk', git, async (t) => {
  const object = '.git/lfs/objects/ab';
  const { output } = setUpRepository(
    t,
    `git init -q c; mkdir -p c/.git/lfs/tmp .git/lfs/objects; touch ${object}`,
  );
  const link = (to) => `os.link("${object}", "c/.git/${to}")`;
  assert.equal(
    await output(attempts(link('lfs/tmp/download'), link('FETCH_HEAD'))),
    'ok\nEACCES\n',
  );
});

test("git-lfs's hook does not keep a session from moving or deleting its clone", git, async (t) => {
  const { run, output, workspace } = setUpRepository(t, 'git init -q theirs');
  writeFiles(workspace, {
    exact: lfsHook('pre-push'),
    [`theirs/${PRE_PUSH}`]: lfsHook('pre-push'),
  });
  await output(`git clone -q . copy && cp exact copy/${PRE_PUSH} && mv copy moved`);
  assert.equal(read(workspace, `moved/${PRE_PUSH}`), lfsHook('pre-push'));
  const outAndBack = 'mv moved/.git/hooks h && cp payload h/pre-push && ! mv h moved/.git/hooks';
  await output(`${outAndBack} && mkdir moved/.git/hooks && cp exact moved/${PRE_PUSH}`);
  assert.deepEqual((await run('rm -rf moved')).violations, []);
  assert.ok(!exists(workspace, 'moved'));
  await run('rm -rf theirs');
  assert.ok(exists(workspace, `theirs/${PRE_PUSH}`));
});
