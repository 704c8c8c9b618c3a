// The macOS back end with the stand-ins of helper.c. macos.test.mjs runs this in a staged copy of
// the package. Nothing is confined there, so a test asks the model what a command's profile allows.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { beforeEach, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { failureOf, setUp, writeFiles } from '../../api/support/fixture.mjs';
import { readProfile } from '../../api/support/seatbelt.mjs';

const helper = path.resolve('build/Release/qiming-sandbox-helper');
const pretend = (text) => fs.writeFileSync(`${helper}.pretends`, text);
fs.mkdirSync(`${helper}.profiles`, { recursive: true });
beforeEach(() => pretend(''));

function profileOf(pid) {
  const words = fs.readFileSync(`${helper}.profiles/${Number(pid)}`, 'utf8').split('\0');
  const profile = words.pop();
  assert.doesNotMatch(profile, /@[A-Z]+@/);
  const parameters = Object.fromEntries(words.map((it) => it.split(/=(.*)/s)));
  return readProfile({ profile, parameters });
}
const reaches = (allows, port) => allows('network-outbound', { remote: `localhost:${port}` });

async function serve(t, onSocket) {
  const server = net.createServer({ allowHalfOpen: true }, onSocket).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  return server.address().port;
}

async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    assert.ok(tries < 1500, `never: ${condition}`);
    await sleep(20);
  }
}

const LIBRARY = `const { QimingSandbox } = require('./dist'); const sandbox = new QimingSandbox();`;

/** The status of a made-up macOS, and a command's profile there. Each process probes only once. */
function onMacThat(habits, workspace, config = {}) {
  pretend(habits);
  const script = `${LIBRARY}
    sandbox.execute('echo $$', ${JSON.stringify(workspace)}, ${JSON.stringify(config)})
      .then((it) => ({ pid: it.stdout }), (it) => ({ code: it.code }))
      .then((it) => console.log(JSON.stringify({ ...it, ...sandbox.getStatus() })));`;
  const found = JSON.parse(execFileSync(process.execPath, ['-e', script], { encoding: 'utf8' }));
  const notes = found.notes.map(({ problem }) => problem).join('\n');
  return { ...found, notes, allows: found.pid && profileOf(found.pid) };
}

// ---- The probe ----

test('the status names what differs from Linux', (t) => {
  const { notes, enforcement } = onMacThat('', setUp(t).workspace);
  assert.deepEqual([enforcement.patterns, enforcement.network], ['partial', 'partial']);
  for (const gap of [
    /only when the command ends/,
    /sets aside what you change/,
    /downloaded already/,
    /nobody is asked/,
    /SSH agent/,
    /starts on this/,
  ])
    assert.match(notes, gap);
  assert.doesNotMatch(notes, /yarn 1|outside ASCII|usual port/);
});

test('a macOS that rejects patterns loses patterns alone', (t) => {
  const { workspace } = setUp(t);
  const refused = onMacThat('rejects (regex (param', workspace);
  assert.deepEqual(
    [refused.available, refused.enforcement.files, refused.enforcement.patterns, refused.code],
    [true, 'enforced', 'none', 'SANDBOX_UNAVAILABLE'],
  );
  const { allows } = onMacThat('rejects (regex (param', workspace, { unenforced: 'report' });
  assert.equal(allows.errorOf('file-read-data', { path: '/Users/li/a' }), 'ENOENT');
});

test('a macOS that rejects a Chinese pattern denies more, and one without ENOENT says so', (t) => {
  const { workspace } = setUp(t);
  const config = { denyWrite: ['密*'] };
  const writes = ({ allows }) =>
    ['密a', '试a', 'a'].map((name) => allows('file-write-data', { path: `${workspace}/${name}` }));
  const ascii = onMacThat('rejects 密', workspace, config);
  assert.deepEqual(writes(ascii), [false, false, true]);
  assert.match(ascii.notes, /outside ASCII/);
  const plain = onMacThat('rejects (with errno', workspace, config);
  assert.deepEqual(writes(plain), [false, true, true]);
  assert.equal(plain.allows.errorOf('file-read-data', { path: '/Users/li/a' }), 'EPERM');
  assert.match(plain.notes, /yarn 1/);
});

test('sendfile is allowed where its rule holds, and opens no connection', (t) => {
  const { workspace } = setUp(t);
  const sends = ({ allows }) =>
    [undefined, 'elsewhere:80'].map((remote) =>
      allows('network-outbound', { local: 'localhost:3000', remote }),
    );
  assert.deepEqual(sends(onMacThat('', workspace)), [true, false]);
  const without = onMacThat('rejects (local tcp', workspace);
  assert.deepEqual([sends(without), without.enforcement.patterns], [[false, false], 'partial']);
  assert.match(without.notes, /sendfile/);
});

