/** The questions that a `bash` call puts to the user. */
import type { ToolArguments } from '../schemas.js';
import { ToolError, type ToolSession } from '../session.js';

/** Throws unless the session then has all that the model asked for. */
export async function askForAccess(
  session: ToolSession,
  { read = [], write = [], domains = [], reason }: NonNullable<ToolArguments<'bash'>['access']>,
  signal: AbortSignal,
): Promise<void> {
  const { sandbox, sessionId } = session;
  const locate = (file: string) => session.locate(file);
  const grant = { read: read.map(locate), write: write.map(locate), domains };
  const given = await sandbox.requestAccessUntil(signal, sessionId, grant, reason);
  signal.throwIfAborted();
  if (given) return;
  const cause = sandbox.onAsk
    ? 'The user did not allow this access, or it is one that cannot be allowed.'
    : 'Nobody can be asked for access here.';
  throw new ToolError(
    `${cause} The command was not run. Do not ask again: do without, or tell the user what you need.`,
  );
}

/** Follows the questions of one command, until `end`. */
export class CommandWatch {
  /** The targets that the user has been asked about already. */
  readonly asked = new Set<string>();
  readonly #session: ToolSession;
  readonly #unwatch: () => void;
  readonly #open = new Set<object>();
  #limit: { left: number; since: number; expire(): void } | undefined;
  #timer: NodeJS.Timeout | undefined;
  #ended = false;

  constructor(session: ToolSession, command: string) {
    this.#session = session;
    this.#unwatch = session.sandbox.watchQuestions((request, answer) => {
      if (request.sessionId !== session.sessionId || request.command !== command) return;
      if (answer === undefined) this.#open.add(request);
      else this.#open.delete(request);
      this.asked.add(request.target);
      this.#setTimer();
    });
  }

  get canAsk(): boolean {
    return this.#session.sandbox.onAsk !== undefined;
  }

  /** Calls `expire` after `ms`, not counting the time in which the command waits for an answer. */
  limit(ms: number, expire: () => void): void {
    this.#limit = { left: ms, since: 0, expire };
    this.#setTimer();
  }

  end(): void {
    this.#ended = true;
    this.#unwatch();
    clearTimeout(this.#timer);
  }

  #setTimer(): void {
    const limit = this.#limit;
    if (!limit || this.#ended) return;
    if (this.#timer) limit.left -= performance.now() - limit.since;
    limit.since = performance.now();
    clearTimeout(this.#timer);
    this.#timer =
      this.#open.size > 0 ? undefined : setTimeout(limit.expire, Math.max(1, limit.left));
  }
}
