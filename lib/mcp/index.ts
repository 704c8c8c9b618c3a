/** Runs a stdio MCP server in the sandbox, for the client of the MCP SDK, version 1 or 2. */
import type { IOType } from 'node:child_process';
import { once } from 'node:events';
import { PassThrough, type Readable, type Stream } from 'node:stream';
import { ReadBuffer } from '@modelcontextprotocol/server';
import { invalid, SandboxError, SandboxErrorCode } from '../base/errors.js';
import type { SandboxChildProcess, SpawnProcessOptions } from '../base/process-types.js';
import type { ExecuteResult } from '../base/types.js';
import { checkCount, checkName, checkObject, optional, wrongType } from '../base/values.js';
import type { QimingSandbox } from '../core/sandbox.js';

/** How long a server gets to end after its input has, and then after SIGTERM. */
const GRACE_MS = 2000;
const MAX_BUFFER_BYTES = 1 << 30;
const KEYS = ['command', 'args', 'env', 'cwd', 'stderr', 'maxBufferSize', 'sandbox'];

/** The parameters of the SDK's `StdioClientTransport`, and `sandbox`. */
export interface SandboxedServerParameters
  extends Pick<SpawnProcessOptions, 'cwd' | 'env' | 'sandbox'> {
  command: string;
  args?: string[];
  /** `'inherit'` by default. */
  stderr?: IOType | Stream | number;
  /** The most bytes in one message from the server; 10 MiB by default. */
  maxBufferSize?: number;
}

export class SandboxedStdioTransport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  // biome-ignore lint/suspicious/noExplicitAny: Each version of the SDK has its own message type.
  onmessage?: (message: any) => void;
  /** With `stderr: 'pipe'`, the server's stderr, which is there before the start. */
  readonly stderr: Readable | null;
  readonly #sandbox: QimingSandbox;
  readonly #server: SandboxedServerParameters;
  readonly #incoming: ReadBuffer;
  #child: SandboxChildProcess | undefined;
  #closed: Promise<unknown> | undefined;
  #closing = false;

  constructor(sandbox: QimingSandbox, server: SandboxedServerParameters) {
    if (typeof sandbox?.spawnProcess !== 'function') {
      throw wrongType('sandbox', 'a QimingSandbox', sandbox);
    }
    const { command, stderr, maxBufferSize } = checkObject('server', server, KEYS);
    checkName('command', command);
    this.#sandbox = sandbox;
    this.#server = { ...server };
    this.#incoming = new ReadBuffer({
      maxBufferSize: optional('maxBufferSize', maxBufferSize, (place, value) =>
        checkCount(place, value, MAX_BUFFER_BYTES),
      ),
    });
    this.stderr = stderr === 'pipe' || stderr === 'overlapped' ? new PassThrough() : null;
  }

  /** See `SandboxChildProcess.pid`. */
  get pid(): number | null {
    return this.#child?.pid ?? null;
  }

  /** From the start on, the promise of the server's result, with its violations. */
  get result(): Promise<ExecuteResult> | undefined {
    return this.#child?.result;
  }

  /** The client's `connect` calls it. */
  async start(): Promise<void> {
    if (this.#child) throw invalid('transport', 'was started already. Make a new one.');
    const { command, args, env, cwd, sandbox, stderr = 'inherit' } = this.#server;
    const child = this.#sandbox.spawnProcess(command, args, {
      env,
      cwd,
      sandbox,
      stdio: ['pipe', 'pipe', stderr],
    });
    this.#child = child;
    this.#closed = new Promise((resolve) => child.once('close', resolve));
    child.once('close', () => this.onclose?.());
    child.stdout?.on('data', (chunk) => this.#receive(chunk));
    child.stderr?.pipe(this.stderr as PassThrough);
    child.result.catch((error) => this.onerror?.(error));
    await once(child, 'spawn');
  }

  async send(message: object): Promise<void> {
    const input = this.#child?.stdin;
    if (!input?.writable) {
      throw new SandboxError(SandboxErrorCode.EXECUTION_FAILED, 'The MCP server is not running.');
    }
    const line = `${JSON.stringify(message)}\n`;
    await new Promise<void>((resolve, reject) =>
      input.write(line, (error) => (error ? reject(error) : resolve())),
    );
  }

  /** Ends the server as the specification says, and resolves when all its processes are gone. */
  async close(): Promise<void> {
    const child = this.#child;
    if (child && !this.#closing) {
      this.#closing = true;
      child.stdin?.end();
      const timers = (['SIGTERM', 'SIGKILL'] as const).map((signal, index) =>
        setTimeout(() => child.kill(signal), GRACE_MS * (index + 1)),
      );
      this.#closed?.then(() => timers.forEach(clearTimeout));
    }
    await this.#closed;
  }

  #receive(chunk: Buffer): void {
    try {
      this.#incoming.append(chunk);
    } catch (error) {
      // The rest of a message that is too long would be read as new ones.
      this.#child?.stdout?.destroy();
      void this.close();
      this.onerror?.(error as Error);
      return;
    }
    for (;;) {
      try {
        const message = this.#incoming.readMessage();
        if (message === null) return;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(error as Error);
      }
    }
  }
}
