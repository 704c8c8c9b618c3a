import type { Question } from '../binding.js';
import type { SandboxSettings } from '../types.js';

/** Of each kind. A list of the policy holds 1024, with the call's own. */
const MAX_GRANTS = 256;
const GRANT_KEYS = { write: 'write', network: 'domains' } as const;

/** What the user has allowed beyond one command. It ends with its session. */
export class Consents {
  readonly #remembered = new Set<string>();
  /** For each target, whether it lasts beyond the next command. */
  readonly #grants = { write: new Map<string, boolean>(), domains: new Map<string, boolean>() };
  #denials: string | undefined;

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

  /** Takes back all that was allowed if the stored deny lists have changed since. */
  follow({ filesystem, network }: SandboxSettings): void {
    const denials = JSON.stringify([
      filesystem.denyRead,
      filesystem.denyWrite,
      network.deniedDomains,
    ]);
    if (denials === this.#denials) return;
    this.#denials = denials;
    for (const all of [this.#remembered, ...Object.values(this.#grants)]) all.clear();
  }

  /**
   * Adds to a command's `grant`. A malformed one stays as it is, for the back end to refuse.
   * `giveBack` is for a command that then did not start.
   */
  spend(own: unknown): { grant: unknown; giveBack(): void } {
    const spent: [Map<string, boolean>, string][] = [];
    const denials = this.#denials;
    const giveBack = () => {
      if (denials !== this.#denials) return;
      for (const [grants, target] of spent) grants.set(target, grants.get(target) === true);
    };
    let grant = own;
    for (const [key, grants] of Object.entries(this.#grants)) {
      if (grants.size === 0) continue;
      if (grant === undefined) grant = {};
      if (typeof grant !== 'object' || grant === null || Array.isArray(grant)) break;
      const { [key]: listed = [] } = grant as Record<string, unknown>;
      if (!Array.isArray(listed)) break;
      grant = { ...grant, [key]: [...listed, ...grants.keys()] };
      for (const [target, lasting] of grants) if (!lasting) spent.push([grants, target]);
    }
    for (const [grants, target] of spent) grants.delete(target);
    return { grant, giveBack };
  }
}
