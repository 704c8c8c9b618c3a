import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { test } from 'node:test';
import { SandboxError } from '@qiming/sandbox-native';
import { exists, failureOf, home, setUp, writeFiles } from './support/fixture.mjs';
import { LINGER } from './support/processes.mjs';

test('a command that ran resolves with its output and exit code', async (t) => {
  const result = await setUp(t).run('echo out; echo err >&2; exit 3');
  const { exitCode, stdout, stderr, signal, truncated, sandboxed, violations } = result;
  assert.deepEqual([exitCode, stdout, stderr, signal], [3, 'out\n', 'err\n', null]);
  assert.deepEqual([truncated, sandboxed, violations], [false, true, []]);
  assert(result.duration >= 0 && Array.isArray(result.unenforced));
});

test('a signal gives 128 + n and its name', async (t) => {
  const { exitCode, signal } = await setUp(t).run('kill -TERM $$');
  assert.deepEqual([exitCode, signal], [143, 'SIGTERM']);
});

test('an array runs with no shell', async (t) => {
  assert.equal(await setUp(t).output(['printf', '%s|', '$HOME', 'a b', '']), '$HOME|a b||');
});

test('a program that is missing is named', async (t) => {
  const missing = setUp(t).run(['no-such-program']);
  await assert.rejects(missing, { code: 'EXECUTION_FAILED', message: /no-such-program/ });
});

test('the shell is bash unless another is given', async (t) => {
  const { output, workspace } = setUp(t);
  writeFiles(workspace, { shell: '#!/bin/sh\necho "mine $1"\n' });
  assert.match(await output('echo $BASH_VERSION'), /^\d/);
  assert.equal(await output('true', { shell: `${workspace}/shell` }), 'mine -c\n');
  assert.equal(await output('echo ok', { shell: 'sh' }), 'ok\n');
});

test('cwd may be relative, or start with ~', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const before = process.cwd();
  t.after(() => process.chdir(before));
  process.chdir(home);
  const name = workspace.slice(home.length + 1);
  for (const cwd of [name, `~/${name}`]) {
    assert.equal((await sandbox.execute('pwd', cwd)).stdout, `${workspace}\n`);
  }
});

test('stdin is empty unless it is given', async (t) => {
  const { output } = setUp(t);
  assert.equal(await output('cat'), '');
  assert.equal(await output('cat', { stdin: '' }), '');
  assert.equal(await output('cat', { stdin: '你\0好' }), '你\0好');
  assert.equal(await output('wc -c', { stdin: new Uint8Array(5 << 20) }), `${5 << 20}\n`);
  assert.equal(await output('echo unread', { stdin: new Uint8Array(5 << 20) }), 'unread\n');
});

test('a command of 1 MB works', async (t) => {
  const command = `text=${'x'.repeat(1 << 20)}; echo $((\${#text})); cat`;
  assert.equal(await setUp(t).output(command, { stdin: 'input' }), `${1 << 20}\ninput`);
});

test('output keeps a BOM, and bad UTF-8 becomes U+FFFD', async (t) => {
  let heard = '';
  const onOutput = (text) => (heard += text);
  const stdout = await setUp(t).output(String.raw`printf '\xef\xbb\xbfa\xffb\xe4'`, { onOutput });
  assert.deepEqual([stdout, heard], Array(2).fill('\ufeffa\ufffdb\ufffd'));
});

test('onOutput gets whole characters, by stream', async (t) => {
  const heard = { stdout: '', stderr: '' };
  const onOutput = (text, stream) => (heard[stream] += text);
  await setUp(t).run(String.raw`printf '\xe4\xb8'; echo e >&2; sleep 0.05; printf '\xad'`, {
    onOutput,
  });
  assert.deepEqual(heard, { stdout: '中', stderr: 'e\n' });
});

test('an onOutput that throws or rejects ends the command', async (t) => {
  const { run } = setUp(t);
  const cause = new Error('handler');
  const throws = () => {
    throw cause;
  };
  for (const onOutput of [throws, async () => throws()]) {
    await assert.rejects(run(LINGER, { onOutput }), { code: 'EXECUTION_FAILED', cause });
  }
});

test('past maxOutputBytes the head and the tail are kept', async (t) => {
  const { stdout, truncated } = await setUp(t).run('seq 100000', { maxOutputBytes: 1000 });
  assert(truncated && stdout.length < 2000);
  assert.match(stdout, /^1\n2\n.*\n100000\n$/s);
});

test('a timeout rejects with a result', async (t) => {
  const error = await failureOf(setUp(t).run(LINGER, { timeout: 0.2 }));
  assert(error instanceof SandboxError);
  assert.deepEqual([error.code, typeof error.result.stdout], ['TIMEOUT', 'string']);
});

test('an abort rejects as Node does, with the output so far', async (t) => {
  const controller = new AbortController();
  const { signal } = controller;
  const error = await failureOf(
    setUp(t).run(LINGER, { signal, onOutput: () => controller.abort('why') }),
  );
  const { name, code, cause, result } = error;
  assert.deepEqual([name, code, cause, result.stdout], ['AbortError', 'ABORT_ERR', 'why', 'up\n']);
});

test('a signal that is already aborted runs nothing', async (t) => {
  const { run, workspace } = setUp(t);
  await assert.rejects(run('touch ran', { signal: AbortSignal.abort() }), { name: 'AbortError' });
  assert(!exists(workspace, 'ran'));
  const { signal } = new AbortController();
  await run('touch ran', { signal });
  assert(exists(workspace, 'ran'));
  assert.deepEqual(getEventListeners(signal, 'abort'), []);
});

test('sandbox: false is refused', async (t) => {
  const { run } = setUp(t);
  await assert.rejects(run('true', { sandbox: false }), { code: 'PERMISSION_DENIED' });
  assert((await run('true', { sandbox: true })).sandboxed);
});

test('the screen refuses destructive commands by their words', async (t) => {
  const { run, succeeds } = setUp(t);
  // Each stands behind an exit, so that none would do harm if the screen let it through.
  for (const words of ['rm -rf /', 'rm -rf ~', 'mkfs.ext4 /dev/sdzz9', 'dd if=a of=/dev/sdzz9']) {
    await assert.rejects(run(`exit 0; ${words}`), { code: 'PERMISSION_DENIED' }, words);
  }
  assert(await succeeds('exit 0; echo "rm -rf /"; rm -rf ./build; dd if=a of=/dev/null'));
});

test('many commands at once each get their own output', async (t) => {
  const { output } = setUp(t);
  const numbers = Array.from({ length: 40 }, (_, index) => `${index}`);
  assert.deepEqual(await Promise.all(numbers.map((stdin) => output('cat', { stdin }))), numbers);
});
