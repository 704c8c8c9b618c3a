import type {
  ChildProcess,
  SpawnOptions as NodeSpawnOptions,
  StdioOptions,
} from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import type { ExecuteResult, RunOptions, SandboxConfig } from './types.js';

/** The options of `child_process.spawn`, but for those that cannot work in a sandbox. */
export interface SpawnProcessOptions<Stdio extends StdioOptions = StdioOptions>
  extends Omit<NodeSpawnOptions, 'uid' | 'gid' | 'argv0'> {
  stdio?: Stdio | undefined;
  /** The rules, the session and the other options that `execute` takes. */
  sandbox?: SandboxConfig & RunOptions;
}

type Piped<Form, Stream> = Form extends 'pipe' | 'overlapped' | null | undefined ? Stream : null;

/** The type of the stream at `Index`, which is null unless `Stdio` makes it a pipe. */
type StreamAt<Stdio, Index extends 0 | 1 | 2, Stream> = Piped<
  Stdio extends unknown[] ? Stdio[Index] : Stdio,
  Stream
>;

export interface SandboxChildProcess<Stdio extends StdioOptions = StdioOptions>
  extends ChildProcess {
  stdin: StreamAt<Stdio, 0, Writable>;
  stdout: StreamAt<Stdio, 1, Readable>;
  stderr: StreamAt<Stdio, 2, Readable>;
  /** A number that no process of the host can have. Use `kill()` to send a signal. */
  readonly pid?: number | undefined;
  /** As from `execute`: it lists the violations, or rejects with the limit that ended the program. */
  readonly result: Promise<ExecuteResult>;
}
