/** A worker that starts a container with none of the user's folders, and says what it found. */
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { workerData } from 'node:worker_threads';
import { messageOf } from '../../base/errors.js';
import { Engine, Unavailable } from './engine.js';
import { DockerRunner } from './runner.js';

const { image, port, done } = workerData;

async function probe() {
  const runner = new DockerRunner(new Engine(image), '/', {});
  const folder = await fs.mkdtemp(path.join(os.tmpdir(), 'qiming-probe-'));
  try {
    await runner.check({ binds: [], folder, memoryBytes: 0, cores: 0, processes: 0 });
    return runner.shared.findings;
  } finally {
    await runner.close();
    await fs.rm(folder, { recursive: true, force: true });
  }
}

function toNote(error: unknown) {
  if (error instanceof Unavailable) return { problem: error.problem, fix: error.fix };
  return { problem: `Docker could not be tried: ${messageOf(error)}`, fix: 'Try "docker info".' };
}

probe()
  .catch(toNote)
  .then((answer) => {
    port.postMessage(answer);
    Atomics.store(done, 0, 1);
    Atomics.notify(done, 0);
  });
