/** Scripted answers and a scripted status, in this process or in an app's main process. */
import type { Question } from '../../../renderer-api/channels.js';
import type { Answer, AskHandler } from '../../base/settings-types.js';
import type { SandboxStatus } from '../../base/types.js';
import { checkObject, snapshotObject } from '../../base/values.js';
import { ANSWERS } from '../../core/ask/queue.js';
import { checkChoice } from '../arguments.js';
import type { Registration } from '../registration.js';

/** One answer for every question, or a list used in order, after which the answer is `deny`. */
export type Answers = Answer | Answer[];

/** Laid over the real status. It changes what is reported, never what is enforced. */
export type StatusScript = Partial<Omit<SandboxStatus, 'enforcement'>> & {
  enforcement?: Partial<SandboxStatus['enforcement']>;
};

export type Instruction =
  { answers: Answers | null } | { status: StatusScript | null } | { report: true };

const STATUS_KEYS: (keyof SandboxStatus)[] = [
  'enabled',
  'mode',
  'platform',
  'available',
  'shell',
  'type',
  'enforcement',
  'notes',
  'undo',
  'setup',
];

export function checkAnswers(answers: unknown): Answers | null {
  const check = (answer: unknown) => checkChoice('answers', answer, ANSWERS);
  if (answers === null) return null;
  return Array.isArray(answers) ? Array.from(answers, check) : check(answers);
}

export function checkStatus(status: unknown): StatusScript | null {
  if (status === null) return null;
  return snapshotObject('status', checkObject('status', status, STATUS_KEYS, 'status.'), 'status.');
}

/**
 * Returns the questions that scripts have answered. Its source is sent to the app under test, so
 * it must use nothing from outside itself.
 */
export function follow({ sandbox, settings }: Registration, instruction: Instruction): Question[] {
  type State = { asked: Question[]; script?: AskHandler; own?: AskHandler };
  const key = Symbol.for('@qiming/sandbox-native/script');
  const state: State = Reflect.get(sandbox, key) ?? { asked: [] };
  Reflect.set(sandbox, key, state);

  if ('answers' in instruction) {
    const { answers } = instruction;
    if (!state.script || sandbox.onAsk !== state.script) state.own = sandbox.onAsk;
    state.script = ({ signal: _, ...question }) => {
      state.asked.push(question);
      return (Array.isArray(answers) ? answers.shift() : answers) ?? 'deny';
    };
    sandbox.onAsk = answers === null ? state.own : state.script;
  }
  if ('status' in instruction) {
    const { status } = instruction;
    const realStatus: () => SandboxStatus = Object.getPrototypeOf(sandbox).getStatus;
    sandbox.getStatus = () => {
      const real = realStatus.call(sandbox);
      return { ...real, ...status, enforcement: { ...real.enforcement, ...status?.enforcement } };
    };
    sandbox.isAvailable = () => sandbox.getStatus().available;
    // Pages read the status again when the settings change.
    settings.emit('change', settings.getConfig());
  }
  return [...state.asked];
}
