import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setUp } from './support/fixture.mjs';

test('it names the back end and the strength of each rule', (t) => {
  const { enabled, mode, platform, available, type, shell, enforcement, notes } =
    setUp(t).sandbox.getStatus();
  assert.deepEqual([enabled, mode, platform, available], [true, 'all', process.platform, true]);
  assert.notEqual(type, 'none');
  assert.match(shell, /sh$/);
  const rules = ['cpu', 'files', 'memory', 'network', 'patterns', 'processes'];
  assert.deepEqual(Object.keys(enforcement).sort(), rules);
  for (const note of notes) assert(note.problem && note.fix);
});

test("a weak rule is named in the result, and refused under 'strict'", async (t) => {
  const { sandbox, run } = setUp(t);
  const { unenforced } = await run('true');
  for (const [rule, strength] of Object.entries(sandbox.getStatus().enforcement)) {
    if (rule !== 'network') assert.equal(unenforced.includes(rule), strength === 'partial', rule);
  }
  const strict = run('true', { unenforced: 'strict' });
  if (unenforced.length > 0) await assert.rejects(strict, { code: 'SANDBOX_UNAVAILABLE' });
  else await strict;
});
