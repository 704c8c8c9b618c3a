// An undo leaves a git repository whole, also one that has been used since.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { describe, test } from 'node:test';
import { exists } from './support/fixture.mjs';
import { METHODS, setUpUndo } from './support/undo.mjs';

const git = 'git -c user.name=a -c user.email=a@b.test';
const INIT = `git init -q --template=; echo a > a; git add a; ${git} commit -qm first`;
const commit = (name) => `echo ${name} > ${name}; git add ${name}; ${git} commit -qm ${name}`;
/** Makes its folder too large to copy, so that the broker keeps a rename of it as a move. */
const ENLARGE = 'truncate -s 17M large';
const CHECK = 'git fsck --no-dangling; git log; git status';

for (const [method, backend] of Object.entries(METHODS)) {
  function setUp(t) {
    const fixture = setUpUndo(t, { a: 'a\n' }, { backend });
    const outside = (script) =>
      execFileSync('sh', ['-ec', script], { cwd: fixture.workspace, encoding: 'utf8' });
    /** The pauses keep it apart from the commands in the file times, which are coarse. */
    const use = (script) => outside(`sleep 0.02; ${script}; sleep 0.02`);
    return { ...fixture, outside, use };
  }

  describe(`by ${method}`, () => {
    test('a repository that was moved comes back with no other file', async (t) => {
      const { sandbox, change, tree, outside } = setUp(t);
      outside('git init -q --template= inner');
      const before = tree();
      await sandbox.undo(await change('mv inner other', { allowGitConfig: method !== 'broker' }));
      assert.deepEqual(tree(), before);
    });

    test("git's new objects go, unless later work may need them", async (t) => {
      const { sandbox, workspace, change, tree, outside, use } = setUp(t);
      outside(`git init -q --template=; git add .; ${git} commit -qm first`);
      const before = tree();
      const steps = [await change('echo c > c; git add c'), await change(`${git} commit -qm c`)];
      for (const id of steps.toReversed()) assert.deepEqual((await sandbox.undo(id)).skipped, []);
      assert.deepEqual(tree(), before);

      for (const [name, later] of [
        ['d', 'git tag later'],
        ['e', `${git} commit -qm later --allow-empty`],
        ['f', 'git branch objects/later'],
        ['g', 'cp g same; git add same'],
      ]) {
        const id = await change(`echo ${name} > ${name}; git add ${name}; ${git} commit -qm more`);
        use(later);
        const foreseen = await sandbox.undo(id, { dryRun: true });
        const { skipped } = await sandbox.undo(id);
        assert.deepEqual(foreseen.skipped, skipped);
        assert.ok(skipped.some((it) => it.path.includes('objects')));
        assert.ok(!exists(workspace, name));
        outside('git fsck --no-dangling');
      }

      const mark = await sandbox.checkpoint('s');
      await change(`${git} commit -qm before --allow-empty`, { sessionId: 's' });
      use('git branch between');
      await change(`${git} commit -qm after --allow-empty`, { sessionId: 's' });
      assert.ok((await sandbox.undo(mark)).restored.length > 0);
      outside('git fsck --no-dangling');

      const made = await change(`git init -q new; cd new; ${git} commit -qm one --allow-empty`);
      use(`cd new; ${git} commit -qm two --allow-empty`);
      await sandbox.undo(made);
      outside('git --git-dir=new/.git log HEAD~');
      await sandbox.undo(made, { force: true });
      assert.ok(!exists(workspace, 'new/.git/HEAD'));
    });
  });

  if (method !== 'broker') continue;

  describe('with all of git, by broker', () => {
    const UPSTREAM = `git init -q --template= up; cd up; ${commit('one')}; git branch old; ${commit('two')}; ${commit('three')}; git branch new`;
    const fetch = (branch) => `git fetch -q --depth 1 "file://$PWD/up" ${branch}:${branch}`;
    const CASES = {
      'a shallow fetch': [UPSTREAM, fetch('new'), 'git branch mine new'],
      'a second shallow fetch': [
        `(${UPSTREAM}); ${fetch('old')}`,
        fetch('new'),
        'git branch mine new',
      ],
      'a shallow fetch that prunes the one before': [
        `(${UPSTREAM}); ${fetch('old')}`,
        `${fetch('new')}; git branch -qD old; git reflog expire --expire=now --all; git prune`,
        'git tag later new',
      ],
      'a split index': [
        'git config core.splitIndex true',
        'git update-index --split-index',
        'git -c splitIndex.maxPercentChange=100 update-index --chmod=+x a',
      ],
      'a commit and a move of the repository': [
        `mkdir inner; cd inner; ${INIT}; ${ENLARGE}`,
        `(cd inner; ${commit('b')}); mv inner other`,
        `cd other; ${commit('c')}`,
        'inner',
      ],
      'a new repository that was moved': [
        'true',
        `mkdir inner; (cd inner; ${INIT}; ${ENLARGE}); mv inner other`,
        `cd other; ${commit('c')}`,
        'inner',
      ],
    };
    for (const [name, [prepare, command, later, folder = '.']] of Object.entries(CASES)) {
      for (const used of [false, true]) {
        test(`${name} ${used ? 'keeps what later work needs' : 'is undone whole'}`, async (t) => {
          const { sandbox, change, tree, outside, use } = setUp(t);
          use(`${INIT}; ${prepare}`);
          const before = tree();
          const id = await change(command);
          if (used) use(later);
          const { skipped } = await sandbox.undo(id);
          assert.equal(skipped.length > 0, used);
          if (used) outside(`cd ${folder}; test -f .git/HEAD; ${CHECK}`);
          else assert.deepEqual(tree(), before);
        });
      }
    }

    test('a commit between two commands outlasts the undo of their mark, across a move', async (t) => {
      const { sandbox, workspace, change, outside, use } = setUp(t);
      use(`${INIT}; mkdir big; cd big; ${ENLARGE}`);
      await change('true; echo > started', { sessionId: 's' });
      const mark = await sandbox.checkpoint('s');
      await change(commit('b'), { sessionId: 's' });
      use(commit('c'));
      await change(`mv big moved; ${commit('d')}`, { sessionId: 's' });
      await sandbox.undo(mark);
      assert.ok(exists(workspace, 'big/large'));
      outside(CHECK);
    });

    test('a new worktree stays one if it has been used, and goes if not', async (t) => {
      const { sandbox, workspace, change, outside, use } = setUp(t);
      use(INIT);
      const id = await change('git worktree add -q used -b one; git worktree add -q idle -b two');
      use('cd used; echo c > c; git add c');
      await sandbox.undo(id);
      assert.match(outside('git -C used status -sb'), /^## one\n(.*\n)*A {2}c\n/);
      assert.ok(!exists(workspace, 'idle'));
      outside(CHECK);
    });
  });
}
