/** Workers, one for each running command. A few are kept, since loading a shell takes a while. */
import { MessageChannel, Worker } from 'node:worker_threads';
import { packageFile } from '../../base/package-files.js';
import type { Report, Setup, Task } from './messages.js';
import type { Runtime } from './runtime.js';

const MAX_IDLE = 2;
const IDLE_MS = 60_000;
/** What a shell and Python take before a command has done anything. */
const OWN_BYTES = 96 << 20;
/** V8 ends the whole process if one allocation goes far past a heap's limit. */
const HEAP_HEADROOM_MIB = 1024;
const MEMORY_CHECK_MS = 10;

export interface Listener {
  report(report: Report): void;
  /** The worker has gone under the command. */
  lost(cause: Error | 'memory'): void;
}

const lock = new Int32Array(new SharedArrayBuffer(4));
const idle: Thread[] = [];
const busy = new Set<Thread>();
let watch: NodeJS.Timeout | undefined;
let baseline = 0;

/** Memory outside the heap has no limit of its own, so the process's growth is watched. */
function checkMemory(): void {
  const resident = process.memoryUsage.rss();
  const allowed = [...busy].reduce((sum, it) => sum + (it.memoryBytes || Infinity) + OWN_BYTES, 0);
  baseline = Math.min(baseline, resident);
  for (const thread of busy) {
    thread.peakBytes = Math.max(thread.peakBytes, resident - baseline);
    if (resident - baseline > allowed) thread.lose('memory');
  }
}

export class Thread {
  peakBytes = 0;
  readonly #worker: Worker;
  readonly #replies = new MessageChannel();
  readonly #answered = new Int32Array(new SharedArrayBuffer(4));
  #listener: Listener | undefined;
  #expiry: NodeJS.Timeout | undefined;

  private constructor(
    runtime: Runtime,
    readonly memoryBytes: number,
  ) {
    const setup: Setup = { runtime, lock, answered: this.#answered, replies: this.#replies.port2 };
    this.#worker = new Worker(packageFile('dist/backends/portable/worker.js'), {
      workerData: setup,
      transferList: [setup.replies],
      env: {},
      execArgv: [],
      resourceLimits: memoryBytes
        ? { maxOldGenerationSizeMb: memoryBytes / 2 ** 20 + HEAP_HEADROOM_MIB }
        : {},
    });
    const { threadId } = this.#worker;
    this.#worker.on('message', (report: Report) => this.#listener?.report(report));
    this.#worker.on('error', (error) =>
      this.lose(Object(error).code === 'ERR_WORKER_OUT_OF_MEMORY' ? 'memory' : error),
    );
    this.#worker.on('exit', () => {
      if (Atomics.compareExchange(lock, 0, threadId, 0) === threadId) Atomics.notify(lock, 0);
      this.lose(new Error('its worker ended'));
    });
  }

  static take(runtime: Runtime, memoryBytes: number): Thread {
    const at = idle.findIndex((it) => it.memoryBytes === memoryBytes);
    const [thread = new Thread(runtime, memoryBytes)] = at < 0 ? [] : idle.splice(at, 1);
    clearTimeout(thread.#expiry);
    return thread;
  }

  run(task: Task, listener: Listener): void {
    this.#listener = listener;
    this.peakBytes = 0;
    if (busy.size === 0) baseline = process.memoryUsage.rss();
    busy.add(this);
    watch ??= setInterval(checkMemory, MEMORY_CHECK_MS).unref();
    this.#worker.ref();
    this.#worker.postMessage(task);
  }

  answer(value: unknown): void {
    this.#replies.port1.postMessage(value);
    Atomics.store(this.#answered, 0, 1);
    Atomics.notify(this.#answered, 0);
  }

  /** After a command that ended by itself. */
  release(): void {
    this.#leave();
    this.#worker.unref();
    this.#expiry = setTimeout(() => this.terminate(), IDLE_MS).unref();
    if (idle.push(this) > MAX_IDLE) idle[0].terminate();
  }

  async terminate(): Promise<void> {
    this.#leave();
    clearTimeout(this.#expiry);
    if (idle.includes(this)) idle.splice(idle.indexOf(this), 1);
    this.#replies.port1.close();
    await this.#worker.terminate();
  }

  lose(cause: Error | 'memory'): void {
    const listener = this.#listener;
    this.terminate().then(() => listener?.lost(cause));
  }

  #leave(): void {
    this.#listener = undefined;
    busy.delete(this);
    if (busy.size > 0) return;
    clearInterval(watch);
    watch = undefined;
  }
}
