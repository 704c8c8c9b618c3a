// Undo loses nothing: to a crash, a full disk, a second app, or a damaged store.
import './support/own-root.mjs';
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { SandboxError } from '@qiming/sandbox-native';
import { exists, failureOf, makeFolder, read, writeFiles } from '../api/support/fixture.mjs';
import { skipUnless } from '../api/support/machine.mjs';
import {
  descendantsNamed,
  node,
  packageRoot,
  runOnHost,
  startOnHost,
} from '../api/support/processes.mjs';
import { seeded } from '../api/support/random-policies.mjs';
import { METHODS, setUpUndo } from '../api/support/undo.mjs';
import { treeOf } from '../api/support/undo-property.mjs';

const manyFiles = (count, size = 1) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, `${n}\n`.repeat(size)]));

/** Another app on the same store, in which `sandbox` and `args` are defined. */
const app = (backend, code, ...args) =>
  node(
    `const sandbox = new (require('@qiming/sandbox-native').QimingSandbox)({ backend: '${backend}' });
    const args = process.argv.slice(1);
    (async () => { ${code}; await sandbox.cleanup(); })();`,
    ...args,
  );

/** Kills the app as soon as `isUnderWay`. It does not sleep, so that the app gets little further. */
async function killWhen(command, isUnderWay) {
  const child = startOnHost(command, { cwd: packageRoot, stdio: 'ignore' });
  for (const end = Date.now() + 60_000; !isUnderWay() && Date.now() < end; );
  child.kill('SIGKILL');
  await once(child, 'exit');
  assert.ok(isUnderWay());
}

/** A killed app's helper holds its checkpoint's lock until it has ended the command. */
const untilUnlocked = (file) => execFileSync('flock', ['--wait', '60', file, 'true']);

const noMounts = skipUnless(process.getuid() === 0, 'mounting a small disk needs root');

/** The mount is in this process's own namespace, and ends with it. */
function smallDisk(t) {
  const folder = makeFolder();
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=1m,mode=700', 'tmpfs', folder]);
  t.after(() => execFileSync('umount', ['--lazy', folder]));
  const filler = path.join(folder, 'filler');
  return {
    folder,
    fill(left = 0) {
      assert.throws(() => fs.writeFileSync(filler, Buffer.alloc(2 << 20)), { code: 'ENOSPC' });
      fs.truncateSync(filler, fs.statSync(filler).size - left);
    },
    free: () => fs.rmSync(filler),
  };
}

for (const [method, backend] of Object.entries(METHODS)) {
  describe(`by ${method}`, () => {
    test('the app is killed in the middle of a command', async (t) => {
      const { workspace, at, tree, stored, store, listed, sandbox } = setUpUndo(t, manyFiles(200));
      const before = tree();
      const script = 'for f in f*; do echo new > $f; mv $f moved-$f; done; sleep 100';
      const command = app(backend, 'await sandbox.execute(...args)', script, workspace);
      await killWhen(command, () => exists(at('moved-f10')));
      for (const name of stored()) untilUnlocked(path.join(store, name));
      const after = tree();
      const { skipped, checkpoint } = await sandbox.undo((await listed())[0]);
      assert.deepEqual([skipped, tree()], [[], before]);
      await sandbox.undo(checkpoint);
      assert.deepEqual(tree(), after);
    });

    test('two apps work on one store at once', async (t) => {
      const { sandbox } = setUpUndo(t);
      const code = `const ids = [];
        for (let n = 0; n < 4; n++) {
          ids.unshift((await sandbox.execute('echo x >> f0; rm f' + (n + 1), args[0])).checkpoint);
          await sandbox.listCheckpoints();
        }
        console.log(ids.join())`;
      const workspaces = [makeFolder(manyFiles(9)), makeFolder(manyFiles(9))];
      const before = treeOf(workspaces[0]);
      const runs = await Promise.all(workspaces.map((it) => runOnHost(app(backend, code, it))));
      for (const [n, workspace] of workspaces.entries()) {
        const ids = (await sandbox.listCheckpoints({ workspace })).map((it) => it.id);
        assert.equal(runs[n].stdout, `${ids}\n`, runs[n].stderr);
        for (const id of ids) await sandbox.undo(id);
        assert.deepEqual(treeOf(workspace), before);
      }
    });

    for (const left of [0, 100 << 10]) {
      test(`the store's disk has ${left} bytes left`, { skip: noMounts }, async (t) => {
        const disk = smallDisk(t);
        const options = { backend, caches: disk.folder };
        const { workspace, run, change, undo, tree } = setUpUndo(t, { a: 'a' }, options);
        const earlier = await change('rm a', { sessionId: 's' });
        writeFiles(workspace, manyFiles(20, 5000));
        const before = tree();
        disk.fill(left);
        const result = await run('rm f*', { sessionId: 's' });
        assert.deepEqual([result.exitCode, result.checkpointIncomplete, tree()], [0, true, {}]);
        disk.free();
        if (result.checkpoint) await undo(result.checkpoint);
        const restored = Object.entries(tree());
        // A comparison needs room for two copies.
        assert.ok(left === 0 || method === 'comparison' || restored.length > 0);
        for (const [name, it] of restored) assert.ok(it === before[name], name);
        assert.deepEqual(await undo(earlier), { a: 'restored' });
      });
    }
  });
}

