import type { ChildProcess, SpawnOptions as NodeSpawnOptions } from 'node:child_process';
import type { ExecuteResult, RunOptions, SandboxConfig } from './types.js';

/** The options of `child_process.spawn`, but for those that cannot work in a sandbox. */
export interface SpawnProcessOptions extends Omit<NodeSpawnOptions, 'uid' | 'gid' | 'argv0'> {
  /** The rules, the session and the other options that `execute` takes. */
  sandbox?: SandboxConfig & RunOptions;
}

type Pipe = 'pipe' | 'overlapped';

/** The forms of `stdio` that give all three streams. */
export type AllPipes = Pipe | (Pipe | null | undefined)[];

export interface SandboxChildProcess extends ChildProcess {
  /** A number that no process of the host can have. Use `kill()` to send a signal. */
  readonly pid?: number | undefined;
  /** As from `execute`: it lists the violations, or rejects with the limit that ended the program. */
  readonly result: Promise<ExecuteResult>;
}
