import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { exists, makeFolder, setUp } from './support/fixture.mjs';
import { makeMark } from './support/leftovers.mjs';
import { runOnHost } from './support/processes.mjs';

function startWorker(t, code, workerData) {
  const prelude = `
    const { parentPort, workerData } = require('node:worker_threads');
    const sandbox = new (require('@qiming/sandbox-native').QimingSandbox)();
    const workspace = ${JSON.stringify(makeFolder())};`;
  const worker = new Worker(prelude + code, { eval: true, workerData });
  t.after(() => worker.terminate());
  return worker;
}

test('workers run commands side by side, and exit without cleanup', async (t) => {
  const code = `sandbox.execute('echo ' + workerData, workspace).then(({ stdout }) =>
    parentPort.postMessage(stdout));`;
  const ends = [0, 1, 2].map((id) => {
    const worker = startWorker(t, code, id);
    return Promise.all([once(worker, 'message'), once(worker, 'exit')]);
  });
  assert.equal((await Promise.all(ends)).flat(2).join(), '0\n,0,1\n,0,2\n,0');
});

const ENDINGS = {
  terminate: (worker) => worker.terminate(),
  'process.exit in a listener': (worker) => worker.postMessage('process.exit(3)'),
  'an uncaught error': (worker) =>
    worker.on('error', () => {}).postMessage('setImmediate(() => { throw new Error() })'),
};

for (const [name, end] of Object.entries(ENDINGS)) {
  test(`a worker's end by ${name} ends its commands and spares other threads'`, async (t) => {
    const { mark, marked } = makeMark();
    const own = setUp(t).spawn('cat');
    const code = `
      const child = sandbox.spawn(workerData, workspace);
      child.stdout.once('data', (folder) => parentPort.postMessage(String(folder)));
      child.stderr.on('data', (line) => eval(String(line)));
      parentPort.on('message', (line) => child.stdin.write(line));`;
    const worker = startWorker(t, code, `setsid sleep ${mark} & printf %s "$TMPDIR"; cat >&2`);
    const [folder] = await once(worker, 'message');
    assert(exists(folder));
    end(worker);
    await new Promise((done) => worker.once('exit', done));
    assert.deepEqual([marked(), exists(folder)], [[], false]);
    own.stdin.end('alive');
    assert.equal((await own.result).stdout, 'alive');
  });
}

test('terminating workers at random moments leaves no crash, process or descriptor', async () => {
  const { mark, marked } = makeMark();
  const host = fileURLToPath(new URL('support/worker-host.mjs', import.meta.url));
  const { code, stdout, stderr } = await runOnHost([
    process.execPath,
    host,
    makeFolder(),
    mark,
    24,
  ]);
  assert.deepEqual([code, stderr], [0, '']);
  assert.deepEqual(JSON.parse(stdout), { descriptors: 0, children: [] });
  assert.deepEqual(marked(), []);
});
