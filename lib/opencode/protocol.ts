/**
 * What the plugin and its worker say to each other. OpenCode runs on Bun, which cannot load the
 * addon, so the tools run in a Node process of their own.
 */
import { RequestType } from 'vscode-languageserver-protocol/node';
import type { Approval, ToolResult } from '../tools/types.js';

export interface Place {
  /** Where OpenCode was started, and the top of its project. */
  directory: string;
  worktree: string;
}

export interface ToolCall {
  id: number;
  sessionId: string;
  name: string;
  args: unknown;
}

/** Gives the text for the system prompt. */
export const DESCRIBE = new RequestType<object, string, void>('describe');
export const CALL = new RequestType<ToolCall, ToolResult, void>('call');
export const CLOSE = new RequestType<{ sessionId: string }, void, void>('close');
/** From the worker, during the call `id`. */
export const APPROVE = new RequestType<{ id: number; approval: Approval }, void, void>('approve');

/**
 * The last permission rule denies this, which matches every tool under any name, until the plugin
 * has loaded and takes the rule out. The user's own rules stay as they are.
 */
export const LOCK = '***';

/** With those that release 0.1.0 installed, which name the tools of OpenCode 1. */
export const ALL_LOCKS = [
  LOCK,
  ...['bash', 'edit', 'read', 'list', 'glob', 'grep', 'lsp'].map((name) => `${name}**`),
];
