import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { lines, needs, onHost, python } from './support/files.mjs';
import { exists, makeFolder, read, writeFiles } from './support/fixture.mjs';
import { cliPath, LINGER, runOnHost, startOnHost, until } from './support/processes.mjs';

const DAY_S = 86400;
const STATE_ROOT = `/var/tmp/qiming-${process.geteuid?.()}`;
const hidesStateRoot = needs('a working bubblewrap', 'bwrap --dev-bind / / true');

function age(file, days) {
  const time = Date.now() / 1000 - days * DAY_S;
  fs.utimesSync(file, time, time);
}

/** A user with a home and, in a mount namespace, a state root that are not the real ones. */
function makeUser() {
  const [home, state, cwd] = [makeFolder(), makeFolder(), makeFolder()];
  const root = path.join(home, '.cache/qiming-sandbox');
  fs.mkdirSync(STATE_ROOT, { recursive: true, mode: 0o700 });
  const apart = ['bwrap', '--dev-bind', '/', '/', '--bind', state, STATE_ROOT];
  const words = (args) => [...apart, process.execPath, cliPath, ...args];
  const options = { cwd, env: { ...process.env, HOME: home } };
  const cli = (...args) => runOnHost(words(args), options);
  return {
    root,
    state,
    options,
    cli,
    clean: async (...args) => JSON.parse((await cli('clean', '--json', ...args)).stdout),
    addLayer(name, days, files = {}, parent = root) {
      const layer = path.join(parent, name);
      writeFiles(layer, { workspace: `/projects/${name}`, ...files });
      age(path.join(layer, 'workspace'), days);
      return layer;
    },
  };
}

/** A session that uses the layer, and lives until the returned function is called. */
async function holdLayer(t, state, name) {
  const folder = path.join(state, 's-holder');
  writeFiles(folder, { [`layer-${name}`]: '' });
  const host = startOnHost(['flock', '--shared', '--no-fork', folder, 'sh', '-c', LINGER]);
  t.after(() => host.kill());
  await once(host.stdout, 'data');
  return () => host.kill() && once(host, 'exit');
}

test('clean shows and frees every layer, and --dry-run only shows', hidesStateRoot, async () => {
  const { root, state, cli, clean, addLayer } = makeUser();
  assert.equal((await cli('clean')).stdout, 'There are no cache layers.\n');
  const first = addLayer('first', 2, { 'npm/blob': 'x'.repeat(2e6) });
  fs.linkSync(path.join(first, 'npm/blob'), path.join(first, 'same'));
  const second = addLayer('second', 1, {}, path.join(state, 'caches'));
  writeFiles(root, { 'released/npm/blob': 'x', note: 'no layer' });
  age(path.join(root, 'released'), 3);

  const shown = await clean('--dry-run');
  const days = ({ lastUsed }) => Math.round((Date.now() - lastUsed) / 1000 / DAY_S);
  assert.deepEqual(
    shown.layers.map((it) => [it.name, it.workspace, days(it), it.inUse, it.removed]),
    [
      ['second', '/projects/second', 1, false, false],
      ['first', '/projects/first', 2, false, false],
      ['released', undefined, 3, false, false],
    ],
  );
  assert.equal(shown.layers[1].bytes, Number.parseInt(onHost(['du', '-sB1', first]), 10));
  assert.equal(shown.freedBytes, 0);
  assert.match((await cli('clean', '--dry-run')).stdout, /\nWould free 2(\.\d+)? MB\.\n$/);
  assert.ok(exists(first, 'same') && exists(second));

  const { code, stdout } = await cli('clean');
  assert.equal(code, 0);
  assert.match(stdout, / MB {2}\d{4}-\d\d-\d\d \d\d:\d\d {2}freed +\/projects\/first\n/);
  assert.match(stdout, /\nFreed 2(\.\d+)? MB\.\n$/);
  assert.deepEqual([fs.readdirSync(root), exists(second)], [['note'], false]);
  assert.equal((await cli('clean', 'first')).code, 125);
});

test('a layer stays while a live session has marked it', hidesStateRoot, async (t) => {
  const { root, state, cli, clean, addLayer } = makeUser();
  addLayer('busy', 90);
  addLayer('.removing-other', 0);
  addLayer('other', 0);
  const release = await holdLayer(t, state, 'busy');
  assert.match((await cli('clean')).stdout, /in use +\/projects\/busy\n/);
  assert.deepEqual(fs.readdirSync(root), ['busy']);
  await release();
  assert.ok((await clean()).freedBytes > 0);
  assert.deepEqual(fs.readdirSync(root), []);
});

