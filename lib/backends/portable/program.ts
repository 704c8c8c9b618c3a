/** A program that this back end adds to the shell. */
import type { OutputStream } from '../../base/types.js';
import type { Disk } from './disk.js';

export interface ProgramCall {
  args: string[];
  cwd: string;
  env: Record<string, string>;
  stdin: Buffer;
  disk: Disk;
  write(stream: OutputStream, content: string | Uint8Array): void;
}

/** Gives its exit code. */
export type Program = (call: ProgramCall) => Promise<number>;

/** Ends the whole command. */
export class OutOfMemory extends Error {}
