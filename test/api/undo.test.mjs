// undo(), diff() and marks, by both methods.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { QimingSandbox } from '@qiming/sandbox-native';
import { createTools } from '@qiming/sandbox-native/tools';
import { exists, failureOf, makeFolder, read, writeFiles } from './support/fixture.mjs';
import { until } from './support/processes.mjs';
import { openSettings } from './support/settings.mjs';
import { METHODS, setUpUndo } from './support/undo.mjs';
import { treeOf } from './support/undo-property.mjs';

const FILES = { a: 'a\n', b: 'b\n', 'src/文件 1': 'one\n' };

for (const [method, backend] of Object.entries(METHODS)) {
  const setUp = (t, files = FILES, options = {}) => setUpUndo(t, files, { backend, ...options });

  describe(`by ${method}`, () => {
    test('a deleted repository comes back whole, and that can be undone', async (t) => {
      const { sandbox, workspace, change, tree } = setUp(t);
      const git = (...args) => `${execFileSync('git', args, { cwd: workspace })}`;
      git('init', '-q', '--template=');
      git('add', '.');
      git('-c', 'user.name=a', '-c', 'user.email=a@b.test', 'commit', '-qm', 'first');
      assert.equal(sandbox.getStatus().undo.method, method);
      const before = tree();
      const id = await change('rm -rf .git src', { allowGitConfig: true });
      const after = tree();
      assert.deepEqual(Object.keys(after), ['a', 'b']);
      const { skipped, checkpoint } = await sandbox.undo(id);
      assert.deepEqual([skipped, tree()], [[], before]);
      assert.deepEqual(await sandbox.undo(id), { restored: [], skipped: [] });
      await sandbox.undo(checkpoint);
      assert.deepEqual(tree(), after);
    });

    test('a command that changes nothing leaves no checkpoint and no file', async (t) => {
      const { run, stored } = setUp(t);
      const checkpoints = () => stored().filter((name) => name.includes('.c.'));
      for (const command of ['cat a', 'echo x > c; rm c', 'echo a > a', 'echo x > .env']) {
        assert.ok(!('checkpoint' in (await run(command))), command);
        assert.deepEqual(method === 'broker' ? stored() : checkpoints(), [], command);
      }
      assert.ok((await run('echo x > c')).checkpoint);
      assert.equal(checkpoints().length, 1);
    });

    test('a command that fails or times out has its checkpoint', async (t) => {
      const { run, undo } = setUp(t);
      assert.deepEqual(await undo((await run('rm a; exit 3')).checkpoint), { a: 'restored' });
      const { code, result } = await failureOf(run('rm b; sleep 100', { timeout: 1 }));
      assert.deepEqual([code, await undo(result.checkpoint)], ['TIMEOUT', { b: 'restored' }]);
    });

    test('writeFile, removeFile and the tools are covered', async (t) => {
      const { sandbox, workspace, undo, listed, tree } = setUp(t);
      const tools = createTools({ workspace, sandbox, sessionId: 's' });
      await sandbox.openSession('s', { workspace });
      const before = tree();
      for (const [write, names] of [
        [() => sandbox.writeFile('s', 'a', 'new'), ['a']],
        [() => sandbox.writeFile('s', 'x/y/z', 'new'), ['x', 'x/y', 'x/y/z']],
        [() => sandbox.removeFile('s', 'b'), ['b']],
        [() => tools.call('write', { filePath: 'c', content: 'new' }), ['c']],
        [() => tools.call('bash', { command: 'rm a' }), ['a']],
      ]) {
        await write();
        const outcome = await undo((await listed())[0]);
        assert.deepEqual(outcome, Object.fromEntries(names.map((it) => [it, 'restored'])));
        assert.deepEqual(tree(), before);
      }
      const all = await listed();
      await failureOf(sandbox.writeFile('s', '.env', 'refused'));
      await sandbox.writeFile('s', 'a', FILES.a);
      assert.deepEqual(await listed(), all);
    });

    test('paths narrows an undo, and dryRun only tells', async (t) => {
      const { change, undo, at, tree, listed } = setUp(t, { ...FILES, 'src/2': '', ab: '' });
      const id = await change('rm -r a ab b src');
      const plan = await undo(id, { dryRun: true });
      assert.deepEqual(Object.keys(plan), ['a', 'ab', 'b', 'src', 'src/2', 'src/文件 1']);
      assert.deepEqual([tree(), await listed()], [{}, [id]]);
      assert.deepEqual(await undo(id, { paths: [] }), {});
      assert.deepEqual(await undo(id, { paths: ['other'] }), {});
      assert.deepEqual(await undo(id, { paths: ['./a'] }), { a: 'restored' });
      assert.deepEqual(Object.keys(await undo(id, { paths: [at('src/2')] })), ['src', 'src/2']);
      assert.deepEqual(await undo(id, { paths: ['src/'] }), { 'src/文件 1': 'restored' });
      assert.deepEqual(Object.keys(tree()), ['a', 'src', 'src/2', 'src/文件 1']);
    });

    test('what was changed since is left alone, unless by force, which can be undone', async (t) => {
      const { sandbox, workspace, change, undo, tree } = setUp(t);
      const before = tree();
      const id = await change('echo 1 > a; rm b; echo 1 > c; echo 1 > d');
      writeFiles(workspace, { a: '2\n', b: 'mine\n' });
      await change('echo 2 > c');
      const outcome = { a: 'changed-since', b: 'changed-since', c: 'changed-since', d: 'restored' };
      assert.deepEqual(await undo(id, { dryRun: true }), outcome);
      assert.deepEqual(await undo(id), outcome);
      const mine = tree();
      assert.deepEqual([read(workspace, 'a'), read(workspace, 'b')], ['2\n', 'mine\n']);
      const { checkpoint } = await sandbox.undo(id, { force: true });
      assert.deepEqual(tree(), before);
      await sandbox.undo(checkpoint);
      assert.deepEqual(tree(), mine);
    });

    test("a new folder stays while it holds another's file, even by force", async (t) => {
      const { workspace, change, undo } = setUp(t);
      const id = await change('mkdir new; echo x > new/made');
      writeFiles(workspace, { 'new/mine': 'mine' });
      const outcome = { new: 'changed-since', 'new/made': 'restored' };
      assert.deepEqual(await undo(id, { dryRun: true }), outcome);
      assert.deepEqual(await undo(id, { force: true }), outcome);
      assert.equal(read(workspace, 'new/mine'), 'mine');
    });

    test('what is too large to keep does not stop the command', async (t) => {
      const files = { large: 'x'.repeat(3 << 20), small: 'small' };
      const { sandbox, workspace, run, undo } = setUp(t, files);
      for (const [maxBytes, complete] of [
        ['20m', true],
        ['1m', false],
      ]) {
        await sandbox.removeCheckpoints({ workspace });
        const result = await run('rm large small', { undo: { maxBytes } });
        assert.deepEqual([result.exitCode, !result.checkpointIncomplete], [0, complete]);
        assert.equal((await sandbox.listCheckpoints({ workspace }))[0].complete, complete);
        assert.deepEqual(await undo(result.checkpoint, { force: true }), {
          large: complete ? 'restored' : 'not-kept',
          small: 'restored',
        });
      }
    });

    test("diff and undo obey today's stored deny lists", async (t) => {
      const settings = openSettings(t);
      const { change, undo, diff, at } = setUp(t, FILES, { settings });
      const id = await change('echo 1 > a; echo 1 > b');
      settings.updateConfig({ denyRead: [at('a')], denyWrite: ['b'] });
      assert.deepEqual(await diff(id), { a: ['modified'], b: ['modified', '-b', '+1'] });
      assert.deepEqual(await undo(id, { force: true }), { a: 'denied', b: 'denied' });
      assert.deepEqual([read(at('a')), read(at('b'))], ['1\n', '1\n']);
      settings.updateConfig({ denyRead: [], denyWrite: [] });
      assert.deepEqual((await diff(id)).a, ['modified', '-a', '+1']);
      assert.deepEqual(await undo(id), { a: 'restored', b: 'restored' });
    });

    test("undo goes by the checkpoint's rules, and not by its caller's", async (t) => {
      const { change, at } = setUp(t, { '.env': 'old' });
      const id = await change('rm .env', { denyWrite: [] });
      await new QimingSandbox().undo(id);
      assert.equal(read(at('.env')), 'old');
    });

    test('a restore cannot be steered through a symlink', async (t) => {
      const { change, undo, at, outside } = setUp(t, { note: 'old', 'dir/note': 'old' });
      const untouched = treeOf(outside);
      const id = await change('echo new > note; echo new > dir/note; echo new > dir/made');
      fs.rmSync(at('dir'), { recursive: true });
      fs.rmSync(at('note'));
      fs.symlinkSync(outside, at('dir'));
      fs.symlinkSync(`${outside}/note`, at('note'));
      fs.symlinkSync(`${outside}/note`, at('.qiming-undo'));
      for (const options of [{}, { force: true }, { force: true, paths: ['dir/note'] }]) {
        assert.notEqual((await undo(id, options))['dir/note'], 'restored');
        assert.deepEqual(treeOf(outside), untouched);
      }
      assert.deepEqual([fs.lstatSync(at('note')).isFile(), read(at('note'))], [true, 'old']);
      fs.rmSync(at('dir'));
      await undo(id, { force: true });
      assert.equal(read(at('dir/note')), 'old');
    });

    test('nor through a hard link', async (t) => {
      const { change, undo, at, outside } = setUp(t);
      const id = await change('echo new > a');
      fs.rmSync(at('a'));
      fs.linkSync(`${outside}/note`, at('a'));
      assert.deepEqual(await undo(id, { force: true }), { a: 'restored' });
      assert.deepEqual([read(at('a')), read(outside, 'note')], ['a\n', 'private\n']);
    });

    test('diff gives unified patches, but for binary and large files', async (t) => {
      const files = { ...FILES, binary: 'a\0b', large: 'line\n'.repeat(300_000) };
      const { sandbox, change, diff, at } = setUp(t, files);
      const id = await change('echo 新 >> a; rm -r binary large src; echo c > c; chmod 600 b');
      const expected = {
        a: ['modified', ' a', '+新'],
        b: ['modified'],
        binary: ['deleted'],
        c: ['created', '+c'],
        large: ['deleted'],
        src: ['deleted'],
        'src/文件 1': ['deleted', '-one'],
      };
      assert.deepEqual(await diff(id), expected);
      const [first, , binary, , large] = await sandbox.diff(id);
      assert.equal(first.patch, `--- ${at('a')}\n+++ ${at('a')}\n@@ -1,1 +1,2 @@\n a\n+新\n`);
      assert.ok(!('patch' in binary) && !('patch' in large));
      fs.writeFileSync(at('a'), 'later');
      assert.deepEqual(await diff(id), expected);
    });

    test('a mark stands for what its own session changes from then on', async (t) => {
      const { sandbox, workspace, change, undo, diff, at } = setUp(t);
      const other = new QimingSandbox({ backend });
      t.after(() => other.cleanup());
      await change('echo 1 > a', { sessionId: 's' });
      const mark = await sandbox.checkpoint('s', '第一轮');
      assert.deepEqual([await diff(mark), await undo(mark)], [{}, {}]);
      await change('echo 2 > a; echo x > gone', { sessionId: 's' });
      await change('echo 3 > a; rm gone', { sessionId: 's' });
      await sandbox.removeFile('s', 'b');
      await change('echo x > theirs', { sessionId: 't' });
      await other.execute('echo x > another-app', workspace, { sessionId: 's' });
      assert.deepEqual(await diff(mark), { a: ['modified', '-1', '+3'], b: ['deleted', '-b'] });
      const entry = (await sandbox.listCheckpoints({ workspace })).find((it) => it.id === mark);
      assert.deepEqual([entry.label, entry.files, entry.complete], ['第一轮', 2, true]);
      assert.deepEqual(await undo(mark), { a: 'restored', b: 'restored' });
      assert.equal(read(at('a')), '1\n');
    });

    test("a mark does not undo the user's edit between two commands", async (t) => {
      const { sandbox, change, undo, at } = setUp(t);
      const mark = await sandbox.checkpoint('s');
      await change('echo 1 >> a', { sessionId: 's' });
      fs.appendFileSync(at('a'), 'mine\n');
      await change('echo 2 >> a', { sessionId: 's' });
      assert.deepEqual(await undo(mark), { a: 'changed-since' });
      assert.deepEqual(await undo(mark, { force: true }), { a: 'restored' });
    });

    test('marks cut through a program that goes on running', async (t) => {
      const { sandbox, spawn, undo, at } = setUp(t);
      const wait = 'until [ -e node_modules/$n ]; do sleep 0.02; done';
      fs.mkdirSync(at('node_modules'));
      const script = `for n in 1 2 3 4; do echo $n > a; ${wait}; done`;
      const child = spawn(script, { sessionId: 's' });
      child.stdin.end();
      const reach = (n) => {
        fs.writeFileSync(at(`node_modules/${n - 1}`), '');
        return until(() => read(at('a')) === `${n}\n`);
      };
      await reach(1);
      const first = await sandbox.checkpoint('s');
      await reach(2);
      const second = await sandbox.checkpoint('s');
      await reach(3);
      assert.deepEqual(
        [await undo(second, { paths: ['a'] }), read(at('a'))],
        [{ a: 'restored' }, '2\n'],
      );
      await reach(4);
      assert.deepEqual(
        [await undo(first, { paths: ['a'] }), read(at('a'))],
        [{ a: 'restored' }, '1\n'],
      );
      child.kill();
      await child.result;
    });

    test('with undo off nothing is kept, and older checkpoints still work', async (t) => {
      const { change, stored, at } = setUp(t);
      const id = await change('rm a');
      const before = stored();
      const off = new QimingSandbox({ backend, config: { undo: { enabled: false } } });
      t.after(() => off.cleanup());
      assert.ok(!('checkpoint' in (await off.execute('rm b', at('.'), { sessionId: 's' }))));
      await off.writeFile('s', 'c', 'new');
      assert.deepEqual(stored(), before);
      await off.undo(id);
      assert.equal(read(at('a')), 'a\n');
    });
  });
}