test('links, closed folders and deep trees go, and nothing else', hidesStateRoot, async () => {
  const { root, clean, addLayer } = makeUser();
  const real = makeFolder({ 'sub/blob': 'x'.repeat(4e6), path: '/secret' });
  const closed = addLayer('closed', 1, { 'none/blob': 'x'.repeat(1e6), 'go/mod/file': '' });
  const [linked, deep] = [addLayer('linked', 2), addLayer('deep', 3)];
  fs.symlinkSync(real, path.join(root, 'alias'));
  onHost(`rm workspace; ln -s ${real}/path workspace; ln -s ${real} npm; mkfifo pipe`, linked);
  onHost('chmod 0 none; chmod 555 go/mod go; mknod whiteout c 0 0 || true', closed);
  onHost(python('for _ in range(5000): os.mkdir("d"); os.chdir("d")'), deep);
  const modeBefore = fs.statSync(real).mode;

  const shown = Object.fromEntries((await clean('--dry-run')).layers.map((it) => [it.name, it]));
  assert.deepEqual(Object.keys(shown).sort(), ['closed', 'deep', 'linked']);
  assert.ok(shown.closed.bytes >= 1e6 && shown.linked.bytes < 1e5);
  assert.deepEqual([shown.closed.partlyMeasured, shown.deep.partlyMeasured], [false, true]);
  assert.equal(shown.linked.workspace, undefined);
  assert.equal(fs.statSync(path.join(closed, 'none')).mode & 0o777, 0);

  await clean();
  assert.deepEqual(fs.readdirSync(root), ['alias']);
  assert.deepEqual([read(real, 'sub/blob').length, fs.statSync(real).mode], [4e6, modeBefore]);
});

test('XDG_CACHE_HOME is followed, and a linked root is not', hidesStateRoot, async () => {
  const { root, options, clean, addLayer } = makeUser();
  const caches = path.join(makeFolder(), '缓存 "😀"');
  const layer = addLayer('moved', 1, {}, path.join(caches, 'qiming-sandbox'));
  fs.mkdirSync(path.dirname(root));
  fs.symlinkSync(path.dirname(layer), root);
  assert.deepEqual([(await clean()).layers, exists(layer)], [[], true]);
  options.env.XDG_CACHE_HOME = caches;
  assert.deepEqual([(await clean()).layers.length, exists(layer)], [1, false]);
});

test("a workspace's path cannot drive the terminal", hidesStateRoot, async () => {
  const { cli, addLayer } = makeUser();
  addLayer('odd', 1, { workspace: '/项目\x1b[2J\nFreed\u202e\u009b' });
  const { stdout } = await cli('clean');
  assert.ok(lines(stdout)[1].endsWith('/项目\\x1b[2J\\x0aFreed\\u202e\\x9b'), stdout);
});

test('a command has old layers pruned, at most once a day', hidesStateRoot, async () => {
  const { root, cli, addLayer } = makeUser();
  const stamp = path.join(root, '.pruned');
  const run = async () => assert.equal((await cli('run', '--', 'true')).code, 0);
  await run();
  await run();
  assert.equal(exists(stamp), false);

  const [old, recent] = [addLayer('old', 31), addLayer('recent', 29)];
  age(old, 31);
  await run();
  await until(() => !exists(old) && !exists(root, '.removing-old'));

  age(path.join(recent, 'workspace'), 31);
  age(stamp, 0.9);
  const stamped = fs.statSync(stamp).mtimeMs;
  await run();
  assert.deepEqual([fs.statSync(stamp).mtimeMs, exists(recent)], [stamped, true]);
  age(stamp, 1.1);
  await run();
  await until(() => !exists(recent) && !exists(root, '.removing-recent'));
  assert.equal(fs.readdirSync(root).length, 2, "the stamp and the workspace's own layer stay");
});

test('checkpoints stay unless clean is told to delete them', hidesStateRoot, async () => {
  const { options, cli, clean } = makeUser();
  const [first, second] = [options.cwd, makeFolder()];
  for (const cwd of [first, second]) await cli('run', '--cwd', cwd, '--', 'touch a');
  const kept = async () =>
    JSON.parse((await cli('history', '--all', '--json')).stdout).checkpoints.map(
      ({ workspace }) => workspace,
    );
  assert.match((await cli('clean')).stdout, /\nUndo keeps 2 checkpoints in .*--checkpoints\n$/);
  const counted = await cli('clean', '--checkpoints', '--dry-run');
  assert.equal(counted.stdout, 'Would delete 2 checkpoints.\n');
  assert.deepEqual(await kept(), [second, first]);
  const { stdout } = await cli('clean', '--checkpoints', '--workspace', '.');
  assert.match(stdout, /^Deleted 1 checkpoint and freed \d/);
  assert.deepEqual(await kept(), [second]);
  assert.ok((await clean('--checkpoints')).freedBytes > 0);
  assert.deepEqual(await kept(), []);
});