// ---- The loopback ----

test("a command reaches its session's servers and free ports, but not the host's", async (t) => {
  const { sandbox, workspace } = setUp(t);
  const run = async (config) =>
    profileOf((await sandbox.execute('echo $$', workspace, config)).stdout);
  const listen = `const s = net.createServer().listen(0, '127.0.0.1', () => console.log('' + s.address().port))`;
  const server = sandbox.spawn([process.execPath, '-e', listen], workspace);
  const own = Number((await once(server.stdout, 'data'))[0]);
  await run();
  await run();
  // By now a slot has been made ahead, which knows nothing of this server.
  const host = await serve(t);
  const allows = await run();
  assert.deepEqual(
    [own, 7, host].map((port) => reaches(allows, port)),
    [true, true, false],
  );
  assert.ok(!allows('network-outbound', { remote: 'elsewhere:7' }));
  assert.ok(!reaches(await run({ sessionId: 'other' }), own));
  assert.ok(
    reaches(await run({ networkEnabled: true, allowedDomains: [`localhost:${host}`] }), host),
  );
  server.kill('SIGKILL');
});

test('nettop stands in for netstat, and without both the loopback stays closed', async (t) => {
  const { workspace } = setUp(t);
  const ports = [await serve(t), await serve(t), 7];
  const reached = ({ allows }) => ports.map((port) => reaches(allows, port));
  assert.deepEqual(reached(onMacThat('blind netstat', workspace)), [false, false, true]);
  const blind = onMacThat('blind netstat, blind nettop', workspace);
  assert.deepEqual(reached(blind), [false, false, false]);
  assert.match(blind.notes, /can reach neither/);
});

test("where a port's denial is ignored, only likely ports are opened", async (t) => {
  const { sandbox, workspace } = setUp(t);
  const host = await serve(t);
  const reached = (allows) => [host, 7, 3009].map((port) => reaches(allows, port));
  await sandbox.execute('true', workspace, { sessionId: 'probes' });
  const found = onMacThat('ignores denials', workspace);
  assert.deepEqual(reached(found.allows), [false, false, true]);
  assert.match(found.notes, /usual port/);
  // This process's probe saw denials hold, so it is the command's own stub that finds out.
  const late = await sandbox.execute('echo $$', workspace);
  assert.deepEqual(reached(profileOf(late.stdout)), [false, false, true]);
  const config = {
    networkEnabled: true,
    allowedDomains: ['localhost'],
    deniedDomains: [`:${host}`],
  };
  const error = await failureOf(sandbox.execute('touch ran', workspace, config));
  assert.match(error.message, /does not keep commands from port/);
  assert.ok(!fs.existsSync(path.join(workspace, 'ran')));
});

// ---- Tools ----

test('a long script runs from a file that the command can only read, and that goes', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const result = await sandbox.execute(`# ${'x'.repeat(200_000)}\necho $$ $0; exit 3`, workspace);
  const [pid, file] = result.stdout.trim().split(' ');
  const may = (it) => profileOf(pid)(`file-${it}-data`, { path: file });
  assert.deepEqual([result.exitCode, may('read'), may('write')], [3, true, false]);
  assert.ok(!fs.existsSync(file));
});

test('Java and cargo are told of the proxy, and no SOCKS proxy is named', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const print =
    'echo "$JAVA_TOOL_OPTIONS|$CARGO_NET_GIT_FETCH_WITH_CLI|$ALL_PROXY$all_proxy|$HTTPS_PROXY"';
  const run = async (config) =>
    (await sandbox.execute(print, workspace, config)).stdout.trim().split('|');
  assert.deepEqual(await run(), ['-Djava.net.preferIPv4Stack=true', '', '', '']);
  const [java, cargo, socks, proxy] = await run({
    networkEnabled: true,
    env: { JAVA_TOOL_OPTIONS: '-Xmx1g' },
  });
  assert.match(java, new RegExp(` -Dhttps.proxyPort=${new URL(proxy).port} .* -Xmx1g$`));
  assert.deepEqual([cargo, socks], ['true', '']);
});

