// The wrapper of each shell. any-system-shell.test.mjs has cmd's.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { setUp, writeFiles } from './support/fixture.mjs';
import { skipUnless, works } from './support/machine.mjs';
import { open } from './support/shell-table.mjs';

const needs = (program) => ({
  skip: skipUnless(works(`command -v ${program}`), `${program} is not installed`),
});

for (const name of ['bash', 'dash', 'zsh']) {
  test(
    `${name} carries its state, and a script behaves as it does alone`,
    needs(name),
    async (t) => {
      const { shell, say, run, workspace } = open(setUp(t), { shell: name });
      const odd = 'a\'b"c$d`e\\f\n\t\x01你好 😀 *!';
      writeFiles(workspace, { 'sub/odd': odd });
      await shell.run('cd sub; export ODD="$(cat odd)"; _own=1; f() { echo "f$1"; }; unset HOME');
      assert.equal(await say('printenv ODD HOME; echo $_own; printenv _own'), `${odd}\n1`);
      assert.equal(await say('f 1'), name === 'dash' ? '' : 'f1');
      assert.equal(await say('cd - >/dev/null; pwd; env | grep -i qiming_shell'), workspace);
      for (const script of [
        'set -eu; export N=1; false; echo no',
        "trap 'echo bye' EXIT; echo 'a\nb' \\",
        'cat <<E\n$#\nE\nexit 300',
        'exec 2>&1 9>lock; echo a >&9; cat lock',
        'echo before; kill -TERM $$',
      ]) {
        const [ours, alone] = [await shell.run(script), await run(script, { shell: name })];
        assert.deepEqual([ours.stdout, ours.exitCode], [alone.stdout, alone.exitCode], script);
      }
      assert.equal(await say('echo $N'), '1');
      assert.match((await shell.run('true\n\nno-such-program\ntrue')).stderr, /[ :]3:.*no-such/);
      assert.doesNotMatch((await shell.run('set -x; true')).stderr, /qiming/);
    },
  );
}

test('PowerShell carries its folder, variables and functions', needs('pwsh'), async (t) => {
  const env = { DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1', POWERSHELL_TELEMETRY_OPTOUT: '1' };
  const { shell, say, workspace } = open(setUp(t), { shell: 'pwsh', env });
  writeFiles(workspace, { 'a b/note': '' });
  const first = await shell.run(
    `cd 'a b'; $env:A = "你好 '\u2019\`n2"; function Get-Twice($x) { "$x$x" }; exit 7`,
  );
  assert.deepEqual([first.exitCode, shell.cwd], [7, path.join(workspace, 'a b')], first.stderr);
  assert.equal(await say('$PWD.Path; $env:A; Get-Twice x'), `${shell.cwd}\n你好 '\u2019\n2\nxx`);
  const failed = await shell.run('Get-Twice y; sh -c "exit 4"');
  assert.deepEqual([failed.stdout, failed.exitCode], ['yy\n', 4]);
  assert.equal((await shell.run('if (')).exitCode, 1);
});
