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
  /** Whether an `allow-session` covers it, which may come to be while it waits. */
  covered(): boolean;
  /** Called once, and never from inside `add`. It must not throw. */
  answered(answer: Answer, by: AuditAnswer['by']): void;
}

/** Puts an instance's questions to its handler, one at a time. */
export class QuestionQueue {
  handler: AskHandler | undefined;
  readonly #timeoutMs: number;
  readonly #waiting = new Set<QueuedQuestion>();
  #open: { question: QueuedQuestion; close(): void } | undefined;

  constructor(handler: AskHandler | undefined, timeoutSeconds: number) {
    this.handler = handler;
    this.#timeoutMs = timeoutSeconds * 1000;
  }

  add(question: QueuedQuestion): void {
    this.#waiting.add(question);
    queueMicrotask(() => this.#advance());
  }

  /** Answers no at once, unless it has its answer. */
  withdraw(question: QueuedQuestion): void {
    this.#settle(question, 'deny', 'ended');
  }

  #settle(question: QueuedQuestion, answer: Answer, by: AuditAnswer['by']): void {
    const open = this.#open?.question === question ? this.#open : undefined;
    if (open === undefined && !this.#waiting.delete(question)) return;
    if (open) this.#open = undefined;
    question.answered(answer, by);
    if (open === undefined) return;
    open.close();
    queueMicrotask(() => this.#advance());
  }

  #advance(): void {
    for (const question of this.#waiting) {
      if (question.covered()) this.#settle(question, 'allow-session', 'session');
      else if (this.#open === undefined) void this.#put(question);
    }
  }

  async #put(question: QueuedQuestion): Promise<void> {
    const closed = new AbortController();
    const timer = setTimeout(() => this.#settle(question, 'deny', 'timeout'), this.#timeoutMs);
    const close = () => {
      clearTimeout(timer);
      closed.abort();
    };
    this.#waiting.delete(question);
    this.#open = { question, close };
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
