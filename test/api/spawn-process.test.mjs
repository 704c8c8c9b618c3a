// Most of these run the same steps on child_process.spawn and on spawnProcess, and compare.
import assert from 'node:assert/strict';
import { ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import {
  exists,
  failureOf,
  home,
  makeFolder,
  read,
  setHostEnv,
  setUp,
} from './support/fixture.mjs';
import { makeMark } from './support/leftovers.mjs';
import { LINGER, node, runOnHost, until } from './support/processes.mjs';

const FILES = {
  'not-executable': 'text',
  'no-interpreter': '#!/no/such',
  'input.txt': 'skip,from a file',
};

/** Resolves at 'close' to each event, with the child's fields as they were then. */
function eventsOf(child) {
  const seen = [];
  const describe = (value) =>
    value instanceof Error ? { ...value, name: value.name, message: value.message } : value;
  for (const event of ['spawn', 'error', 'exit', 'close']) {
    child.on(event, (...args) => {
      const { exitCode, signalCode, pid } = child;
      seen.push({ event, args: args.map(describe), exitCode, signalCode, pid: typeof pid });
    });
  }
  return new Promise((resolve) => child.on('close', () => resolve(seen)));
}

/** `steps` gets a spawn function and its folder. Both must give the same, which is returned. */
async function sameAsNode(t, steps) {
  const { sandbox } = setUp(t);
  const [expected, actual] = await Promise.all(
    [spawn, sandbox.spawnProcess.bind(sandbox)].map((start) => {
      const cwd = makeFolder(FILES);
      return steps((file, args, options) => start(file, args, { cwd, ...options }), cwd);
    }),
  );
  assert.deepEqual(actual, expected);
  return actual;
}

const order = (events) => events.map(({ event }) => event).join(' ');

test('a program that exits gives the same fields and events', async (t) => {
  const { events, output } = await sameAsNode(t, async (start) => {
    const child = start('sh', ['-c', 'cat; echo err >&2; exit 4']);
    const { exitCode, signalCode, killed, connected, spawnfile, spawnargs } = child;
    const ended = eventsOf(child);
    child.stdin.write('written ');
    child.stdin.end('before the start');
    return {
      first: { exitCode, signalCode, killed, connected, spawnfile, spawnargs },
      shape: [child instanceof ChildProcess, child.stdio.length, child.stdio[1] === child.stdout],
      output: await Promise.all([text(child.stdout), text(child.stderr)]),
      events: await ended,
      late: [child.kill(), child.killed, child.stdin.destroyed],
    };
  });
  assert.equal(order(events), 'spawn exit close');
  assert.deepEqual(output, ['written before the start', 'err\n']);
});

test('kill gives the same, by name or number, before the start or after it', async (t) => {
  const cases = [[], ['SIGKILL'], ['sigint'], [9]];
  await sameAsNode(t, async (start) => {
    const seen = [];
    for (const [index, args] of cases.entries()) {
      const child = start('sh', ['-c', LINGER]);
      const ended = eventsOf(child);
      if (index > 0) await once(child.stdout, 'data');
      assert.throws(() => child.kill('SIGNOTHING'), { code: 'ERR_UNKNOWN_SIGNAL' });
      seen.push(child.killed, child.kill(0), child.kill(...args), child.killed, await ended);
    }
    return seen;
  });
});

test('a program that handles the signal exits with its own code', async (t) => {
  const events = await sameAsNode(t, async (start) => {
    const code =
      'process.on("SIGTERM", () => process.exit(7)); console.log(); process.stdin.resume()';
    const child = start(process.execPath, ['-e', code]);
    child.stdout.once('data', () => child.kill());
    return eventsOf(child);
  });
  assert.deepEqual(events.at(-1).args, [7, null]);
});

for (const [code, file, options] of [
  ['ENOENT', 'no-such-program'],
  ['ENOENT', './no-such-file'],
  ['ENOENT', 'true', { cwd: `${home}/no-such-folder` }],
  ['ENOENT', './no-interpreter'],
  ['EACCES', './not-executable'],
  ['EACCES', '/usr/bin'],
]) {
  test(`a failed start of ${file} gives Node's ${code}, and no 'exit'`, async (t) => {
    const events = await sameAsNode(t, (start) => eventsOf(start(file, ['a'], options)));
    assert.equal(order(events), 'error close');
    assert.equal(events[0].args[0].code, code);
  });
}

test('signal and timeout send killSignal', async (t) => {
  const [later, before, timed] = await sameAsNode(t, (start) => {
    const controller = new AbortController();
    const child = start('sh', ['-c', LINGER], { signal: controller.signal, killSignal: 'SIGHUP' });
    child.stdout.once('data', () => controller.abort());
    const aborted = start('sleep', ['600'], { signal: AbortSignal.abort() });
    return Promise.all([child, aborted, start('sleep', ['600'], { timeout: 50 })].map(eventsOf));
  });
  assert.deepEqual([later, before].map(order), Array(2).fill('spawn error exit close'));
  assert.deepEqual([later.at(-1).signalCode, timed.at(-1).signalCode], ['SIGHUP', 'SIGTERM']);
});

test("output that nobody reads does not hold up 'close', and ignored output not the program", async (t) => {
  const events = await sameAsNode(t, async (start) => [
    await eventsOf(start('sh', ['-c', 'echo out; echo err >&2'])),
    await eventsOf(start('sh', ['-c', 'cat; head -c 5000000 /dev/zero'], { stdio: 'ignore' })),
  ]);
  assert.deepEqual(events.map(order), Array(2).fill('spawn exit close'));
});

test('each form of stdio gives the same streams', async (t) => {
  const forms = [
    'pipe',
    'overlapped',
    'ignore',
    [],
    ['ignore'],
    [null, 'ignore', 2],
    ['pipe', 1, 1],
  ];
  await sameAsNode(t, (start) =>
    Promise.all(
      forms.map(async (stdio) => {
        const child = start('true', [], { stdio });
        await once(child, 'close');
        return [child.stdin, child.stdout, child.stderr].map((stream) => stream === null);
      }),
    ),
  );
});

test("descriptors and file streams may be closed at once, and hold all output at 'exit'", async (t) => {
  const written = await sameAsNode(t, async (start, cwd) => {
    const [input, output] = [fs.openSync(`${cwd}/input.txt`), fs.openSync(`${cwd}/out`, 'w')];
    const errors = fs.createWriteStream(`${cwd}/err`);
    await once(errors, 'open');
    fs.readSync(input, Buffer.alloc(5));
    fs.writeSync(output, 'first,');
    const child = start('sh', ['-c', 'cat; seq 100000 >&2'], { stdio: [input, output, errors] });
    fs.closeSync(input);
    fs.closeSync(output);
    errors.close();
    await once(child, 'exit');
    return [read(cwd, 'out'), read(cwd, 'err').length];
  });
  assert.deepEqual(written, ['first,from a file', 588895]);
});

test("one child's output can be another's input, as a stream or through a named pipe", async (t) => {
  const outputs = await sameAsNode(t, async (start, cwd) => {
    const first = start('sh', ['-c', 'read line; echo piped']);
    const second = start('cat', [], { stdio: [first.stdout, 'pipe', 'ignore'] });
    first.stdin.end('\n');
    const piped = await text(second.stdout);
    await runOnHost(['mkfifo', `${cwd}/fifo`]);
    const fd = fs.openSync(`${cwd}/fifo`, 'r+');
    const reader = start('head', ['-n1'], { stdio: [fd, 'pipe', 'ignore'] });
    start('echo', ['named'], { stdio: ['ignore', fd, 'ignore'] });
    fs.closeSync(fd);
    return [piped, await text(reader.stdout)];
  });
  assert.deepEqual(outputs, ['piped\n', 'named\n']);
});

test('any stream takes output, and is left open', async (t) => {
  const { sandbox, workspace: cwd } = setUp(t);
  const target = new PassThrough();
  await once(sandbox.spawnProcess('echo', ['one'], { cwd, stdio: ['ignore', target] }), 'close');
  assert.equal(await text(target.end('two')), 'one\ntwo');
});

/** Runs `code` in a new Node, once with each spawn function as `start`. */
async function inBothApps(code, options) {
  const program = `
    const sandbox = new (require('@qiming/sandbox-native').QimingSandbox)();
    const spawn = process.argv[2] === 'node' ? require('child_process').spawn : sandbox.spawnProcess.bind(sandbox);
    const start = (script, options) => spawn('sh', ['-c', script], { cwd: process.argv[1], ...options });
    ${code}`;
  const [expected, actual] = await Promise.all(
    ['node', 'sandbox'].map(async (kind) => {
      const { code, stdout, stderr } = await runOnHost(node(program, makeFolder(), kind), options);
      return { code, stdout, stderr };
    }),
  );
  assert.deepEqual(actual, expected);
  return actual;
}

test("'inherit' uses the app's own streams, and lets go of its input", async () => {
  const code = `start('head -n1; echo err >&2', { stdio: 'inherit' }).on('exit', () => console.log('end'))`;
  const seen = await inBothApps(code, { input: 'typed\n', keepInputOpen: true });
  assert.deepEqual(seen, { code: 0, stdout: 'typed\nend\n', stderr: 'err\n' });
});

test("many programs can inherit the app's streams", async () => {
  const seen = await inBothApps(`for (let i = 0; i < 12; i++) start('echo', { stdio: 'inherit' })`);
  assert.deepEqual(seen, { code: 0, stdout: '\n'.repeat(12), stderr: '' });
});

test('unref lets the app exit, unless ref or an open pipe holds it', async () => {
  const told = `child.on('exit', () => console.log('waited'));`;
  // `cat` ends only when the app has, which closes its input.
  const free = `const child = start('cat'); ${told}
    child.unref(); child.stdout.unref(); child.stderr.unref();`;
  const held = `const child = start('sleep 0.2', { stdio: 'ignore' }); ${told} child.unref(); child.ref();`;
  const piped = `const child = start('sleep 0.2; echo read'); child.stdout.pipe(process.stdout); child.unref();`;
  const seen = await Promise.all([free, held, piped].map((code) => inBothApps(code)));
  assert.deepEqual(
    seen.map(({ stdout }) => stdout),
    ['', 'waited\n', 'read\n'],
  );
});

test('shell, a URL as cwd, values that are not text, and options that change nothing', async (t) => {
  const output = await sameAsNode(t, (start, cwd) => {
    const env = Object.assign(Object.create({ A: 'inherited' }), { B: 2, C: undefined });
    const options = {
      cwd: pathToFileURL(cwd),
      env,
      shell: true,
      windowsHide: true,
      detached: true,
    };
    return text(start('echo $A $B $C', [3, 'not-e*'], options).stdout);
  });
  assert.equal(output, 'inherited 2 3 not-executable\n');
});

test("process.env passes whole, but for the host's proxy and temporary folder", async (t) => {
  const { sandbox, workspace: cwd } = setUp(t);
  setHostEnv(t, { APP_TOKEN: 'token', HTTPS_PROXY: 'http://127.0.0.1:9', TMPDIR: home });
  const script = 'echo "$APP_TOKEN,$HTTPS_PROXY"; touch "$TMPDIR/a" && echo made';
  const output = (env) => text(sandbox.spawnProcess('sh', ['-c', script], { cwd, env }).stdout);
  assert.equal(await output(process.env), 'token,\nmade\n');
  assert.equal(await output(undefined), ',\nmade\n');
  assert.equal(await output({ HTTPS_PROXY: 'chosen' }), ',chosen\nmade\n');
});

test('pid is a number that no process of the host can have', async (t) => {
  const { sandbox, workspace: cwd } = setUp(t);
  const children = [1, 2].map(() => sandbox.spawnProcess('true', [], { cwd }));
  const pids = children.map(({ pid }) => pid);
  await Promise.all(children.map((child) => once(child, 'close')));
  assert.notEqual(pids[0], pids[1]);
  for (const pid of pids) {
    assert.ok(pid > 2 ** 26 && pid < 2 ** 31);
    assert.throws(() => process.kill(pid, 0), { code: 'ESRCH' });
  }
});

test('what cannot work throws, with the option named', (t) => {
  const { sandbox, workspace: cwd } = setUp(t);
  for (const [options, message] of [
    [{ stdio: ['pipe', 'pipe', 'pipe', 'ipc'] }, /no "ipc" channel/],
    [{ stdio: ['pipe', 'pipe', 'pipe', 'pipe'] }, /^stdio\[3\]: .*only stdin/],
    [{ stdio: 'pipes' }, /^stdio\[0\]: .*"pipe"/],
    [{ stdio: ['pipe', 99999] }, /^stdio\[1\]: descriptor 99999 is not open/],
    [{ uid: 0 }, /^uid: cannot be set/],
    [{ denyRead: ['.env'] }, /^denyRead: belongs inside/],
    [{ timeout: -1 }, /^timeout: /],
  ]) {
    const start = () => sandbox.spawnProcess('true', [], { cwd, ...options });
    assert.throws(start, { code: 'INVALID_CONFIG', message });
  }
  assert.deepEqual(sandbox.listSessions(), []);
});

test("with no cwd it runs in its session's workspace, and never in all of the home folder", async (t) => {
  const { sandbox, workspace } = setUp(t);
  const before = process.cwd();
  process.chdir(home);
  t.after(() => process.chdir(before));
  assert.throws(() => sandbox.spawnProcess('pwd'), { field: 'cwd' });
  await sandbox.openSession('one', { workspace });
  const child = sandbox.spawnProcess('pwd', { sandbox: { sessionId: 'one' } });
  assert.equal(await text(child.stdout), `${workspace}\n`);
});

test("a refused start is an 'error' with the sandbox's code", async (t) => {
  const { sandbox, workspace: cwd } = setUp(t);
  const events = await eventsOf(
    sandbox.spawnProcess('true', [], { cwd, sandbox: { memoryLimit: 'much' } }),
  );
  assert.equal(order(events), 'error close');
  assert.equal(events[0].args[0].code, 'INVALID_CONFIG');
});

test('only its own timeout ends it, as a kill whose cause is in result', async (t) => {
  const { sandbox, workspace: cwd } = setUp(t, { config: { timeout: 0.05 } });
  assert.deepEqual(await once(sandbox.spawnProcess('sleep', ['0.3'], { cwd }), 'close'), [0, null]);
  const child = sandbox.spawnProcess('sleep', ['600'], { cwd, sandbox: { timeout: 0.05 } });
  assert.deepEqual(await once(child, 'close'), [null, 'SIGKILL']);
  assert.equal((await failureOf(child.result)).code, 'TIMEOUT');
});

test('cleanup ends it and what it started, also after unref', async (t) => {
  const { sandbox, workspace: cwd } = setUp(t);
  const { mark, marked } = makeMark();
  const child = sandbox.spawnProcess('sh', ['-c', `sleep ${mark} & wait`], {
    cwd,
    stdio: 'ignore',
  });
  child.unref();
  await until(() => marked().length > 0);
  assert.deepEqual((await Promise.all([once(child, 'close'), sandbox.cleanup()]))[0], [
    null,
    'SIGKILL',
  ]);
  assert.deepEqual(marked(), []);
});

test('it runs on the portable back end too', async (t) => {
  const { sandbox, workspace: cwd } = setUp(t, { backend: 'portable' });
  const child = sandbox.spawnProcess('cat', [], { cwd });
  const ended = eventsOf(child);
  child.stdin.end('text');
  assert.deepEqual([await text(child.stdout), order(await ended)], ['text', 'spawn exit close']);
});

test('the main entry point loads neither the MCP transport nor its library', async () => {
  const loaded = async (entry) =>
    (await runOnHost(node(`require('${entry}'); console.log(Object.keys(require.cache).join())`)))
      .stdout;
  assert.doesNotMatch(await loaded('@qiming/sandbox-native'), /modelcontextprotocol|dist.mcp/);
  assert.match(await loaded('@qiming/sandbox-native/mcp'), /modelcontextprotocol/);
});

test('kill withdraws a program that waits for the user', async (t) => {
  let asked = false;
  const onAsk = () => new Promise(() => (asked = true));
  const { sandbox, workspace: cwd } = setUp(t, { onAsk });
  const child = sandbox.spawnProcess('touch ran; git reset --hard', [], { cwd, shell: true });
  await until(() => asked);
  assert.ok(child.kill());
  assert.deepEqual(await once(child, 'close'), [null, 'SIGTERM']);
  assert.ok(!exists(cwd, 'ran'));
});
