/** The streams and events of `spawn`. */
import { EventEmitter } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { invalid } from '../base/errors.js';
import { guardListeners } from '../base/listeners.js';
import { signalNumber } from '../base/signals.js';
import type { ExecuteResult, OutputStream, SandboxProcess } from '../base/types.js';
import { Command } from './command.js';
import { type CheckedCommand, checkTerminalSize } from './options.js';

class CommandOutput extends Readable {
  readonly #command: Command;
  readonly #name: OutputStream;
  #held = false;

  constructor(command: Command, name: OutputStream) {
    super();
    this.#command = command;
    this.#name = name;
  }

  deliver(bytes: Buffer): void {
    // A listener may destroy the stream inside push. From then on its output is dropped.
    if (!this.destroyed && !this.push(bytes)) this.#hold(!this.destroyed);
  }

  override _read(): void {
    this.#hold(false);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#hold(false);
    done(error);
  }

  #hold(held: boolean): void {
    if (held === this.#held) return;
    this.#held = held;
    this.#command.control((control) => control.pause(this.#name, held));
  }
}

class CommandInput extends Writable {
  readonly #command: Command;
  #onWritten: (() => void) | undefined;
  #closed = false;

  constructor(command: Command) {
    super();
    this.#command = command;
    this.on('error', () => {});
  }

  written(): void {
    const done = this.#onWritten;
    this.#onWritten = undefined;
    // The callback is the caller's code, which must not run inside an event of the back end.
    if (done) process.nextTick(done);
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    this.#onWritten = done;
    this.#command.control((control) => control.write(chunk));
  }

  override _final(done: () => void): void {
    this.#close();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#close();
    this.written();
    done(error);
  }

  #close(): void {
    if (!this.#closed) this.#command.control((control) => control.endInput());
    this.#closed = true;
  }
}

export class SpawnedProcess extends EventEmitter implements SandboxProcess {
  readonly stdin: CommandInput;
  readonly stdout: CommandOutput;
  readonly stderr: CommandOutput;
  readonly result: Promise<ExecuteResult>;
  readonly #command: Command;
  readonly #call: CheckedCommand | undefined;
  #waiting = true;

  /** `launch` starts or fails the command, and returns the call unless it was refused at once. */
  constructor(launch: (command: Command) => CheckedCommand | undefined) {
    super();
    this.#command = new Command({
      started: () => this.emit('spawn'),
      output: (stream, bytes) => this[stream].deliver(bytes),
      written: () => this.stdin.written(),
      ended: (result) => this.#end(result),
    });
    this.stdin = new CommandInput(this.#command);
    this.stdout = new CommandOutput(this.#command, 'stdout');
    this.stderr = new CommandOutput(this.#command, 'stderr');
    for (const emitter of [this, this.stdin, this.stdout, this.stderr]) {
      guardListeners(emitter, 'a sandboxed command');
    }
    this.result = this.#command.result;
    this.result.catch(() => {});
    this.#command.control(() => {
      this.#waiting = false;
    });
    this.#call = launch(this.#command);
    if (this.#call?.stdin) this.stdin.end(this.#call.stdin);
  }

  kill(signal = 'SIGTERM'): void {
    const number = signalNumber(signal);
    this.#command.control((control) => control.signal(number));
  }

  resize(cols: number, rows: number): void {
    checkTerminalSize(cols, rows);
    if (this.#call && !this.#call.pty) {
      throw invalid('pty', 'resize() needs a terminal. Pass pty: { cols, rows } to spawn().');
    }
    this.#command.control((control) => control.resize(cols, rows));
  }

  /** Whether it has yet to reach the back end, as while the user is asked about it. */
  get waiting(): boolean {
    return this.#waiting;
  }

  keepAlive(keep: boolean): void {
    this.#command.control((control) => control.keepAlive(keep));
  }

  /** Ends it as its `signal` would. */
  stop(reason: Error): void {
    this.#command.stop(reason);
  }

  #end(result: ExecuteResult | undefined): void {
    this.#waiting = false;
    this.stdin.destroy();
    this.stdout.push(null);
    this.stderr.push(null);
    // A call that is refused ends inside spawn(), before anyone could listen.
    process.nextTick(() => this.emit('exit', result?.exitCode ?? null, result?.signal ?? null));
  }
}
