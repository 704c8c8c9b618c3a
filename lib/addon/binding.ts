import type { Failure } from '../base/errors.js';
import type { StatusNote } from '../base/settings-types.js';
import type {
  Explanation,
  FileChange,
  Reason,
  SandboxStatus,
  Strength,
  Violation,
} from '../base/types.js';
import type { UndoOptions } from '../base/undo-types.js';

/**
 * What the addon exports. Requests and answers are JSON text; sessions, commands and calls are
 * numbers that the caller picks, unique within a core. A number that is unknown or has ended is
 * ignored. Only work in progress keeps the event loop alive.
 */
export interface Binding {
  /** `options` is a {@link CoreOptions}. A core lasts as long as its thread. */
  Core: new (
    options: string,
    listener: CoreListener,
  ) => Core;
  /**
   * Returns the packed reason against a file operation (see reason.ts), or null if it is allowed.
   * `policy` comes with `Admitted`, and `path` is a real path. `other` is a move's target or a
   * symlink's text, and `content` is all that a written file will hold.
   */
  checkFileOp(
    policy: Uint8Array,
    operation: FileOp,
    path: string,
    other: string,
    content?: Uint8Array,
  ): string | null;
  /**
   * The values in a tool's settings file that a command's copy of it keeps, so none is a credential.
   * native/toolconfig/settings.h names the formats. `key` is a value's innermost name.
   */
  listSettings(format: string, text: string): { key: string; value: string }[];
  /** Returns a copy of a descriptor, which the caller closes, or -1. Windows has no such copies. */
  duplicate(fd: number): number;
  /** Gives an entry of a list of domains in its normal form, or the end of a sentence against it. */
  normaliseDomain(entry: string): { entry: string; problem?: string };
}

export type FileOp = 'read' | 'write' | 'touch' | 'mkdir' | 'symlink' | 'remove' | 'move' | 'exec';

export interface CoreOptions {
  helperPath: string;
  /** This package's folder, and any other that holds its binaries. Never writable. */
  ownPaths: string[];
  /** The app's executable and resources. Always readable. */
  appPaths: string[];
  /** The files of `config/`, by name without the extension. */
  tables: Record<
    | 'defaults'
    | 'system'
    | 'toolchains'
    | 'caches'
    | 'environment'
    | 'protected'
    | 'seatbelt'
    | 'ports',
    unknown
  >;
}

export interface Core {
  /**
   * Blocks for the first probe, then answers from memory. `request` is `{ hostEnv }`; the answer is
   * `{ available, type, shell, enforcement, notes }`, as in SandboxStatus, and `brokered`.
   */
  status(request: string): string;
  /** Forgets the probe's result. Sessions that have begun keep theirs. */
  reprobe(): void;
  /** Costs nothing until the session's first command or call. */
  openSession(session: number): void;
  /** Ends its commands, which fail with EXECUTION_FAILED, and removes its folders. Then `Done`,
   * whose value is an external session's folder, which the caller removes. */
  closeSession(id: number, session: number): void;
  /**
   * `request` is a {@link CommandRequest} in two lines, with `command`, `cwd`, `origin` and `intercept` in the
   * second, so that the core knows rules it has seen by their text. Gives `Started`, `Output` and `Written`,
   * then `Done`.
   */
  start(id: number, session: number, request: string): void;
  /** `request` is a {@link CallRequest}, with the Call in the second line; `data` is the content for `writeFile`. Gives `Done`. */
  call(id: number, session: number, request: string, data?: Uint8Array): void;
  /** Copies `data` for the command's input, also before it starts. Each gives one `Written`. */
  write(id: number, data: Uint8Array): void;
  /** Closes the command's input after what was written. On a terminal it types the EOF key. */
  endInput(id: number): void;
  /** Holds back or releases `Output` of stream 1 or 2. What is left at the end comes anyway. */
  pause(id: number, stream: 1 | 2, paused: boolean): void;
  /** Sends a signal to the command's processes, also before it starts. */
  signal(id: number, signal: number): void;
  resize(id: number, cols: number, rows: number): void;
  /** Replies to an `Asked`. */
  answer(id: number, question: number, reply: Reply): void;
  /**
   * Gives a command the network rules of `request`, a {@link PolicyRequest}, and closes the
   * connections that they refuse. Returns false if they cannot reach it.
   */
  setNetwork(id: number, request: string): boolean;
  /** Has the command's checkpoint start afresh from here, for a mark or an undo. Gives `Cut`. */
  cut(id: number): void;
  /** Sets whether a running command keeps the event loop alive. One in an external slot always does. */
  keepAlive(id: number, keep: boolean): void;
  /** Ends the command's tree. It fails with the code `ABORT_ERR`. */
  abort(id: number): void;
  /** Replies to `Admitted` with a changed request, which is admitted afresh. */
  restart(id: number, request: string): void;
  /** Passes on an external slot's bytes: 0 is its supervisor's channel, 1 stdout and 2 stderr. */
  feed(id: number, stream: 0 | 1 | 2, data: Uint8Array): void;
  /** `report` is a {@link SlotReport}. */
  report(id: number, report: string): void;
}

