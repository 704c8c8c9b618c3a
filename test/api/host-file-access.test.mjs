// readFile and writeFile against a command that works against them, and a disk that fails.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { firstOutput, onHost, python } from './support/files.mjs';
import { exists, read, setUp, writeFiles } from './support/fixture.mjs';

const DENIED = { code: 'PERMISSION_DENIED' };

async function open(t, files = {}, config = {}) {
  const fixture = setUp(t);
  writeFiles(fixture.workspace, files);
  await fixture.sandbox.openSession('s', { workspace: fixture.workspace, config });
  return fixture;
}

test('a symlink that a command keeps swapping never leads them outside', async (t) => {
  const { sandbox, spawn, outside } = await open(t, { 'dir/note': 'inside' });
  const swapper = `
os.symlink(sys.argv[1], "other")
print(flush=True)
while True: c("renameat2", CWD, "dir", CWD, "other", EXCHANGE)`;
  const child = spawn(python(swapper, outside));
  await firstOutput(child);
  const seen = new Set();
  for (let n = 0; n < 200 || seen.size < 3; n++) {
    seen.add(await sandbox.readFile('s', 'dir/note').catch(() => 'refused'));
    seen.add(await sandbox.writeFile('s', 'dir/note', 'inside').catch(() => 'refused'));
  }
  child.kill('SIGKILL');
  assert.deepEqual(seen, new Set(['inside', 'refused', undefined]));
  assert.equal(read(outside, 'note'), 'private\n');
  assert.deepEqual(fs.readdirSync(outside), ['note']);
});

test('a refused write makes no parent folder', async (t) => {
  const { sandbox, workspace } = await open(t);
  for (const path of ['a/b/.env', 'a/b.key/c', 'a/.git/hooks/pre-commit']) {
    await assert.rejects(sandbox.writeFile('s', path, 'x'), DENIED);
  }
  await assert.rejects(sandbox.writeFile('s', 'a/.git/config', '[core]\npager = x\n'), DENIED);
  assert.ok(!exists(workspace, 'a'));
  await sandbox.writeFile('s', 'a/.git/config', '[user]\nname = x\n');
});

test('a denied file is refused alike whether or not it exists', async (t) => {
  const { sandbox } = await open(t, { 'a.secret': 'x', a: 'a' }, { denyRead: ['*.secret'] });
  for (const path of ['a.secret', 'b.secret', 'gone/c.secret']) {
    await assert.rejects(sandbox.readFile('s', path), DENIED);
  }
  assert.equal(await sandbox.readFile('s', 'a'), 'a');
});

test("the app's own /proc and a FIFO are refused, not read", async (t) => {
  const { sandbox, output } = await open(t);
  await output('ln -s /proc/self/environ env; mkfifo pipe');
  await assert.rejects(sandbox.readFile('s', 'env'), DENIED);
  await assert.rejects(sandbox.readFile('s', 'pipe'), /not a regular file/);
  await assert.rejects(sandbox.writeFile('s', 'pipe', 'x'), /not a regular file/);
});

test('a write keeps the mode, and a symlink to the file', async (t) => {
  const { sandbox, workspace } = await open(t, { script: '#!old' });
  fs.symlinkSync('script', `${workspace}/link`);
  await sandbox.writeFile('s', 'link', 'new');
  assert.equal(read(workspace, 'script'), 'new');
  assert.equal(fs.statSync(`${workspace}/script`).mode & 0o777, 0o755);
});

test('a write that fails half way leaves the old file, and nothing else', (t) => {
  const { workspace } = setUp(t);
  writeFiles(workspace, { file: 'old' });
  const app = `
    process.on('SIGXFSZ', () => {});
    const sandbox = new (require('@qiming/sandbox-native').QimingSandbox)();
    sandbox.openSession('s', { workspace: process.argv[1] })
      .then(() => child_process.execSync('prlimit --fsize=1000000 --pid ' + process.pid))
      .then(() => sandbox.writeFile('s', 'file', Buffer.alloc(4 << 20)))
      .catch((error) => console.log(error.message))
      .finally(() => sandbox.cleanup());`;
  const printed = onHost([process.execPath, '-e', app, workspace], new URL('.', import.meta.url));
  assert.match(printed, /could not write.*too large/i);
  assert.equal(read(workspace, 'file'), 'old');
  assert.deepEqual(fs.readdirSync(workspace), ['file']);
});
