import { inspect } from 'node:util';
import type { ExecuteResult } from './types.js';

export enum SandboxErrorCode {
  /** There is no back end, or a rule is too weak here for `unenforced`. Nothing ran. */
  SANDBOX_UNAVAILABLE = 'SANDBOX_UNAVAILABLE',
  /** The command could not start, or the sandbox died under it. */
  EXECUTION_FAILED = 'EXECUTION_FAILED',
  TIMEOUT = 'TIMEOUT',
  /** Too much memory, or too many processes. */
  RESOURCE_LIMIT = 'RESOURCE_LIMIT',
  /** The request itself is refused. */
  PERMISSION_DENIED = 'PERMISSION_DENIED',
  /** An unknown key or a bad value, named in `field`. */
  INVALID_CONFIG = 'INVALID_CONFIG',
}

export interface ErrorDetails {
  field?: string | undefined;
  result?: ExecuteResult | undefined;
  cause?: unknown;
}

/** An error as plain data. `code` is a SandboxErrorCode or `ABORT_ERR`. */
export interface Failure {
  code: string;
  message: string;
  field?: string;
  cause?: unknown;
}

export class SandboxError extends Error {
  static {
    SandboxError.prototype.name = 'SandboxError';
  }

  readonly code: SandboxErrorCode;
  /** The option at fault. */
  declare readonly field?: string;
  /** The output so far, if the command had started. */
  declare readonly result?: ExecuteResult;

  constructor(code: SandboxErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, 'cause' in details ? { cause: details.cause } : undefined);
    this.code = code;
    if (details.field !== undefined) this.field = details.field;
    if (details.result !== undefined) this.result = details.result;
  }
}

/** Has the shape of the error that Node's own functions give for an aborted signal. */
export class AbortError extends Error {
  override readonly name = 'AbortError';
  readonly code = 'ABORT_ERR';
  /** The output so far, if the command had started. */
  declare readonly result?: ExecuteResult;

  constructor(cause: unknown, result?: ExecuteResult) {
    super('The operation was aborted', { cause });
    if (result !== undefined) this.result = result;
  }
}

/** `place` may hold list positions, as in `allowRead[2]`. They go in the message, not in `field`. */
export function invalid(place: string, problem: string): SandboxError {
  return new SandboxError(SandboxErrorCode.INVALID_CONFIG, `${place}: ${problem}`, {
    field: place.replace(/\[\d+\]/g, ''),
  });
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : inspect(thrown);
}

export function toSandboxError(failure: Failure, result?: ExecuteResult): SandboxError {
  const { code, message, ...details } = failure;
  return new SandboxError(code as SandboxErrorCode, message, { ...details, result });
}
