import assert from 'node:assert/strict';
import { test } from 'node:test';
import { exists, failureOf, setUp } from '../../api/support/fixture.mjs';
import { countsSharedMemory, holdsSignals, host, strengths } from './expected.mjs';

test('the status names the type, the strength of each rule and the fix', (t) => {
  const { type, available, shell, enforcement, notes } = setUp(t).sandbox.getStatus();
  const { memory, cpu, processes, ...rules } = enforcement;
  const said = JSON.stringify(notes, null, 1);
  assert.deepEqual([type, available], [host.type, true], said);
  assert.deepEqual(rules, strengths);
  if (host.limits) assert.deepEqual([memory, cpu, processes], host.limits, said);
  const possible = ['enforced', holdsSignals ? 'monitored' : 'partial'];
  for (const limit of [cpu, processes]) assert.ok(possible.includes(limit), limit + said);
  assert.ok((countsSharedMemory ? possible : ['enforced', 'partial']).includes(memory), said);
  if (host.shell) assert.equal(shell, host.shell);
  const fixes = notes.map(({ fix }) => fix).join('\n');
  if (host.fix) assert.ok(fixes.includes(host.fix), said);
  const flawless = Object.values(enforcement).every((strength) => strength === 'enforced');
  assert.equal(notes.length === 0, flawless, said);
  assert.equal(said.includes('can signal'), !holdsSignals, said);
});

test('`unenforced` refuses a weak rule, or runs and names it', async (t) => {
  const { sandbox, workspace, run } = setUp(t);
  const { enforcement } = sandbox.getStatus();
  const rated = (...kinds) =>
    Object.keys(enforcement).filter((k) => kinds.includes(enforcement[k]));
  const weak = rated('partial', 'none');
  const refusing = { strict: weak, refuse: rated('none'), report: [] };
  for (const [unenforced, causes] of Object.entries(refusing)) {
    const running = run(`touch ${unenforced}`, { unenforced });
    if (causes.length > 0) {
      const error = await failureOf(running);
      assert.equal(error.code, 'SANDBOX_UNAVAILABLE');
      assert.ok(error.message.startsWith(causes[0]), error.message);
    } else {
      assert.deepEqual((await running).unenforced, weak);
    }
    assert.equal(exists(workspace, unenforced), causes.length === 0);
  }
});
