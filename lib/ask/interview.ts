import type { Question } from '../binding.js';
import type { Answer, AskRequest, AuditAnswer } from '../settings-types.js';
import type { Consents } from './consents.js';
import type { QuestionQueue, QueuedQuestion } from './queue.js';

type Subject = Pick<
  AskRequest,
  'operation' | 'target' | 'rule' | 'reason' | 'sandboxed' | 'forNextCommand'
>;
type Asker = Pick<AskRequest, 'sessionId' | 'command' | 'cwd'>;

/** The questions of one command. */
export class Interview {
  readonly answers: AuditAnswer[] = [];
  readonly #queue: QuestionQueue;
  readonly #consents: Consents;
  readonly #asker: Asker;
  readonly #open = new Set<QueuedQuestion>();

  constructor(queue: QuestionQueue, consents: Consents, asker: Asker) {
    this.#queue = queue;
    this.#consents = consents;
    this.#asker = asker;
  }

  /** Before a risky command starts. */
  aboutCommand(rule: string, sandboxed: boolean): Promise<AuditAnswer> {
    const subject = { operation: 'command', target: this.#asker.command, rule, sandboxed } as const;
    return new Promise((resolve) => this.#ask(subject, resolve));
  }

  /** While the command waits in a refused call. */
  aboutRefusal(question: Question, reply: (allow: boolean) => void): void {
    const { operation, target, rule, reason, later } = question;
    this.#ask(
      {
        operation,
        target,
        rule,
        ...(reason && { reason }),
        ...(later && { forNextCommand: true }),
      },
      ({ answer, by }) => {
        const allow = answer === 'allow' || answer === 'allow-session';
        if (allow && later) this.#consents.grantLater(question, answer === 'allow-session');
        if (by !== 'ended') reply(allow);
      },
    );
  }

  /** Withdraws what is still open. */
  end(): void {
    for (const question of this.#open) this.#queue.withdraw(question);
  }

  #ask(subject: Subject, done: (answer: AuditAnswer) => void): void {
    const { operation, target, rule, sandboxed = true } = subject;
    // A yes to a confined command is no yes to the same one outside, or in another folder.
    const place = operation === 'command' ? this.#asker.cwd : '';
    const key = JSON.stringify([operation, sandboxed, place, target]);
    const question: QueuedQuestion = {
      request: { ...subject, ...this.#asker },
      covered: () => this.#consents.has(key),
      answered: (answer: Answer, by) => {
        const given = { operation, target, rule, answer, by };
        this.#open.delete(question);
        this.answers.push(given);
        if (answer === 'allow-session') this.#consents.remember(key);
        done(given);
      },
    };
    this.#open.add(question);
    this.#queue.add(question);
  }
}