test('other writable folders are covered, and /tmp, TMPDIR and the caches are not', async (t) => {
  const { sandbox, change, outside } = setUpUndo(t);
  const scratch =
    'touch $TMPDIR/a /tmp/qiming-undo-$$; mkdir -p $XDG_CACHE_HOME/a; rm /tmp/qiming-undo-$$';
  assert.equal(await change(scratch), undefined);
  const id = await change(`${scratch} ${outside}/note`, { grant: { write: [outside] } });
  assert.deepEqual((await sandbox.undo(id)).restored, [`${outside}/note`]);
  assert.equal(read(outside, 'note'), 'private\n');
});

test('a workspace in /tmp is covered, and the rest of /tmp is not', async (t) => {
  const { sandbox } = setUpUndo(t);
  const top = fs.mkdtempSync('/tmp/qiming-test-');
  t.after(() => fs.rmSync(top, { recursive: true }));
  writeFiles(top, { 'project/a': 'a', 'other/b': 'b' });
  const grant = { write: [`${top}/other`] };
  const { checkpoint } = await sandbox.execute('rm a ../other/b', `${top}/project`, { grant });
  assert.deepEqual((await sandbox.undo(checkpoint)).restored, [`${top}/project/a`]);
  assert.ok(!exists(top, 'other/b'));
});

