import assert from 'node:assert/strict';
import fs from 'node:fs';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setUp } from './support/fixture.mjs';
import { countDescriptors, descendants } from './support/leftovers.mjs';
import { until } from './support/processes.mjs';

test('200 commands at once over 20 sessions give the right output and leave nothing', async (t) => {
  const { sandbox, spawn, output } = setUp(t);
  await output('true');
  await sandbox.cleanup();
  const before = countDescriptors();

  // Each waits for its input, so all 200 are running at one time.
  const children = Array.from({ length: 200 }, (_, i) =>
    spawn(`echo out ${i}; cat; echo err ${i} >&2; exit ${i}`, { sessionId: `s${i % 20}` }),
  );
  const started = (child) => new Promise((done) => child.once('spawn', done).once('exit', done));
  await Promise.all(children.map(started));
  for (const [i, child] of children.entries()) child.stdin.end(`in ${i}\n`);
  for (const [i, child] of children.entries()) {
    const { exitCode, stderr } = await child.result;
    const expected = [i, `out ${i}\nin ${i}\n`, `err ${i}\n`];
    assert.deepEqual([exitCode, await text(child.stdout), stderr], expected);
  }
  await sandbox.cleanup();
  assert.deepEqual([countDescriptors(), descendants()], [before, []]);
});

test('hundreds of commands in a row, however they end, add no descriptor or process', async (t) => {
  const { run, output } = setUp(t);
  const rounds = async (count) => {
    for (let i = 0; i < count; i++) {
      assert.equal(await output(`echo ${i} > file; cat file -`, { stdin: 'in' }), `${i}\nin`);
      if (i % 20 > 0) continue;
      await assert.rejects(run('sleep 600', { timeout: 0.005 }), { code: 'TIMEOUT' });
      await assert.rejects(run('sleep 600', { signal: AbortSignal.timeout(3) }));
      await assert.rejects(run(['no-such-program']), { code: 'EXECUTION_FAILED' });
    }
  };
  // Helpers that hide their descriptors from this user count as processes only.
  const held = ({ pid }) => {
    try {
      return fs.readdirSync(`/proc/${pid}/fd`).length;
    } catch {
      return 0;
    }
  };
  const census = () => {
    const all = descendants();
    return [countDescriptors(), all.length, all.map(held).reduce((a, b) => a + b, 0)];
  };
  await rounds(22);
  // The next command's process is being made ready meanwhile, so take the most that is seen.
  let before = census();
  await until(() => {
    const now = census();
    before = before.map((count, i) => Math.max(count, now[i]));
    return descendants().filter((p) => /helper/.test(p.words[0])).length >= 4;
  });
  await rounds(302);
  const slack = [4, 0, 10];
  await until(() => census().every((count, i) => count <= before[i] + slack[i]));
  await until(() => descendants().every((p) => p.state !== 'Z'));
});
