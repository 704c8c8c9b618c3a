// How fast a command starts, and what a session costs while it waits.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { QimingSandbox, SandboxConfigManager } from '@qiming/sandbox-native';
import { makeFolder } from '../api/support/fixture.mjs';
import { compare, cpuMs, fillTree, pidsBelow, report, sandboxed } from './measure.mjs';
import { race, sidesOf } from './race.mjs';

function pssMegabytes(pids) {
  const kib = (pid) =>
    /^Pss:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1];
  return pids.reduce((sum, pid) => sum + kib(pid) / 1024, 0);
}

async function reportMemory(sides, project) {
  for (const [, side] of sides) await side.reset?.();
  for (const [name, side] of sides) {
    const running = side.run('sleep 1.5', project);
    await sleep(1000);
    report(`memory with one command running, ${name}`, pssMegabytes(pidsBelow()), 'MB');
    await running;
    if (name === 'ours') await reportIdle();
    await side.reset?.();
  }
}

async function reportIdle() {
  await sleep(500);
  const helpers = pidsBelow();
  const before = cpuMs(helpers);
  await sleep(2000);
  report('  idle session, CPU in 2 s', cpuMs(helpers) - before, 'ms', 0);
  report('  idle session, memory', pssMegabytes(helpers), 'MB', 5);
}

export default async function (sandbox) {
  const project = makeFolder();
  const sides = sidesOf(sandbox);
  const work = (side) => side.run('true', project);
  await race('warm start', sides, { target: 0.7, rounds: 150, work });
  const alone = sides.slice(0, 2);
  await race('  with no peer between', alone, { target: 0.7, rounds: 500, work });

  const settings = new SandboxConfigManager({ path: `${makeFolder()}/settings.db` });
  settings.updateConfig({ preferences: { auditLogging: false } });
  const unaudited = new QimingSandbox({ settings });
  await compare('  against the same with the log off', {
    target: 1.1,
    rounds: 1000,
    ours: () => sandboxed(sandbox, 'true', project),
    baseline: () => sandboxed(unaudited, 'true', project),
  });
  await unaudited.cleanup();

  if (process.getuid() === 0) await reportMemory(sides, project);
  else console.log("memory: not measured, as only root may read the helpers'");

  for (const files of [0, 50_000, 500_000]) {
    const workspace = fillTree(makeFolder(), files, '');
    await race(`first command, ${files.toLocaleString('en')} files`, sides, {
      target: 4,
      rounds: 15,
      before: (side) => side.reset?.(),
      work: (side) => side.run('true', workspace),
    });
  }

  const ballast = Buffer.alloc(1 << 30, 1);
  await race('warm start, host holds 1 GB', sides, { target: 0.15, rounds: 40, work });
  return ballast.length;
}
