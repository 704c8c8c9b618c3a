// Whether the app grows with the number of commands that it has run.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeFolder } from '../api/support/fixture.mjs';
import { pidsBelow, report, sandboxed } from './measure.mjs';

const STEP = 10_000;
const STEPS = 10;

async function footprint() {
  await sleep(300);
  globalThis.gc();
  const { rss, heapUsed } = process.memoryUsage();
  const held = fs.readdirSync('/proc/self/fd').length + pidsBelow().length;
  return { rss: rss / 2 ** 20, heap: heapUsed / 2 ** 20, held };
}

export default async function (sandbox) {
  const project = makeFolder();
  const seen = [];
  for (let done = STEP; done <= STEP * STEPS; done += STEP) {
    // One in a hundred leaves a checkpoint, and one is refused and gets a hint.
    for (let i = 0; i < STEP; i++) {
      const command = [`echo ${done + i} > file`, '! touch server.key'][i % 100] ?? `echo ${i}`;
      await sandboxed(sandbox, command, project);
    }
    const now = await footprint();
    seen.push(now);
    const name = `after ${done.toLocaleString('en')} commands, RSS`;
    report(name, now.rss, 'MB', undefined, `the JavaScript heap is ${now.heap.toFixed(2)} MB`);
  }
  report('  growth in descriptors and processes', seen.at(-1).held - seen[0].held, '', 0);
}
