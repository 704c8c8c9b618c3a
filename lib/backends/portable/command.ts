/** A slot in a worker, as the app's thread sees it. */
import { randomUUID } from 'node:crypto';
import { constants } from 'node:os';
import path from 'node:path';
import type { Ending, SlotTraits } from '../../addon/binding.js';
import { messageOf, SandboxErrorCode } from '../../base/errors.js';
import type { OutputStream } from '../../base/types.js';
import { removeFolder } from '../external/folders.js';
import type { Job, Slot } from '../external/runner.js';
import { fetchThrough } from './http.js';
import type { Report } from './messages.js';
import { type Listener, Thread } from './pool.js';
import type { Runtime } from './runtime.js';

const MAX_INPUT_BYTES = 64 << 20;
/** The shell takes its whole input at its start. A process that is sent none by then gets none. */
const INPUT_WAIT_MS = 50;
const IGNORED_SIGNALS = ['SIGCHLD', 'SIGCONT', 'SIGURG', 'SIGWINCH'] as const;

export class WorkerSlot implements Slot, Listener {
  readonly #temp: string;
  readonly #paused = new Set<OutputStream>();
  #input: Uint8Array[] | undefined = [];
  #inputBytes = 0;
  #inputWait: NodeJS.Timeout | undefined;
  #thread: Thread | undefined;
  /** The stream that the worker waits to go on writing to. */
  #blocked: OutputStream | undefined;
  #opened = false;
  #ended = false;

  constructor(
    readonly runtime: Runtime,
    readonly traits: SlotTraits,
    readonly job: Job,
  ) {
    this.#temp = path.join(job.admission.folder, `tmp-${randomUUID()}`);
  }

  open(): void {
    this.#opened = true;
    if (this.job.request.input) this.#inputWait = setTimeout(() => this.endInput(), INPUT_WAIT_MS);
    else this.endInput();
  }

  write(data: Uint8Array): void {
    if (!this.#input) {
      this.#fail('the portable back end takes no input after its start. Give it in stdin.');
      return;
    }
    clearTimeout(this.#inputWait);
    this.job.report({ kind: 'started' });
    this.#input.push(data);
    this.#inputBytes += data.length;
    if (this.#inputBytes <= MAX_INPUT_BYTES) this.job.written();
    else this.#fail(`its input is over the limit of ${MAX_INPUT_BYTES >> 20} MiB. Use a file.`);
  }

  endInput(): void {
    if (!this.#input || this.#ended) return;
    const { request, admission, policy } = this.job;
    const stdin = Buffer.concat(this.#input);
    this.#input = undefined;
    clearTimeout(this.#inputWait);
    try {
      this.#thread = Thread.take(this.runtime, admission.memoryBytes);
    } catch (error) {
      this.#fail(`its worker could not be made: ${messageOf(error)}`);
      return;
    }
    const { command, wrapper, reportReads = false } = request;
    this.#thread.run(
      { ...admission, command, wrapper, reportReads, policy, stdin, temp: this.#temp },
      this,
    );
  }

  pause(stream: OutputStream, paused: boolean): void {
    if (paused) this.#paused.add(stream);
    else this.#paused.delete(stream);
    this.#unblock();
  }

  signal(signal: number): void {
    if (IGNORED_SIGNALS.some((name) => constants.signals[name] === signal)) return;
    this.job.report({ kind: 'started' });
    this.#end({ signal });
  }

  orders(_frames: Buffer, stop: boolean): void {
    if (stop) this.#end({});
  }

  release(): void {
    if (this.#opened) this.#end({});
  }

  report(report: Report): void {
    if (report.kind === 'started' || report.kind === 'refused') this.job.report(report);
    else if (report.kind === 'ended') this.#end(report, !report.outOfMemory && !report.failure);
    else if (report.kind === 'output') {
      this.job.feed(report.stream === 'stdout' ? 1 : 2, report.bytes);
      this.#blocked = report.stream;
      this.#unblock();
    } else {
      fetchThrough(this.job.network, report.request)
        .catch((error) => ({ error: messageOf(error) }))
        .then((answer) => this.#ended || this.#thread?.answer(answer));
    }
  }

  lost(cause: Error | 'memory'): void {
    if (cause === 'memory') this.#end({ outOfMemory: 'certain' });
    else this.#fail(`the portable back end failed under the command: ${cause.message}`);
  }

  #unblock(): void {
    if (!this.#blocked || this.#paused.has(this.#blocked) || this.#ended) return;
    this.#blocked = undefined;
    this.#thread?.answer(null);
  }

  #fail(message: string): void {
    this.#end({ failure: { code: SandboxErrorCode.EXECUTION_FAILED, message } });
  }

  /** `clean` means that the worker has finished, and has removed the command's /tmp. */
  async #end(ending: Ending, clean = false): Promise<void> {
    if (this.#ended) return;
    this.#ended = true;
    clearTimeout(this.#inputWait);
    const peakMemoryBytes = this.#thread?.peakBytes;
    if (clean) {
      this.#thread?.release();
    } else {
      await this.#thread?.terminate();
      await removeFolder(this.#temp);
    }
    this.job.report({ ...ending, kind: 'ended', peakMemoryBytes });
  }
}
