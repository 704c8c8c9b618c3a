// What only the portable back end has. The table in backends.test.mjs has the rest.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { test } from 'node:test';
import { far, networked, only } from './support/network/private.mjs';

const { exists, failureOf, makeFolder, read, setUp, writeFiles } = await import(
  './support/fixture.mjs'
);
const { node, runOnHost } = await import('./support/processes.mjs');

const setUpPortable = (t) => setUp(t, { backend: 'portable' });
const python = (code) => ['python', '-c', code];

test('everyday scripts print what bash prints', async (t) => {
  const { run, workspace } = setUpPortable(t);
  const twin = makeFolder();
  for (const script of [
    'printf "b 2\\na 1\\n中 3\\n" > f; sort f | head -2; tail -1 f; grep -c 中 f; wc -l < f',
    'mkdir -p d/e && cp f d/e/g && mv d x && find . -type f | sort && cat x/e/* | awk "{ s += \\$2 } END { print s }"',
    'for i in 1 2 3 4; do [ $i = 2 ] && continue; [ $i = 4 ] && break; echo $i; done; echo $i',
    'while read a b; do echo "$b$a"; done < f; f() { return 3; }; f; echo $? > code; cat code',
    'set -e; false || echo a; ! true; false && echo b; echo c; false; echo d',
    'exec 3> out; echo a >&3; exec > more; cat out; exit 4',
    'cat <<E | sed "s/x/$((1 + 2))/"\n  x $(echo 你好)\nE\ntrue | false; echo $PIPESTATUS',
    '{ seq 3000; echo 中é; } > long; while read a; do echo "名$a"; done < long > g; tail -1 g; wc -c < g; rm g',
    'printf "x café\\n[äöüß]\\n" > u; sed -i s/x/y/ u; echo äöüß >> u; grep . u > v; cat v; wc -c < v',
    'mkdir ./-d; echo a > ./-d/a; rm -- -d 2> /dev/null; cat ./-d/a; rm -r ./-d',
    'printf "%s\\n" -a b -s > q; grep -v -e -a q; grep -c -- -s q; grep -H b q',
    'seq 50 | gzip > z; cat z > y; gunzip < y | tail -1',
    'ln -s f link; cat link | wc -l; ln -s none lost; [ -e lost ] || rm lost link; ls; rm -r x; ls',
    'echo 你好 > n; read a < n; [ $a = 你好 ] && echo same; touch 名; ls 名 | while read f; do mv $f "$f.a"; done; ls 名*; rm n 名.a',
    'seq 50 | gzip > z; { cat z; } > y; for i in 1; do cat z; done > w; gunzip < y | tail -1; gunzip < w | tail -1',
    'yes | head -2; cat <(echo a); sed -i.bak s/b/c/ f; grep -sH c f.bak f | wc -l; mkdir d; ln -s d l; rm l; ls -d d',
    'echo a > /dev/null; echo b > none/f || echo failed; if [ -d x ]; then echo x; else echo y; fi',
  ]) {
    const [ours, real] = [
      await run(script),
      await runOnHost(['bash', '-c', script], { cwd: twin }),
    ];
    assert.deepEqual([ours.stdout, ours.exitCode], [real.stdout, real.code], script);
  }
  assert.deepEqual(fs.readdirSync(workspace), fs.readdirSync(twin));
});

test('only /workspace shows, and a /tmp that is fresh for each command', async (t) => {
  const { output, workspace } = setUpPortable(t);
  fs.symlinkSync('/etc', `${workspace}/etc`);
  const script =
    'ls / /tmp; echo a > /tmp/a; mv /tmp/a b; cat b; cat etc/passwd ../etc/passwd || :';
  for (const _ of [1, 2]) assert.equal(await output(script), '/:\ntmp\nworkspace\n\n/tmp:\na\n');
});

