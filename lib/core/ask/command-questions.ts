import type { Question } from '../../addon/binding.js';
import type { Answer, AskRequest, AuditAnswer } from '../../base/settings-types.js';
import type { QuestionQueue, QueuedQuestion } from './queue.js';
import type { SessionApprovals } from './session-approvals.js';

type Subject = Pick<
  AskRequest,
  'operation' | 'target' | 'rule' | 'reason' | 'sandboxed' | 'forNextCommand'
>;
type Origin = Pick<AskRequest, 'sessionId' | 'command' | 'cwd'>;

/** The questions of one command. */
export class CommandQuestions {
  readonly answers: AuditAnswer[] = [];
  readonly #queue: QuestionQueue;
  readonly #approvals: SessionApprovals;
  readonly #origin: Origin;
  readonly #open = new Set<QueuedQuestion>();

  constructor(queue: QuestionQueue, approvals: SessionApprovals, origin: Origin) {
    this.#queue = queue;
    this.#approvals = approvals;
    this.#origin = origin;
  }

  /** Before a risky command starts. */
  aboutCommand(rule: string, sandboxed: boolean): Promise<AuditAnswer> {
    const subject = {
      operation: 'command',
      target: this.#origin.command,
      rule,
      sandboxed,
    } as const;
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
        if (allow && later) this.#approvals.grantLater(question, answer === 'allow-session');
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
    const place = operation === 'command' ? this.#origin.cwd : '';
    const key = JSON.stringify([operation, sandboxed, place, target]);
    const question: QueuedQuestion = {
      request: { ...subject, ...this.#origin },
      covered: () => this.#approvals.has(key),
      answered: (answer: Answer, by) => {
        const given = { operation, target, rule, answer, by };
        this.#open.delete(question);
        this.answers.push(given);
        if (answer === 'allow-session') this.#approvals.remember(key);
        done(given);
      },
    };
    this.#open.add(question);
    this.#queue.add(question);
  }
}
