import type { Permission } from '../base/settings-types.js';
import type { SessionInfo } from '../base/types.js';
import type { Session, SessionCommand } from './session.js';

/** An instance's sessions. It holds no reference to the instance, so that it can outlive it. */
export class SessionTable {
  readonly #open = new Map<string, Session>();
  /** Each with the id of its session, which may already name a new one. */
  readonly #closing = new Map<Promise<void>, string>();
  #busy = 0;
  #abandoned = false;

  get(id: string): Session | undefined {
    return this.#open.get(id);
  }

  add(id: string, session: Session): Session {
    this.#open.set(id, session);
    return session;
  }

  list(): SessionInfo[] {
    return [...this.#open].flatMap(([id, { workspace, commands }]) =>
      workspace === undefined ? [] : [{ id, workspace, running: commands.size }],
    );
  }

  commands(): SessionCommand[] {
    return [...this.#open.values()].flatMap(({ commands }) => [...commands]);
  }

  permissions(): Permission[] {
    return [...this.#open].flatMap(([sessionId, { permissions }]) =>
      permissions.all.map((held) => ({ ...structuredClone(held), sessionId })),
    );
  }

  revoke(id: string): void {
    for (const { permissions } of this.#open.values()) permissions.revoke(id);
  }

  /** Has the running commands of one session, or of all, start their checkpoints afresh. */
  async cut(only?: string): Promise<void> {
    const sessions = [...this.#open].filter(([id]) => only === undefined || id === only);
    await Promise.all(sessions.flatMap(([, { commands }]) => [...commands].map((it) => it.cut())));
  }

  /** Closes one session or all, and waits also for those that were closing already. */
  async close(only?: string): Promise<void> {
    const chosen = (id: string) => only === undefined || id === only;
    for (const [id, session] of this.#open) {
      if (!chosen(id)) continue;
      this.#open.delete(id);
      const closing: Promise<void> = session.close().finally(() => this.#closing.delete(closing));
      this.#closing.set(closing, id);
    }
    const waits = [...this.#closing].filter(([, id]) => chosen(id)).map(([closing]) => closing);
    for (const outcome of await Promise.allSettled(waits)) {
      if (outcome.status === 'rejected') throw outcome.reason;
    }
  }

  /** Keeps {@link abandon} from closing anything until the matching {@link release}. */
  hold(): void {
    this.#busy++;
  }

  release(): void {
    this.#busy--;
    this.#closeIfUnused();
  }

  /** Closes every session as soon as no work is in progress. */
  abandon(): void {
    this.#abandoned = true;
    this.#closeIfUnused();
  }

  #closeIfUnused(): void {
    // Nobody is left to hear of a failure.
    if (this.#abandoned && this.#busy === 0) this.close().catch(() => {});
  }
}
