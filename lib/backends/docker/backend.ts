/** `backend: 'docker'`. */
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { packageFile } from '../../base/package-files.js';
import type { StatusNote } from '../../base/settings-types.js';
import type { Backend, BackendSession, BackendStatus } from '../backend.js';
import { statusOf } from '../external/runner.js';
import { ExternalSession } from '../external/session.js';
import type { NativeBackend } from '../native.js';
import { unavailableBackend } from '../unavailable.js';
import { DEFAULT_IMAGE, Engine } from './engine.js';
import { checkImage } from './image.js';
import { DockerRunner, type Findings, gapsOf } from './runner.js';

const PROBE_WAIT_MS = 120_000;
const REPROBE_MS = 2000;

/** A status is asked for synchronously, and the engine answers only to an event loop. */
function probe(image: string): Findings | StatusNote {
  const { port1, port2: port } = new MessageChannel();
  const done = new Int32Array(new SharedArrayBuffer(4));
  const options = { workerData: { image, port, done }, transferList: [port], execArgv: [] };
  new Worker(packageFile('dist/backends/docker/probe.js'), options).on('error', () => {}).unref();
  Atomics.wait(done, 0, 0, PROBE_WAIT_MS);
  const answer = receiveMessageOnPort(port1)?.message;
  port1.close();
  return (
    answer ?? { problem: 'Docker did not start a test container in time.', fix: 'Restart Docker.' }
  );
}

export class DockerBackend implements Backend {
  readonly #shared: { findings?: Findings } = {};
  #failure: { note: StatusNote; at: number } | undefined;

  constructor(
    readonly core: NativeBackend,
    readonly named: string | undefined,
    readonly shownAt: string,
  ) {}

  get image(): string {
    return (
      this.named ?? checkImage('SANDBOX_IMAGE', process.env.SANDBOX_IMAGE?.trim() || DEFAULT_IMAGE)
    );
  }

  status(): BackendStatus {
    if (!this.#shared.findings && !(this.#failure && Date.now() - this.#failure.at < REPROBE_MS)) {
      const found = probe(this.image);
      if ('problem' in found) this.#failure = { note: found, at: Date.now() };
      else this.#shared.findings = found;
    }
    const { findings } = this.#shared;
    if (findings) return statusOf('docker', findings.shell, gapsOf(findings));
    return unavailableBackend(this.#failure?.note as StatusNote).status();
  }

  openSession(): BackendSession {
    const runner = new DockerRunner(new Engine(this.image), this.shownAt, this.#shared);
    return new ExternalSession(this.core.openSession(), runner);
  }
}
