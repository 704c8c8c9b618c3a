/** What Docker and the portable back end add to the engine: a place where commands run. */
import type {
  Admission,
  CommandRequest,
  Gaps,
  Layout,
  SlotTraits,
  View,
} from '../../addon/binding.js';
import type { BackendStatus, CommandControl } from '../backend.js';
import type { SlotControl } from '../native.js';
import { undoStatus } from '../undo-status.js';
import type { CommandNetwork } from './network.js';

/** Each session has one. Its methods reject with a SandboxError. */
export interface Runner {
  readonly view: View;
  /** Checks that it could run a command. With `layout`, it also gets ready for such a command. */
  check(layout?: Layout): Promise<void>;
  /** What its next slot will be like, as far as that is known yet. */
  traits(layout?: Layout): SlotTraits;
  /** Nothing runs in the slot until it is opened. */
  reserve(job: Job): Promise<Slot>;
  expose(port: number): Promise<number>;
  /** Called once its commands have ended. */
  close(): Promise<void>;
}

/** Only `release` may be called before `open`. */
export interface Slot extends Pick<CommandControl, 'write' | 'endInput' | 'pause'> {
  readonly traits: SlotTraits;
  open(): void;
  /** `frames` are for a supervisor. A slot that has none ends the command if `stop` is true. */
  orders(frames: Buffer, stop: boolean): void;
  /** Only for a slot with no supervisor. */
  signal?(signal: number): void;
  /** The engine has finished with the slot. Whatever still runs in it must be ended. */
  release(): void;
}

export interface Job extends Pick<SlotControl, 'feed' | 'report'> {
  readonly request: CommandRequest;
  readonly admission: Admission;
  /** As native/ipc/policy_codec.c writes it. */
  readonly policy: Buffer;
  readonly network: CommandNetwork;
  /** Says that one `write` was taken. */
  written(): void;
}

export function statusOf(type: BackendStatus['type'], shell: string, gaps: Gaps): BackendStatus {
  const aspects = ['files', 'patterns', 'network', 'memory', 'cpu', 'processes'] as const;
  const strengths = aspects.map((aspect) => [aspect, gaps[aspect]?.strength ?? 'enforced']);
  const notes = new Map(Object.values(gaps).map(({ problem, fix }) => [problem, { problem, fix }]));
  const enforcement = Object.fromEntries(strengths);
  const undo = undoStatus(false);
  return { available: true, type, shell, enforcement, notes: [...notes.values()], undo };
}
