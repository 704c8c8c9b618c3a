import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { exists, setUp } from './support/fixture.mjs';
import { node } from './support/processes.mjs';

const a = { sessionId: 'a' };
const b = { sessionId: 'b' };

test('a session keeps its TMPDIR under any rules, and no other reaches it', async (t) => {
  const { output, succeeds, outside } = setUp(t);
  const file = await output('echo kept > "$TMPDIR/f"; printf %s "$TMPDIR/f"', a);
  assert.equal(await output(`cat ${file}`, { ...a, allowWrite: [outside] }), 'kept\n');
  assert(!(await succeeds(`cat ${file}`, b)));
  assert(!(await succeeds('cat "$TMPDIR/f"')));
});

test('a session keeps its localhost under any rules, and no other reaches it', async (t) => {
  const { spawn, succeeds, outside } = setUp(t);
  const serve = `const server = require('net').createServer((s) => s.on('error', () => {}).end());
    server.listen(0, '127.0.0.1', () => console.log(server.address().port))`;
  const port = Number(await once(spawn(node(serve), a).stdout, 'data'));
  const connect = `: < /dev/tcp/127.0.0.1/${port}`;
  assert(await succeeds(connect, a));
  assert(await succeeds(connect, { ...a, allowWrite: [outside] }));
  assert(!(await succeeds(connect, b)));
});

test("its workspace and env hold for its commands, under the call's", async (t) => {
  const { sandbox, output, succeeds, workspace, outside } = setUp(t);
  await sandbox.openSession('a', { workspace, env: { A: '1', B: '2', C: '3' } });
  await output('mkdir sub');
  assert.equal((await sandbox.execute('touch ../up', `${workspace}/sub`, a)).exitCode, 0);
  assert.equal(await output('echo $A$B$C', { ...a, env: { B: 'x', C: undefined } }), '1x\n');
  assert(!(await succeeds(`cat ${outside}/note`, a)));
  const moved = await sandbox.execute('cat note', outside, { ...a, workspace: outside });
  assert.equal(moved.stdout, 'private\n');
});

test('opening it again replaces its options, also when not awaited', async (t) => {
  const { sandbox, output, succeeds, workspace } = setUp(t);
  await sandbox.openSession('a', { workspace, env: { A: '1' } });
  assert(await succeeds('touch one "$TMPDIR/kept"', a));
  sandbox.openSession('a', { workspace, config: { allowWrite: [] } });
  assert(!(await succeeds('touch two', a)));
  assert.equal(await output('echo "[$A]"; ls "$TMPDIR"', a), '[]\nkept\n');
});

test('a failure fails the commands that waited, and opens nothing', async (t) => {
  const { sandbox, run, workspace } = setUp(t);
  const opening = sandbox.openSession('a', { workspace, config: { memoryLimit: 'lots' } });
  const calls = [opening, run('touch ran', a)];
  await Promise.all(calls.map((call) => assert.rejects(call, { field: 'memoryLimit' })));
  assert.deepEqual([exists(workspace, 'ran'), sandbox.listSessions()], [false, []]);
});

test('a failure leaves an open session as it was', async (t) => {
  const { sandbox, output, workspace } = setUp(t);
  await sandbox.openSession('a', { workspace, env: { A: '1' } });
  await assert.rejects(sandbox.openSession('a', { workspace, config: { nope: 1 } }));
  assert.equal(await output('echo $A', a), '1\n');
});

test('the first command does not fix the workspace of later ones', async (t) => {
  const { sandbox, run, outside } = setUp(t);
  await run('true', a);
  assert.equal((await sandbox.execute('cat note', outside, a)).stdout, 'private\n');
});
