import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { setUp } from './support/fixture.mjs';
import { makeMark } from './support/leftovers.mjs';
import { BE_SEEN, breachOf, python } from './support/limits.mjs';

const sleepers = (count, time = 600) => `for i in {1..${count}}; do sleep ${time} & done`;

test('a breach names the limit and the peak, has the output so far, and ends the tree', async (t) => {
  const { run, output } = setUp(t);
  const { mark, marked } = makeMark();
  const command = `echo before; ulimit -u hard; ${sleepers(30, mark)}`;
  const error = await breachOf('processLimit', run(`${command}; wait`, { processLimit: 10 }));
  const [, peak] = error.message.match(/of 10 \(peak (\d+) /);
  assert(peak >= 10 && peak <= 31, error.message);
  assert.equal(error.result.stdout, 'before\n');
  assert.deepEqual(marked(), []);
  await output(`${command}; sleep 0.3`, { processLimit: 40 });
  await output(`${command}; sleep 0.3`, { processLimit: null });
});

test('threads count', async (t) => {
  const { run, output } = setUp(t);
  const threads = `
try:
    for _ in range(30): threading.Thread(target=time.sleep, args=[600], daemon=True).start()
except RuntimeError: pass
`;
  await breachOf('processLimit', run(python(`${threads}time.sleep(600)`), { processLimit: 10 }));
  await output(python(threads + BE_SEEN), { processLimit: 40 });
});

test('orphans in sessions of their own count', async (t) => {
  const command = 'for i in {1..30}; do (setsid sleep 600 &); done; sleep 600';
  await breachOf('processLimit', setUp(t).run(command, { processLimit: 10 }));
});

test("exactly the limit is allowed, and the sandbox's own processes are no part of it", async (t) => {
  const { output } = setUp(t);
  await output(['sleep', '0.2'], { processLimit: 1 });
  await output(`${sleepers(4, 0.3)}; wait`, { processLimit: 5 });
});

test('processes that have ended do not count', async (t) => {
  await setUp(t).output('for i in {1..200}; do /bin/true; done', { processLimit: 5 });
});

test("a breach spares the session's other commands", async (t) => {
  const { run, spawn } = setUp(t, { config: { processLimit: 10 } });
  const neighbour = spawn(`${sleepers(6)}; echo up; read -r; /bin/echo alive`);
  await once(neighbour.stdout, 'data');
  await breachOf('processLimit', run(`${sleepers(30)}; wait`));
  neighbour.stdin.end('\n');
  assert.equal((await neighbour.result).stdout, 'up\nalive\n');
});
