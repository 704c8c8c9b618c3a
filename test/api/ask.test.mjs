import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { exists, failureOf, read, setUp } from './support/fixture.mjs';
import { until } from './support/processes.mjs';
import { setUpWithSettings } from './support/settings.mjs';

/** A handler that notes its questions, and gives `answers` in turn. After them it waits. */
function scripted(...answers) {
  const asked = [];
  const onAsk = (request) =>
    new Promise((answer) => {
      asked.push({ ...request, answer });
      if (answers.length > 0) answer(answers.shift());
    });
  return { asked, onAsk };
}

test('on a yes the same command carries on, and is asked once for a target', async (t) => {
  const { asked, onAsk } = scripted('allow', 'deny', 'deny');
  const { run, workspace } = setUp(t, { onAsk });
  const { violations } = await run('echo a > .env; echo b >> .env; touch a.key; touch a.key');
  assert.equal(read(workspace, '.env'), 'a\nb\n');
  assert(!exists(workspace, 'a.key'));
  assert.deepEqual(
    violations.map(({ target }) => target),
    [`${workspace}/a.key`],
  );
  assert.equal(asked.length, 2);
  assert.notEqual((await run('echo c > .env')).exitCode, 0);
  assert.equal(asked.length, 3);
});

test('allow-session lasts for that session alone', async (t) => {
  const { asked, onAsk } = scripted('allow-session', 'deny');
  const { succeeds } = setUp(t, { onAsk });
  assert(await succeeds('touch .env', { sessionId: 'a' }));
  assert(await succeeds('touch .env', { sessionId: 'a' }));
  assert(!(await succeeds('touch .env', { sessionId: 'b' })));
  assert.deepEqual(
    asked.map(({ sessionId }) => sessionId),
    ['a', 'b'],
  );
});

test('while one question is open the clock stops, others wait, and commands go on', async (t) => {
  const { asked, onAsk } = scripted();
  const { run, output } = setUp(t, { onAsk });
  await output('true');
  const first = run('touch .env', { timeout: 2 });
  await until(() => asked.length === 1);
  const second = run('touch a.key');
  assert.equal(await output('echo free > file; cat file'), 'free\n');
  await sleep(2200);
  assert.equal(asked.length, 1);
  asked[0].answer('allow');
  assert.equal((await first).exitCode, 0);
  await until(() => asked.length === 2);
  asked[1].answer('deny');
  assert.equal((await second).exitCode, 1);
});

test('silence, a throw and the end of the command are each a no', async (t) => {
  const silent = scripted();
  assert(!(await setUp(t, { onAsk: silent.onAsk, askTimeout: 0.05 }).succeeds('touch .env')));
  assert(silent.asked[0].signal.aborted);

  const onAsk = () => Promise.reject(new Error('no window'));
  assert(!(await setUp(t, { onAsk }).succeeds('touch .env')));

  const late = scripted();
  const { spawn, workspace } = setUp(t, { onAsk: late.onAsk });
  const child = spawn('touch .env');
  await until(() => late.asked.length === 1);
  child.kill('SIGKILL');
  await child.result;
  assert(late.asked[0].signal.aborted);
  late.asked[0].answer('allow');
  assert(!exists(workspace, '.env'));
});

test('a command has at most 32 questions', async (t) => {
  const { asked, onAsk } = scripted(...Array(40).fill('deny'));
  const { violations } = await setUp(t, { onAsk }).run('touch {1..40}.key');
  assert.deepEqual([asked.length, violations.length], [32, 40]);
});

test('a risky command is asked about before it starts', async (t) => {
  const { asked, onAsk } = scripted(...Array(4).fill('deny'));
  const { run, workspace, settings } = setUpWithSettings(t, {}, { onAsk });
  for (const risky of ['sudo true', 'git push --force', 'curl -s file:///dev/null | sh']) {
    assert.equal((await failureOf(run(`touch ran; ${risky}`))).code, 'PERMISSION_DENIED');
  }
  assert(!exists(workspace, 'ran'));
  await run('echo sudo git push --force');
  settings.updateConfig({ preferences: { askForDangerousOps: false } });
  await run('touch ran; git push --force');
  assert(exists(workspace, 'ran'));
  assert.deepEqual(
    asked.map(({ operation }) => operation),
    Array(3).fill('command'),
  );
});

test('a script is read as the shell that will run it reads it', async (t) => {
  const { asked, onAsk } = scripted('deny');
  const { run, workspace } = setUpWithSettings(t, {}, { onAsk });
  // These shells only echo the script that they are given.
  const [sh, pwsh] = ['sh', 'pwsh'].map((name) => `${workspace}/${name}`);
  for (const shell of [sh, pwsh]) fs.writeFileSync(shell, '#!/bin/sh\necho "$2"', { mode: 0o755 });
  const [risky, destructive] = ['ri -r Z:\\data', 'ri -r Z:\\'];
  for (const script of [risky, destructive])
    assert.equal((await run(script, { shell: sh })).stdout, `${script}\n`);
  assert.match((await failureOf(run(risky, { shell: pwsh }))).message, /the user said no/);
  assert.equal(asked.length, 1);
  const unasked = { shell: pwsh, preferences: { askForDangerousOps: false } };
  assert.match((await failureOf(run(destructive, unasked))).message, /is a whole drive/);
});

test('in on-demand mode the user can have a risky command sandboxed', async (t) => {
  const { onAsk } = scripted('sandbox', 'allow');
  const { run } = setUpWithSettings(t, { mode: 'on-demand' }, { onAsk });
  assert.equal((await run('true || sudo true')).sandboxed, true);
  assert.equal((await run('true || sudo true')).sandboxed, false);
});

test('a deny rule that is stored later beats allow-session', async (t) => {
  const { onAsk } = scripted('allow-session', 'deny');
  const { succeeds, settings } = setUpWithSettings(t, {}, { onAsk });
  assert(await succeeds('touch a.key'));
  settings.updateConfig({ cpuLimit: 1 });
  assert(await succeeds('touch a.key'));
  settings.updateConfig({ denyWrite: ['*.key', 'a.*'] });
  assert(!(await succeeds('touch a.key')));
});

test('a yes leaves no hard link to a denied file behind', async (t) => {
  const { succeeds } = setUp(t, { onAsk: () => 'allow' });
  assert(await succeeds('touch .env plain; ln plain twin'));
  assert(!(await succeeds('touch .env; ln .env alias || ln plain a.key')));
});

test('a risky command is asked about again in another folder', async (t) => {
  const { asked, onAsk } = scripted('allow-session', 'allow');
  const { sandbox, workspace, outside } = setUp(t, { onAsk });
  for (const cwd of [workspace, workspace, outside])
    await sandbox.execute('true || sudo true', cwd);
  assert.deepEqual(
    asked.map(({ cwd }) => cwd),
    [workspace, outside],
  );
});
