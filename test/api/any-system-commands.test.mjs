import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { SandboxConfigManager } from '@qiming/sandbox-native';
import { js, needs, setUpAnywhere, UNDER_WINE } from './support/any-system.mjs';
import { exists, failureOf, makeFolder, setHostEnv, windows } from './support/fixture.mjs';
import { packageRoot, until } from './support/processes.mjs';

const FOREVER = 'console.log("up"); setInterval(() => {}, 1000);';

/** Starts a process in a session of its own, which writes "beat" for as long as it lives. */
const LEAVE_CHILD = `
  const beat = "setInterval(() => require('fs').appendFileSync('beat', 'x'), 20)";
  require('child_process').spawn(process.execPath, ['-e', beat], { detached: true, stdio: 'ignore' }).unref();
  while (!require('fs').existsSync('beat'));`;

async function hasStopped(workspace) {
  const size = () => fs.statSync(path.join(workspace, 'beat')).size;
  const before = size();
  await sleep(500);
  return size() === before;
}

test('a script runs in the shell, in its cwd, and gives its streams and exit code', async (t) => {
  const { run, workspace } = setUpAnywhere(t);
  const result = await run(`echo out&& echo err>&2&& ${windows ? 'cd' : 'pwd'}&& exit 7`);
  assert.deepEqual(result.stdout.trim().split(/\r?\n/), ['out', workspace]);
  assert.deepEqual([result.stderr.trim(), result.exitCode, result.signal], ['err', 7, null]);
  assert.equal(result.sandboxed, true);
});

test('a script may have several lines, and be long', async (t) => {
  const { output } = setUpAnywhere(t);
  const comments = `${windows ? 'rem' : '#'} ${'x'.repeat(1000)}\n`.repeat(150);
  assert.deepEqual((await output(`echo one\n${comments}echo two`)).split(/\s+/), [
    'one',
    'two',
    '',
  ]);
});

test('the words of an array arrive as they are', async (t) => {
  const { output } = setUpAnywhere(t);
  const words = [
    '',
    'a b',
    '"',
    'a\\',
    'a b\\',
    '\\"',
    '%PATH%',
    '$HOME',
    '^&|<>',
    '中文 😀',
    'a\nb',
  ];
  const echo = js('console.log(JSON.stringify(process.argv.slice(1)))', ...words);
  assert.deepEqual(JSON.parse(await output(echo)), words);
});

test('a program that is not there fails to start, and says so', async (t) => {
  const error = await failureOf(setUpAnywhere(t).run(['no-such-program']));
  assert.deepEqual([error.code, error.cause.code], ['EXECUTION_FAILED', 'ENOENT']);
});

test('input arrives and ends, and large output comes whole', async (t) => {
  const stdin = '中文 line\n'.repeat(100_000);
  const copy = js('process.stdin.pipe(process.stdout)');
  assert.ok((await setUpAnywhere(t).output(copy, { stdin })) === stdin);
});

test("the host's variables stay out, and the caller's come in", async (t) => {
  setHostEnv(t, { QIMING_TEST_SECRET: 'host' });
  const { output } = setUpAnywhere(t);
  const show = js('console.log(process.env.QIMING_TEST_SECRET)');
  assert.equal(await output(show), 'undefined\n');
  assert.equal(await output(show, { env: { QIMING_TEST_SECRET: '密' } }), '密\n');
});

test('a session has a temporary folder of its own, until cleanup', async (t) => {
  const { output, sandbox } = setUpAnywhere(t);
  const temp = async (sessionId) =>
    (await output(js("console.log(require('os').tmpdir())"), { sessionId })).trim();
  const first = await temp('a');
  assert.equal(await temp('a'), first);
  assert.notEqual(await temp('b'), first);
  assert.ok(exists(first));
  await sandbox.cleanup('a');
  assert.ok(!exists(path.dirname(first)));
});

test('commands run side by side', async (t) => {
  const { output } = setUpAnywhere(t);
  const numbers = Array.from({ length: 12 }, (_, index) => `n${index}`);
  const outputs = await Promise.all(numbers.map((number) => output(`echo ${number}`)));
  assert.deepEqual(outputs.join('').trim().split(/\s+/), numbers);
});

test('a timeout ends the command, and keeps its output', async (t) => {
  const { run, output } = setUpAnywhere(t);
  await output(js(''));
  const error = await failureOf(run(js(FOREVER), { timeout: 4 }));
  assert.deepEqual([error.code, error.result.stdout], ['TIMEOUT', 'up\n']);
});

test('all that a command started ends with it', async (t) => {
  const { output, workspace } = setUpAnywhere(t);
  await output(js(LEAVE_CHILD));
  assert.ok(await hasStopped(workspace));
});