export enum Reply {
  No = 1,
  Yes,
  YesToRule,
}

export enum CoreEvent {
  Started,
  /** `detail` is the stream, 1 or 2, and `first` the bytes. */
  Output,
  /** One `write` was taken by the command, or dropped because its input is closed. */
  Written,
  /** `detail` is a {@link Question} as JSON. A command has at most 32. */
  Asked,
  /**
   * A command with an external view needs a slot. `detail` is an {@link Admission} as JSON, and
   * `first` the encoded policy. Its input and its pauses go straight to the slot, not to the core.
   */
  Admitted,
  /** `first` is for an external slot's supervisor. `detail` is 1 once the command is to stop. */
  Orders,
  /** One `cut` is done. */
  Cut,
  /** `detail` is a running command's latest Violations as JSON. Its result lists them again. */
  Violated,
  /** A wrapper's script has ended, and left jobs. As `Done`, which then has only what came later. */
  ScriptEnded,
  /**
   * The last event. `detail` is an {@link Outcome} as JSON. For a command, `first` and `second` are
   * the kept stdout and stderr; for `readFile`, `first` is the content.
   */
  Done,
}

/** It must not throw. Only an external slot's events can come from inside a method of the core. */
export type CoreListener = (
  id: number,
  event: CoreEvent,
  detail: number | string,
  first?: Buffer,
  second?: Buffer,
) => void;

export interface Outcome {
  /** `errno` is positive, as in `os.constants.errno`. */
  error?: { code: string; message: string; field?: string; errno?: number };
  /**
   * For a command that started, with or without `error`: an ExecuteResult without `stdout` and
   * `stderr`, and with `signal` as a number (0 for none). For a call: its answer.
   */
  value?: unknown;
}

/** What a policy is compiled from. The core checks `layers` and `grant`; the caller the rest. */
export interface PolicyRequest {
  /** An absolute path. */
  workspace: string;
  /** SandboxConfig objects, the later winning. The core puts the defaults first. */
  layers: unknown[];
  grant?: unknown;
  /** The session's permissions, as absolute paths. They follow no symlink and lift no deny rule. */
  permitted?: { read: string[]; write: string[] };
  /** More absolute paths that are never writable. */
  protect?: string[];
  /** Absolute paths that cannot be read either. */
  hide?: string[];
  /** `process.env`, whole, with HOME set. The core applies the allow list. */
  hostEnv: Record<string, string | undefined>;
  /** The session's and the call's variables, merged. `null` removes one. */
  env?: Record<string, string | null>;
  view?: View;
}

/** The part of a request that a call under the same rules needs. */
export function rulesIn(request: PolicyRequest): PolicyRequest {
  const { workspace, layers, grant, permitted, protect, hide, hostEnv, env } = request;
  return { workspace, layers, grant, permitted, protect, hide, hostEnv, env };
}

/** For commands that see the workspace at another path. native/policy/compiled.h has the meanings. */
export interface View extends SlotTraits {
  shownAt: string;
  /** JavaScript runs the commands, in a container or a worker thread. */
  external?: boolean;
  ephemeral?: boolean;
}

/** What an external slot is like. */
export interface SlotTraits {
  /** All that is not enforced there. */
  gaps?: Gaps;
  shell?: string;
  /** The image's variables, as NAME=value. Of two with one name, the later counts. */
  environment?: string[];
}

export type SlotReport =
  | { kind: 'ready' } // replies to `Admitted`; the first `Orders` then starts the command
  | { kind: 'started' }
  | { kind: 'refused'; operation: Violation['operation']; target: string; reason: string }
  | ({ kind: 'ended' } & Ending); // comes after the last output

/** How an external slot ended. A supervisor's last message overrides all but `outOfMemory`. */
export interface Ending {
  exitCode?: number;
  signal?: number;
  cpuMs?: number;
  peakMemoryBytes?: number;
  changes?: FileChange[];
  changesTruncated?: boolean;
  shellState?: string;
  /** With `possible`, the command counts as out of memory only if it failed. */
  outOfMemory?: 'certain' | 'possible';
  failure?: Pick<Failure, 'code' | 'message'>;
}

export type Gaps = Partial<
  Record<keyof SandboxStatus['enforcement'] | 'commandPolicy', StatusNote & { strength: Strength }>
>;

/** A folder or file of the host's in a container. */
export interface Bind {
  source: string;
  target: string;
  write: boolean;
  inode: number;
}

/** What an external slot needs for a policy. A limit of 0 is none. */
export interface Layout {
  /** Real paths of the host's: the second is the session's own. */
  workspace: string;
  folder: string;
  /** Parents first. */
  binds: Bind[];
  /** Whether a denyRead lies inside what is shown. */
  deniesInside: boolean;
  limitsPrograms: boolean;
  memoryBytes: number;
  cores: number;
  processes: number;
}

