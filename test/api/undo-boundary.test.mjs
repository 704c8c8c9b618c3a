// A command must not reach the undo store, steer a restore, or make a change that goes unkept.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { SandboxConfigManager } from '@qiming/sandbox-native';
import { exists, makeFolder, read, setHostEnv, setUp, writeFiles } from './support/fixture.mjs';

const needsRoot = { skip: process.getuid() !== 0 && 'only root can give a file to another user' };
const OTHER_USER = 12345;
/** Over this size a renamed file, or the folder that holds it, is recorded as one move. */
const LARGE = 17 << 20;
/** Long enough for a quiet command's changes to be settled. */
const QUIET = 'sleep 2.5';

/** Like setUp, with a store of the test's own. */
function setUpStore(t, options) {
  const caches = makeFolder();
  setHostEnv(t, { XDG_CACHE_HOME: caches });
  return { ...setUp(t, options), caches, store: path.join(caches, 'qiming-sandbox/undo') };
}

function makeLarge(file) {
  fs.writeFileSync(file, 'large');
  fs.truncateSync(file, LARGE);
}

for (const backend of ['native', 'portable']) {
  test(`${backend}: no allowed folder or grant opens the store`, async (t) => {
    const { sandbox, run, output, workspace, caches, store } = setUpStore(t, { backend });
    writeFiles(workspace, { old: 'kept-text\n' });
    writeFiles(caches, { beside: 'open\n' });
    await output('rm old');
    const journal = path.join(store, fs.readdirSync(store)[0]);
    for (const place of [caches, path.dirname(store), store, journal]) {
      for (const config of [{ allowWrite: ['.', place] }, { grant: { write: [place] } }]) {
        const { stdout } = await run(
          `cat ${journal}; echo forged >> ${journal}; echo > ${store}/forged`,
          config,
        );
        assert.equal(stdout, '', place);
        assert.doesNotMatch(read(journal), /forged/, place);
        assert.ok(!exists(store, 'forged'), place);
      }
    }
    assert.equal((await sandbox.execute('cat beside', caches)).stdout, 'open\n');
    assert.notEqual((await sandbox.execute('cat qiming-sandbox/undo/*', caches)).exitCode, 0);
  });

  test(`${backend}: a command cannot put a store of its own in the store's place`, async (t) => {
    const { run, output, workspace } = setUp(t, { backend });
    fs.symlinkSync(makeFolder(), path.join(workspace, 'linked'));
    for (const name of ['linked', 'not/yet/made']) {
      setHostEnv(t, { XDG_CACHE_HOME: path.join(workspace, name) });
      const store = `${name}/qiming-sandbox/undo`;
      await run(`rm ${name}; mkdir -p ${store}; echo > ${store}/forged`, { sessionId: name });
      assert.ok(!exists(workspace, store, 'forged'), name);
    }
    await output('mkdir -p other/qiming-sandbox/undo');
  });
}

test("the supervisor's open journal is out of a command's reach", async (t) => {
  const { sandbox, run, workspace, store } = setUpStore(t);
  writeFiles(workspace, { old: 'kept-text\n' });
  const { stdout, checkpoint } = await run(
    `rm old; for f in /proc/$PPID/fd/{3..40}; do
       [ -p $f ] || { timeout 1 grep -as kept-text $f; echo forged >> $f; }
     done 2>/dev/null`,
  );
  assert.equal(stdout, '');
  assert.doesNotMatch(read(store, fs.readdirSync(store)[0]), /forged\n/);
  await sandbox.undo(checkpoint);
  assert.equal(read(workspace, 'old'), 'kept-text\n');
});

