// What a shell that remembers does on every back end.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import path from 'node:path';
import { test } from 'node:test';
import { exists, makeFolder, read, writeFiles } from './fixture.mjs';

export const hintsOf = ({ hints = [] }) => hints.map((it) => `${it.kind}/${it.detail}`);

/** Waits in a job until the test makes the file "go". */
export const AWAIT_GO = 'until [ -e go ]; do sleep 0.02; done';

/** Adds a shell to what `setUp` gave. `say` gives a script's output, trimmed. */
export function open(context, options) {
  const shell = context.sandbox.openShell(context.workspace, options);
  const say = async (script, more) => (await shell.run(script, more)).stdout.trim();
  return { ...context, shell, say };
}

export function testShell(sandbox, { shownAt, needs, slowness }) {
  function start(t) {
    const workspace = makeFolder({ 'a b/note': '' });
    const shell = sandbox.openShell(workspace, { sessionId: t.name });
    t.after(() => sandbox.cleanup(t.name));
    return { shell, workspace, output: async (script) => (await shell.run(script)).stdout };
  }

  test('the folder, variables and functions carry over, also from an exit', async (t) => {
    const { shell, workspace, output } = start(t);
    const first = await shell.run(
      `cd "a b"; export A='你好 "$x" '\\''\n2' B=b; plain=1; twice() { echo "$1$1"; }; exit 7`,
    );
    assert.deepEqual([first.exitCode, first.stdout, first.stderr], [7, '', '']);
    assert.equal(shell.cwd, path.join(workspace, 'a b'));
    assert.equal(
      await output('pwd; echo "$A" $B $plain; twice x; unset B; unset -f twice'),
      `${shownAt ?? workspace}/a b\n你好 "$x" '\n2 b\nxx\n`,
    );
    const last = await shell.run('echo "[$B]"; twice x');
    assert.deepEqual([last.stdout, last.exitCode], ['[]\n', 127]);
    assert.deepEqual(
      Object.keys(last).filter((it) => /state/i.test(it)),
      [],
    );
  });

  test('a syntax error and a timeout leave the state as it was', async (t) => {
    const { shell, output } = start(t);
    await shell.run('export A=kept');
    assert.equal((await shell.run('if then')).exitCode, 2);
    const late = shell.run('export A=lost; sleep 100', { timeout: 0.3 * slowness });
    await assert.rejects(late, { code: 'TIMEOUT' });
    assert.deepEqual([await output(''), await output('echo $A')], ['', 'kept\n']);
  });

  test('a script is not run in another folder than the one it expects', async (t) => {
    const { shell, workspace } = start(t);
    await shell.run('export A=kept; f() { echo $A; }; cd "a b"');
    await sandbox.execute('rm -r "a b"', workspace, { sessionId: t.name });
    const result = await shell.run('touch made');
    assert.deepEqual([result.exitCode, hintsOf(result)], [1, ['shell/folder-gone']]);
    assert.deepEqual([shell.cwd, exists(workspace, 'made')], [workspace, false]);
    assert.equal((await shell.run('touch made; f')).stdout, 'kept\n');
    assert(exists(workspace, 'made'));
  });

  test(
    'a job outlives its script, under the rules and under undo',
    needs('processes'),
    async (t) => {
      const { shell, workspace } = start(t);
      const first = await shell.run(
        `echo 1 > early; (${AWAIT_GO}; seq 100000; echo 2 > late; echo > .env) & seq 30000; exit 3`,
      );
      const names = ({ changes }) => changes.map((it) => path.basename(it.path));
      assert.deepEqual([first.exitCode, names(first), first.hints], [3, ['early'], undefined]);
      assert(first.stdout.endsWith('\n30000\n'));
      const ended = once(sandbox, 'jobs');
      writeFiles(workspace, { go: '' });
      const [{ result }] = await ended;
      assert(result.stdout.endsWith('\n100000\n'));
      const next = await shell.run('true');
      assert(names(next).includes('late') && !names(next).includes('early'));
      assert.deepEqual(
        next.violations.map((it) => it.target),
        [path.join(workspace, '.env')],
      );
      assert.deepEqual(
        [(await shell.run('true')).violations, read(workspace, 'late')],
        [[], '2\n'],
      );
      await sandbox.undo(first.checkpoint);
      assert.deepEqual([exists(workspace, 'early'), exists(workspace, 'late')], [false, false]);
    },
  );
}