test('a file that stays open for writing is cut at a mark', async (t) => {
  const { sandbox, spawn, undo, at } = setUpUndo(t);
  const child = spawn('exec 3>> log; while read n; do echo $n >&3; echo; done', { sessionId: 's' });
  const write = (line) => child.stdin.write(line) && once(child.stdout, 'data');
  await write('1\n');
  const mark = await sandbox.checkpoint('s');
  await write('2\n');
  assert.deepEqual([await undo(mark), read(at('log'))], [{ log: 'restored' }, '1\n']);
  child.stdin.end();
  await child.result;
});

test('a large folder is moved back whole, and the edits around the move are undone', async (t) => {
  const files = Object.fromEntries(Array.from({ length: 1100 }, (_, n) => [`big/${n}`, `${n}`]));
  const { sandbox, change, tree, fileOf } = setUpUndo(t, files);
  const before = tree();
  const id = await change('rm big/1; echo x > big/2; mv big moved; echo y > moved/2; mkdir big');
  const after = tree();
  assert.ok(fs.statSync(fileOf(id)).size < 10_000);
  assert.deepEqual((await sandbox.undo(id, { dryRun: true })).skipped, []);
  const { skipped, checkpoint } = await sandbox.undo(id);
  assert.deepEqual([skipped, tree()], [[], before]);
  await sandbox.undo(checkpoint);
  assert.deepEqual(tree(), after);
});