test('a refusal is a failure, and text that cannot be read is not garbled', async (t) => {
  const { run, succeeds, workspace } = setUpPortable(t);
  writeFiles(workspace, { 'd/.env': '', 'd/z': '', script: '#!/bin/sh\necho ran' });
  fs.writeFileSync(`${workspace}/gbk`, Buffer.from('abc\xd6\xd0', 'latin1'));
  assert.deepEqual(
    [await succeeds('rm -rf d'), fs.readdirSync(`${workspace}/d`)],
    [false, ['.env']],
  );
  await run('sed -i s/abc/x/ gbk');
  assert.ok(fs.readFileSync(`${workspace}/gbk`, 'latin1').endsWith('\xd6\xd0'));
  const commandPolicy = { mode: 'blacklist', list: ['script'] };
  assert.deepEqual(
    [await succeeds('./script'), await succeeds('./script', { commandPolicy })],
    [true, false],
  );
});

test('its git drops no work', async (t) => {
  const { run, output, workspace } = setUpPortable(t);
  await output(
    "git init -q; git branch -M main; echo 1 > a; echo 1 > b; git add '*'; git commit -qm one",
  );
  await run(
    'echo mine > a; git switch a; echo own > u; rm b; ln -s u b; git checkout HEAD b; git checkout HEAD',
  );
  assert.deepEqual(
    ['a', 'u', 'b'].map((it) => read(workspace, it)),
    ['mine\n', 'own\n', '1\n'],
  );
  assert.equal(await output('git branch --show-current; git status -s a'), 'main\n M a\n');
  assert.equal((await run('git diff nothing')).exitCode, 128);
});

test('no program of the host is started', async () => {
  const code = `const { QimingSandbox } = require('@qiming/sandbox-native');
    const sandbox = new QimingSandbox({ backend: 'portable', helperPath: process.argv[1] + '/helper' });
    sandbox.getStatus();
    sandbox.openSession('a', { workspace: process.argv[1] })
      .then(() => sandbox.writeFile('a', 'f', 'a'))
      .then(() => sandbox.execute('git init -q; python -c "print(1)"', process.argv[1], { sessionId: 'a' }))
      .then(({ stdout }) => console.log(stdout + require('fs').readFileSync('/proc/thread-self/children')))
      .then(() => sandbox.cleanup());`;
  const folder = makeFolder({ helper: '#!/bin/sh\ntouch "$0.ran"\n' });
  const { stdout, stderr } = await runOnHost([...node(code), folder], { cwd: process.cwd() });
  assert.deepEqual([stdout, stderr, exists(folder, 'helper.ran')], ['1\n\n', '', false]);
});

test('Python has its standard library, on the same files', async (t) => {
  const { output, workspace } = setUpPortable(t);
  writeFiles(workspace, {
    'test_it.py': `
import asyncio, datetime, gzip, hashlib, json, logging, os, pathlib, pickle, re, shutil, sys, tempfile, unittest

class Library(unittest.TestCase):
    def test_files(self):
        with tempfile.TemporaryDirectory() as folder:
            with gzip.open(f"{folder}/a.gz", "wb") as file:
                pickle.dump({"名": datetime.date(2020, 1, 2)}, file)
            shutil.copytree(folder, "copy")
        os.replace("copy/a.gz", "b.gz")
        self.assertEqual(str(pickle.load(gzip.open("b.gz"))["名"]), "2020-01-02")
        logging.basicConfig(filename="log", format="%(message)s")
        logging.warning(json.dumps(re.findall(r"\\d", sys.stdin.read() + os.environ["A"])))
        self.assertEqual(hashlib.sha256(b"").hexdigest()[:4], "e3b0")
        self.assertEqual([it.name for it in pathlib.Path().rglob("*.gz")], ["b.gz"])

    def test_asyncio(self):
        async def both():
            return await asyncio.gather(asyncio.sleep(0.02, 1), asyncio.sleep(0.01, 2))
        self.assertEqual(asyncio.run(both()), [1, 2])
`,
  });
  assert.match(await output('echo 1a2 | A=3 python -m unittest 2>&1'), /Ran 2 tests.*OK/s);
  assert.equal(read(workspace, 'log'), '["1", "2", "3"]\n');
});

