import { MAX_VIOLATIONS } from '../base/limits.js';
import type { Violation } from '../base/types.js';

/** Tells of each violation of a command once, whether it comes while that runs or with its result. */
export class LiveViolations {
  readonly #told = new Set<string>();
  readonly #tell: (violation: Violation) => void;
  #queue: Promise<void> = Promise.resolve();
  #ended = false;

  constructor(tell: (violation: Violation) => void) {
    this.#tell = tell;
  }

  /** `complete` adds their grants, and never fails. */
  add(violations: Violation[], complete: () => Promise<void>): void {
    const wanted = () => !this.#ended && this.#told.size < MAX_VIOLATIONS;
    this.#queue = this.#queue.then(async () => {
      if (wanted()) await complete();
      for (const violation of violations) if (wanted()) this.#tellOnce(violation);
    });
  }

  end(violations: Violation[]): void {
    this.#ended = true;
    this.tell(violations);
  }

  /** For those of a result, which have their grants. */
  tell(violations: Violation[]): void {
    for (const violation of violations) this.#tellOnce(violation);
  }

  #tellOnce(violation: Violation): void {
    const key = `${violation.operation} ${violation.target}`;
    if (this.#told.has(key)) return;
    this.#told.add(key);
    this.#tell(violation);
  }
}
