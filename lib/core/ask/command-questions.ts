import { type Question, Reply } from '../../addon/binding.js';
import type { Answer, AskRequest, AuditAnswer } from '../../base/settings-types.js';
import type { Grant } from '../../base/types.js';
import type { Permissions } from './permissions.js';
import type { QuestionQueue, QueuedQuestion } from './queue.js';

type Origin = Pick<AskRequest, 'sessionId' | 'command' | 'cwd'>;
type Subject = Omit<QueuedQuestion['request'], keyof Origin>;

const ACCESS_RULE = 'the agent asks for more access';
/** An entry with a wildcard, or a name that matches at any depth. */
const PATTERN = /[*?[]|^[^/\\]*[/\\]?$/;

export const isYes = (answer: Answer): boolean => answer.startsWith('allow');

/** The questions of one command, or of one request for access. */
export class CommandQuestions {
  readonly answers: AuditAnswer[] = [];
  /** The keys of the session's permissions that the running command has made use of. */
  readonly relied = new Set<string>();
  readonly #queue: QuestionQueue;
  readonly #permissions: Permissions;
  readonly #origin: Origin;
  readonly #open = new Set<QueuedQuestion>();

  constructor(queue: QuestionQueue, permissions: Permissions, origin: Origin) {
    this.#queue = queue;
    this.#permissions = permissions;
    this.#origin = origin;
  }

  /** Before a risky command starts. A yes holds only for the same `state` of a shell. */
  aboutCommand(rule: string, sandboxed: boolean, state: unknown = []): Promise<AuditAnswer> {
    const { command: target, cwd } = this.#origin;
    // A yes to a confined command is no yes to the same one outside, or in another folder.
    const key = JSON.stringify(['command', sandboxed, cwd, target, state]);
    return new Promise((resolve) =>
      this.#ask({ operation: 'command', target, rule, sandboxed }, key, undefined, resolve),
    );
  }

  /** While the command waits in a refused call. */
  aboutRefusal({ id: _, ...subject }: Question, reply: (reply: Reply) => void): void {
    const { operation, target, rule, reason } = subject;
    // A yes to an unlisted site does not hold once the network is switched off.
    const key = JSON.stringify([operation, target, operation === 'network' && rule]);
    // Later commands must find the path mounted, to read it before they write it. A name that is
    // not UTF-8 has lost its bytes.
    const mounts =
      operation === 'write' && reason?.kind === 'outside' && !target.includes('\ufffd');
    const grant = mounts && this.#permissions.room > 0 ? { write: [target] } : undefined;
    const isPattern = reason?.list === 'denyWrite' && PATTERN.test(reason.entry ?? '/no/');
    this.#ask(subject, key, grant, ({ answer, by }) => {
      if (answer === 'allow-session') this.relied.add(key);
      if (by === 'ended') return;
      if (answer === 'allow-rule' && isPattern) reply(Reply.YesToRule);
      else reply(isYes(answer) ? Reply.Yes : Reply.No);
    });
  }

  /** Any yes lasts for the session. `shown` is `grant` with its symlinks followed. */
  aboutAccess(grant: Grant, shown: Grant, explanation?: string): Promise<AuditAnswer> {
    const subject = {
      operation: 'access',
      target: [...new Set(Object.values(shown).flat())].join(', '),
      rule: ACCESS_RULE,
      grant: shown,
      ...(explanation && { explanation }),
    } as const;
    const key = JSON.stringify(['access', grant]);
    return new Promise((resolve) => this.#ask(subject, key, grant, resolve));
  }

  /** Withdraws what is still open. */
  end(): void {
    for (const question of this.#open) this.#queue.withdraw(question);
  }

  #ask(
    subject: Subject,
    key: string,
    grant: Grant | undefined,
    done: (answer: AuditAnswer) => void,
  ): void {
    const { operation, target, rule } = subject;
    const question: QueuedQuestion = {
      request: { ...subject, ...this.#origin },
      asker: this,
      covered: () => this.#permissions.has(key),
      answered: (answer, by) => {
        const given = { operation, target, rule, answer, by };
        this.#open.delete(question);
        this.answers.push(given);
        if (operation === 'access' ? isYes(answer) : answer === 'allow-session')
          this.#permissions.add(key, { operation, target, ...(grant && { grant }) });
        done(given);
      },
    };
    this.#open.add(question);
    this.#queue.add(question);
  }
}
