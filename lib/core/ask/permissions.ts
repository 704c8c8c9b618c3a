import type { Permission } from '../../base/settings-types.js';
import type { Grant } from '../../base/types.js';
import type { SettingsStore } from '../../settings/store.js';

export type SessionPermission = Omit<Permission, 'sessionId'>;

export const GRANT_LISTS = ['read', 'write', 'domains'] as const;
/** A list of the policy holds 1024, with the call's own. */
export const MAX_GRANTED = 256;

export const sizeOf = (grant: Grant | undefined): number =>
  Object.values(grant ?? {}).flat().length;

/** What the user has allowed beyond one command. It ends with its session. */
export class Permissions {
  /** By the key of the question that each answers. */
  readonly #held = new Map<string, SessionPermission>();
  readonly #onChange: () => void;
  #grantedUnder: string | undefined;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  get all(): SessionPermission[] {
    return [...this.#held.values()];
  }

  /** How many more entries the session's grants can take. */
  get room(): number {
    return this.all.reduce((left, { grant }) => left - sizeOf(grant), MAX_GRANTED);
  }

  has(key: string): boolean {
    return this.#held.has(key);
  }

  /** The keys of those that open files to a command from its start. */
  fileKeys(): string[] {
    return [...this.#held].flatMap(([key, { grant }]) =>
      grant?.read || grant?.write ? [key] : [],
    );
  }

  add(key: string, permission: Omit<SessionPermission, 'id'>): void {
    if (this.#held.has(key)) return;
    this.#held.set(key, { id: crypto.randomUUID(), ...permission });
    this.#onChange();
  }

  revoke(id?: string): void {
    const revoked = [...this.#held].filter(([, held]) => id === undefined || held.id === id);
    for (const [key] of revoked) this.#held.delete(key);
    if (revoked.length > 0) this.#onChange();
  }

  /** Takes back all that was allowed if the settings were reset, or their deny lists have changed. */
  follow({ known: { filesystem, network }, resets }: SettingsStore): void {
    const { denyRead, denyWrite } = filesystem;
    const state = JSON.stringify([resets, denyRead, denyWrite, network.deniedDomains]);
    if (state === this.#grantedUnder) return;
    this.#grantedUnder = state;
    this.revoke();
  }

  /** Adds to a call's `grant`. A malformed one stays as it is, for the back end to refuse. */
  widen(own?: unknown): unknown {
    if (this.#held.size === 0) return own;
    const given = own === undefined ? {} : own;
    if (typeof given !== 'object' || given === null || Array.isArray(given)) return own;
    const grant: Record<string, unknown> = { ...given };
    for (const list of GRANT_LISTS) {
      const added = this.all.flatMap((held) => held.grant?.[list] ?? []);
      const earlier = grant[list] === undefined ? [] : grant[list];
      if (added.length > 0 && Array.isArray(earlier)) grant[list] = [...earlier, ...added];
    }
    return grant;
  }
}