test("git's ssh reaches a server through the helper, if the rules allow it", async (t) => {
  const { sandbox, workspace } = setUp(t);
  const port = await serve(t, (socket) => {
    socket.write('hello ');
    socket.pipe(socket);
  });
  // As ssh does with `-o ProxyCommand=...`.
  writeFiles(workspace, {
    ssh: 'eval "exec $(echo "$2" | sed "s/^ProxyCommand=//; s/%h %p/$3 $4/")"',
  });
  const run = (allowedDomains) =>
    sandbox.execute(`echo you | eval "bash $GIT_SSH_COMMAND localhost ${port}"`, workspace, {
      networkEnabled: true,
      allowedDomains,
    });
  assert.equal((await run([`localhost:${port}`])).stdout, 'hello you\n');
  const refused = await run(['localhost:7']);
  assert.deepEqual([refused.exitCode, refused.violations[0].target], [1, `localhost:${port}`]);
});

test('hints explain Swift, Chromium, and a refused write that the log did not show', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const hintsOf = async (line, config) =>
    (await sandbox.execute(`echo '${line}' >&2; exit 1`, workspace, config)).hints ?? [];
  const [swift] = await hintsOf('sandbox-exec: sandbox_apply: Operation not permitted');
  assert.match(swift.message, /--disable-sandbox/);
  const [chromium] = await hintsOf('bootstrap_check_in org.chromium.a.1: Permission denied (1100)');
  assert.match(chromium.message, /--single-process/);
  const real = Object.getOwnPropertyDescriptor(process, 'platform');
  t.after(() => Object.defineProperty(process, 'platform', real));
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  const line = `touch: ${workspace}/a.key: Operation not permitted`;
  const [write] = await hintsOf(line);
  assert.deepEqual([write.kind, write.paths], ['refused-write', [`${workspace}/a.key`]]);
  assert.deepEqual(await hintsOf(line, { denyWrite: [] }), []);
});

test("a yes to requestAccess is in the session's next profile", async (t) => {
  const { sandbox, workspace, outside } = setUp(t, { onAsk: () => 'allow' });
  await sandbox.openSession('one', { workspace });
  const reads = async () => {
    const { stdout } = await sandbox.execute('echo $$', workspace, { sessionId: 'one' });
    return profileOf(stdout)('file-read-data', { path: `${outside}/note` });
  };
  assert.equal(await reads(), false);
  assert.ok(await sandbox.requestAccess('one', { read: [outside] }));
  assert.equal(await reads(), true);
});

// ---- git ----

const git = (folder, ...args) =>
  spawnSync('git', ['-C', folder, ...args], { encoding: 'utf8' }).stdout.trim();
const COMMIT = 'git -c user.name=Li -c user.email=li@example.com commit -q --allow-empty -m a';
const PLANT = 'git config core.fsmonitor ./program';
const planted = (folder) => git(folder, 'config', 'core.fsmonitor') !== '';
const targetsOf = ({ violations }, workspace) =>
  violations.map(({ target }) => path.relative(workspace, target)).sort();

function withRepository(t) {
  const made = setUp(t);
  git(made.workspace, 'init', '-q');
  git(made.workspace, 'config', 'core.editor', 'vim');
  return made;
}

test('init, clone, worktree add, submodule add and push -u pass the check', async (t) => {
  const { sandbox, workspace } = withRepository(t);
  writeFiles(workspace, { 'old/.git/HEAD': '', 'old/.git/hooks/pre-commit': "the user's" });
  const result = await sandbox.execute(
    `set -e; ${COMMIT}; git init -q --bare server; git remote add origin "$PWD/server"
     git push -qu origin HEAD; git clone -q server copy; git worktree add -q tree; git init -q new
     git -c protocol.file.allow=always submodule add -q "$PWD/server" module`,
    workspace,
  );
  assert.deepEqual([result.exitCode, result.violations], [0, []], result.stderr);
  assert.match(git(workspace, 'rev-parse', '--abbrev-ref', '@{u}'), /^origin\//);
  assert.ok(fs.existsSync(path.join(workspace, 'old/.git/hooks/pre-commit')));
});

test('what would start a program is set aside, unless allowGitConfig is set', async (t) => {
  const script = `${PLANT}; git init -q new; git -C new remote add origin 'https://example.com/a "b"'
    git -C new config core.hooksPath src; mkdir new/src; echo mine > new/src/main.c
    echo x > bare/hooks/update; ln -s ../a bare/index
    mkdir tree; echo 'gitdir: /elsewhere' > tree/.git; echo new > old/run/pre-push; chmod 100 bare`;
  for (const allowGitConfig of [false, true]) {
    const { sandbox, workspace } = withRepository(t);
    const at = (name) => path.join(workspace, name);
    git(workspace, 'init', '-q', '--bare', 'bare');
    git(workspace, 'init', '-q', 'old');
    git(at('old'), 'config', 'core.hooksPath', 'run');
    writeFiles(workspace, { 'old/run/pre-push': 'old\n' });
    const result = await sandbox.execute(script, workspace, { allowGitConfig });
    assert.equal(fs.statSync(at('bare')).mode & 0o777, 0o100);
    fs.chmodSync(at('bare'), 0o700);
    assert.equal(planted(workspace), allowGitConfig);
    assert.equal(fs.existsSync(at('bare/hooks/update')), allowGitConfig);
    assert.equal(git(at('new'), 'config', 'core.hooksPath'), allowGitConfig ? 'src' : '');
    assert.equal(
      fs.readFileSync(at('old/run/pre-push'), 'utf8'),
      allowGitConfig ? 'new\n' : 'old\n',
    );
    assert.equal(git(at('new'), 'config', 'remote.origin.url'), 'https://example.com/a "b"');
    assert.equal(git(workspace, 'config', 'core.editor'), 'vim');
    assert.ok(fs.existsSync(at('new/src/main.c')));
    const all =
      '.git/config bare/hooks/update bare/index new/.git/config old/run/pre-push tree/.git';
    assert.equal(targetsOf(result, workspace).join(' '), allowGitConfig ? '' : all);
    if (allowGitConfig) continue;
    const { rule, reason } = result.violations.find((it) => it.target === at('.git/config'));
    assert.deepEqual([reason.kind, reason.entry], ['git-config', 'core.fsmonitor']);
    const aside = /set aside as (\S+)\)/.exec(rule)[1];
    assert.match(fs.readFileSync(at(`.git/${aside}`), 'utf8'), /fsmonitor/);
  }
});

