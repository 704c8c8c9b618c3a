/** The public types of checkpoints and undo. docs/undo.md has the meanings. */

export interface UndoSettings {
  enabled: boolean;
  /** The size of the whole store, like `'2g'`. `null` is no limit. */
  maxBytes: string | null;
  /** How long a checkpoint is kept. `null` is no limit. */
  maxDays: number | null;
}

export interface UndoStatus {
  /**
   * - `broker`: each old version is kept just before it changes.
   * - `comparison`: the writable folders are compared before and after each command.
   */
  method: 'broker' | 'comparison';
  /** What undo does not cover on this host, as English phrases. */
  leavesOut: string[];
}

export interface Checkpoint {
  id: string;
  /** When the command began or the mark was set, in milliseconds since 1970. */
  time: number;
  sessionId: string;
  /** A real path. It is `''` for a mark whose session has had no workspace yet. */
  workspace: string;
  /** What made it. A mark is from `checkpoint()`, and `file` from `writeFile` or `removeFile`. */
  kind: 'command' | 'file' | 'mark' | 'undo';
  /** Its first 2,000 characters. */
  command?: string;
  /** A mark's own label, the call and path for `file`, or `undo ID`. */
  label?: string;
  /** How many paths it changed, folders included. */
  files: number;
  /** Whether every old version was kept. */
  complete: boolean;
}

export interface CheckpointFilter {
  workspace?: string;
  sessionId?: string;
  /** From 1 to 10,000. By default 1,000. */
  limit?: number;
  /** Only those older than the checkpoint with this id. */
  before?: string;
}

export interface FileDiff {
  path: string;
  kind: 'created' | 'modified' | 'deleted';
  /** A unified diff. Absent for folders, for binary and large files, and where none can be made. */
  patch?: string;
}

export interface DiffOptions {
  /** Only these get a `patch`, which is quicker. They are paths as `diff` gives them. */
  patchesFor?: string[];
}

export interface UndoOptions {
  /** Only these files and folders. A relative path starts at the checkpoint's workspace. */
  paths?: string[];
  /** Also restores what someone else has changed since. */
  force?: boolean;
  /** Only tells what would happen. */
  dryRun?: boolean;
}

export interface UndoResult {
  restored: string[];
  skipped: { path: string; reason: 'changed-since' | 'not-kept' | 'denied' }[];
  /** Undoes this undo. Absent if nothing was changed. */
  checkpoint?: string;
}

export interface UndoUsage {
  /** The store's folders that exist. */
  folders: string[];
  bytes: number;
  checkpoints: number;
}
