import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { makeFolder, read, setHostEnv } from './support/fixture.mjs';
import {
  cliPath,
  LINGER,
  manifest,
  runInTerminal,
  runOnHost,
  startOnHost,
} from './support/processes.mjs';

const cwd = makeFolder();
const words = (args) => [process.execPath, cliPath, ...args];
const cli = (args, options) => runOnHost(words(args), { cwd, ...options });

test('run passes on stdin, both streams and the exit code', async () => {
  const { code, stdout, stderr } = await cli(['run', '--', 'cat; echo err >&2; exit 7'], {
    input: 'in',
  });
  assert.deepEqual([code, stdout], [7, 'in']);
  assert.match(stderr, /^err\n/);
});

test('several words are an argument vector, and run does not wait for stdin', async () => {
  const args = ['run', '--', 'printf', '%s|', '$HOME', '--help'];
  const { code, stdout } = await cli(args, { keepInputOpen: true });
  assert.deepEqual([code, stdout], [0, '$HOME|--help|']);
});

test('a list option adds to the defaults, unless they are cleared', async () => {
  const outside = makeFolder({ note: 'old\n' });
  const write = ['--', `touch own && echo new > ${outside}/note`];
  assert.equal((await cli(['run', ...write])).code, 1);
  assert.equal(
    (await cli(['run', '--clear', 'allow-write', '--allow-write', outside, ...write])).code,
    1,
  );
  assert.equal(read(outside, 'note'), 'old\n');
  assert.equal((await cli(['run', '--allow-write', outside, ...write])).code, 0);
});

test('--env, --cwd and --shell reach the command', async (t) => {
  setHostEnv(t, { B: 'host', C: 'hidden' });
  const folder = makeFolder();
  const options = ['--env', 'A=1=2', '--env', 'B', '--cwd', folder, '--shell', '/bin/sh'];
  const { stdout } = await cli(['run', ...options, '--', 'echo $A $B $C; pwd']);
  assert.equal(stdout, `1=2 host\n${folder}\n`);
});

test('--json prints one object, with the result or the error', async () => {
  const json = async (...args) => JSON.parse((await cli(['run', '--json', ...args])).stdout);
  const { exitCode, stdout } = await json('--', 'echo out; exit 2');
  assert.deepEqual([exitCode, stdout], [2, 'out\n']);
  assert.equal((await json('--memory', 'lots', '--', 'true')).error.field, 'memoryLimit');
  assert.match((await json('--nope', '--', 'true')).error.message, /--nope/);
});

test('its own failures have their own exit codes', async () => {
  const failures = [
    [124, /time/i, 'run', '--timeout', '0.1', '--', LINGER],
    [125, /--timeout/, 'run', '--timeout', 'soon', '--', 'true'],
    [125, /after "--"/, 'run', 'true'],
    [125, /unknown command/, 'walk'],
    [126, /rm/, 'run', '--', 'exit 0; rm -rf /'],
  ];
  for (const [expected, message, ...args] of failures) {
    const { code, stderr } = await cli(args);
    assert.equal(code, expected, args.join(' '));
    assert.match(stderr, message);
  }
});

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  test(`${signal} is passed on`, async () => {
    const script = `trap 'exit 9' ${signal}; echo up; while :; do sleep 0.05; done`;
    const child = startOnHost(words(['run', '--', script]), { cwd });
    await once(child.stdout, 'data');
    child.kill(signal);
    assert.deepEqual(await once(child, 'exit'), [9, null]);
  });
}

test('the command ends when the reader goes away', async () => {
  const child = startOnHost(words(['run', '--', 'yes']), { cwd });
  await once(child.stdout, 'data');
  child.stdout.destroy();
  assert.deepEqual(await once(child, 'exit'), [141, null]);
});

test('the command has a terminal only when run has one', async () => {
  const args = ['run', '--', 'test -t 0 && test -t 1'];
  assert.equal((await runInTerminal(words(args), { cwd })).code, 0);
  assert.equal((await cli(args)).code, 1);
});

test('explain prints each verdict with its rule', async () => {
  assert.match((await cli(['explain', '~/.ssh/id'])).stdout, /read +refused +denyRead "~\/.ssh"/);
  const answer = JSON.parse((await cli(['explain', '--json', '--deny-write', './a', 'a'])).stdout);
  assert.deepEqual(
    [answer.path, answer.read.allowed, answer.write.allowed],
    [`${cwd}/a`, true, false],
  );
});

test('doctor finds that the boundary holds, and exits with 1 if anything does not', async () => {
  const { code, stdout } = await cli(['doctor', '--json']);
  const { ok, checks } = JSON.parse(stdout);
  const basics = [
    'run',
    'write-outside',
    'read-outside',
    'deny-read',
    'environment',
    'network',
    'timeout',
  ];
  for (const name of basics) {
    const { outcome, detail } = checks.find((check) => check.name === name);
    assert.equal(outcome, 'held', `${name}: ${detail}`);
  }
  const failed = checks.some((check) => check.outcome === 'failed');
  assert.deepEqual([ok, code], failed ? [false, 1] : [true, 0]);
});

test('--help and --version', async () => {
  assert.match((await cli(['run', '--help'])).stdout, /adds to its list/);
  assert.equal((await cli(['--version'])).stdout, `${manifest.version}\n`);
});
