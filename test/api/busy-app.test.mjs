// An app that is stopped, or whose event loop is blocked, holds up nobody else.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { exists, makeFolder, read, setUp } from './support/fixture.mjs';
import { packageRoot } from './support/processes.mjs';

const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

/** Starts another app, which has `sandbox` and `workspace`, and waits for its first output. */
async function otherApp(t, workspace, program) {
  const code = `const sandbox = new (require('@qiming/sandbox-native').QimingSandbox)();
    const workspace = process.argv[1]; const up = () => fs.writeSync(1, 'up');
    (async () => { ${program} })()`;
  const app = spawn(process.execPath, ['-e', code, workspace], { cwd: packageRoot });
  t.after(() => app.kill('SIGKILL'));
  await once(app.stdout, 'data');
  return app;
}

async function until(condition) {
  while (!condition()) await sleep(10);
}

test('a stopped app with many refusals holds up neither its command nor others there', async (t) => {
  const { workspace, output } = setUp(t);
  const script = `echo up; until test -e go; do sleep 0.01; done
    touch $(seq -f %g.pem 900) 2>/dev/null; touch done`;
  const app = await otherApp(
    t,
    workspace,
    `const { violations } = await sandbox.execute(${JSON.stringify(script)}, workspace, { onOutput: up });
     fs.writeFileSync(workspace + '/count', String(violations.length))`,
  );
  app.kill('SIGSTOP');
  await output('touch go; until test -e done; do touch a; mv a b; done', { timeout: 60 });
  app.kill('SIGCONT');
  await once(app, 'exit');
  assert.equal(read(workspace, 'count'), '900');
});

test('one app works on while another is stopped at random points', async (t) => {
  const { sandbox, workspace, output } = setUp(t);
  await sandbox.openSession('s', { workspace });
  const script = 'mkdir -p d; touch d/a $(seq -f %g.key 50) 2>/dev/null; mv d e; rm -r e';
  const app = await otherApp(
    t,
    makeFolder(),
    `await sandbox.openSession('s', { workspace }); up();
     const forever = async (work) => { for (;;) await work(); };
     forever(() => sandbox.execute(${JSON.stringify(script)}, workspace));
     forever(() => sandbox.writeFile('s', 'large', Buffer.alloc(4 << 20)));`,
  );
  for (let round = 0, seed = 7; round < 25; round++) {
    seed = (seed * 75) % 65537;
    await sleep(seed % 20);
    app.kill('SIGSTOP');
    // A wait for the stopped app would run out, and fail the call.
    await output(
      `git init -q r${round}; touch a; mv a b; f=$(mktemp -p /tmp); mv $f $f.2; rm $f.2`.replaceAll(
        ';',
        ' &&',
      ),
    );
    await sandbox.writeFile('s', 'note', `${round}`);
    app.kill('SIGCONT');
  }
  assert.equal(read(workspace, 'note'), '24');
});

test('a command that waits for a stopped app in its own workspace obeys its timeout and signal', async (t) => {
  const { workspace, run } = setUp(t);
  const app = await otherApp(
    t,
    workspace,
    `await sandbox.openSession('s', { workspace }); up();
     for (;;) await sandbox.writeFile('s', 'large', Buffer.alloc(64 << 20));`,
  );
  // The draft exists only while the app holds the lock.
  const isWriting = () => fs.readdirSync(workspace).some((name) => name.startsWith('.qiming-'));
  do {
    app.kill('SIGCONT');
    await until(isWriting);
    app.kill('SIGSTOP');
    await sleep(200);
  } while (!isWriting());
  await assert.rejects(run('touch a', { timeout: 0.3 }), { code: 'TIMEOUT', message: /was ended/ });
  await assert.rejects(run('touch a', { signal: AbortSignal.timeout(300) }), {
    name: 'AbortError',
  });
  assert(!exists(workspace, 'a'));
  app.kill('SIGKILL');
  assert.equal((await run('touch a')).exitCode, 0);
});

test("time spent waiting for the app to read is not the command's, and other time is", async (t) => {
  const { run } = setUp(t);
  const whileBlocked = async (script) => {
    let up;
    const started = new Promise((resolve) => {
      up = resolve;
    });
    const result = run(`echo up; sleep 0.1; ${script}`, { timeout: 2, onOutput: up });
    await started;
    block(3000);
    return result;
  };
  assert.equal((await whileBlocked('head -c 1000000 /dev/zero')).stdout.length, 1000003);
  await assert.rejects(whileBlocked('sleep 2.5'), { code: 'TIMEOUT' });
  await assert.rejects(run('yes', { timeout: 0.3, maxOutputBytes: 100 }), { code: 'TIMEOUT' });
});
