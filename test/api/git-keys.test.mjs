import assert from 'node:assert/strict';
import { test } from 'node:test';
import { lines } from './support/files.mjs';
import { git, setUpRepository } from './support/git.mjs';

test('keys that start no program can be set, and no others', git, async (t) => {
  const harmless = [
    ...[
      'rerere.enabled=true',
      'diff.renames=copies',
      'blame.ignoreRevsFile=.git-blame-ignore-revs',
    ],
    ...['lfs.https://a.test/b.git/info/lfs.access=basic', 'format.pretty=%h', 'core.commentChar=;'],
    ...['tag.sort=version:refname', 'branch.sort=-committerdate'],
  ];
  const others = [
    ...['blame.ignoreRevsFile=~/note', 'format.pretty=%+G?', 'log.showSignature=true'],
    ...['rebase.instructionFormat=%s', 'commit.template=a', 'diff.a.textconv=a', 'pull.twohead=a'],
    ...['http.sslVerify=false', 'protocol.allow=always', 'lfs.customtransfer.a.path=a'],
    ...['trailer.a.cmd=a', 'gc.recentObjectsHook=a', 'url.a.insteadOf=b', 'help.autocorrect=1'],
    ...['tag.sort=signature', 'branch.sort=-signature:grade', 'extensions.refStorage=files:///a'],
  ];
  const script = 'while IFS== read -r k v; do git config "$k" "$v" && echo "$k=$v"; done; true';
  const { output } = setUpRepository(t);
  const stdin = `${[...harmless, ...others].join('\n')}\n`;
  assert.deepEqual(lines(await output(script, { stdin })), harmless);
  assert.equal(lines(await output(script, { stdin, allowGitConfig: true })).length, 25);
});

test('a setting is refused if git-lfs would take it for another one', git, async (t) => {
  const { run, output } = setUpRepository(t);
  await output(['git', 'config', 'branch.a=b.description', 'a = b\nSecond line.']);
  for (const setting of [
    ['user.note', 'a\nlfs.extension.a.clean=a'],
    ['lfs.extension.a.clean=a .access', 'basic'],
    ['branch.lfs.customtransfer.a.path', 'a'],
    ['lfs.CustomTransfer.a.path.access', 'a'],
    ['user.lfs-customtransfer-a-path', 'a'],
  ]) {
    const { exitCode, violations } = await run(['git', 'config', ...setting]);
    assert.notEqual(exitCode, 0, setting[0]);
    assert.equal(violations[0].reason.kind, 'git-config');
    await output(['git', 'config', ...setting], { allowGitConfig: true });
  }
});

const SERVER = 'git remote add o https://a.test/b';
const PARTIAL = `${SERVER}; git config remote.o.promisor true`;
const SPLIT = 'git config extensions.worktreeConfig true';

test(
  'a promisor remote may be a server, and the local one of the user may stay',
  git,
  async (t) => {
    const { output } = setUpRepository(
      t,
      'git remote add own ../a; git config remote.own.promisor 1',
    );
    await output(`set -e; ${PARTIAL}; git config remote.o.partialclonefilter blob:none
    git remote set-url o git@a.test:b; git remote rename o p; git remote remove p`);
  },
);

/** What the user has set up, and a command that would leave a promisor remote that is local. */
const local = {
  'a path': ['git remote add o ./a:b', 'git config remote.o.promisor true'],
  'a file URL': ['git remote add o file:///a', 'git config remote.o.partialclonefilter blob:none'],
  'a name with no URL': ['', 'git config extensions.partialclone o'],
  'a URL changed later': [PARTIAL, 'git remote set-url o ../a'],
  'a URL removed later': [PARTIAL, 'git config --unset remote.o.url'],
  "a worktree's URL": [`${PARTIAL}; ${SPLIT}`, 'git config --worktree remote.o.url ../a'],
  "a worktree's empty URL": [SPLIT, 'git config --worktree remote.o.url ""'],
  "a worktree's promisor": [`${SERVER}; ${SPLIT}`, 'git config --worktree remote.o.promisor 1'],
  'a promisor in another file': [
    `${SERVER}; ${SPLIT}; git config --worktree remote.o.promisor 1`,
    'git remote set-url o ../a',
  ],
  'a clone moved in': [
    'git config uploadpack.allowFilter true',
    'git clone -qn --filter=blob:none "file://$PWD" $TMPDIR/c && mv $TMPDIR/c c',
  ],
};
for (const [name, [before, command]] of Object.entries(local)) {
  test(`a local promisor remote is refused: ${name}`, git, async (t) => {
    const { run, output } = setUpRepository(t, before);
    const { exitCode, violations } = await run(command);
    assert.notEqual(exitCode, 0);
    assert.equal(violations[0].reason.kind, 'git-config');
    await output(`rm -rf c $TMPDIR/c; ${command}`, { allowGitConfig: true });
  });
}
