// Has the kernel seem to refuse the memory limit of a command's cgroup.
import './support/own-root.mjs';
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import { makeFolder } from '../api/support/fixture.mjs';
import { mayMakeMemoryCgroups } from '../api/support/machine.mjs';
import { Faults } from './support/injection.mjs';

const skip = !mayMakeMemoryCgroups() && 'this process may make no cgroups';

test('a limit whose cgroup write is refused is reported as monitored', { skip }, async () => {
  const faults = new Faults(makeFolder());
  const entry = path.join(faults.package, 'dist/index.js');
  const { QimingSandbox } = createRequire(entry)(entry);

  async function runRefusing(files) {
    const sandbox = new QimingSandbox();
    const before = sandbox.getStatus();
    assert.equal(before.enforcement.memory, 'enforced', JSON.stringify(before.notes));
    faults.refuse(files);
    const config = { memoryLimit: '64m', unenforced: 'strict' };
    const result = await sandbox.execute('true', makeFolder(), config);
    faults.refuse('');
    await sandbox.cleanup();
    assert.deepEqual([result.exitCode, result.unenforced], [0, []]);
    return sandbox.getStatus();
  }

  assert.equal((await runRefusing('')).enforcement.memory, 'enforced');
  assert.ok(!faults.fired);
  const { enforcement, notes } = await runRefusing('memory.');
  assert.ok(faults.fired);
  assert.equal(enforcement.memory, 'monitored');
  assert.ok(notes.some(({ problem }) => /refused.*memory/.test(problem)));
});
