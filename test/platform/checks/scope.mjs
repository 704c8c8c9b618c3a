// For an ordinary user with a systemd of their own, on cgroup v2.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import path from 'node:path';
import { test } from 'node:test';
import { exists, failureOf, read, setHostEnv } from '../../api/support/fixture.mjs';
import { descendantsNamed, LINGER, until } from '../../api/support/processes.mjs';
import { ATTEMPT, setUpHere } from './expected.mjs';

test('a command has its limits in a scope, which goes with the session', async (t) => {
  const { sandbox, spawn, succeeds } = setUpHere(t);
  const limits = { memoryLimit: '64m', cpuLimit: 0.5, processLimit: 20 };
  await once(spawn(LINGER, limits).stdout, 'data');
  await until(() => descendantsNamed('sleep').length === 1);
  const own = read(`/proc/${descendantsNamed('sleep')[0]}/cgroup`).match(/^0::(.*)/m)[1];
  const cgroup = `/sys/fs/cgroup${own}`;
  const scope = path.resolve(cgroup, '../..');
  assert.match(scope, /\/user@\d+\.service\/.*qiming-[^/]+\.scope$/);

  const lift = `echo max >${cgroup}/memory.max`;
  assert.ok(!(await succeeds(lift, { grant: { write: [cgroup] } })));
  const values = ['memory.max', 'cpu.max', 'pids.max'].map((name) => read(cgroup, name).trim());
  assert.deepEqual(values, [`${64 << 20}`, '50000 100000', '20']);
  await sandbox.cleanup();
  await until(() => !exists(scope));
});

test('limits are watched once the bus has gone', async (t) => {
  const { sandbox, outside, run, output } = setUpHere(t);
  assert.equal(sandbox.getStatus().enforcement.memory, 'enforced');
  setHostEnv(t, { DBUS_SESSION_BUS_ADDRESS: `unix:path=${outside}/bus`, XDG_RUNTIME_DIR: outside });
  assert.doesNotMatch(await output('cat /proc/self/cgroup'), /qiming/);
  const error = await failureOf(run([ATTEMPT, 'fill-and-stay', '96'], { memoryLimit: '48m' }));
  assert.equal(error.code, 'RESOURCE_LIMIT');
});
