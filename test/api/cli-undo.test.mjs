import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { exists, makeFolder, read, writeFiles } from './support/fixture.mjs';
import { cliPath, runInTerminal, runOnHost } from './support/processes.mjs';

/** A project, and a user whose caches and settings no other test has. */
function setUpProject(files) {
  const cwd = makeFolder(files);
  const own = { XDG_CACHE_HOME: makeFolder(), XDG_CONFIG_HOME: makeFolder(), SHELL: '/bin/sh' };
  const options = { cwd, env: { ...process.env, ...own } };
  const words = (args) => [process.execPath, cliPath, ...args];
  const cli = (...args) => runOnHost(words(args), options);
  const json = async (name, ...args) => JSON.parse((await cli(name, '--json', ...args)).stdout);
  return {
    cwd,
    options,
    cli,
    json,
    run: async (script) => (await json('run', '--', script)).checkpoint,
    onTerminal: async (...args) => (await runInTerminal(words(args), options)).stdout,
  };
}

test('a bare undo only shows, an undo by id restores, and that can be undone', async () => {
  const { cwd, options, cli, run } = setUpProject({ 'src/a': 'one\n', 'sub/b': 'two\n' });
  assert.match((await cli('undo')).stderr, /there is no checkpoint for/);
  const id = await run('rm -r src; echo 二 > sub/b');
  assert.match((await cli('history')).stdout, new RegExp(`\n${id} .* 3 {2}rm -r src; echo`));
  assert.match((await cli('diff')).stdout, /modified sub\/b\n--- sub\/b\n.*-two\n\+二\n/s);

  const shown = await cli('undo', '--force');
  assert.match(shown.stdout, /would restore {2}src\/a\n/);
  assert.ok(shown.stdout.includes(`To go on: qiming-sandbox undo ${id}`));
  assert.equal((await cli('undo', id, '--dry-run')).code, 0);
  assert.ok(!exists(cwd, 'src'));

  const { code, stdout } = await cli('undo', id.slice(0, -2).toUpperCase());
  assert.deepEqual([code, read(cwd, 'src/a'), read(cwd, 'sub/b')], [0, 'one\n', 'two\n']);
  const [, again] = /To undo this undo: qiming-sandbox undo (\w+)/.exec(stdout);
  options.cwd = path.join(cwd, 'sub');
  assert.ok((await cli('undo')).stdout.includes(again), 'a subfolder finds its workspace');
  assert.equal((await cli('undo', again, 'b')).code, 0);
  assert.deepEqual([read(cwd, 'src/a'), read(cwd, 'sub/b')], ['one\n', '二\n']);
});

test('what has changed since needs --force, and a stored deny list holds even then', async () => {
  const { cwd, cli, json, run } = setUpProject({ a: 'old', b: 'old' });
  const id = await run('echo new | tee a b');
  writeFiles(cwd, { a: 'mine' });
  await cli('config', 'set', 'filesystem.denyWrite', './b');
  const { code, stdout } = await cli('undo', id);
  assert.deepEqual([code, read(cwd, 'a')], [1, 'mine']);
  assert.match(stdout, /skipped +a: it has changed since.*add --force/s);
  const forced = await json('undo', id, '--force');
  assert.deepEqual(forced.skipped, [{ path: `${cwd}/b`, reason: 'denied' }]);
  assert.deepEqual([read(cwd, 'a'), read(cwd, 'b')], ['old', 'new\n']);
  await cli('config', 'reset');
  assert.equal((await cli('undo', id, 'b')).code, 0);
  assert.equal(read(cwd, 'b'), 'old');
});

test('an id or a path that names nothing, or too much, is an error', async () => {
  const { cwd, cli, json, run } = setUpProject({ 'note.txt': '' });
  const [first, second] = [await run('touch a'), await run('touch b')];
  for (const [typed, message] of [
    ['zzzzzz', /there is no checkpoint "zzzzzz"/],
    [first[0], /at least 4 characters/],
    ['note.txt', /The id comes first/],
  ]) {
    const { code, stderr } = await cli('undo', typed);
    assert.equal(code, 125);
    assert.match(stderr, message);
  }
  const shared = first.slice(0, 4);
  if (second.startsWith(shared)) assert.match((await cli('undo', shared)).stderr, /Give more/);
  assert.equal((await cli('undo', first, 'b')).code, 1);
  assert.ok(exists(cwd, 'a') && exists(cwd, 'b'));
  assert.match((await cli('undo')).stdout, /would remove +b\n/);
  const page = await json('history', '--limit', '1');
  assert.deepEqual([page.checkpoints.map(({ id }) => id), page.next], [[second], second]);
  const rest = await json('history', '--limit', '1', '--before', page.next);
  assert.deepEqual([rest.checkpoints[0].id, rest.next], [first, undefined]);
  assert.deepEqual((await json('history', '--workspace', makeFolder())).checkpoints, []);
  assert.match((await cli('undo', first)).stdout, /removed +a\n/);
});

test('names, commands and patches cannot drive the terminal', async () => {
  const { cli, json, run, onTerminal } = setUpProject();
  const odd = '\x1b[2J\n@@\u009b\u202e';
  const id = await run(`printf '\\033]0;x\\007\\rhid\\tden\\n' > '${odd}'`);
  for (const args of [['history'], ['diff'], ['diff', '--json'], ['undo'], ['undo', odd]]) {
    const shown = (await onTerminal(...args)).replace(/\r\n|\t/g, '');
    assert.match(shown, /\\(x|u00)1b\[2J/, args[0]);
    assert.doesNotMatch(shown, /[\p{Cc}\p{Bidi_Control}]/u, args[0]);
  }
  assert.ok((await onTerminal('diff')).includes('+\\x1b]0;x\\x07\\x0dhid\tden'));
  const piped = (await cli('diff', id)).stdout.split('\n');
  assert.deepEqual(piped.slice(3), ['@@ -0,0 +1,1 @@', '+\x1b]0;x\x07\rhid\tden', '']);
  assert.equal(path.basename((await json('diff')).changes[0].path), odd);
});

test('run names its checkpoint on a terminal, and keeps none when undo is off', async () => {
  const { cli, json, run, onTerminal } = setUpProject();
  assert.match(await onTerminal('run', '--', 'touch a'), /qiming-sandbox undo \w+/);
  assert.doesNotMatch(await onTerminal('run', '--no-undo', '--', 'touch b'), /undo/);
  await cli('config', 'set', 'undo.enabled', 'off');
  assert.equal(await run('touch c'), undefined);
  assert.equal((await json('history')).checkpoints.length, 1);
  assert.match((await cli('history')).stderr, /undo is off/);
});