test("the user's own changes between commands stay, and so do deleted settings", async (t) => {
  const { sandbox, workspace } = withRepository(t);
  await sandbox.execute('true', workspace);
  git(workspace, 'config', 'core.fsmonitor', './mine');
  assert.deepEqual((await sandbox.execute('true', workspace)).violations, []);
  assert.deepEqual(targetsOf(await sandbox.execute('rm .git/config', workspace), workspace), [
    '.git/config',
  ]);
  assert.ok(planted(workspace));
});

/** Runs a script, and returns the paths in its violations. */
async function checked({ sandbox, workspace }, script, config) {
  const result = await sandbox.execute(`set -e; ${script}`, workspace, config);
  assert.equal(result.exitCode, 0, result.stderr);
  return targetsOf(result, workspace).join(' ');
}
const textAt = (workspace, name) => fs.readFileSync(path.join(workspace, name), 'utf8');

test("a new symlink is set aside as text, and the user's files behind it stay", async (t) => {
  const made = withRepository(t);
  const { workspace } = made;
  git(workspace, 'init', '-q', 'old');
  git(`${workspace}/old`, 'config', 'core.hooksPath', 'run');
  writeFiles(workspace, { 'src/main.c': 'mine', 'lib/a.c': 'mine', 'doc/a.md': 'mine' });
  const script = `ln -s ../../../src old/.git/hooks/update; ln -s ../lib old/run
    ln -s ../../doc .git/hooks/a.set-aside`;
  assert.equal(await checked(made, script), '.git/hooks/a.set-aside old/.git/hooks/update old/run');
  for (const name of ['src/main.c', 'lib/a.c', 'doc/a.md'])
    assert.equal(textAt(workspace, name), 'mine');
  const aside = fs.readdirSync(`${workspace}/old`).find((it) => it.startsWith('run.'));
  assert.equal(textAt(workspace, `old/${aside}`), '../lib');
});

test("a folder of the user's that is given a repository's shape loses only that", async (t) => {
  const made = withRepository(t);
  writeFiles(made.workspace, { 'src/hooks/use.ts': 'mine', 'src/config': 'mine' });
  const shape = 'mkdir -p src/objects src/refs; echo ref: refs/heads/a > src/HEAD';
  assert.equal(await checked(made, shape), 'src/HEAD');
  assert.equal(await checked(made, `${shape}; mkdir src/worktrees`), 'src/HEAD src/worktrees');
  for (const name of ['src/hooks/use.ts', 'src/config'])
    assert.equal(textAt(made.workspace, name), 'mine');
});

test('no file is renamed from under a deny rule', async (t) => {
  const made = withRepository(t);
  writeFiles(made.workspace, { 'a/hooks/.env': 'mine', 'a/hooks/token': 'mine', 'a/hooks/b': '' });
  await checked(made, 'mv a .git/a; cd .git/a; mkdir objects refs; touch HEAD', {
    denyRead: ['token'],
  });
  const names = fs.readdirSync(`${made.workspace}/.git/a/hooks`).sort();
  assert.match(names.join(' '), /^\.env b\.\w+\.set-aside token$/);
  assert.equal(await checked(made, 'true'), '');
});

