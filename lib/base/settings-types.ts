/** The public types of the stored settings, the audit log and the questions to the user. */
import type {
  ExecuteResult,
  FileChange,
  Grant,
  Hint,
  Reason,
  SandboxConfig,
  SandboxSettings,
  SecretUse,
  Violation,
} from './types.js';

/** Objects at every depth become optional. An array is replaced whole. */
export type DeepPartial<T> = T extends readonly unknown[]
  ? T
  : T extends object
    ? { [Key in keyof T]?: DeepPartial<T[Key]> }
    : T;

/** A change of settings: any part of the nested form, or the flat keys of SandboxConfig. */
export type SettingsUpdate = DeepPartial<SandboxSettings> &
  Omit<SandboxConfig, keyof SandboxSettings | 'upstreamProxy' | 'noProxy' | 'secrets'>;

export interface ConfigManagerOptions {
  /** The database, or `':memory:'`. By default in Electron's `userData`, else the config folder. */
  path?: string;
  /** The session that the mode `non-main` leaves out. By default `'main'`. */
  mainSessionId?: string;
  /** The size of the audit log's file, from 1 MiB up; 16 MiB by default. The oldest entries go. */
  maxAuditBytes?: number;
}

export interface StatusNote {
  problem: string;
  fix: string;
}

/**
 * - `allow`: for this target and this command. A risky command runs as the mode says.
 * - `allow-session`: also for the session's later commands.
 * - `allow-rule`: all that this `denyWrite` pattern refuses, for this command. For any other rule it
 *   means `allow`.
 * - `sandbox`: run this risky command, confined. To any other question it is a no.
 */
export type Answer = 'allow' | 'allow-session' | 'allow-rule' | 'sandbox' | 'deny';

export interface AskRequest {
  id: string;
  /** `command` asks before a risky command starts, and `access` is from `requestAccess`. */
  operation: Violation['operation'] | 'command' | 'access';
  /**
   * A path, `host:port`, the risky command, or the entries of `grant`. A yes to a write whose
   * `reason.kind` is `outside` also lets the command read the path, and covers all below a folder.
   */
  target: string;
  /** The rule that refuses it, or what makes the command risky. */
  rule: string;
  /** The rule as data. A risky command has none. */
  reason?: Reason;
  /** `''` for the default session. */
  sessionId: string;
  /** `''` for `access`. */
  command: string;
  /** Only for `access`: what any yes opens for the rest of the session, with real paths. */
  grant?: Grant;
  /** Only for `access`: the caller's reason. It is often a model's own words, and is not checked. */
  explanation?: string;
  /** When no answer counts as a no, in milliseconds since 1970. The log then has `by: 'timeout'`. */
  expiresAt?: number;
  /** Only for `command`: whether `allow` runs it in the sandbox. */
  sandboxed?: boolean;
  /** The command's folder. */
  cwd: string;
  /** @deprecated It is never set: a yes always lets the command that asked go on. */
  forNextCommand?: true;
  /** Fires when the question is no longer open. */
  signal: AbortSignal;
}

export type AskHandler = (request: AskRequest) => Answer | Promise<Answer>;

/** A yes that lasts for a session. */
export interface Permission extends Pick<AskRequest, 'operation' | 'target' | 'sessionId'> {
  id: string;
  /** What it adds to the rules of the session's later commands, if anything. */
  grant?: Grant;
}

export interface RunningCommand {
  id: string;
  sessionId: string;
  command: string;
  /** In milliseconds since 1970. */
  started: number;
  sandboxed: boolean;
  /** It runs under a setting or a permission that has since changed, and the change cannot reach it. */
  outdated: boolean;
}

/** What the `violation` event of QimingSandbox carries. */
export interface ViolationEvent extends Violation {
  sessionId: string;
  command: string;
}

/** What the `checkpoint` event of QimingSandbox carries, when a command that made one has ended. */
export interface CheckpointEvent {
  checkpoint: string;
  sessionId: string;
  command: string;
  workspace: string;
  /** As in the command's result. */
  changes: FileChange[];
}

/** How many paths were changed in each way, folders included. */
export type ChangeCounts = Record<FileChange['kind'], number>;

export interface AuditAnswer extends Pick<AskRequest, 'operation' | 'target' | 'rule'> {
  answer: Answer;
  /** Who gave it: the handler, an earlier `allow-session`, or nobody, which is a no. */
  by: 'user' | 'session' | 'timeout' | 'error' | 'ended';
}

interface AuditBase {
  /** Grows with every entry. */
  id: number;
  /** Milliseconds since 1970. For a command, its end, or its start if the end is unknown. */
  time: number;
}

export interface CommandAuditEntry extends AuditBase {
  kind: 'command';
  sessionId: string;
  command: string;
  cwd: string;
  sandboxed: boolean;
  /** `null` if the command never started, or the app ended first. */
  exitCode: number | null;
  /** In milliseconds. */
  duration: number;
  /** The `code` of the error, if the call rejected. `'END_UNKNOWN'` if only the start was logged:
   * the app was killed, or another one is still running the command. */
  error?: string;
  violations: Violation[];
  hints?: Hint[];
  answers: AuditAnswer[];
  secretsUsed?: SecretUse[];
  /** For `diff` and `undo`, while the undo store keeps it. */
  checkpoint?: string;
  /** Counts the `changes` of the result. Only with a `checkpoint`. */
  changed?: ChangeCounts;
  /** A text or a list was too long, and only its start is kept. */
  truncated?: true;
}

export interface SettingsAuditEntry extends AuditBase {
  kind: 'settings';
  action: 'update' | 'reset' | 'import';
  /** `key` is a nested key with dots, such as `network.enabled`. */
  changes: { key: string; from: unknown; to: unknown }[];
  /** The values were too long, and are left out. */
  truncated?: true;
}

export type AuditEntry = CommandAuditEntry | SettingsAuditEntry;

export interface AuditQuery {
  /** Only entries with a smaller `id`: the `next` of the page before. */
  before?: number;
  /** From 1 to 1000. By default 50. */
  limit?: number;
  /** Only the commands of this session. */
  sessionId?: string;
}

export interface AuditPage {
  /** Newest first. */
  entries: AuditEntry[];
  /** Present if there are older entries. */
  next?: number;
}

/** The jobs that a shell's script left running have ended. */
export interface JobsEvent {
  sessionId: string;
  /** The script that started them. */
  command: string;
  /** What they printed, changed and were refused after it had ended. */
  result: ExecuteResult;
  /** Why the sandbox ended them, as for a limit. */
  error?: Error & { code: string };
}
