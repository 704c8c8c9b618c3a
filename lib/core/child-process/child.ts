/** A command that looks like the `ChildProcess` of `child_process.spawn`. */
import { ChildProcess } from 'node:child_process';
import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { AbortError, SandboxError } from '../../base/errors.js';
import { guardListeners } from '../../base/listeners.js';
import type { SandboxChildProcess } from '../../base/process-types.js';
import type { ExecuteResult } from '../../base/types.js';
import type { SpawnedProcess } from '../process.js';
import { type ProcessCall, toSignal } from './arguments.js';
import { openRelays, type Relay, relayInput, relayOutput } from './stdio.js';

/**
 * A command's number in its own namespace would name another process on the host. These are above
 * every system's highest (2^22 on Linux, 2^26 on Windows), and fit the 32 bits that kill takes.
 */
const FIRST_PID = 2 ** 30;
let spawned = 0;

const ENDING_SIGNALS = ['SIGTERM', 'SIGKILL', 'SIGINT', 'SIGHUP', 'SIGQUIT'];

export function startChildProcess(
  call: ProcessCall,
  start: () => SpawnedProcess,
): SandboxChildProcess {
  const relays = openRelays(call.stdio);
  return new Child(call, relays, start()) as unknown as SandboxChildProcess;
}

class Child extends EventEmitter {
  static {
    // Extending it would run its constructor, which makes a handle for a process of the host's.
    Object.setPrototypeOf(Child.prototype, ChildProcess.prototype);
  }

  pid: number | undefined = FIRST_PID + (spawned++ % FIRST_PID);
  exitCode: number | null = null;
  signalCode: string | null = null;
  killed = false;
  readonly connected = false;
  readonly spawnfile: string;
  readonly spawnargs: string[];
  readonly stdin: Writable | null;
  readonly stdout: Readable | null;
  readonly stderr: Readable | null;
  readonly stdio: (Readable | Writable | null)[];
  readonly result: Promise<ExecuteResult>;
  readonly #process: SpawnedProcess;
  /** What keeps Node from exiting: as in Node, the child itself and each open output pipe. */
  readonly #holders = new Set<object>([this]);
  readonly #atEnd: (() => unknown)[] = [];
  readonly #pipesClosed: Promise<unknown>[] = [];
  #started = false;
  #ended = false;
  /** The signal that ended it before it could start. */
  #cancelledBy: string | undefined;

  constructor(call: ProcessCall, relays: (Relay | undefined)[], command: SpawnedProcess) {
    super();
    guardListeners(this, 'a sandboxed program');
    this.#process = command;
    this.result = command.result;
    this.spawnfile = call.words[0];
    this.spawnargs = call.words;
    this.stdin = this.#input(call.stdio[0] === 'pipe', relays[0]);
    this.stdout = this.#output(command.stdout, call.stdio[1] === 'pipe', relays[1]);
    this.stderr = this.#output(command.stderr, call.stdio[2] === 'pipe', relays[2]);
    this.stdio = [this.stdin, this.stdout, this.stderr];
    this.#endWhenDue(call);
    command.once('spawn', () => this.#spawned());
    command.once('exit', () =>
      this.result.then(
        (result) => this.#end(result),
        (error) => this.#end(error?.result, error),
      ),
    );
  }

  kill(signal: NodeJS.Signals | number = 'SIGTERM'): boolean {
    const name = signal === 0 ? undefined : toSignal(signal);
    if (this.#ended) return false;
    this.killed = true;
    if (name === undefined) return true;
    if (this.#process.waiting && ENDING_SIGNALS.includes(name)) {
      this.#cancelledBy = name;
      this.#process.stop(new Error(`kill() sent ${name} before the program could start.`));
    } else {
      this.#process.kill(name);
    }
    return true;
  }

  ref(): void {
    this.#hold(this, true);
  }

  unref(): void {
    this.#hold(this, false);
  }

  #hold(holder: object, held: boolean): void {
    if (held) this.#holders.add(holder);
    else this.#holders.delete(holder);
    this.#process.keepAlive(this.#holders.size > 0);
  }

  #input(piped: boolean, relay: Relay | undefined): Writable | null {
    const { stdin } = this.#process;
    if (piped) return Object.assign(stdin, { ref: () => stdin, unref: () => stdin });
    if (relay) this.#atEnd.push(relayInput(relay, stdin));
    else stdin.end();
    return null;
  }

  #output(stream: Readable, piped: boolean, relay: Relay | undefined): Readable | null {
    if (!piped) {
      if (relay) this.#atEnd.push(relayOutput(relay, stream));
      else stream.resume();
      return null;
    }
    const hold = (held: boolean) => {
      this.#hold(stream, held && !stream.destroyed);
      return stream;
    };
    this.#holders.add(stream);
    this.#pipesClosed.push(new Promise((resolve) => stream.once('close', resolve)));
    stream.once('close', () => hold(false));
    return Object.assign(stream, { ref: () => hold(true), unref: () => hold(false) });
  }

  #endWhenDue({ signal, timeoutMs, killSignal }: ProcessCall): void {
    if (timeoutMs) {
      const timer = setTimeout(() => this.kill(killSignal), timeoutMs);
      this.#atEnd.push(() => clearTimeout(timer));
    }
    if (!signal) return;
    const report = () => this.emit('error', new AbortError(signal.reason));
    const abort = () => {
      if (!this.kill(killSignal)) return;
      if (this.#started) report();
      else this.once('spawn', report);
    };
    if (signal.aborted) process.nextTick(abort);
    else signal.addEventListener('abort', abort, { once: true });
    this.#atEnd.push(() => signal.removeEventListener('abort', abort));
  }

  #spawned(): void {
    if (this.#started) return;
    this.#started = true;
    this.emit('spawn');
  }

  async #end(result: ExecuteResult | undefined, error?: unknown): Promise<void> {
    this.#ended = true;
    await Promise.allSettled(this.#atEnd.map(async (action) => action()));
    if (this.#started || result || this.#cancelledBy) {
      this.#spawned();
      // What the sandbox itself has ended, as at a limit, was killed.
      this.signalCode = this.#cancelledBy ?? result?.signal ?? (error ? 'SIGKILL' : null);
      this.exitCode = this.signalCode ? null : (result as ExecuteResult).exitCode;
      this.emit('exit', this.exitCode, this.signalCode);
    } else {
      const failure = this.#toSpawnError(error);
      this.pid = undefined;
      this.exitCode = Object(failure).errno ?? -1;
      this.emit('error', failure);
    }
    // Output that nobody has begun to read by now is dropped, or 'close' would never come.
    process.nextTick(() => {
      this.stdout?.resume();
      this.stderr?.resume();
    });
    await Promise.all(this.#pipesClosed);
    this.emit('close', this.exitCode, this.signalCode);
  }

  /** What the system refused becomes Node's own error. What the sandbox refused stays as it is. */
  #toSpawnError(error: unknown): unknown {
    const { code, errno } = Object(error instanceof SandboxError && error.cause);
    if (typeof errno !== 'number') return error;
    const [path, ...spawnargs] = this.spawnargs;
    const syscall = `spawn ${path}`;
    const failure = new Error(`${syscall} ${code}`, { cause: error });
    return Object.assign(failure, { errno, code, syscall, path, spawnargs });
  }
}