test('a file with two names is still one file after an undo', async (t) => {
  const { change, undo, at } = setUpUndo(t, FILES);
  fs.linkSync(at('a'), at('twin'));
  assert.deepEqual(await undo(await change('echo more >> a')), { a: 'restored' });
  assert.deepEqual([read(at('twin')), fs.statSync(at('twin')).nlink], ['a\n', 2]);
});

test('a file that is changed through two of its names gets its first content back', async (t) => {
  const { sandbox, change, at, tree } = setUpUndo(t, FILES);
  fs.linkSync(at('a'), at('twin'));
  const before = tree();
  const id = await change('echo 1 >> a; echo 2 >> twin');
  const after = tree();
  const { skipped, checkpoint } = await sandbox.undo(id);
  assert.deepEqual([skipped, tree()], [[], before]);
  await sandbox.undo(checkpoint);
  assert.deepEqual(tree(), after);
});

test('a change through a new hard link is undone', async (t) => {
  const { change, tree, undo } = setUpUndo(t, FILES);
  const before = tree();
  for (const script of ['ln a c; echo x >> c', 'ln a c; echo x > c; rm c', 'ln a c; chmod 600 c']) {
    await undo(await change(script));
    assert.deepEqual(tree(), before, script);
  }
});

test('listCheckpoints describes, filters and pages, newest first', async (t) => {
  const { sandbox, workspace, change, listed } = setUpUndo(t, FILES);
  const began = Date.now();
  const first = await change('rm -r src', { sessionId: '会话' });
  const second = await change(['touch', 'c d'], { sessionId: 's' });
  const elsewhere = await sandbox.execute('touch a', makeFolder(), { sessionId: 'far' });
  const third = (await sandbox.undo(second)).checkpoint;
  await sandbox.cleanup();
  const [undone, , { time, ...oldest }] = await new QimingSandbox().listCheckpoints({ workspace });
  assert.deepEqual(oldest, {
    ...{ id: first, sessionId: '会话', workspace, kind: 'command', command: 'rm -r src' },
    ...{ files: 2, complete: true },
  });
  assert.ok(time >= began && time <= Date.now());
  assert.deepEqual([undone.kind, undone.label], ['undo', `undo ${second}`]);
  assert.deepEqual(await listed(), [third, second, first]);
  assert.deepEqual(await listed({ workspace: undefined, sessionId: 'far' }), [
    elsewhere.checkpoint,
  ]);
  assert.deepEqual(await listed({ sessionId: 's' }), [third, second]);
  assert.deepEqual(await listed({ limit: 2 }), [third, second]);
  assert.deepEqual(await listed({ limit: 2, before: second }), [first]);
  assert.deepEqual(await listed({ before: first }), []);
  const link = path.join(makeFolder(), 'link');
  fs.symlinkSync(workspace, link);
  assert.deepEqual(await listed({ workspace: `${link}/` }), [third, second, first]);
});