test('the helper is killed in the middle of a command', async (t) => {
  const { sandbox, spawn, tree, listed, fileOf } = setUpUndo(t, manyFiles(200));
  const before = tree();
  const child = spawn('for f in f*; do echo new > $f; mv $f moved-$f; echo; done; sleep 100');
  await once(child.stdout, 'data');
  for (const pid of descendantsNamed('qiming-sandbox-helper').reverse()) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {} // It has gone with another.
  }
  await child.result.catch((error) => assert.ok(error instanceof SandboxError));
  const [id] = await listed();
  untilUnlocked(fileOf(id));
  assert.deepEqual([(await sandbox.undo(id)).skipped, tree()], [[], before]);
});

test('an undo that is killed leaves each file whole, and can be run again', async (t) => {
  const { sandbox, change, tree, at } = setUpUndo(t, manyFiles(300, 2000));
  const before = tree();
  const id = await change('for f in f*; do echo new > $f; done');
  const after = tree();
  for (const name of ['f0', 'f200']) {
    const command = app('native', 'await sandbox.undo(args[0])', id);
    await killWhen(command, () => read(at(name)) !== 'new\n');
    const now = tree();
    for (const it of Object.keys(before)) assert.ok([before[it], after[it]].includes(now[it]), it);
  }
  assert.deepEqual((await sandbox.undo(id)).skipped, []);
  assert.ok(isDeepStrictEqual(tree(), before));
});

test('two apps undo one checkpoint at once', async (t) => {
  const { change, tree } = setUpUndo(t, manyFiles(300, 500));
  const before = tree();
  const id = await change('rm f1*; for f in f*; do echo new > $f; done');
  const code = `await sandbox.listCheckpoints();
    const { readdirSync, writeFileSync } = require('fs');
    writeFileSync(args[1] + '/' + process.pid, '');
    while (readdirSync(args[1]).length < 2);
    await sandbox.undo(args[0])`;
  const command = app('native', code, id, makeFolder());
  for (const { code, stderr } of await Promise.all([runOnHost(command), runOnHost(command)]))
    assert.equal(code, 0, stderr);
  assert.ok(isDeepStrictEqual(tree(), before));
});

test("an undo stops when the project's disk is full", { skip: noMounts }, async (t) => {
  const disk = smallDisk(t);
  const { sandbox } = setUpUndo(t);
  const workspace = path.join(disk.folder, 'project');
  writeFiles(workspace, manyFiles(3, 50_000));
  const before = treeOf(workspace);
  const { checkpoint } = await sandbox.execute('for f in f*; do echo new > $f; done', workspace);
  const after = treeOf(workspace);
  disk.fill(150 << 10);
  assert.match((await failureOf(sandbox.undo(checkpoint))).message, /f1.*space.*run again/);
  assert.ok(isDeepStrictEqual(treeOf(workspace), { ...after, f0: before.f0 }));
  disk.free();
  await sandbox.undo(checkpoint);
  assert.ok(isDeepStrictEqual(treeOf(workspace), before));
});

test("force replaces nobody's work that the store has no room for", {
  skip: noMounts,
}, async (t) => {
  const disk = smallDisk(t);
  const { workspace, change, undo, at } = setUpUndo(t, { a: 'old' }, { caches: disk.folder });
  const id = await change('echo new > a');
  writeFiles(workspace, { a: 'mine' });
  disk.fill();
  assert.deepEqual([await undo(id, { force: true }), read(at('a'))], [{ a: 'not-kept' }, 'mine']);
  disk.free();
  assert.deepEqual([await undo(id, { force: true }), read(at('a'))], [{ a: 'restored' }, 'old']);
});

describe('a damaged checkpoint', () => {
  /** Undoes each damaged copy, and gives `check` the trees and the copy's entry in the list. */
  async function undoDamaged(t, damage, check) {
    const { sandbox, workspace, change, tree, fileOf, outside } = setUpUndo(t, manyFiles(4, 30));
    const before = tree();
    const id = await change('rm f*');
    const file = fileOf(id);
    const whole = fs.readFileSync(file);
    for (const bytes of [...damage(whole), whole]) {
      fs.rmSync(workspace, { recursive: true });
      fs.mkdirSync(workspace);
      await sandbox.removeCheckpoints();
      fs.writeFileSync(file, bytes);
      const [entry] = await sandbox.listCheckpoints();
      const refused = (error) => assert.match(error.message, /damaged/);
      await sandbox.diff(id).catch(refused);
      const result = await sandbox.undo(id).catch(refused);
      assert.deepEqual(treeOf(outside), { note: 'file 644 private\n' });
      check({ before, now: tree(), entry, result });
    }
    assert.deepEqual(tree(), before);
  }

  test('that is cut short restores whole files, and does not pass for complete', (t) =>
    undoDamaged(
      t,
      (whole) => Array.from({ length: whole.length / 17 }, (_, n) => whole.subarray(0, n * 17)),
      ({ before, now, entry, result }) => {
        for (const name of Object.keys(now)) assert.equal(now[name], before[name]);
        if (!isDeepStrictEqual(now, before)) assert.ok(!entry?.complete, JSON.stringify(result));
      },
    ));

  test('with changed bytes gives a result or says that it is damaged', (t) => {
    const { below } = seeded(1);
    function corrupt(whole) {
      const copy = Buffer.from(whole);
      copy[below(copy.length)] ^= 1 << below(8);
      return copy;
    }
    let refusals = 0;
    t.after(() => assert.ok(refusals > 0));
    return undoDamaged(
      t,
      (whole) => Array.from({ length: 60 }, () => corrupt(whole)),
      ({ result }) => {
        if (!result) refusals++;
      },
    );
  });
});
