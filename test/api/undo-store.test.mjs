// The store: who can reach it, and what is removed from it. Pruning also reaches the fallback store
// in /var/tmp, so this runs with a /var/tmp of its own.
import '../faults/support/own-root.mjs';
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { exists, failureOf, makeFolder, read } from './support/fixture.mjs';
import { setUpUndo } from './support/undo.mjs';
import { treeOf } from './support/undo-property.mjs';

const LARGE = 'x'.repeat(400 << 10);

function age(file, days) {
  const time = new Date(Date.now() - days * 86_400_000);
  fs.utimesSync(file, time, time);
}

test('only its owner can read it, whatever the umask', async (t) => {
  const umask = process.umask(0);
  t.after(() => process.umask(umask));
  const { change, store, fileOf } = setUpUndo(t, { a: 'a' });
  const file = fileOf(await change('rm a'));
  assert.deepEqual(
    [store, file].map((it) => fs.statSync(it).mode & 0o777),
    [0o700, 0o600],
  );
});

test('a command can neither read nor write it, even with a grant', async (t) => {
  const caches = makeFolder({ note: 'open\n' });
  const { sandbox, change, run, store, fileOf } = setUpUndo(t, { a: 'OLD TEXT' }, { caches });
  const file = fileOf(await change('rm a'));
  const before = read(file);
  assert.match(before, /OLD TEXT/);
  const script = `cat ${caches}/note ${file}; ls ${store}; echo x >> ${file}; rm ${file}
    touch ${store}/new ${caches}/made; chmod 777 ${store}; mv ${store} ${caches}/moved
    mv ${path.dirname(store)} ${caches}/moved`;
  const config = { sessionId: 's', grant: { read: [caches], write: [caches] } };
  assert.equal((await run(script, config)).stdout, 'open\n');
  assert.deepEqual(
    [read(file), exists(store, 'new'), exists(caches, 'made'), fs.statSync(store).mode & 0o777],
    [before, false, true, 0o700],
  );
  for (const attempt of [
    () => sandbox.readFile('s', file),
    () => sandbox.writeFile('s', file, ''),
    () => sandbox.removeFile('s', file),
  ])
    assert.equal((await failureOf(attempt())).code, 'PERMISSION_DENIED');
});

test('a command holds no descriptor of it', async (t) => {
  const { output } = setUpUndo(t, { a: 'a' });
  const descriptors = await output('rm a; ls -l /proc/self/fd/ /proc/$$/fd/');
  assert.match(descriptors, / 1 -> /);
  assert.doesNotMatch(descriptors, /undo/);
});

test('it is kept out of a workspace that holds the cache folder', async (t) => {
  const { sandbox, change, at, undo } = setUpUndo(t, { a: 'a', '.cache/note': '' });
  process.env.XDG_CACHE_HOME = at('.cache');
  const id = await change('rm a');
  assert.deepEqual(Object.keys(treeOf(at('.cache'))), ['note']);
  assert.deepEqual(await undo(id), { a: 'restored' });
  assert.deepEqual((await sandbox.getUndoUsage()).folders, [
    `/var/tmp/qiming-${process.getuid()}/undo`,
  ]);
  await sandbox.removeCheckpoints();
});

test('past maxBytes the oldest go first', async (t) => {
  const files = { 1: LARGE, 2: LARGE, 3: LARGE, 4: LARGE };
  const config = { undo: { maxBytes: '1m' } };
  const { sandbox, change, listed, undo, fileOf } = setUpUndo(t, files, { config });
  const ids = [];
  for (const name of Object.keys(files)) ids.unshift(await change(`rm ${name}`));
  assert.deepEqual(await listed(), ids.slice(0, 2));
  const { bytes, checkpoints } = await sandbox.getUndoUsage();
  const size = (id) => fs.statSync(fileOf(id)).size;
  assert.deepEqual([bytes, checkpoints], [size(ids[0]) + size(ids[1]), 2]);
  assert.match((await failureOf(sandbox.undo(ids[3]))).message, /no checkpoint.*size/);
  assert.deepEqual(await undo(ids[1]), { 3: 'restored' });
});

test('past maxDays a checkpoint goes, and with null it stays', async (t) => {
  const { change, listed, fileOf } = setUpUndo(t);
  const [old, recent] = [await change('touch 1'), await change('touch 2')];
  age(fileOf(old), 4);
  age(fileOf(recent), 2);
  const third = await change('touch 3', { undo: { maxDays: null } });
  assert.deepEqual(await listed(), [third, recent, old]);
  const fourth = await change('touch 4', { undo: { maxDays: 3 } });
  assert.deepEqual(await listed(), [fourth, third, recent]);
});

test("one workspace never evicts another's newest, which goes by its own age limit", async (t) => {
  const { sandbox, change, listed, fileOf } = setUpUndo(t, { 1: LARGE, 2: LARGE.repeat(3) });
  const [, newest] = [await change('rm 1'), await change('rm 2')];
  const other = makeFolder();
  const changeOther = (undo) => sandbox.execute('echo x >> a', other, { undo });
  await changeOther({ maxBytes: '1m' });
  assert.deepEqual(await listed(), [newest]);
  age(fileOf(newest), 6);
  await changeOther({ maxDays: 1 });
  assert.deepEqual(await listed(), [newest]);
  age(fileOf(newest), 8);
  await changeOther({ maxDays: 2 });
  assert.deepEqual(await listed(), []);
});

test('a mark that has lost a checkpoint to pruning is not complete', async (t) => {
  const config = { undo: { maxBytes: '1m' } };
  const { sandbox, change } = setUpUndo(t, { 1: LARGE, 2: LARGE, 3: LARGE }, { config });
  const mark = await sandbox.checkpoint('s');
  for (const name of [1, 2, 3]) await change(`rm ${name}`, { sessionId: 's' });
  const entry = (await sandbox.listCheckpoints()).find((it) => it.id === mark);
  assert.ok(!entry?.complete);
});

test("removeCheckpoints takes a workspace's or all, but for a running command's", async (t) => {
  const { sandbox, workspace, change, spawn, listed, undo } = setUpUndo(t, { a: 'a' });
  await change('touch b');
  const other = (await sandbox.execute('touch a', makeFolder())).checkpoint;
  await sandbox.removeCheckpoints({ workspace });
  assert.deepEqual(await listed({ workspace: undefined }), [other]);
  const child = spawn('rm a; echo; cat');
  await once(child.stdout, 'data');
  await sandbox.removeCheckpoints();
  child.stdin.end();
  const { checkpoint } = await child.result;
  assert.deepEqual(await listed({ workspace: undefined }), [checkpoint]);
  assert.deepEqual(await undo(checkpoint), { a: 'restored' });
});