test('an abort ends the whole tree, and kill names its signal', async (t) => {
  const { spawn, workspace } = setUpAnywhere(t);
  const controller = new AbortController();
  const aborted = spawn(js(LEAVE_CHILD + FOREVER), { signal: controller.signal });
  await once(aborted.stdout, 'data');
  assert.ok(!(await hasStopped(workspace)));
  controller.abort();
  assert.equal((await failureOf(aborted.result)).name, 'AbortError');
  assert.ok(await hasStopped(workspace));

  const killed = spawn(js(FOREVER));
  await once(killed.stdout, 'data');
  killed.kill();
  const { exitCode, signal } = await killed.result;
  assert.deepEqual([exitCode, signal], [143, 'SIGTERM']);
});

test("the host's death ends its commands, and its folders go", async () => {
  const workspace = makeFolder();
  const command = js(
    `${LEAVE_CHILD} console.log(require('os').tmpdir()); setInterval(() => {}, 999)`,
  );
  const script = `
    const [command, cwd] = JSON.parse(process.argv[1]);
    new (require('@qiming/sandbox-native').QimingSandbox)().execute(command, cwd, {
      unenforced: 'report', onOutput: (text) => console.log(text.trim()) });`;
  const [program, ...args] = js(script, JSON.stringify([command, workspace]));
  const host = spawn(program, args, { cwd: packageRoot, stdio: ['ignore', 'pipe', 'ignore'] });
  const temp = String(await once(host.stdout, 'data')).trim();
  assert.ok(exists(temp));
  host.kill('SIGKILL');
  await until(() => !exists(path.dirname(temp)));
  assert.ok(await hasStopped(workspace));
});

test('a terminal has its size, and takes keys', async (t) => {
  const script = `
    console.log('size', process.stdout.columns, process.stdout.rows);
    process.stdin.on('data', (keys) => process.exit(String(keys).includes('yes') ? 5 : 6));`;
  const child = setUpAnywhere(t).spawn(js(script), { pty: { cols: 93, rows: 31 }, timeout: 60 });
  let shown = '';
  child.stdout.on('data', (bytes) => {
    shown += bytes;
  });
  await until(() => /size.+93.+31/s.test(shown));
  child.stdin.write('yes\r');
  assert.equal((await child.result).exitCode, 5);
});

test('a command is ended past memoryLimit, and runs within it', needs('memory'), async (t) => {
  const { run, succeeds } = setUpAnywhere(t);
  const hold = js('const held = Buffer.alloc(400 << 20, 1); setTimeout(() => held.length, 700)');
  assert.equal((await failureOf(run(hold, { memoryLimit: '200m' }))).code, 'RESOURCE_LIMIT');
  assert.ok(await succeeds(hold, { memoryLimit: '1g' }));
});

test('a command is ended past processLimit, and runs within it', needs('processes'), async (t) => {
  const { run, succeeds } = setUpAnywhere(t);
  const crowd = js(`for (let i = 0; i < 16; i++) require('child_process').spawn(
    process.execPath, ['-e', 'setTimeout(() => {}, 2000)'], { stdio: 'inherit' })`);
  assert.equal((await failureOf(run(crowd, { processLimit: 14 }))).code, 'RESOURCE_LIMIT');
  assert.ok(await succeeds(crowd, { processLimit: 500 }));
});

test('a command gets no more of the processor than cpuLimit', needs('cpu'), async (t) => {
  const burn = js(
    'for (let used = {}; !(used.user + used.system > 6e5); ) used = process.cpuUsage()',
  );
  const { resources, duration } = await setUpAnywhere(t).run(burn, { cpuLimit: 0.25 });
  assert.ok(resources.cpuMs > 500 && resources.cpuMs / duration < 0.45, `${resources.cpuMs}`);
});

test('settings are stored, and their mode decides what is sandboxed', async (t) => {
  const file = path.join(makeFolder(), '设置', 'settings.db');
  const first = new SandboxConfigManager({ path: file });
  first.updateConfig({ mode: 'off', denyRead: ['~/私密'] });
  first.close();
  const settings = new SandboxConfigManager({ path: file });
  assert.deepEqual(settings.getConfig().filesystem.denyRead, ['~/私密']);
  const { run, sandbox } = setUpAnywhere(t, { settings });
  const direct = await run('echo a');
  settings.setMode('all');
  const confined = await run('echo b');
  await sandbox.cleanup();
  settings.close();
  assert.deepEqual([direct.sandboxed, direct.stdout.trim()], [false, 'a']);
  assert.deepEqual([confined.sandboxed, confined.stdout.trim()], [true, 'b']);
});

test('the default policy runs where it can be held, and is refused elsewhere', async (t) => {
  const { run } = setUpAnywhere(t, { config: {} });
  if (UNDER_WINE) {
    assert.equal((await failureOf(run('echo a'))).code, 'SANDBOX_UNAVAILABLE');
  } else {
    assert.equal((await run('echo a')).stdout.trim(), 'a');
  }
});
