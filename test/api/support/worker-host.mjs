// A host that terminates workers at random moments: `worker-host.mjs WORKSPACE MARK ROUNDS`.
// It prints what it is left with. A crash is its own, and not that of the test runner.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { countDescriptors, descendants } from './leftovers.mjs';

const [workspace, mark, rounds] = process.argv.slice(2);

const BUSY = `
  const { parentPort, workerData: { workspace, mark } } = require('node:worker_threads');
  const { QimingSandbox } = require('@qiming/sandbox-native');
  parentPort.postMessage('loaded');
  const sandbox = new QimingSandbox();
  sandbox.spawn('sleep ' + mark + ' & yes', workspace).stdout.resume();
  sandbox.spawn('cat', workspace, { pty: { cols: 80, rows: 24 } }).stdin.write('x'.repeat(1e6));
  const repeat = async (step) => { for (;;) await step(); };
  repeat(() => sandbox.execute('echo x', workspace));
  repeat(() => sandbox.execute('true', workspace, { sessionId: 'a' }).then(() => sandbox.cleanup('a')));`;

/** Each spends most of its time inside the addon, so that the end finds it there. */
const SPINNING = [
  'for (;;) process.dlopen({ exports: {} }, addon);',
  'const child = sandbox.spawn("cat", workspace); for (;;) child.kill("SIGCONT");',
].map(
  (loop) => `
    const { parentPort, workerData: { workspace } } = require('node:worker_threads');
    const sandbox = new (require('@qiming/sandbox-native').QimingSandbox)();
    sandbox.isAvailable();
    const addon = Object.keys(require.cache).find((file) => file.endsWith('.node'));
    parentPort.postMessage('loaded');
    ${loop}`,
);

async function terminateOne(round) {
  const code = round % 2 ? BUSY : SPINNING[(round / 2) % SPINNING.length];
  const worker = new Worker(code, { eval: true, workerData: { workspace, mark } });
  await once(worker, 'message');
  await sleep(Math.random() ** 2 * (code === BUSY ? 150 : 10));
  await worker.terminate();
}

await terminateOne(1);
const before = countDescriptors();
for (let round = 0; round < rounds; round += 2) {
  await Promise.all([terminateOne(round), terminateOne(round + 1)]);
}
console.log(JSON.stringify({ descriptors: countDescriptors() - before, children: descendants() }));
