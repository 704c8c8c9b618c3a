// The same tests for every back end. DIFFERENCES is all that one does otherwise than the rest.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { after, describe, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { QimingSandbox } from '@qiming/sandbox-native';
import { createTools } from '@qiming/sandbox-native/tools';
import { exists, failureOf, makeFolder, read, writeFiles } from './fixture.mjs';
import { testShell } from './shell-table.mjs';
import { checkUndoProperty } from './undo-property.mjs';

const DIFFERENCES = {
  native: {
    hog: 'head -c 900m /dev/zero | tail -c 800m',
  },
  docker: {
    shownAt: '/home/sandbox/project',
    hog: 'x=$(head -c 900m /dev/zero | tr "\\0" a)',
  },
  portable: {
    shownAt: '/workspace',
    hog: 'python -c "x = bytearray(400 << 20)"',
    lacks: {
      'other folders': 'it shows only the workspace',
      'a lasting TMPDIR': 'its /tmp is fresh for each command',
      'live input': 'its shell takes the whole input at its start',
      'a terminal': 'it has none',
      servers: 'nothing can listen',
      processes: 'it starts none',
      questions: 'it refuses without asking',
      'a broker': 'it has none',
      'hard links': 'it has none',
    },
  },
};

/** `slowness` stretches the times, for an emulated machine. */
export function testBackend(backend, { slowness = 1, ...options } = {}) {
  const { shownAt, hog, lacks = {} } = DIFFERENCES[backend];
  const needs = (feature) => ({ skip: lacks[feature] ?? false });
  const sandbox = new QimingSandbox({ backend, ...options });
  const workspace = makeFolder({ 'sub/note': 'hello\n', 'secret/key': 'private\n' });
  const outside = makeFolder({ note: 'private\n' });
  const run = (command, config) =>
    sandbox.execute(command, workspace, { sessionId: 's', ...config });
  const spawn = (command, config) =>
    sandbox.spawn(command, workspace, { sessionId: 's', ...config });
  const output = async (command, config) => {
    const { exitCode, stdout, stderr } = await run(command, config);
    assert.equal(exitCode, 0, stderr);
    return stdout;
  };
  const refusals = ({ violations }) => violations.map((it) => `${it.operation} ${it.target}`);

  async function serve(t) {
    const server = http.createServer(async (request, reply) =>
      reply.end(`got ${(await buffer(request)).length}`),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close());
    return `127.0.0.1:${server.address().port}`;
  }

  describe(`the ${backend} back end`, () => {
    after(() => sandbox.cleanup());
    describe('a shell that remembers', () => testShell(sandbox, { shownAt, needs, slowness }));

    test('gives output, exit code and folder, and says what it is', async () => {
      const result = await run('echo 你好 "$A"; echo bad >&2; pwd; exit 3', { env: { A: 'a b' } });
      const { stdout, stderr, exitCode, signal, sandboxed, unenforced } = result;
      assert.deepEqual(
        [stdout, stderr, exitCode, signal, sandboxed, unenforced],
        [`你好 a b\n${shownAt ?? workspace}\n`, 'bad\n', 3, null, true, []],
      );
      const { available, type, enforcement } = sandbox.getStatus();
      assert.deepEqual([available, type], [true, backend === 'native' ? 'bubblewrap' : backend]);
      assert.deepEqual(
        [enforcement.files, enforcement.patterns, enforcement.network],
        Array(3).fill('enforced'),
      );
    });

    test('runs scripts, arrays and input, in any folder of the workspace', async () => {
      const script =
        'for i in b a; do echo $i; done | sort | sed s/a/c/ | awk "{ print \\$1 }" | head -1';
      assert.equal(await output(`x=$(${script}); if [ $x = c ]; then echo yes; fi`), 'yes\n');
      assert.equal(await output(['echo', '$HOME; "x"', "it's"]), `$HOME; "x" it's\n`);
      assert.equal((await output('wc -c', { stdin: Buffer.alloc(600_000, 97) })).trim(), '600000');
      for (const top of [workspace, shownAt ?? workspace]) {
        const { stdout } = await sandbox.execute('cat note', `${top}/sub`, {
          sessionId: 's',
          workspace,
        });
        assert.equal(stdout, 'hello\n');
      }
    });

    test("passes on none of the host's secrets", async (t) => {
      process.env.SOME_TOKEN = 'secret';
      t.after(() => delete process.env.SOME_TOKEN);
      assert.equal(await output('echo "[$SOME_TOKEN]"'), '[]\n');
      assert.equal(
        await output('echo "[$SOME_TOKEN]"', { env: { SOME_TOKEN: 'given' } }),
        '[given]\n',
      );
    });

    test('relaxes patterns in vendor and new repositories', needs('a broker'), async () => {
      const project = makeFolder({ 'old/go.mod': '', '.git/hooks/pre-commit': 'true\n' });
      await setTimeout(20); // for the file system's clock, by which a container tells what is older
      await sandbox.openSession('relaxed', { workspace: project });
      await sandbox.writeFile('relaxed', 'new/go.mod', '');
      const script = `mkdir -p old/vendor new/vendor clone/.git; touch clone/.git/HEAD
        for folder in old/vendor new/vendor clone; do touch $folder/.env; done
        echo true > .git/hooks/pre-commit`;
      const result = await sandbox.execute(script, project, { sessionId: 'relaxed' });
      await sandbox.cleanup('relaxed');
      assert.deepEqual(refusals(result), [`write ${project}/new/vendor/.env`]);
      assert.ok(exists(project, 'old/vendor/.env') && exists(project, 'clone/.env'));
    });

    test('keeps the head and the tail of long output', async () => {
      const { stdout, truncated } = await run('seq 100000', { maxOutputBytes: 1000 });
      assert.match(stdout, /^1\n2\n.*\[\.\.\. \d+ bytes left out \.\.\.\].*\n100000\n$/s);
      assert.ok(truncated && stdout.length <= 1000);
    });

    test("lists changes by the host's paths, and leaves files to the user", async () => {
      const { changes } = await run('mkdir made && echo a > made/a && echo b > gone && rm gone');
      const made = ['made', 'made/a'].map((it) => ({
        path: path.join(workspace, it),
        kind: 'created',
      }));
      assert.deepEqual(changes, made);
      assert.equal(fs.statSync(made[1].path).uid, process.getuid());
    });

    test('undoes random file operations, and undoes the undo', () =>
      checkUndoProperty(sandbox, {
        seeds: backend === 'docker' ? 2 : 8,
        without: lacks['hard links'] ? ['link'] : [],
      }));

    test('holds patterns, also against a rename or a symlink', async () => {
      const script =
        'echo a > .env; echo a > ok; mv ok sub/a.pem; ln -s .env link; echo a > link; echo end';
      const result = await run(script);
      assert.equal(result.stdout, 'end\n');
      assert.deepEqual(
        refusals(result),
        ['.env', 'sub/a.pem'].map((it) => `write ${workspace}/${it}`),
      );
      assert.deepEqual([exists(workspace, '.env'), exists(workspace, 'sub/a.pem')], [false, false]);
      await output('echo a > .env && mv ok sub/a.pem && rm .env sub/a.pem link', { denyWrite: [] });
    });

    test('holds rules however their paths are written', async () => {
      const rules = [
        '~/**/*.txt',
        `~/folder-*/sub/*.txt`,
        `${shownAt ?? workspace}/sub`,
        `${workspace}/sub/a.txt`,
      ];
      for (const rule of rules) {
        await run('echo a > sub/a.txt', { denyWrite: [rule] });
        assert.ok(!exists(workspace, 'sub/a.txt'), rule);
      }
      await output('echo a > sub/a.txt && rm sub/a.txt', { denyWrite: ['~/other-*/sub/*.txt'] });
    });

    test('hides what denyRead names, and all outside', async () => {
      fs.symlinkSync(`${outside}/note`, `${workspace}/out`);
      const script = `cat secret/key out ${outside}/note ../*/note; mv secret open; cat open/key; echo a > out`;
      assert.doesNotMatch((await run(script, { denyRead: ['secret'] })).stdout, /private/);
      assert.deepEqual(
        [await output('cat secret/key'), read(outside, 'note')],
        ['private\n', 'private\n'],
      );
    });

    test('shows and opens a granted folder', needs('other folders'), async () => {
      const script = `cat ${outside}/note && echo a > ${outside}/new`;
      const result = await run(script, { grant: { read: [outside] } });
      assert.deepEqual([result.stdout, exists(outside, 'new')], ['private\n', false]);
      const { changes } = await run(script, { grant: { write: [outside] } });
      assert.deepEqual(changes, [{ path: `${outside}/new`, kind: 'created' }]);
    });

    test('lets git work, but for hooks and settings that start programs', async () => {
      const git = 'git -c user.name=a -c user.email=a@b.test';
      const script = `git init -q repo && cd repo && echo a > f && git add f && ${git} commit -qm one`;
      assert.equal(
        await output(`${script} && echo b > f && git status -s && git log --format=%s`),
        ' M f\none\n',
      );
      const plant =
        'cd repo; mkdir -p .git/hooks; echo a > .git/hooks/pre-push; git config core.pager evil';
      const planted = () => [
        exists(workspace, 'repo/.git/hooks/pre-push'),
        /evil/.test(read(workspace, 'repo/.git/config')),
      ];
      await run(plant);
      assert.deepEqual(planted(), [false, false]);
      await output(plant, { allowGitConfig: true });
      assert.deepEqual(planted(), [true, true]);
    });

    test("protects a hook that a repository names by the host's path", async () => {
      writeFiles(workspace, { 'repo/hook': 'mine', 'repo/other': '' });
      fs.symlinkSync(`${workspace}/repo/hook`, `${workspace}/repo/.git/hooks/pre-commit`);
      await run(`echo a > repo/hook; echo a > ${workspace}/repo/hook; echo a > repo/other`);
      assert.deepEqual(
        [read(workspace, 'repo/hook'), read(workspace, 'repo/other')],
        ['mine', 'a\n'],
      );
    });

    test('opens only a folder that is yet to be made', async () => {
      await run('mkdir dist other; echo a > dist/a; echo a > stray', { allowWrite: ['dist'] });
      assert.deepEqual(
        ['dist/a', 'other', 'stray'].map((it) => exists(workspace, it)),
        [true, false, false],
      );
    });

    test('holds commandPolicy', async () => {
      const policy = (mode, ...list) => ({ commandPolicy: { mode, list } });
      const refused = await run('echo a; git --version', policy('blacklist', 'git'));
      assert.deepEqual(
        [refused.stdout, refused.exitCode, refused.violations[0].operation],
        ['a\n', 126, 'exec'],
      );
      assert.equal(
        (await run('git --version; cat sub/note', policy('whitelist', 'cat'))).stdout,
        'hello\n',
      );
      assert.equal(
        (await failureOf(run(['git', '--version'], policy('whitelist', 'cat')))).code,
        'PERMISSION_DENIED',
      );
    });

    test('refuses bad requests with the same errors', async () => {
      for (const [code, attempt] of [
        ['PERMISSION_DENIED', () => run('rm -rf /')],
        [
          'PERMISSION_DENIED',
          () => sandbox.execute('true', outside, { sessionId: 's', workspace }),
        ],
        ['INVALID_CONFIG', () => run('true', { memoryLimit: 'lots' })],
        ['EXECUTION_FAILED', () => run(['no-such-program'])],
        ['EXECUTION_FAILED', () => sandbox.execute('true', `${workspace}/missing`)],
      ])
        assert.equal((await failureOf(attempt())).code, code, `${attempt}`);
    });

    test('reads and writes files under the rules, by either path', async () => {
      await sandbox.writeFile('s', `${shownAt ?? workspace}/deep/中文.txt`, '内容');
      assert.deepEqual(
        [await output('cat deep/中文.txt'), await sandbox.readFile('s', 'deep/中文.txt')],
        ['内容', '内容'],
      );
      for (const attempt of [
        sandbox.writeFile('s', '.env', 'a'),
        sandbox.readFile('s', `${outside}/note`),
      ].map(failureOf))
        assert.equal((await attempt).code, 'PERMISSION_DENIED');
    });

    test('ends a command at its timeout, with all it started and the output so far', async () => {
      const script = 'echo begun; (while :; do echo a >> beat; sleep 0.05; done) & wait';
      const { code, result } = await failureOf(run(script, { timeout: slowness }));
      assert.deepEqual([code, result.stdout], ['TIMEOUT', 'begun\n']);
      const beats = read(workspace, 'beat');
      await output('sleep 0.3');
      assert.equal(read(workspace, 'beat'), beats);
    });

    test('streams, and ends at a signal or an abort', async () => {
      const child = spawn('echo first; sleep 100');
      assert.equal(`${await once(child.stdout, 'data')}`, 'first\n');
      child.kill();
      const { exitCode, signal } = await child.result;
      assert.deepEqual([exitCode, signal], [143, 'SIGTERM']);
      const stop = new AbortController();
      const aborted = run('echo a; sleep 100', {
        signal: stop.signal,
        onOutput: () => stop.abort(),
      });
      assert.equal((await failureOf(aborted)).name, 'AbortError');
    });

    test('holds a command back while its output is not read', async () => {
      const child = spawn('for i in 1 2 3 4 5 6; do seq 100000; done; touch finished');
      child.stdin.end();
      await once(child.stdout, 'readable');
      await output('sleep 0.5');
      assert.ok(!exists(workspace, 'finished'));
      assert.equal((await text(child.stdout)).length, 6 * 588_895);
      assert.equal((await child.result).exitCode, 0);
    });

    test('takes input while it runs', needs('live input'), async () => {
      const child = spawn('echo ready; read line; echo "got $line"');
      await once(child.stdout, 'data');
      child.stdin.write('it\n');
      assert.equal((await child.result).stdout, 'ready\ngot it\n');
    });

    test('gives a terminal', needs('a terminal'), async () => {
      const child = spawn('stty size', { pty: { cols: 99, rows: 33 } });
      assert.equal((await text(child.stdout)).trim(), '33 99');
    });

    test('keeps TMPDIR for the session', needs('a lasting TMPDIR'), async () => {
      await output('echo kept > $TMPDIR/a');
      assert.equal(await output('cat $TMPDIR/a'), 'kept\n');
    });

    test('ends a command that takes too much memory, and goes on', async () => {
      const { code, message } = await failureOf(run(hog, { memoryLimit: '64m' }));
      assert.deepEqual([code, /memoryLimit of 64 MiB/.test(message)], ['RESOURCE_LIMIT', true]);
      assert.equal(await output('echo a', { memoryLimit: '64m' }), 'a\n');
    });

    test('ends a command that starts too many processes', needs('processes'), async () => {
      const script = 'for i in $(seq 30); do sleep $TIME & done; wait';
      const { code } = await failureOf(run(script, { processLimit: 10, env: { TIME: '100' } }));
      assert.equal(code, 'RESOURCE_LIMIT');
      await output(script, { processLimit: 100, env: { TIME: '0' } });
    });

    test('reaches only listed destinations', async (t) => {
      const [listed, other] = [await serve(t), await serve(t)];
      const only = { networkEnabled: true, allowedDomains: [listed] };
      writeFiles(workspace, { upload: 'a'.repeat(1_000_000) });
      assert.equal(
        await output(`curl -sS --data-binary @upload http://${listed}/`, only),
        'got 1000000',
      );
      assert.notEqual((await run(`curl -sS http://${other}/`, only)).exitCode, 0);
      assert.notEqual((await run(`curl -sS http://${listed}/`)).exitCode, 0);
      assert.deepEqual(refusals(await run('curl -sS http://other.test/', only)), [
        'network other.test:80',
      ]);
    });

    test('asks before it refuses', needs('questions'), async (t) => {
      const asked = [];
      sandbox.onAsk = ({ target }) => (asked.push(target) === 1 ? 'allow' : 'deny');
      t.after(() => {
        sandbox.onAsk = undefined;
      });
      await run('echo a > yes.key; echo a > no.key');
      assert.deepEqual(asked, [`${workspace}/yes.key`, `${workspace}/no.key`]);
      assert.deepEqual(
        asked.map((it) => exists(it)),
        [true, false],
      );
    });

    test("shares a session's localhost, and exposes a port of it", needs('servers'), async () => {
      const script = backend === 'docker' ? 'httpd -f -p 8123' : 'python3 -m http.server 8123';
      const server = spawn(script);
      const fetchNote =
        'for i in $(seq 200); do curl -fs localhost:8123/sub/note && break; sleep 0.1; done';
      assert.equal(await output(fetchNote, { grant: { read: [outside] } }), 'hello\n');
      const url = await sandbox.exposePort('s', 8123);
      const [reply] = await once(http.get(`${url}/upload`), 'response');
      assert.equal((await buffer(reply)).length, 1_000_000);
      server.kill();
      await server.result;
    });

    test('serves the agent tools, and ends what runs at cleanup', async (t) => {
      const tools = createTools({
        workspace,
        sandbox,
        sessionId: 's',
        config: { denyRead: ['secret'] },
      });
      const call = async (name, args) => (await tools.call(name, args)).output;
      assert.match(await call('read', { filePath: `${shownAt ?? workspace}/sub/note` }), /hello/);
      await call('edit', { filePath: 'sub/note', oldString: 'hello', newString: '你好 private' });
      assert.match(
        await call('bash', { command: 'cat sub/note; echo > .env' }),
        /^你好.*sandbox refused/s,
      );
      await t.test('and their search', async () => {
        assert.equal(await call('grep', { pattern: 'priv.te' }), 'sub/note:1:你好 private');
        assert.equal(await call('glob', { pattern: '**/note' }), 'sub/note');
      });
      const running = spawn('sleep 100');
      await once(running, 'spawn');
      await tools.close();
      assert.match((await failureOf(running.result)).message, /cleanup/);
    });
  });
}