test('a pointer that has passed cannot be led elsewhere by a symlink', async (t) => {
  const made = withRepository(t);
  assert.equal(await checked(made, 'git init -q --bare a/b; echo gitdir: b > a/.git'), '');
  assert.equal(await checked(made, 'rm -r a/b; ln -s /elsewhere a/b'), 'a/b');
});

test("the workspace's own hooks are the user's only in the same folder", async (t) => {
  const made = withRepository(t);
  writeFiles(made.workspace, { script: 'mine' });
  // Nothing is confined here, so the first command stands for the user.
  assert.equal(await checked(made, 'ln -s ../../script .git/hooks/update'), '');
  assert.equal(textAt(made.workspace, 'script'), 'mine');
  const swap = 'mkdir new; echo x > new/pre-push; rm .git/hooks/*; mv -T new .git/hooks';
  assert.equal(await checked(made, swap), '.git/hooks/pre-push');
});

test('changes stay if the command could not write in the workspace', async (t) => {
  const made = withRepository(t);
  assert.equal(await checked(made, PLANT, { allowWrite: [] }), '');
  assert.ok(planted(made.workspace));
});

/** Starts a command that plants a setting and stays. Resolves once it has. */
async function startPlanter({ sandbox, workspace }, config) {
  const child = sandbox.spawn(`${PLANT}; echo $PPID; sleep 100`, workspace, config);
  const supervisor = Number((await once(child.stdout, 'data'))[0]);
  assert.ok(planted(workspace));
  return { child, supervisor };
}

test('the check runs after an abort and after a timeout', async (t) => {
  const made = withRepository(t);
  const stop = new AbortController();
  const { child } = await startPlanter(made, { signal: stop.signal });
  stop.abort();
  await failureOf(child.result);
  assert.ok(!planted(made.workspace));
  const script = `printf '[core]\\nfsmonitor=a\\n' >> .git/config; sleep 100`;
  const error = await failureOf(made.sandbox.execute(script, made.workspace, { timeout: 1.5 }));
  assert.deepEqual(
    [error.code, targetsOf(error.result, made.workspace)],
    ['TIMEOUT', ['.git/config']],
  );
});

test('the check runs after the supervisor or the app is killed', async (t) => {
  const made = withRepository(t);
  process.kill((await startPlanter(made)).supervisor, 'SIGKILL');
  await until(() => !planted(made.workspace));
  const { workspace } = withRepository(t);
  const script = `${LIBRARY} sandbox.execute('${PLANT}; sleep 100', ${JSON.stringify(workspace)})`;
  const app = spawn(process.execPath, ['-e', script], { stdio: 'ignore' });
  await until(() => planted(workspace));
  app.kill('SIGKILL');
  await until(() => !planted(workspace));
});

test("one command does not take another's setting for the user's, and a trusted one's stays", async (t) => {
  const made = withRepository(t);
  const { sandbox, workspace } = made;
  const { child } = await startPlanter(made);
  const second = await sandbox.execute(PLANT, workspace, { sessionId: 'other' });
  assert.deepEqual([targetsOf(second, workspace), planted(workspace)], [['.git/config'], false]);
  await sandbox.execute(PLANT, workspace, { allowGitConfig: true });
  child.kill('SIGKILL');
  assert.deepEqual([(await child.result).violations, planted(workspace)], [[], true]);
});

test("a shell's script is checked when it ends, though its jobs go on", async (t) => {
  const { sandbox, workspace } = withRepository(t);
  const shell = sandbox.openShell(workspace);
  const result = await shell.run(`cd .git; sleep 100 & ${PLANT}`);
  assert.deepEqual([targetsOf(result, workspace), planted(workspace)], [['.git/config'], false]);
  assert.equal(shell.cwd, path.join(workspace, '.git'));
  await shell.close();
});

test("where the workspace is the home folder, git's files are protected by name", async (t) => {
  const { sandbox, workspace } = setUp(t);
  const writes = ({ allows }) => allows('file-write-data', { path: `${workspace}/.git/config` });
  assert.ok(writes({ allows: profileOf((await sandbox.execute('echo $$', workspace)).stdout) }));
  const { HOME } = process.env;
  t.after(() => Object.assign(process.env, { HOME }));
  process.env.HOME = workspace;
  assert.ok(!writes(onMacThat('', workspace)));
});
