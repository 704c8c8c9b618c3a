import type { PolicyRequest } from '../../addon/binding.js';
import type { Permission } from '../../base/settings-types.js';
import type { Grant } from '../../base/types.js';
import type { SettingsStore } from '../../settings/store.js';

export type SessionPermission = Omit<Permission, 'sessionId'>;

const GRANT_LISTS = ['read', 'write', 'domains'] as const;
/** A list of the policy holds 1024, with the call's own. */
export const MAX_GRANTED = 256;

const sizeOf = (grant: Grant | undefined): number => Object.values(grant ?? {}).flat().length;

function withDomains(grant: unknown = {}, added: string[]): unknown {
  if (typeof grant !== 'object' || grant === null || Array.isArray(grant)) return grant;
  const { domains = [] } = grant as { domains?: unknown };
  return Array.isArray(domains) ? { ...grant, domains: [...domains, ...added] } : grant;
}

/** What the user has allowed beyond one command. It ends with its session. */
export class Permissions {
  /** By the key of the question that each answers. */
  readonly #held = new Map<string, SessionPermission>();
  readonly #onChange: () => void;
  #grantedUnder: string | undefined;
  #hadNetwork = false;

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
    this.#drop((held) => id === undefined || held.id === id);
  }

  /**
   * Takes back all that was allowed if the settings were reset, or their deny lists have changed,
   * and each grant of sites if the network was switched off.
   */
  follow({ known: { filesystem, network }, resets }: SettingsStore): void {
    const { denyRead, denyWrite } = filesystem;
    const state = JSON.stringify([resets, denyRead, denyWrite, network.deniedDomains]);
    const changed = state !== this.#grantedUnder;
    const switchedOff = this.#hadNetwork && !network.enabled;
    this.#grantedUnder = state;
    this.#hadNetwork = network.enabled;
    this.#drop(({ grant }) => changed || (switchedOff && grant?.domains !== undefined));
  }

  /** Adds to a call's `grant`. A malformed one stays as it is, for the back end to refuse. */
  widen(own?: unknown): Pick<PolicyRequest, 'grant' | 'permitted'> {
    const [read, write, domains] = GRANT_LISTS.map((list) =>
      this.all.flatMap((held) => held.grant?.[list] ?? []),
    );
    const permitted = read.length + write.length > 0 ? { read, write } : undefined;
    return { grant: domains.length > 0 ? withDomains(own, domains) : own, permitted };
  }

  #drop(ends: (held: SessionPermission) => boolean): void {
    const dropped = [...this.#held].filter(([, held]) => ends(held));
    for (const [key] of dropped) this.#held.delete(key);
    if (dropped.length > 0) this.#onChange();
  }
}