test('Python reaches neither JavaScript nor the host, and obeys the rules', async (t) => {
  const { output, workspace, outside } = setUpPortable(t);
  const attempts = [
    ...['js', 'pyodide_js', '_ctypes'].map((name) => `import ${name}`),
    'import socket; socket.socket()',
    'import subprocess; subprocess.run(["ls"])',
    'assert os.system("ls") == 0',
    ...[`${outside}/note`, `../../..${outside}/note`, '/dev/tty'].map((it) => `open("${it}")`),
    `os.symlink("${outside}", "out"); open("out/note")`,
    ...['.env', '/new', '/lib/python313.zip'].map((it) => `open("${it}", "w")`),
    'os.chmod("/lib/python313.zip", 0o777)',
    'os.rename("ok", "a.key")',
  ];
  const code = `import os, sys
for attempt in sys.argv[1:]:
    try: exec(attempt); print(attempt)
    except (ImportError, OSError, AssertionError): pass`;
  assert.equal(
    await output([...python(code), 'open("ok", "w")', ...attempts]),
    'open("ok", "w")\n',
  );
  assert.deepEqual(fs.readdirSync(workspace), ['ok', 'out']);
});

test('an endless loop or a growing shell is ended, and the app goes on meanwhile', async (t) => {
  const { run, output } = setUpPortable(t);
  for (const command of ['while :; do :; done', python('while True: pass')]) {
    const ended = failureOf(run(command, { timeout: 1.5 }));
    assert.equal(await output('echo a'), 'a\n');
    assert.equal((await ended).code, 'TIMEOUT');
  }
  const grow =
    'x=aaaaaaaa; for i in $(seq 20); do x=$x$x; done; while :; do a+=($(echo $x | tr a b)); done';
  assert.equal((await failureOf(run(grow, { memoryLimit: '64m' }))).code, 'RESOURCE_LIMIT');
});

test('what it cannot do is refused by name', async (t) => {
  const { run, spawn, sandbox, succeeds } = setUpPortable(t);
  assert.ok(await succeeds('true', { sessionId: 'a', cpuLimit: 1, unenforced: 'strict' }));
  for (const [attempt, message] of [
    [() => run('true', { cpuLimit: 0.5 }), /cpu: enforcement here is 'none'/],
    [() => run('true', { shell: 'zsh' }), /only its own bash/],
    [() => spawn('true', { pty: { cols: 1, rows: 1 } }).result, /no terminal/],
    [() => sandbox.exposePort('a', 80), /nothing can listen/],
  ])
    assert.match((await failureOf(attempt())).message, message);
});

test('its git makes what the real one reads', async (t) => {
  const { output, run, workspace } = setUpPortable(t);
  const real = (...args) => execFileSync('git', args, { cwd: workspace, encoding: 'utf8' });
  const same = async (...args) =>
    assert.equal(await output(['git', ...args]), real(...args), `${args}`);
  await output(`git init -q -b main; echo 'x*' > .gitignore; mkdir d; echo a > d/f; echo a > g; echo a > x1
    git add . && git commit -qm one && git checkout -qb side && echo b > d/f && rm g && git commit -qam two
    git checkout -q main && echo c > new && echo b >> g && git add new`);
  for (const args of [
    'status -s',
    'branch',
    'log --format=%H%s side',
    'diff --name-status main side',
    'rev-parse side~1',
  ])
    await same(...args.split(' '));
  assert.match(await output('git diff'), /^diff --git a\/g b\/g\n.* a\n\+b\n$/s);
  assert.match((await run('git checkout side')).stderr, /local changes to 'g'/);
  await output('git checkout -- g && git checkout -q side');
  assert.deepEqual(
    [real('status', '-s'), read(workspace, 'd/f'), real('fsck')],
    ['A  new\n', 'b\n', ''],
  );
});