export interface Admission extends Layout {
  /** As the command sees it. */
  cwd: string;
  /** NAME=value. */
  environment: string[];
}

/** Where to send the TLS connections to each secret's hosts. See native/net/interception.h. */
export interface Interception {
  port: number;
  token: string;
  hosts: string[][];
}

export interface CommandRequest extends PolicyRequest {
  command: string | string[];
  /** An absolute path. */
  cwd: string;
  origin: Origin;
  wrapper?: Wrapper;
  intercept?: Interception;
  shell?: string;
  pty?: { cols: number; rows: number };
  maxOutputBytes: number;
  reportReads?: boolean;
  /** Whether to give `Output` events. */
  stream?: boolean;
  /** Whether `write` and `endInput` will follow. Without it the input is empty. */
  input?: boolean;
  /** The first words of `command` and its `cwd`, if the program and its package are to be readable. */
  program?: { words: string[]; cwd: string };
  /** Take `timeout` from the last layer alone, as `spawn` does. */
  ownTimeoutOnly?: boolean;
  /** Whether to give `Asked` events. */
  ask?: boolean;
  /** Whether `setNetwork` may switch its network on. */
  followsSettings?: boolean;
  /** Run outside the sandbox, with the host's whole environment and no limit but the timeout. */
  direct?: boolean;
}

/** What runs in place of a command that is one run of a shell. */
export interface Wrapper {
  command: string;
  /** Where it starts. The request's own `cwd` is where the script then runs. */
  cwd: string;
  /** NAME=value. They are no part of the rules. */
  variables: string[];
  /** A name that nobody can guess. QIMING_SHELL_FILE gets its path, and `shellState` its content. */
  stateFile: string;
  /** Whether its jobs may outlive it. See `ScriptEnded`. */
  keepsJobs: boolean;
}

export type CallRequest = PolicyRequest & Call;

export type Call =
  | { call: 'check' } // validates the layers and checks that this host can enforce them
  | { call: 'warm' } // as `check`, then prepares the session's next command
  | { call: 'layout' } // as `check`, for an external view; answers a Layout
  | { call: 'openProxy'; commandId: number; password: string } // answers a port, open until that command ends
  | { call: 'readFile'; path: string }
  | { call: 'removeFile'; path: string; origin: Origin }
  | { call: 'writeFile'; path: string; mode?: number; origin: Origin }
  | { call: 'shareFile'; name: string } // answers where commands find the data
  | { call: 'listFolder'; path: string } // answers { names, truncated }, marked as in resolver.h
  | { call: 'explainAll'; paths: string[] } // answers an Explanation for each
  | { call: 'diagnose'; paths: string[]; destinations: string[] } // answers a Diagnosis
  | { call: 'reviewGrant'; wanted: unknown } // answers a GrantReview
  | { call: 'exposePort'; port: number } // answers the port on the host's loopback
  | { call: 'plan'; platform: string; shell?: string; paths?: string[] } // answers a Plan
  | { call: 'mark'; origin: Origin; folder?: string } // answers an id; `folder` is the workspace
  | { call: 'listCheckpoints'; folder?: string; sessionId?: string; limit: number; before?: string }
  | { call: 'removeCheckpoints'; folder?: string }
  | { call: 'undoUsage' }
  | { call: 'diff'; id: string } // answers KeptChanges, with their texts as the data
  | ({ call: 'undo'; id: string } & UndoOptions)
  | { call: 'explain'; path: string }; // answers { path, read: Verdict, write: Verdict }

/** What a checkpoint records of who made it. */
export interface Origin {
  /** Tells the sessions of one QimingSandbox from those of another with the same ids. */
  instance: string;
  sessionId: string;
  command?: string;
  label?: string;
}

export interface KeptChange extends FileChange {
  /** Offsets in the data: where the old text starts, where the new one does, and where that ends. */
  texts?: [number, number, number];
}

/** What the rules say of paths and destinations that a command named, in the order asked. */
export interface Diagnosis {
  /**
   * `null` for a path of a container's own. `grantable` leaves out rules that a grant would meet.
   * A `hidden` path meets a denied entry, or leads through an unseen symlink to what may not be read.
   */
  paths: ((Explanation & { grantable: boolean; hidden: boolean }) | null)[];
  /** Whether each may be reached. */
  destinations: boolean[];
}

/** The entries of a grant that are not open already. `real` is `entry` with its symlinks followed. */
export type GrantReview = {
  list: 'read' | 'write' | 'domains';
  entry: string;
  real: string;
  /** Whether a yes may open it, and would. */
  possible: boolean;
}[];

/** A refused write or connection that waits for an answer, while the timeout's clock stands. */
export interface Question {
  id: number;
  operation: 'write' | 'network';
  /** A path, or `host:port`. */
  target: string;
  rule: string;
  reason?: Reason;
}