test('moving a folder back carries no later file to a denied path', async (t) => {
  const { sandbox, run, output, workspace } = setUpStore(t);
  fs.mkdirSync(path.join(workspace, 'app'));
  makeLarge(path.join(workspace, 'app/data'));
  const { checkpoint } = await run('mv app node_modules');
  await output('echo planted > node_modules/.env');
  const { skipped } = await sandbox.undo(checkpoint);
  assert.ok(!exists(workspace, 'app/.env'));
  assert.equal(skipped[0].reason, 'denied');
  await output('rm node_modules/.env');
  assert.deepEqual((await sandbox.undo(checkpoint)).skipped, []);
  assert.ok(exists(workspace, 'app/data'));
});

test("a pattern that was stored since beats the user's earlier yes", async (t) => {
  const settings = new SandboxConfigManager({ path: ':memory:' });
  t.after(() => settings.close());
  const { sandbox, run, workspace } = setUpStore(t, { settings, onAsk: () => 'allow' });
  writeFiles(workspace, { 'server.pem': 'old\n' });
  const { checkpoint } = await run('echo new > server.pem');
  settings.updateConfig({ denyWrite: ['*.pem', 'server.*'] });
  const { skipped } = await sandbox.undo(checkpoint);
  assert.deepEqual(skipped, [{ path: path.join(workspace, 'server.pem'), reason: 'denied' }]);
  settings.reset();
  await sandbox.undo(checkpoint);
  assert.equal(read(workspace, 'server.pem'), 'old\n');
});

test('a late write through a new hard link is undone', async (t) => {
  const { sandbox, run, workspace } = setUpStore(t);
  writeFiles(workspace, { file: 'old\n' });
  const { checkpoint } = await run(`ln file twin; ${QUIET}; echo new > twin; rm twin`);
  assert.equal(read(workspace, 'file'), 'new\n');
  await sandbox.undo(checkpoint);
  assert.equal(read(workspace, 'file'), 'old\n');
});

test('a write through an older hard link that is then removed is not called complete', async (t) => {
  const { run, workspace } = setUpStore(t);
  writeFiles(workspace, { file: 'old\n' });
  for (const name of ['a', 'b', 'c'])
    fs.linkSync(path.join(workspace, 'file'), path.join(workspace, name));
  assert.ok(!(await run('rm a')).checkpointIncomplete);
  assert.ok(!(await run('echo newer > b')).checkpointIncomplete);
  assert.ok((await run('echo new > c; rm c')).checkpointIncomplete);
});

test("a late write to another user's open file is undone", needsRoot, async (t) => {
  const { sandbox, run, workspace } = setUpStore(t);
  const file = path.join(workspace, 'log');
  fs.writeFileSync(file, 'old\n');
  fs.chmodSync(file, 0o666);
  fs.chownSync(file, OTHER_USER, OTHER_USER);
  const { checkpoint } = await run(`exec 3>> log; ${QUIET}; echo new >&3`);
  assert.equal(read(file), 'old\nnew\n');
  await sandbox.undo(checkpoint);
  assert.equal(read(file), 'old\n');
  assert.equal(fs.statSync(file).uid, OTHER_USER);
});

test('a set-id bit comes back only with its own owner', needsRoot, async (t) => {
  const { sandbox, run, workspace } = setUpStore(t);
  const [own, foreign] = ['own', 'foreign'].map((name) => path.join(workspace, name));
  writeFiles(workspace, { own: 'a', foreign: 'b' });
  fs.chownSync(foreign, OTHER_USER, OTHER_USER);
  for (const file of [own, foreign]) fs.chmodSync(file, 0o6755);
  await sandbox.undo((await run('rm -f own foreign')).checkpoint);
  assert.equal(fs.statSync(own).mode & 0o7777, 0o6755);
  const { uid, mode } = fs.statSync(foreign);
  assert.equal(mode & 0o7777, uid === OTHER_USER ? 0o6755 : 0o755);
});

