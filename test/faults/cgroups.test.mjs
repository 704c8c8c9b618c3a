// Has the kernel seem to refuse each write to a command's cgroup in turn.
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

  async function runWith(fault) {
    const sandbox = new QimingSandbox();
    faults.arm();
    const before = sandbox.getStatus();
    assert.equal(before.enforcement.memory, 'enforced', JSON.stringify(before.notes));
    faults.arm(fault);
    const config = { memoryLimit: '64m', unenforced: 'strict' };
    const result = await sandbox.execute('true', makeFolder(), config).catch(() => undefined);
    const { seen } = faults;
    faults.arm();
    await sandbox.cleanup();
    return { result, seen, status: sandbox.getStatus() };
  }

  const { seen, status } = await runWith();
  assert.equal(status.enforcement.memory, 'enforced');
  const inHelper = new Map(seen.filter(({ place }) => place % 2).map((it) => [it.place, it]));
  const ofFiles = [...inHelper.values()].filter((it) => /posix\/io\.c/.test(faults.describe(it)));
  const lowered = [];
  for (const fault of seen.filter(
    (it) => it.call <= 8 && ofFiles.some(({ place }) => place === it.place),
  )) {
    const { result, status: after } = await runWith(fault);
    if (!result || after.enforcement.memory === 'enforced') continue;
    assert.equal(after.enforcement.memory, 'monitored');
    assert.ok(after.notes.some(({ problem }) => /refused.*memory/.test(problem)));
    assert.deepEqual(result.unenforced, []);
    lowered.push(fault);
    break;
  }
  assert.equal(lowered.length, 1);
});
