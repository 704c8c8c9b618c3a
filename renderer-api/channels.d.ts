/**
 * The sandbox:* channels, as the main process, the preload and a page see them. Types only, so
 * that the CommonJS and the browser builds can share this one file.
 */
import type {
  Answer,
  AskRequest,
  AuditPage,
  AuditQuery,
  ChangeCounts,
  FileChange,
  Permission,
  RunningCommand,
  SandboxMode,
  SandboxSettings,
  SandboxStatus,
  SettingsUpdate,
  UndoOptions,
  UndoResult,
  UndoUsage,
  ViolationEvent,
} from '@qiming/sandbox-native';

/** An `AskRequest` as a page gets it. `sandbox:ask-closed` stands in for its signal. */
export type Question = Omit<AskRequest, 'signal'>;

export interface CheckReport {
  /** No check failed. */
  ok: boolean;
  status: SandboxStatus;
  checks: {
    name: string;
    claim: string;
    outcome: 'held' | 'failed' | 'skipped';
    detail?: string;
  }[];
}

export interface ChangesPage {
  /** Of the whole checkpoint. */
  counts: ChangeCounts;
  /** At most 1,000. */
  changes: FileChange[];
}

/** One file's unified diff. */
export interface Patch {
  text: string;
  /** It is over 1 Mi characters, and `text` is its start. */
  truncated: boolean;
}

/** Its lists stop at 1,000 paths each, and `counts` are the whole numbers. */
export interface UndoReport extends UndoResult {
  counts: { restored: number; skipped: number };
}

/** A command has deleted a large part of its project. */
export interface Deletion {
  checkpoint: string;
  sessionId: string;
  command: string;
  workspace: string;
  /** How many files and folders. */
  deleted: number;
}

/** What was typed into a list, split and checked. Nothing has been stored. */
export interface TypedList {
  /** The good ones, as they would be stored. */
  entries: string[];
  refused: { text: string; message: string }[];
}

/** What `invoke` takes and gives. */
export interface InvokeChannels {
  'sandbox:get-config': () => SandboxSettings;
  'sandbox:reset-config': () => SandboxSettings;
  'sandbox:set-mode': (mode: SandboxMode) => SandboxSettings;
  'sandbox:update-config': (update: SettingsUpdate) => SandboxSettings;
  'sandbox:get-status': () => SandboxStatus;
  'sandbox:get-audit': (page?: AuditQuery) => AuditPage;
  'sandbox:run-checks': () => CheckReport;
  /** Raises the system's prompt for an administrator. It takes nothing from the page. */
  'sandbox:setup': () => SandboxStatus;
  /** The hosts of the user's own package mirrors, as entries for `allowedDomains`. */
  'sandbox:get-mirrors': () => string[];
  'sandbox:answer': (id: string, answer: Answer) => void;
  /** `list` is a key with dots, such as `network.allowedDomains`. */
  'sandbox:read-list': (list: string, typed: string) => TypedList;
  'sandbox:get-permissions': () => Permission[];
  'sandbox:revoke-permission': (id: string) => void;
  /** Each `command` is cut at 2,000 characters. */
  'sandbox:get-commands': () => RunningCommand[];
  'sandbox:stop-command': (id: string) => void;
  'sandbox:get-changes': (checkpoint: string, from?: number) => ChangesPage;
  'sandbox:get-patch': (checkpoint: string, path: string) => Patch | undefined;
  'sandbox:undo': (checkpoint: string, options?: UndoOptions) => UndoReport;
  'sandbox:get-undo-usage': () => UndoUsage;
  'sandbox:remove-checkpoints': () => void;
}

/** What `on` hears. */
export interface PushChannels {
  'sandbox:changed': SandboxSettings;
  'sandbox:ask': Question;
  /** The id of a question that was answered or withdrawn. */
  'sandbox:ask-closed': string;
  'sandbox:violation': ViolationEvent;
  'sandbox:large-deletion': Deletion;
  'sandbox:permissions': Permission[];
  /** Comes when it changes which of them are outdated. */
  'sandbox:commands': RunningCommand[];
}

export type InvokeChannel = keyof InvokeChannels;
export type PushChannel = keyof PushChannels;

/** What `invoke` rejects with. It is no Error, whose own properties `contextBridge` would drop. */
export interface BridgeError {
  code: string;
  message: string;
  field?: string;
}

export interface SandboxBridge {
  invoke<Channel extends InvokeChannel>(
    channel: Channel,
    ...args: Parameters<InvokeChannels[Channel]>
  ): Promise<ReturnType<InvokeChannels[Channel]>>;
  /** Returns a function that unsubscribes. */
  on<Channel extends PushChannel>(
    channel: Channel,
    listener: (value: PushChannels[Channel]) => void,
  ): () => void;
}

/** Between the preload and the main process only. */
export interface PrivateChannels {
  /** Replaces the list of what the sending page is told. */
  'sandbox:listen': (channels: PushChannel[]) => void;
}

/** A failure on its way to the preload. Electron would keep only the message of a thrown one. */
export interface FailureReply {
  sandboxError: BridgeError;
}

declare global {
  /** The type of `window.electron`. An app adds its own members by declaring it again. */
  interface ElectronBridge extends SandboxBridge {}

  interface WindowWithSandboxBridge {
    electron: ElectronBridge;
  }

  // Inherited, so that an app may also declare `Window.electron` with a wider type of its own.
  interface Window extends WindowWithSandboxBridge {}
}