test('bad arguments are refused by name, and an id is taken as people type it', async (t) => {
  const { sandbox, run, change, undo, at } = setUpUndo(t, FILES);
  const id = await change('rm a');
  for (const [name, attempt] of [
    ['id', () => sandbox.undo()],
    ['id', () => sandbox.undo(7)],
    ['id', () => sandbox.diff('')],
    ['no checkpoint', () => sandbox.diff(id.slice(0, -1))],
    ['no checkpoint', () => sandbox.undo('0'.repeat(id.length))],
    ['no checkpoint', () => sandbox.undo(`../undo/${id}`)],
    ['options', () => sandbox.undo(id, 'force')],
    ['dryrun', () => sandbox.undo(id, { dryrun: true })],
    ['force', () => sandbox.undo(id, { force: 'no' })],
    ['paths', () => sandbox.undo(id, { paths: 'a' })],
    ['paths', () => sandbox.undo(id, { paths: [''] })],
    ['paths', () => sandbox.undo(id, { paths: ['a\0b'] })],
    ['limit', () => sandbox.listCheckpoints({ limit: 0 })],
    ['limit', () => sandbox.listCheckpoints({ limit: 1.5 })],
    ['before', () => sandbox.listCheckpoints({ before: 3 })],
    ['before', () => sandbox.listCheckpoints({ before: '2026-01-01' })],
    ['workspace', () => sandbox.removeCheckpoints({ workspace: '' })],
    ['sessionId', () => sandbox.checkpoint()],
    ['label', () => sandbox.checkpoint('s', 5)],
    ['maxBytes', () => run('true', { undo: { maxBytes: '2 gigs' } })],
    ['maxDays', () => run('true', { undo: { maxDays: -1 } })],
    ['enabled', () => run('true', { undo: { enabled: 'no' } })],
  ]) {
    const { code, message } = await attempt().then(
      () => ({ message: 'accepted' }),
      (it) => it,
    );
    assert.ok(code === 'INVALID_CONFIG' && message.includes(name), `${attempt}: ${message}`);
  }
  assert.ok(!exists(at('a')));
  assert.deepEqual(await undo(` ${id.toUpperCase()}\r\n`), { a: 'restored' });
});