test('a large file that was moved and then changed comes back', async (t) => {
  const { sandbox, run, workspace } = setUpStore(t);
  makeLarge(path.join(workspace, 'large'));
  for (const next of ['rm moved', 'echo >> moved', 'touch moved']) {
    const { checkpoint } = await run(`mv large moved; ${next}`);
    assert.deepEqual((await sandbox.undo(checkpoint, { dryRun: true })).skipped, [], next);
    assert.deepEqual((await sandbox.undo(checkpoint)).skipped, [], next);
    assert.deepEqual(fs.readdirSync(workspace), ['large']);
    assert.equal(fs.statSync(path.join(workspace, 'large')).size, LARGE);
  }
  const { checkpoint } = await run('mv large moved');
  fs.appendFileSync(path.join(workspace, 'moved'), "the user's");
  assert.equal((await sandbox.undo(checkpoint)).skipped[0].reason, 'changed-since');
});

test("a running command does not cost its workspace's newest checkpoint its place", async (t) => {
  const { sandbox, run, spawn, workspace } = setUpStore(t);
  writeFiles(workspace, { older: 'older\n', old: 'old\n', bulk: 'x'.repeat(2 << 20), log: '' });
  const first = await run('rm older');
  const { checkpoint } = await run('rm old bulk');
  const running = spawn(': >> log; echo ready; cat');
  await once(running.stdout, 'data');
  await sandbox.execute('echo > made', makeFolder(), { undo: { maxBytes: '1m' } });
  running.stdin.end();
  await running.result;
  await assert.rejects(sandbox.undo(first.checkpoint), /no checkpoint/);
  await sandbox.undo(checkpoint);
  assert.equal(read(workspace, 'old'), 'old\n');
});

test('a comparison gives up on an endlessly deep tree, and says so', async (t) => {
  const { run, workspace } = setUpStore(t, { backend: 'portable' });
  t.after(() => execFileSync('rm', ['-rf', workspace]));
  assert.ok(!(await run('echo > made')).checkpointIncomplete);
  const nest = "import os\nfor _ in range(200): os.mkdir('d' * 250); os.chdir('d' * 250)";
  execFileSync('python3', ['-c', nest], { cwd: workspace });
  assert.ok((await run('echo > more')).checkpointIncomplete);
});

test('a workspace in /tmp comes back after the folder above it was moved', async (t) => {
  const { sandbox } = setUpStore(t);
  const top = fs.mkdtempSync('/tmp/undo-');
  t.after(() => fs.rmSync(top, { recursive: true }));
  writeFiles(top, { 'above/project/file': 'old\n' });
  const { checkpoint, stderr } = await sandbox.execute(
    `mv ${top}/above ${top}/aside; echo new > ${top}/aside/project/file; mv ${top}/{aside,above}`,
    path.join(top, 'above/project'),
  );
  assert.equal(read(top, 'above/project/file'), 'new\n', stderr);
  await sandbox.undo(checkpoint);
  assert.equal(read(top, 'above/project/file'), 'old\n');
});

test("a folder with the name of undo's draft does not block a restore", async (t) => {
  const { sandbox, run, output, workspace } = setUpStore(t);
  writeFiles(workspace, { file: 'old\n' });
  await output('mkdir -p .qiming-undo/full');
  await sandbox.undo((await run('rm file')).checkpoint);
  assert.deepEqual(fs.readdirSync(workspace).sort(), ['.qiming-undo', 'file']);
});

test('diff shows nothing that a stored denyRead hides, even by way of a link', async (t) => {
  const settings = new SandboxConfigManager({ path: ':memory:' });
  t.after(() => settings.close());
  const { sandbox, run, workspace, outside } = setUpStore(t, { settings });
  writeFiles(workspace, { 'deep/token': 'private\n' });
  const { checkpoint } = await run(`echo more >> deep/token; ln -s ${outside}/note link`);
  const patches = async () => (await sandbox.diff(checkpoint)).map((it) => it.patch).join();
  assert.match(await patches(), /private/);
  settings.updateConfig({ denyRead: ['token'] });
  assert.doesNotMatch(await patches(), /private/);
});
