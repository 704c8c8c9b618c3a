/** What a hosted back end adds to the core's rules: a place where commands run. */

import type { Admission, CommandRequest, Gaps, Question, View } from '../../addon/binding.js';
import type { Failure } from '../../base/errors.js';
import type { OutputStream, Violation } from '../../base/types.js';
import type { BackendResult, BackendStatus, CommandControl } from '../backend.js';
import type { Gate } from './gate.js';

/** One session's. Its methods reject with a SandboxError. */
export interface Runner {
  readonly view: View;
  /** Checks that it could run a command; with `admission`, also gets ready for such a one. */
  check(admission?: Admission): Promise<void>;
  /** As far as they are known yet. */
  gaps(admission?: Admission): Gaps;
  /** Calls `job.confirm` before anything runs. */
  start(job: Job): Promise<Driver>;
  expose(port: number): Promise<number>;
  /** Called once its commands have ended. */
  close(): Promise<void>;
}

export interface Driver extends Omit<CommandControl, 'abort'> {
  /** Ends the command's tree, which leads to `job.end`. */
  stop(): void;
  /** For when that does not come. */
  abandon(): void;
}

export interface Job {
  readonly request: CommandRequest;
  readonly admission: Admission;
  /** As native/ipc/policy_codec.c writes it. */
  readonly policy: Buffer;
  readonly gate: Gate;
  /** Throws if the gaps, as they are known now, are too wide, or if it was stopped meanwhile. */
  confirm(): Promise<void>;
  started(): void;
  output(stream: OutputStream, bytes: Buffer): void;
  written(): void;
  refused(violation: Violation): void;
  asked(question: Question): void;
  /** Only the first call counts. */
  end(ending: Ending): void;
}

export interface Ending extends Partial<Omit<BackendResult, 'signal'>> {
  signal?: number;
  breach?: 'time' | 'memory' | 'processes';
  failure?: Failure;
}

export function statusOf(type: BackendStatus['type'], shell: string, gaps: Gaps): BackendStatus {
  const aspects = ['files', 'patterns', 'network', 'memory', 'cpu', 'processes'] as const;
  const strengths = aspects.map((aspect) => [aspect, gaps[aspect]?.strength ?? 'enforced']);
  const notes = new Map(Object.values(gaps).map(({ problem, fix }) => [problem, { problem, fix }]));
  const enforcement = Object.fromEntries(strengths);
  return { available: true, type, shell, enforcement, notes: [...notes.values()] };
}
