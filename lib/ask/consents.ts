import type { Question } from '../binding.js';

/** Of each kind. A list of the policy holds 1024, with the call's own. */
const MAX_GRANTS = 256;
const GRANT_KEYS = { write: 'write', network: 'domains' } as const;

/** What the user has allowed beyond one command. It ends with its session. */
export class Consents {
  readonly #remembered = new Set<string>();
  /** For each target, whether it lasts beyond the next command. */
  readonly #grants = { write: new Map<string, boolean>(), domains: new Map<string, boolean>() };

  remember(key: string): void {
    this.#remembered.add(key);
  }

  has(key: string): boolean {
    return this.#remembered.has(key);
  }

  /** For what the running command could not be given. */
  grantLater({ operation, target }: Question, lasting: boolean): void {
    const grants = this.#grants[GRANT_KEYS[operation]];
    grants.set(target, lasting || grants.get(target) === true);
    if (grants.size > MAX_GRANTS) grants.delete(grants.keys().next().value as string);
  }

  /** Adds to a command's `grant`. A malformed one stays as it is, for the back end to refuse. */
  spend(own: unknown): unknown {
    let grant = own;
    for (const [key, grants] of Object.entries(this.#grants)) {
      if (grants.size === 0) continue;
      if (grant === undefined) grant = {};
      if (typeof grant !== 'object' || grant === null || Array.isArray(grant)) return own;
      const { [key]: listed = [] } = grant as Record<string, unknown>;
      if (!Array.isArray(listed)) return own;
      grant = { ...grant, [key]: [...listed, ...grants.keys()] };
      for (const [target, lasting] of grants) if (!lasting) grants.delete(target);
    }
    return grant;
  }
}
