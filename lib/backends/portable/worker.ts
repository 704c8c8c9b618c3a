/** Runs one command after another. Each gets a new shell, and keeps nothing for the next. */
import { parentPort } from 'node:worker_threads';
import { Disk } from './disk.js';
import { tell } from './host.js';
import type { Task } from './messages.js';
import { runShell } from './shell.js';

// The libraries log to what would be the app's own output.
Object.assign(
  console,
  Object.fromEntries(['log', 'warn', 'error'].map((name) => [name, () => {}])),
);

parentPort?.on('message', async (task: Task) => {
  const disk = new Disk(task);
  const began = performance.eventLoopUtilization();
  const ending = await runShell(disk);
  disk.finish();
  const cpuMs = Math.round(performance.eventLoopUtilization(began).active);
  tell({ kind: 'ended', ...ending, ...disk.changes.summary(), cpuMs });
});
