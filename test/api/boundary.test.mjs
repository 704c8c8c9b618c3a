import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';
import { exists, makeFolder, read, setUp, writeFiles } from './support/fixture.mjs';
import {
  descendantsNamed,
  LINGER,
  node,
  runInTerminal,
  startOnHost,
} from './support/processes.mjs';

test('a write outside is refused until a rule allows it', async (t) => {
  const { succeeds, outside } = setUp(t);
  const write = `echo new > ${outside}/note`;
  assert(!(await succeeds(write)));
  assert(!(await succeeds(write, { allowRead: ['.', outside] })));
  assert.equal(read(outside, 'note'), 'private\n');
  assert(await succeeds(write, { filesystem: { allowWrite: ['.', outside] } }));
  assert.equal(read(outside, 'note'), 'new\n');
});

test('between folders the deeper rule wins', async (t) => {
  const { succeeds, workspace } = setUp(t);
  writeFiles(workspace, { 'a/file': '1', 'a/b/file': '2' });
  const config = { denyRead: ['./a'], allowRead: ['.', './a/b'] };
  assert(await succeeds('cat a/file'));
  assert(!(await succeeds('cat a/file', config)));
  assert(await succeeds('cat a/b/file', config));
});

test('a grant adds single files for one command', async (t) => {
  const { succeeds, output, outside } = setUp(t);
  writeFiles(outside, { 'a*': 'star\n', ab: 'plain\n' });
  const grant = { read: [`${outside}/a*`], write: [`${outside}/note`] };
  assert.equal(await output(`touch own; cat '${outside}/a*'`, { grant }), 'star\n');
  assert(!(await succeeds(`cat ${outside}/ab`, { grant })));
  assert(await succeeds(`echo more >> ${outside}/note`, { grant }));
  assert(!(await succeeds(`cat ${outside}/note`)));
  assert.equal(read(outside, 'note'), 'private\nmore\n');
});

test('a cwd that is missing or denied is named', async (t) => {
  const { sandbox, workspace, outside } = setUp(t);
  const missing = sandbox.execute('true', `${workspace}/gone`);
  await assert.rejects(missing, { code: 'EXECUTION_FAILED', message: /gone/ });
  const denied = sandbox.execute('true', outside, { workspace });
  await assert.rejects(
    denied,
    (e) => e.code === 'PERMISSION_DENIED' && e.message.includes(outside),
  );
  const allowed = await sandbox.execute('true', outside, { workspace, grant: { read: [outside] } });
  assert.equal(allowed.exitCode, 0);
});

test("the host's loopback is out of reach until it is listed", async (t) => {
  const { succeeds } = setUp(t);
  const server = net.createServer((socket) => socket.on('error', () => {}).end());
  t.after(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const connect = `: < /dev/tcp/127.0.0.1/${server.address().port}`;
  assert(!(await succeeds(connect)));
  assert(!(await succeeds(connect, { networkEnabled: true })));
  const allowedDomains = [`localhost:${server.address().port}`];
  assert(await succeeds(connect, { networkEnabled: true, allowedDomains }));
});

test("the host's processes are out of reach, and the command's own are not", async (t) => {
  const { succeeds } = setUp(t);
  const bystander = startOnHost(['sleep', '600']);
  t.after(() => bystander.kill());
  assert(!(await succeeds(`kill -0 ${bystander.pid}`)));
  assert(!(await succeeds(`test -e /proc/${bystander.pid}`)));
  assert(await succeeds('sleep 600 & test -e /proc/$! && kill $!'));
});

test("the host's descriptors are not inherited", async (t) => {
  const { output, outside } = setUp(t);
  const descriptor = fs.openSync(`${outside}/note`);
  t.after(() => fs.closeSync(descriptor));
  const list = 'for n in {0..255}; do if test -e /proc/$$/fd/$n; then echo $n; fi; done';
  assert.equal(await output(list), '0\n1\n2\n');
});

test("the host's terminal is out of reach", async () => {
  const program = `
    require('node:fs').writeFileSync('/dev/tty', 'from-host ');
    new (require('@qiming/sandbox-native').QimingSandbox)()
      .execute('echo from-command > /dev/tty || echo refused', process.argv[1])
      .then((result) => console.log(result.stdout));`;
  const { stdout } = await runInTerminal(node(program, makeFolder()));
  assert.match(stdout, /from-host refused/);
  assert.doesNotMatch(stdout, /from-command/);
});

test('a killed helper fails its command, and the next call works', async (t) => {
  const { spawn, output } = setUp(t);
  const child = spawn(LINGER);
  await once(child.stdout, 'data');
  const helpers = descendantsNamed('qiming-sandbox-helper');
  assert(helpers.length > 0);
  for (const pid of helpers) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch (error) {
      assert.equal(error.code, 'ESRCH');
    }
  }
  await assert.rejects(child.result, { code: 'EXECUTION_FAILED' });
  assert.equal(await output('echo again'), 'again\n');
});

test('an allowed folder follows the host as it is created, replaced and deleted', async (t) => {
  const { run, outside } = setUp(t);
  const folder = `${outside}/data`;
  const seen = async () => (await run(`cat ${folder}/f`, { allowRead: ['.', folder] })).stdout;
  assert.equal(await seen(), '');
  writeFiles(folder, { f: 'first' });
  assert.equal(await seen(), 'first');
  fs.renameSync(folder, `${outside}/old`);
  writeFiles(folder, { f: 'second' });
  assert.equal(await seen(), 'second');
  fs.renameSync(folder, `${outside}/older`);
  assert.equal(await seen(), '');
});

test('a denied file stays denied as the host creates and replaces it', async (t) => {
  const { run, workspace } = setUp(t);
  const seen = async (denyRead) => (await run('cat secret', { denyRead })).stdout;
  assert.equal(await seen(['./secret']), '');
  assert(!exists(workspace, 'secret'));
  for (const content of ['first', 'second']) {
    writeFiles(workspace, { next: content });
    fs.renameSync(`${workspace}/next`, `${workspace}/secret`);
    assert.equal(await seen(['./secret']), '');
  }
  assert.equal(await seen([]), 'second');
});

test('a workspace that the host replaced is the one written to', async (t) => {
  const { output, workspace } = setUp(t);
  await output('touch first');
  fs.renameSync(workspace, `${workspace}.old`);
  fs.mkdirSync(workspace);
  assert.equal(await output('touch second; ls'), 'second\n');
  assert(exists(workspace, 'second'));
});
