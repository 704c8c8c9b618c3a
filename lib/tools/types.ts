import type { Env, SandboxConfig } from '../base/types.js';
import type { QimingSandbox } from '../core/sandbox.js';

export interface ShellOptions {
  /** 120,000. The policy's `timeout` holds as well. */
  defaultTimeoutMs?: number;
  /** 200,000. Past this or the next, the start and the end are kept. */
  maxOutputBytes?: number;
  /** 2,000. */
  maxOutputLines?: number;
  /** false. The policy must still let the folder be read. */
  allowWorkdirOutsideProject?: boolean;
  /** false. With it `bash` keeps its folder, exported variables, functions and jobs between calls. */
  remember?: boolean;
}

export interface ToolsOptions {
  /** The project's folder. */
  workspace: string;
  /** By default one with the default rules. Commands are sandboxed whatever its mode. */
  sandbox?: QimingSandbox;
  /** The session that the tools open, and end at `close`. By default a new one. */
  sessionId?: string;
  config?: SandboxConfig;
  env?: Env;
  shell?: ShellOptions;
  lsp?: { enabled?: boolean };
  /** Whether a write runs the project's formatter. As with `lsp`, it does by default, but for the portable back end. */
  format?: boolean;
  /** false. Adds the `undo` tool. Whether checkpoints are kept at all is set by `config.undo`. */
  undo?: boolean;
}

export interface ToolDefinition {
  name: string;
  description: string;
  /** A JSON Schema. */
  inputSchema: { type: 'object'; [keyword: string]: unknown };
  readOnly: boolean;
}

/** What a tool is about to do, named as in OpenCode's permission rules. */
export interface Approval {
  permission:
    | 'bash'
    | 'read'
    | 'list'
    | 'glob'
    | 'grep'
    | 'edit'
    | 'lsp'
    | 'get-preview-url'
    | 'external_directory';
  /** The commands of a script, paths from the project's folder, or a search's pattern. */
  patterns: string[];
  metadata: Record<string, unknown>;
}

export interface CallOptions {
  signal?: AbortSignal;
  /** Asked before the tool acts. To refuse, throw: the call then rejects with that. */
  approve?: (approval: Approval) => void | Promise<void>;
}

export interface ToolImage {
  mimeType: 'image/png' | 'image/jpeg' | 'image/gif' | 'image/webp';
  /** In base64. */
  data: string;
}

export interface ToolResult {
  /** For the model. */
  output: string;
  /** For the model too, from a `read` of a picture. */
  images?: ToolImage[];
  /** The tool could not do what it was asked. A command's exit code is no such error. */
  isError: boolean;
  /** For the user: a few words, and such data as `exit`, `id`, `diff`, `checkpoint` and `url`. */
  title: string;
  metadata: Record<string, unknown>;
}
