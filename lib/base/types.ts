import type { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import type { UndoSettings, UndoStatus } from './undo-types.js';

export type SandboxMode = 'off' | 'on-demand' | 'non-main' | 'all';

/**
 * How well this host holds a kind of rule.
 * - `monitored`: watched, and ended soon after a breach.
 * - `partial`: runs, with the gap named in `result.unenforced`; refused under `'strict'`.
 * - `none`: a policy that needs it is refused, unless `unenforced` is `'report'`.
 */
export type Strength = 'enforced' | 'monitored' | 'partial' | 'none';

export type UnenforcedPolicy = 'strict' | 'refuse' | 'report';

/** Whether commands see the packages that the user has downloaded, or start with empty caches. */
export type CacheSharing = 'shared' | 'private';

export interface CommandPolicy {
  mode: 'whitelist' | 'blacklist';
  list: string[];
}

/** The nested form of the options. */
export interface SandboxSettings {
  mode: SandboxMode;
  unenforced: UnenforcedPolicy;
  commandPolicy: CommandPolicy;
  platform: Record<'darwin' | 'linux' | 'win32', { enabled: boolean }>;
  network: {
    enabled: boolean;
    allowedDomains: string[];
    deniedDomains: string[];
    allowUnixSockets: string[];
  };
  filesystem: {
    allowRead: string[];
    denyRead: string[];
    allowWrite: string[];
    denyWrite: string[];
    allowGitConfig: boolean;
    protectAgentConfig?: boolean;
    caches?: CacheSharing;
  };
  resources: {
    memory: string | null;
    cpu: number | null;
    timeout: number | null;
    processes: number | null;
  };
  preferences: { showNotifications: boolean; askForDangerousOps: boolean; auditLogging: boolean };
  sshAgent?: boolean;
  undo?: UndoSettings;
}

/** The flat form of the options. `null` lifts a limit. */
export interface FlatConfig {
  networkEnabled: boolean;
  allowedDomains: string[];
  deniedDomains: string[];
  /** Like `'512m'`, `'2 GB'` or `'1.5GiB'`. */
  memoryLimit: string | null;
  /** In cores. */
  cpuLimit: number | null;
  /** In seconds. `spawn` has only the one given in its own call. */
  timeout: number | null;
  allowRead: string[];
  denyRead: string[];
  allowWrite: string[];
  denyWrite: string[];
  /** Threads included. */
  processLimit: number | null;
  allowUnixSockets: string[];
  allowGitConfig: boolean;
  /** Refuses writes to the project files through which agents and editors start programs. */
  protectAgentConfig?: boolean;
  caches?: CacheSharing;
  /** Lets ssh and git log in and sign through the user's SSH agent. No private key is readable. */
  sshAgent?: boolean;
  commandPolicy: CommandPolicy;
  /** What to do when this host is too weak for a rule. See {@link Strength}. */
  unenforced: UnenforcedPolicy;
  undo?: Partial<UndoSettings>;
}

/** A credential that a command can use at `hosts` and never holds. docs/secrets.md has the rules. */
export interface Secret {
  /** A function is called when the command starts, and before each request to one of `hosts`. */
  value: string | (() => string | Promise<string>);
  /** Written like `allowedDomains`. They open nothing: the network rules still decide. */
  hosts: string[];
}

export interface SecretUse {
  name: string;
  host: string;
}

/** Options in either form. The two forms of one value must not disagree. */
export interface SandboxConfig extends Partial<FlatConfig> {
  /**
   * The proxy that allowed connections go through: an `http://` or `socks5://` URL, or an answer of
   * Electron's `resolveProxy`. `null` is none. Left out, the host's proxy variables apply.
   */
  upstreamProxy?: string | null;
  /** Destinations that skip the proxy, written like `allowedDomains`. Left out, `NO_PROXY` applies. */
  noProxy?: string[];
  /** By the name of the variable that holds the stand-in. `null` takes away an earlier one. */
  secrets?: Record<string, Secret | null>;
  mode?: SandboxMode;
  platform?: Partial<SandboxSettings['platform']>;
  network?: Partial<SandboxSettings['network']>;
  filesystem?: Partial<SandboxSettings['filesystem']>;
  resources?: Partial<SandboxSettings['resources']>;
  preferences?: Partial<SandboxSettings['preferences']>;
}

/** `undefined` removes a variable. */
export type Env = Record<string, string | undefined>;

export interface SessionOptions {
  workspace: string;
  config?: SandboxConfig;
  env?: Env;
}

export interface SessionInfo {
  /** The default session has the id `''`. */
  id: string;
  workspace: string;
  /** How many of its commands have not ended. */
  running: number;
}

/** Added to the rules. Paths are literal, and may be single files. */
export interface Grant {
  read?: string[];
  write?: string[];
  domains?: string[];
}

export type OutputStream = 'stdout' | 'stderr';

export interface RunOptions {
  sessionId?: string;
  /** Where relative rules start. By default the one given to `openSession`, else `cwd`. */
  workspace?: string;
  env?: Env;
  stdin?: string | Uint8Array;
  /** By default bash, else sh. */
  shell?: string;
  grant?: Grant;
  /** `true` forces the sandbox. `false` runs outside: it needs `settings` and a mode but `all`. */
  sandbox?: boolean;
  signal?: AbortSignal;
  onOutput?: (text: string, stream: OutputStream) => void;
  /** For each stream, 16 MiB by default. Past it the head and the tail are kept. */
  maxOutputBytes?: number;
  /** Also list refused reads. Slower. */
  reportReads?: boolean;
}

export interface TerminalSize {
  cols: number;
  rows: number;
}

export interface SpawnOptions extends RunOptions {
  pty?: TerminalSize;
}

/** Why a rule decides as it does. docs/hints.md lists the kinds, and more may be added. */
export interface Reason {
  kind: string;
  /** The option whose list decided, such as `denyWrite`. */
  list?: string;
  /** The entry of that list that matched, or the git key or address that was refused. */
  entry?: string;
}

export interface Violation {
  operation: 'write' | 'read' | 'network' | 'exec';
  target: string;
  /** `reason` as an English phrase. */
  rule: string;
  reason?: Reason;
  /** Would let it through. The command chose what is in it, so ask the user before applying it. */
  grant?: Grant;
}

/** What the sandbox may have done to a command that no violation shows. See docs/hints.md. */
export interface Hint {
  kind: string;
  /** In English, for a person or a model. */
  message: string;
  /** As in a violation. */
  grant?: Grant;
  /** Which case of its kind it is, where the kind has several. */
  detail?: string;
  /** The paths, or the hosts, that the message names. */
  paths?: string[];
}

export interface FileChange {
  path: string;
  kind: 'created' | 'modified' | 'deleted';
}

export interface ExecuteResult {
  /** 128 + n after signal n. */
  exitCode: number;
  stdout: string;
  stderr: string;
  truncated: boolean;
  signal: string | null;
  sandboxed: boolean;
  /** In milliseconds. */
  duration: number;
  resources: { cpuMs: number; peakMemoryBytes: number };
  violations: Violation[];
  violationsTruncated: boolean;
  /** Absent when there are none. */
  hints?: Hint[];
  /** Which secret went to which host. Absent when none did. */
  secretsUsed?: SecretUse[];
  /** The net effect, with absolute paths. Absent where unknown. */
  changes?: FileChange[];
  changesTruncated: boolean;
  /** For `diff` and `undo`. Absent when nothing that undo covers was changed. */
  checkpoint?: string;
  /** Some old version could not be kept, so the command cannot be wholly undone. */
  checkpointIncomplete?: true;
  /** The kinds of rule that did not fully hold. `getStatus().notes` says why. */
  unenforced: string[];
}

/**
 * Emits `'spawn'` when the command has started, and always one `'exit'` with the `exitCode` and
 * `signal` of its result. Both are `null` if it never started.
 */
export interface SandboxProcess extends EventEmitter {
  stdin: Writable;
  /** Raw bytes, never cut. The command waits while they are not read. */
  stdout: Readable;
  stderr: Readable;
  result: Promise<ExecuteResult>;
  /** Sends a signal, by default SIGTERM, to the command's processes. */
  kill(signal?: string): void;
  resize(cols: number, rows: number): void;
}

export interface SandboxStatus {
  enabled: boolean;
  mode: SandboxMode;
  platform: NodeJS.Platform;
  available: boolean;
  shell: string;
  type:
    | 'bubblewrap'
    | 'landlock'
    | 'seatbelt'
    | 'restricted-token'
    | 'docker'
    | 'portable'
    | 'none';
  enforcement: Record<'files' | 'patterns' | 'network' | 'memory' | 'cpu' | 'processes', Strength>;
  notes: { problem: string; fix: string }[];
  /** Absent where there is no sandbox. */
  undo?: UndoStatus;
  /** Whether `setup()` would strengthen this host, or has done so. Absent where it has nothing to do. */
  setup?: 'offered' | 'done';
}

export interface SetupOptions {
  /** Takes back all that the set-up added. */
  remove?: boolean;
  /** Never prompts, and so fails unless the process has the rights already, as an installer does. */
  silent?: boolean;
}

export interface FolderListing {
  entries: { name: string; type: 'file' | 'folder' | 'symlink' }[];
  /** It has more than 20,000. */
  truncated: boolean;
}

export interface Verdict {
  allowed: boolean;
  rule: string;
  reason?: Reason;
}

export interface Explanation {
  path: string;
  read: Verdict;
  write: Verdict;
}

export type PlanPlatform = 'linux' | 'darwin' | 'win32';

export interface PlanOptions extends Pick<RunOptions, 'grant' | 'shell'> {
  platform?: PlanPlatform;
  /** Up to 10,000, to be explained under that system's rules. */
  paths?: string[];
}

/** For people to read. Its details follow the back ends, and may change in any release. */
export type Plan = {
  limits: Record<'memoryBytes' | 'cores' | 'processes', number | null>;
  verdicts: Explanation[];
} & (
  | { platform: 'linux'; bubblewrap: string[]; brokersReads: boolean }
  | { platform: 'darwin'; profile: string; parameters: Record<string, string> }
  | {
      platform: 'win32';
      token: { appContainer: boolean; capabilities: string[]; restrictingSids: string[] };
      aces: { path: string; effect: string; mask: number; inherited: boolean; sid: string }[];
      /** Why a command with these ACEs would not be started. */
      refusal?: string;
      /** What the set-up makes, and the ACEs that then take the place of those above. */
      setup?: {
        accounts: { name: string; firstPort: number; lastPort: number }[];
        rights: string[];
        filters: string[];
        key: string;
        keyAccess: string;
        aces: { path: string; effect: string; mask: number; inherited: boolean; sid: string }[];
        refusal?: string;
      };
      job: Record<'memoryBytes' | 'cpuRate' | 'activeProcesses', number | null>;
    }
);

export interface ShellRunOptions extends RunOptions {
  /**
   * Somebody has approved this very script, so what earlier ones left must not change its meaning.
   * It runs in the shell's folder, with no carried function and no carried variable in its environment.
   */
  approved?: boolean;
  /** Runs it in this folder. The shell stays where it is, unless the script changes folder. */
  cwd?: string;
}

/** Its folder, exported variables and functions carry over from one script to the next. */
export interface SandboxShell {
  /** Where the next script runs. */
  readonly cwd: string;
  /** Scripts run one at a time, in order. It resolves when the script ends, and its jobs go on. */
  run(script: string, options?: SandboxConfig & ShellRunOptions): Promise<ExecuteResult>;
  /** Ends the running script and all jobs, and waits for that. */
  close(): Promise<void>;
}
