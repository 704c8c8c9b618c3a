import { SandboxErrorCode } from '../../base/errors.js';
import { MAX_CHANGES, MAX_VIOLATIONS } from '../../base/limits.js';
import type { ExecuteResult, FileChange, Violation } from '../../base/types.js';
import { makeHint } from '../hints/messages.js';

/** What a shell's jobs have done since its last result, to be added to the next. */
export class JobReports {
  #violations: Violation[] = [];
  readonly #changes = new Map<string, FileChange>();
  #violationsTruncated = false;
  #changesTruncated = false;
  #overLimit = false;

  violated(violation: Violation): void {
    if (this.#violations.length < MAX_VIOLATIONS) this.#violations.push(violation);
    else this.#violationsTruncated = true;
  }

  ended(result: ExecuteResult, error: unknown): void {
    this.#violationsTruncated ||= result.violationsTruncated;
    this.#changesTruncated ||= result.changesTruncated;
    this.#overLimit ||= Object(error).code === SandboxErrorCode.RESOURCE_LIMIT;
    for (const change of result.changes ?? []) {
      if (this.#changes.size < MAX_CHANGES) this.#changes.set(change.path, change);
      else this.#changesTruncated = true;
    }
  }

  moveTo(result: ExecuteResult): void {
    if (this.#violations.length > 0)
      result.violations = [...result.violations, ...this.#violations];
    if (this.#changes.size > 0) {
      for (const { path } of result.changes ?? []) this.#changes.delete(path);
      result.changes = [...(result.changes ?? []), ...this.#changes.values()];
    }
    result.violationsTruncated ||= this.#violationsTruncated;
    result.changesTruncated ||= this.#changesTruncated;
    if (this.#overLimit) result.hints = [...(result.hints ?? []), makeHint('jobs-ended/limit')];
    this.#violations = [];
    this.#changes.clear();
    this.#violationsTruncated = this.#changesTruncated = this.#overLimit = false;
  }
}
