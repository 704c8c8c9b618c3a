/** Puts the sandbox's questions to the pages that listen. The first answer counts. */
import type { Question } from '../../renderer-api/channels.js';
import type { Answer, AskHandler } from '../base/settings-types.js';
import type { Subscribers } from './subscribers.js';

interface OpenQuestion {
  question: Question;
  /** With no answer the handler throws, which the sandbox takes as a no from nobody. */
  close(answer?: Answer): void;
}

export class Questions {
  readonly #open = new Map<string, OpenQuestion>();

  constructor(readonly subscribers: Subscribers) {}

  readonly ask: AskHandler = ({ signal, ...question }) =>
    new Promise((resolve, reject) => {
      const unanswered = () => reject(new Error('No page is there to answer the question.'));
      if (signal.aborted || !this.subscribers.anyListensTo('sandbox:ask')) return unanswered();

      const { id } = question;
      const withdraw = () => close();
      const close = (answer?: Answer) => {
        signal.removeEventListener('abort', withdraw);
        this.#open.delete(id);
        this.subscribers.push('sandbox:ask-closed', id);
        if (answer === undefined) unanswered();
        else resolve(answer);
      };
      signal.addEventListener('abort', withdraw);
      this.#open.set(id, { question, close });
      this.subscribers.push('sandbox:ask', question);
    });

  /** An answer can cross the question's closing on its way, so a late one is no error. */
  answer(id: string, answer: Answer): void {
    this.#open.get(id)?.close(answer);
  }

  /** For a page that has just begun to listen. The others know the ids, and ignore them. */
  repeat(): void {
    for (const { question } of this.#open.values()) this.subscribers.push('sandbox:ask', question);
  }

  closeAll(): void {
    for (const open of this.#open.values()) open.close();
  }
}
