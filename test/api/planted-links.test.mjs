// A symlink that a command made must not open its target to a later command.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { findWorkspace } from '@qiming/sandbox-native';
import { exists, failureOf, makeFolder, read, setUp } from './support/fixture.mjs';
import { cliPath, runOnHost } from './support/processes.mjs';
import { setUpTools } from './support/tools.mjs';

async function assertRefused(promise) {
  const error = await failureOf(promise);
  assert.equal(error.code, 'PERMISSION_DENIED');
  assert.match(error.message, /symlink .* which a command may have made/);
}

test('a planted symlink is refused as a cwd or a grant, also in another sandbox', async (t) => {
  const { sandbox, output, workspace, outside } = setUp(t);
  await output(`ln -s ${outside} out; mkdir sub; ln -s ../out sub/again; ln -s .. up`);
  for (const later of [sandbox, setUp(t).sandbox]) {
    for (const name of ['out', 'sub/again', 'up', `up/${path.basename(outside)}`]) {
      const link = path.join(workspace, name);
      await assertRefused(later.execute('echo > made', link));
      await assertRefused(later.execute('true', workspace, { grant: { read: [name] } }));
      await assertRefused(later.execute('true', makeFolder(), { grant: { write: [link] } }));
    }
  }
  assert.ok(!exists(outside, 'made'));
  await output('echo > out/made', { grant: { write: [outside] } });
  assert.ok(exists(outside, 'made'));
});

test('a symlink planted in /tmp is refused as a cwd', async (t) => {
  const { sandbox, output, outside } = setUp(t);
  const folder = fs.mkdtempSync('/tmp/planted-');
  t.after(() => fs.rmSync(folder, { recursive: true }));
  await output(`cd ${folder}; ln -s ${outside} out; mkdir real; ln -s real near`);
  await assertRefused(sandbox.execute('cat note', `${folder}/out`));
  assert.equal((await sandbox.execute('echo > made', `${folder}/near`)).exitCode, 0);
});

test('a planted symlink that stays inside what is allowed works, and opens nothing', async (t) => {
  const { sandbox, run, output, workspace } = setUp(t);
  await output('mkdir -p real locked/inner; ln -s real near; ln -s locked/inner far');
  await output('echo a > near/a', { grant: { write: ['near'] } });
  await sandbox.execute('echo b > b', path.join(workspace, 'near'));
  assert.equal(read(workspace, 'real/a') + read(workspace, 'real/b'), 'a\nb\n');
  await assertRefused(run('true', { denyWrite: ['./locked'], grant: { write: ['far'] } }));
});

test("the user's own symlinks lead to a project and to a granted folder", async (t) => {
  const { sandbox, workspace, outside } = setUp(t);
  const project = path.join(makeFolder(), 'project');
  fs.symlinkSync(workspace, project);
  fs.symlinkSync(outside, path.join(workspace, 'data'));
  for (const grant of [{ read: ['data'] }, { write: [`${project}/data`] }]) {
    const { stdout } = await sandbox.execute('echo > made; cat data/note', project, { grant });
    assert.equal(stdout, 'private\n');
  }
  assert.ok(exists(workspace, 'made'));
});

test('a symlink planted in TMPDIR or in a folder beside the workspace is refused', async (t) => {
  const { sandbox, run, output, outside } = setUp(t);
  const beside = makeFolder();
  const allowWrite = ['.', `../${path.basename(beside)}`];
  const plant = `ln -s ${outside} ${beside}/out; ln -s ${outside} $TMPDIR/out; printf %s $TMPDIR`;
  const temp = await output(plant, { allowWrite });
  await assertRefused(sandbox.execute('cat note', `${temp}/out`));
  for (const folder of [temp, beside])
    await assertRefused(run('true', { allowWrite, grant: { read: [`${folder}/out`] } }));
  assert.equal(
    await output(`cat ${beside}/out/note`, { allowWrite, grant: { read: [outside] } }),
    'private\n',
  );
});

test("the user's relative symlink in a subfolder works until its folder is moved", async (t) => {
  const { run, output, workspace, outside } = setUp(t);
  fs.mkdirSync(path.join(workspace, 'app'));
  fs.symlinkSync(`../../${path.basename(outside)}`, path.join(workspace, 'app/data'));
  await output('true');
  assert.equal(await output('cat app/data/note', { grant: { read: ['app/data'] } }), 'private\n');
  await output('mv app moved');
  await assertRefused(run('true', { grant: { read: ['moved/data'] } }));
});

test('findWorkspace leaves a planted symlink in the path, where it is refused', async (t) => {
  const { sandbox, output, workspace } = setUp(t);
  const repository = makeFolder({ '.git/HEAD': '', 'sub/note': '' });
  await output(`ln -s ${repository} top; ln -s ${repository}/sub inner`);
  const write = (cwd) => sandbox.execute('echo > made', cwd, { workspace: findWorkspace(cwd) });
  for (const name of ['top', 'top/sub', 'inner'])
    await assertRefused(write(`${workspace}/${name}`));
  assert.ok(!exists(repository, 'made') && !exists(repository, 'sub/made'));

  const own = path.join(makeFolder(), 'project');
  fs.symlinkSync(repository, own);
  fs.mkdirSync(`${repository}/sub/deep`);
  fs.symlinkSync('sub/deep', `${repository}/short`);
  assert.equal(findWorkspace(`${own}/short`), own);
  await write(`${own}/sub`);
  assert.ok(exists(repository, 'sub/made'));
});

test("the tools and the MCP server refuse a planted workspace, and take the user's", async (t) => {
  const { output, workspace, outside } = setUp(t);
  await output(`ln -s ${outside} out`);
  const [planted, own] = [path.join(workspace, 'out'), path.join(makeFolder(), 'project')];
  fs.symlinkSync(outside, own);
  const serve = (folder) => runOnHost([process.execPath, cliPath, 'mcp', '--workspace', folder]);

  const { refused } = setUpTools(t, {}, { workspace: planted });
  assert.match(await refused('read', { filePath: 'note' }), /a command may have made/);
  await refused('bash', { command: 'echo > made' });
  assert.ok(!exists(outside, 'made'));
  assert.equal((await serve(planted)).code, 126);

  const { ok } = setUpTools(t, {}, { workspace: own });
  assert.equal(await ok('read', { filePath: 'note' }), '1: private');
  await ok('bash', { command: 'echo > made' });
  assert.match(await ok('write', { filePath: 'new', content: 'x' }), /^Saved new\./);
  assert.equal((await serve(own)).code, 0);
});
