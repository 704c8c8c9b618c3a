import { inspect } from 'node:util';
import type { Answer, AskHandler, AskRequest, AuditAnswer } from '../../base/settings-types.js';

export const ANSWERS: readonly Answer[] = [
  'allow',
  'allow-session',
  'allow-rule',
  'sandbox',
  'deny',
];

export interface QueuedQuestion {
  request: Omit<AskRequest, 'id' | 'signal' | 'expiresAt'>;
  /** Stands for the command, or the request for access, that asks. */
  asker: object;
  /** Whether an `allow-session` covers it, which may come to be while it waits. */
  covered(): boolean;
  /** Called once, and never from inside `add`. It must not throw. */
  answered(answer: Answer, by: AuditAnswer['by']): void;
}

/** Hears of a question when it is added, and again with its answer. */
export type QuestionWatcher = (request: QueuedQuestion['request'], answer?: Answer) => void;

/** Puts an instance's questions to its handler, one at a time. */
export class QuestionQueue {
  handler: AskHandler | undefined;
  /** Puts one at a time for each asker instead, so that one left unanswered holds up no other. */
  overlapping = false;
  readonly watchers = new Set<QuestionWatcher>();
  readonly #timeoutMs: number;
  readonly #waiting = new Set<QueuedQuestion>();
  /** Each with the function that closes it. */
  readonly #open = new Map<QueuedQuestion, () => void>();

  constructor(handler: AskHandler | undefined, timeoutSeconds: number) {
    this.handler = handler;
    this.#timeoutMs = timeoutSeconds * 1000;
  }

  add(question: QueuedQuestion): void {
    this.#waiting.add(question);
    for (const watcher of this.watchers) watcher(question.request);
    queueMicrotask(() => this.#advance());
  }

  /** Answers no at once, unless it has its answer. */
  withdraw(question: QueuedQuestion): void {
    this.#settle(question, 'deny', 'ended');
  }

  #settle(question: QueuedQuestion, answer: Answer, by: AuditAnswer['by']): void {
    const close = this.#open.get(question);
    if (!this.#open.delete(question) && !this.#waiting.delete(question)) return;
    for (const watcher of this.watchers) watcher(question.request, answer);
    question.answered(answer, by);
    if (close === undefined) return;
    close();
    queueMicrotask(() => this.#advance());
  }

  #advance(): void {
    for (const question of this.#waiting) {
      if (question.covered()) this.#settle(question, 'allow-session', 'session');
      else if (this.#hasTurn(question)) void this.#put(question);
    }
  }

  #hasTurn({ asker }: QueuedQuestion): boolean {
    return [...this.#open.keys()].every((open) => this.overlapping && open.asker !== asker);
  }

  async #put(question: QueuedQuestion): Promise<void> {
    const closed = new AbortController();
    const timer = setTimeout(() => this.#settle(question, 'deny', 'timeout'), this.#timeoutMs);
    const close = () => {
      clearTimeout(timer);
      closed.abort();
    };
    this.#waiting.delete(question);
    this.#open.set(question, close);
    try {
      const handler = this.handler;
      const request = {
        id: crypto.randomUUID(),
        ...question.request,
        expiresAt: Date.now() + this.#timeoutMs,
        signal: closed.signal,
      };
      const answer = await handler?.(request);
      if (answer && ANSWERS.includes(answer)) return this.#settle(question, answer, 'user');
      if (handler && !closed.signal.aborted) {
        process.emitWarning(`onAsk gave ${inspect(answer)}, not one of ${ANSWERS.join(', ')}.`);
      }
    } catch {
      // Throwing is how a handler says that it has nobody to ask.
    }
    this.#settle(question, 'deny', 'error');
  }
}
