// `npm run bench [-- GROUP...]`. Each group runs in a process of its own, on the last build.
import { spawnSync } from 'node:child_process';
import os from 'node:os';
import { fileURLToPath } from 'node:url';
import { QimingSandbox, SandboxConfigManager } from '@qiming/sandbox-native';
import { installed } from '../programs.mjs';

const GROUPS = [
  'start',
  'shell',
  'files',
  'load',
  'rate',
  'network',
  'tools',
  'portable',
  'memory',
];
const chosen = process.argv.slice(2);

if (chosen[0] === '--only') {
  const { default: run } = await import(`./${chosen[1]}.mjs`);
  // With stored settings, and so with the audit log.
  const sandbox = new QimingSandbox({ settings: new SandboxConfigManager() });
  await run(sandbox);
  await sandbox.cleanup();
  process.exit(); // a peer keeps its servers open
} else if (chosen.some((group) => !GROUPS.includes(group))) {
  console.error(`The groups are: ${GROUPS.join(', ')}.`);
  process.exitCode = 2;
} else {
  installed('peers');
  const { type, enforcement } = new QimingSandbox().getStatus();
  const machine = `${os.availableParallelism()} cores, Linux ${os.release()}, Node ${process.version}`;
  console.log(`${machine}; ${type}, memory ${enforcement.memory}`);
  for (const group of chosen.length > 0 ? chosen : GROUPS) {
    const args = ['--expose-gc', fileURLToPath(import.meta.url), '--only', group];
    process.exitCode ||= spawnSync(process.execPath, args, { stdio: 'inherit' }).status ?? 1;
  }
}
