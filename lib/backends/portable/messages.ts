/** What the app's thread and a worker say to each other. */
import type { MessagePort } from 'node:worker_threads';
import type { SlotReport, Wrapper } from '../../addon/binding.js';
import type { OutputStream } from '../../base/types.js';
import type { Runtime } from './runtime.js';

export const WORKSPACE = '/workspace';

export interface Setup {
  runtime: Runtime;
  /** Shared by all workers: the thread that is checking and changing a path, or 0. */
  lock: Int32Array;
  /** Set once `replies` has the answer that the worker waits for. */
  answered: Int32Array;
  replies: MessagePort;
}

export interface Task {
  command: string | string[];
  wrapper: Wrapper | undefined;
  /** As the command sees it. */
  cwd: string;
  /** The host's folders. */
  workspace: string;
  temp: string;
  environment: string[];
  stdin: Uint8Array;
  policy: Uint8Array;
  limitsPrograms: boolean;
  memoryBytes: number;
  reportReads: boolean;
}

export interface HttpRequest {
  url: string;
  method: string;
  headers: Record<string, string>;
  body?: Uint8Array;
  timeoutMs?: number;
}

export interface HttpResponse {
  status: number;
  statusText: string;
  headers: Record<string, string>;
  body: Uint8Array;
}

/** The worker waits for an answer to `output` and to `http`. */
export type Report =
  | Exclude<SlotReport, { kind: 'ready' }>
  | { kind: 'output'; stream: OutputStream; bytes: Uint8Array }
  | { kind: 'http'; request: HttpRequest };

export type HttpAnswer = HttpResponse | { error: string };
