import assert from 'node:assert/strict';
import { once } from 'node:events';
import path from 'node:path';
import { test } from 'node:test';
import { setUpAnywhere } from './support/any-system.mjs';
import { read, windows, writeFiles } from './support/fixture.mjs';

const NODE = `"${process.execPath}"`;

test("the system's own shell keeps its folder and variables", async (t) => {
  const { sandbox, workspace } = setUpAnywhere(t);
  writeFiles(workspace, { 'a b/show.js': 'console.log(process.env.A, process.env.B)' });
  const shell = sandbox.openShell(workspace, { env: { B: 'b' } });
  const first = await shell.run(
    windows
      ? 'cd "a b"\nset "A=x & (y) ^ 100%% <z>"\nset B=\nexit /b 7'
      : 'cd "a b"; export A="x & (y) ^ 100% <z>"; unset B; exit 7',
  );
  assert.deepEqual([first.exitCode, first.stdout, first.stderr], [7, '', '']);
  assert.equal(shell.cwd, path.join(workspace, 'a b'));
  assert.equal((await shell.run(`${NODE} show.js`)).stdout, 'x & (y) ^ 100% <z> undefined\n');
  const loop = await shell.run(windows ? 'for %i in (1 2) do echo %i' : 'echo 1 2');
  assert.deepEqual(loop.stdout.trim().split(/\s+/), ['1', '2']);
  await shell.run('cd ..');
  await shell.run('mkdir gone && cd gone');
  await sandbox.execute('rmdir gone', workspace);
  const lost = await shell.run('echo ran');
  assert.deepEqual([lost.exitCode, lost.stdout, shell.cwd], [1, '', workspace]);
});

test('a job outlives its script, until it ends or the shell is closed', async (t) => {
  const { sandbox, workspace } = setUpAnywhere(t);
  writeFiles(workspace, {
    'start.js': `require('child_process').spawn(process.execPath, ['job.js', process.argv[2]], { detached: true, stdio: 'ignore' }).unref(); console.log('started')`,
    'job.js': `const fs = require('fs');
      setInterval(() => fs.existsSync(process.argv[2]) && process.exit(fs.writeFileSync('late', 'x')), 20)`,
  });
  const shell = sandbox.openShell(workspace);
  assert.equal((await shell.run(`${NODE} start.js go`)).stdout, 'started\n');
  await shell.run(`${NODE} start.js never`);
  assert.equal(sandbox.listCommands().length, 2);
  const ended = once(sandbox, 'jobs');
  writeFiles(workspace, { go: '' });
  const [{ result }] = await ended;
  assert(result.changes.some((it) => it.path === path.join(workspace, 'late')));
  assert.deepEqual([read(workspace, 'late'), sandbox.listCommands().length], ['x', 1]);
  await shell.close();
  assert.deepEqual(sandbox.listCommands(), []);
});
