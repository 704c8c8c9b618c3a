// The engine's side of an external slot, with a stand-in for the container.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import path from 'node:path';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { QimingSandbox } from '@qiming/sandbox-native';
import { loadBackend } from '../../dist/backends/choose.js';
import { frame } from '../../dist/backends/docker/wire.js';
import { ExternalSession } from '../../dist/backends/external/session.js';
import { makeFolder } from './support/fixture.mjs';

/** As in native/ipc/protocol.h. */
const [STARTED, FAILED, VIOLATION, ASK, END] = [5, 6, 7, 8, 9];
const [WRITE, CREATED] = [0, 1];
const SHOWN = '/srv/app';
const ORIGIN = { instance: 'test', sessionId: 'default' };

const started = frame(STARTED);
const end = (exitCode, ...changed) =>
  frame(
    ...[END, 0, exitCode, 0, 0, 0, 0, 0, 0, Buffer.alloc(0), false, true],
    ...[...changed.flatMap((file) => [CREATED, file]), 0, false],
  );

/** Runs a command whose slot does `act` once it is open. */
async function run(t, act, { traits = {}, ...request } = {}) {
  const workspace = makeFolder();
  const seen = { workspace, questions: [], orders: [], admissions: [] };
  const runner = {
    view: { shownAt: SHOWN, external: true },
    traits: () => ({}),
    close: async () => {},
    async reserve(job) {
      seen.admissions.push(job.admission);
      const open = () => setImmediate(act, job);
      return { traits, open, orders: (frames) => seen.orders.push(frames), release() {} };
    },
  };
  const session = new ExternalSession(loadBackend({ backend: 'native' }).openSession(), runner);
  t.after(() => session.close());
  const rules = { workspace, layers: [], hostEnv: process.env, maxOutputBytes: 1000 };
  return new Promise((resolve) => {
    session.start(
      { ...rules, command: 'true', cwd: workspace, origin: ORIGIN, ...request },
      {
        started() {},
        asked: (question) => seen.questions.push(question),
        ended: (failure, result) => resolve({ ...seen, failure, result }),
      },
    );
  });
}

const says =
  (...frames) =>
  (job) => {
    for (const byte of Buffer.concat(frames)) job.feed(0, Buffer.of(byte));
    job.report({ kind: 'ended' });
  };

test("output counts whether it comes before the supervisor's first message or after its last", async (t) => {
  const { failure, result } = await run(t, (job) => {
    job.feed(1, Buffer.from('early '));
    job.feed(0, Buffer.concat([started, end(3)]));
    job.feed(1, Buffer.from('late'));
    job.report({ kind: 'ended' });
  });
  assert.deepEqual([failure, result.exitCode, result.stdout], [undefined, 3, 'early late']);
});

test("a container's paths become the host's, and none leads out of a mounted folder", async (t) => {
  const [inside, outside] = [`${SHOWN}/a`, `${SHOWN}/../../etc/b`];
  const { workspace, result, questions, orders } = await run(
    t,
    says(
      started,
      frame(VIOLATION, WRITE, inside, 'rule', false),
      frame(VIOLATION, WRITE, inside, 'rule', false),
      frame(VIOLATION, WRITE, `${SHOWN}/`, 'out of sight', true),
      frame(VIOLATION, 77, `${SHOWN}/c`, 'no such operation', false),
      frame(ASK, 0, WRITE, inside, 'rule', false),
      frame(ASK, 1, WRITE, outside, 'rule', false),
      end(0, inside, outside),
    ),
  );
  const onHost = path.join(workspace, 'a');
  const targets = (list) => list.map((it) => it.target ?? it.path);
  assert.deepEqual([result.violations, questions, result.changes].map(targets), [
    [onHost],
    [onHost],
    [onHost, outside],
  ]);
  assert.deepEqual(orders.at(-1), frame(4, 1, 1), 'the engine says no to the second question');
});

test('a message that cannot be read fails the command', async (t) => {
  const question = frame(ASK, 0, WRITE, '/etc/a', 'rule', false);
  assert.equal((await run(t, says(started, question, end(0)))).failure, undefined);
  for (const bad of [
    Buffer.alloc(8, 0xff),
    frame(99),
    frame(ASK, 32, WRITE, SHOWN, 'rule', false),
    Buffer.concat([question, question]),
    frame(END, 0),
  ])
    assert.equal((await run(t, says(started, bad, end(0)))).failure?.code, 'EXECUTION_FAILED');
});

test('a failure to start keeps its cause, and cannot pose as an abort', async (t) => {
  const { failure, result } = await run(t, says(frame(FAILED, 7, 2, 'no such program', true)));
  assert.deepEqual(
    [failure.code, failure.message, failure.cause.code, result],
    ['EXECUTION_FAILED', 'no such program', 'ENOENT', undefined],
  );
});

test('a kill for memory that may have hit another command spares one that succeeded', async (t) => {
  const codeFor = async (exitCode, outOfMemory) => {
    const { failure } = await run(t, (job) => {
      job.feed(0, end(exitCode));
      job.report({ kind: 'ended', outOfMemory });
    });
    return failure?.code;
  };
  assert.deepEqual(
    [await codeFor(0, 'possible'), await codeFor(1, 'possible'), await codeFor(0, 'certain')],
    [undefined, 'RESOURCE_LIMIT', 'RESOURCE_LIMIT'],
  );
});

test('a command is admitted again for the slot that it really gets', async (t) => {
  const environment = ['A=old', 'A=image', 'B=image', 'C=image'];
  const env = { B: 'call', C: null };
  const { admissions } = await run(t, says(end(0)), { traits: { environment }, env });
  const variables = admissions[1].environment.filter((it) => /^[ABC]=/.test(it));
  assert.deepEqual(variables.sort(), ['A=image', 'B=call']);

  const gaps = { files: { strength: 'none', problem: 'Nothing holds.', fix: '' } };
  const { failure, orders } = await run(t, says(end(0)), { traits: { gaps } });
  assert.deepEqual([failure.code, orders], ['SANDBOX_UNAVAILABLE', []]);
});

test('a call that the core does not know is an error', async (t) => {
  const session = loadBackend({ backend: 'native' }).openSession();
  t.after(() => session.close());
  const request = { workspace: makeFolder(), layers: [], hostEnv: process.env, path: 'a' };
  assert.equal((await session.call({ ...request, call: 'explain' })).value.read.allowed, true);
  await assert.rejects(session.call({ ...request, call: 'explian' }), /no call named "explian"/);
});

test('a thread can be ended while its command runs in an external slot', async () => {
  const script = `const { parentPort, workerData } = require('node:worker_threads');
    new (require('@qiming/sandbox-native').QimingSandbox)({ backend: 'portable' })
      .spawn('python -uc "print(1)\\nwhile True: pass"', workerData)
      .on('spawn', () => parentPort.postMessage('running'));`;
  const worker = new Worker(script, { eval: true, workerData: makeFolder() });
  assert.deepEqual(await once(worker, 'message'), ['running']);
  assert.equal(await worker.terminate(), 1);
});

test('the portable back end runs a command that it has to admit twice', async (t) => {
  const sandbox = new QimingSandbox({ backend: 'portable' });
  t.after(() => sandbox.cleanup());
  const run = (config) => sandbox.execute('echo a', makeFolder(), { cpuLimit: 0.5, ...config });
  const { stdout, unenforced } = await run({ unenforced: 'report', sessionId: 'a' });
  assert.deepEqual([stdout, unenforced], ['a\n', ['cpu']]);
  await assert.rejects(run({ sessionId: 'b' }), { code: 'SANDBOX_UNAVAILABLE' });
});
