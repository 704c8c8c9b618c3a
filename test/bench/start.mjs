// How fast a command starts, and what a session costs while it waits.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { QimingSandbox, SandboxConfigManager } from '@qiming/sandbox-native';
import {
  compare,
  cpuMs,
  descendants,
  fillTree,
  makeFolder,
  report,
  sandboxed,
  unsandboxed,
} from './measure.mjs';

function pssMegabytes(pids) {
  const kib = (pid) =>
    /^Pss:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1];
  return pids.reduce((sum, pid) => sum + kib(pid) / 1024, 0);
}

export default async function (sandbox) {
  const project = makeFolder();
  const baseline = () => unsandboxed('true', project);
  const warm = { rounds: 300, baseline, ours: () => sandboxed(sandbox, 'true', project) };
  await compare('warm start', { ...warm, target: 0.8 });
  await compare('warm start, 20 ms apart', {
    ...warm,
    target: 0.8,
    rounds: 100,
    between: () => sleep(20),
  });

  const settings = new SandboxConfigManager();
  const audited = new QimingSandbox({ settings });
  const withSettings = () => sandboxed(audited, 'true', project);
  await compare('warm start, with settings and audit log', {
    ...warm,
    target: 0.8,
    ours: withSettings,
  });
  const quiet = new SandboxConfigManager({ path: `${makeFolder()}/settings.db` });
  quiet.updateConfig({ preferences: { auditLogging: false } });
  const unaudited = new QimingSandbox({ settings: quiet });
  await compare('  against the same with the log off', {
    target: 1.1,
    rounds: 1000,
    ours: withSettings,
    baseline: () => sandboxed(unaudited, 'true', project),
  });
  await Promise.all([audited.cleanup(), unaudited.cleanup()]);

  await sleep(200);
  const helpers = descendants();
  const before = cpuMs(helpers);
  await sleep(2000);
  report('idle session, CPU in 2 s', cpuMs(helpers) - before, 'ms', 0);
  try {
    report(
      'idle session, memory (PSS)',
      pssMegabytes(helpers),
      'MB',
      5,
      `${helpers.length} processes`,
    );
  } catch (error) {
    console.log(`idle session, memory: not measured, as only root may read it (${error.code})`);
  }

  for (const [name, workspace] of [
    ['empty', project],
    ['50,000 files', fillTree(makeFolder(), 50_000)],
  ]) {
    await compare(`first command of a session, ${name}`, {
      target: 5,
      rounds: 40,
      baseline,
      ours: () => sandboxed(sandbox, 'true', workspace, { sessionId: 'new' }),
      between: () => sandbox.cleanup('new'),
    });
  }

  const ballast = Buffer.alloc(1 << 30, 1);
  await compare('warm start, host holds 1 GB', { ...warm, target: 0.15, rounds: 60 });
  return ballast.length;
}
