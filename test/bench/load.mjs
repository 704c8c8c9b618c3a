// Much output, many commands, and the cost of watching one.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeFolder } from '../api/support/fixture.mjs';
import { cpuMs, longestTurn, pidsBelow, report, sandboxed } from './measure.mjs';
import { race, sidesOf } from './race.mjs';

export default async function (sandbox) {
  const project = makeFolder();
  const echo = async (text, sessionId) =>
    assert.equal(
      (await sandboxed(sandbox, `echo ${text}`, project, { sessionId })).stdout,
      `${text}\n`,
    );

  const quiet = sandbox.spawn('echo up; sleep 600 & sleep 600', project);
  await once(quiet.stdout, 'data');
  await sleep(1000);
  const watchers = pidsBelow();
  const before = cpuMs(watchers);
  await sleep(4000);
  report('watching a quiet command', (cpuMs(watchers) - before) / 40, '% core', 1);
  quiet.kill();

  const inARow = async (count) => {
    for (let i = 0; i < count; i++) await echo(i);
  };
  await inARow(500);
  const start = performance.now();
  report(
    '10,000 in a row, longest loop turn',
    await longestTurn(() => inARow(10_000)),
    'ms',
    10,
    `${(1e7 / (performance.now() - start)).toFixed(0)} commands a second`,
  );

  const atOnce = async () => {
    const runs = [];
    for (let i = 0; i < 200; i++) {
      runs.push(echo(i, `s${i % 20}`));
      if (i % 20 === 19) await sleep(1);
    }
    await Promise.all(runs);
  };
  report('200 at once in 20 sessions, longest turn', await longestTurn(atOnce), 'ms', 10);
  await sandbox.cleanup();

  const sides = sidesOf(sandbox, { maxOutputBytes: 1 << 27 });
  await race('100 MB of output', sides, {
    target: 1.1,
    rounds: 7,
    work: (side) => side.run('yes | head -c 100000000', project),
  });
}