test('git clones from a listed server, and from no other', async (t) => {
  const source = makeFolder({ 'd/f': 'cloned\n' });
  const commit = 'git init -q; git add .; git -c user.name=a -c user.email=a@b.test commit -qm one';
  execFileSync('sh', ['-ec', commit], { cwd: source });
  const server = http.createServer((request, reply) => {
    const listing = request.method === 'GET';
    const git = spawn('git', [
      'upload-pack',
      '--stateless-rpc',
      ...(listing ? ['--advertise-refs'] : []),
      source,
    ]);
    reply.setHeader(
      'content-type',
      `application/x-git-upload-pack-${listing ? 'advertisement' : 'result'}`,
    );
    if (listing) reply.write('001e# service=git-upload-pack\n0000');
    request.pipe(git.stdin);
    git.stdout.pipe(reply);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const { run, output, workspace } = setUpPortable(t);
  const host = `127.0.0.1:${server.address().port}`;
  const script = `git clone -q http://${host}/it.git && cd it && cat d/f && git status -s`;
  assert.deepEqual(
    [(await run(script, only('other.test'))).exitCode, exists(workspace, 'it')],
    [128, false],
  );
  assert.equal(await output(script, only(host)), 'cloned\n');
});

test('curl, requests and urllib reach listed names over HTTP and HTTPS', networked, async () => {
  const script = `for url in http://good.test/ https://good.test/ http://bad.test/ https://api.good.test/; do
    curl -s $url
    python -c "import requests; print('', requests.get('$url').text, end='')"
    python -c "import urllib.request as r; print('', r.urlopen('$url').read().decode(), end='')"
    echo
  done`;
  const code = `new (require('@qiming/sandbox-native').QimingSandbox)({ backend: 'portable' })
    .execute(process.argv[1], process.argv[2], ${JSON.stringify(only('good.test', 'api.good.test'))})
    .then((it) => console.log(it.stdout + it.violations.map(({ target }) => target), /altnames/.test(it.stderr)))`;
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: `${far}/ca.crt` };
  const { stdout } = await runOnHost([...node(code), script, makeFolder()], {
    cwd: process.cwd(),
    env,
  });
  const reached = `${Array(3).fill('reached good.test').join(' ')}\n`;
  assert.equal(stdout, `${reached}${reached}\n\nbad.test:80 true\n`);
});

test('a script that commandPolicy refuses keeps its mode through chmod and cp', async (t) => {
  const { run, workspace } = setUpPortable(t);
  writeFiles(workspace, { a: '#!/bin/sh\necho ran' });
  const commandPolicy = { mode: 'whitelist', list: ['chmod', 'cp'] };
  assert.equal((await run('cp a b; chmod g+w a; ./a', { commandPolicy })).stdout, '');
  assert.deepEqual(
    ['a', 'b'].map((it) => fs.statSync(`${workspace}/${it}`).mode & 0o777),
    [0o775, 0o755],
  );
  assert.equal((await run('./a')).stdout, 'ran\n');
});

test('git rm keeps an edited file without -f, also beside one that is gone', async (t) => {
  const { run, output, workspace } = setUpPortable(t);
  await output('git init; echo 1 > a; echo 1 > b; git add .; git commit -m x; rm a; echo 2 > b');
  assert.match((await run('git rm a b')).stderr, /'b' has local modifications/);
  assert.equal(read(workspace, 'b'), '2\n');
  await output('git rm -f a b');
  assert.equal(exists(workspace, 'b'), false);
});

test('git takes a glob for paths, and names a detached HEAD', async (t) => {
  const { output } = setUpPortable(t);
  await output('git init; mkdir d; touch d/a.js d/b.ts c.md; git add "*.[jt]s"; git commit -m x');
  assert.equal(
    await output('git checkout -q HEAD~0; git status -sb'),
    '## HEAD (no branch)\n?? c.md\n',
  );
  assert.match(await output('git add .; git commit -m y'), /^\[detached HEAD \w{7}\] y\n$/);
});

test('git checkout -f HEAD drops edits, and without -f keeps them', async (t) => {
  const { output } = setUpPortable(t);
  await output(
    'git init; git config user.name A; git config user.email a@a.test; echo 1 > a; git add a; git commit -m a',
  );
  assert.equal(
    await output('echo 2 > a; git checkout HEAD; cat a; git checkout -f HEAD; cat a'),
    '2\n1\n',
  );
});
