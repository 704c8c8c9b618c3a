import type { Question } from '../../addon/binding.js';
import type { SandboxSettings } from '../../base/types.js';

/** A list of the policy holds 1024, with the call's own. */
const MAX_GRANTS = 256;

/** What the user has allowed beyond one command. It ends with its session. */
export class SessionApprovals {
  readonly #remembered = new Set<string>();
  /** For each path to write, whether it lasts beyond the next command. */
  readonly #grants = new Map<string, boolean>();
  #denials: string | undefined;

  remember(key: string): void {
    this.#remembered.add(key);
  }

  has(key: string): boolean {
    return this.#remembered.has(key);
  }

  /** For what the running command could not be given. A connection never needs this. */
  grantLater({ operation, target }: Question, lasting: boolean): void {
    if (operation !== 'write') return;
    const grants = this.#grants;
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
    this.#remembered.clear();
    this.#grants.clear();
  }

  /**
   * Adds to a command's `grant`. A malformed one stays as it is, for the back end to refuse.
   * `giveBack` is for a command that then did not start.
   */
  spend(own: unknown): { grant: unknown; giveBack?(): void } {
    const grants = this.#grants;
    const given = own === undefined ? {} : own;
    if (grants.size === 0 || typeof given !== 'object' || given === null || Array.isArray(given)) {
      return { grant: own };
    }
    const { write = [] } = given as Record<string, unknown>;
    if (!Array.isArray(write)) return { grant: own };

    const grant = { ...given, write: [...write, ...grants.keys()] };
    const spent = [...grants.keys()].filter((target) => !grants.get(target));
    for (const target of spent) grants.delete(target);
    const denials = this.#denials;
    const giveBack = () => {
      if (denials !== this.#denials) return;
      for (const target of spent) grants.set(target, grants.get(target) === true);
    };
    return { grant, giveBack };
  }
}
