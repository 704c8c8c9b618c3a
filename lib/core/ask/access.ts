/** `requestAccess`: one question about a whole grant, put only if a yes would deliver all of it. */
import type { Call, GrantReview } from '../../addon/binding.js';
import type { CallAnswer } from '../../backends/backend.js';
import { startOf } from '../../base/command-text.js';
import { invalid } from '../../base/errors.js';
import type { Grant } from '../../base/types.js';
import { checkText, optional, snapshot } from '../../base/values.js';
import { toAuditEntry } from '../../settings/audit-entry.js';
import type { SettingsStore } from '../../settings/store.js';
import type { Session } from '../session.js';
import { CommandQuestions, isYes } from './command-questions.js';
import { MAX_GRANTED } from './permissions.js';
import type { QuestionQueue } from './queue.js';

/** Nobody can judge more in one question. */
const MAX_ENTRIES = 32;
const MAX_EXPLANATION = 1000;

export interface AccessContext {
  sessionId: string;
  session: Session;
  questions: QuestionQueue;
  store: SettingsStore | undefined;
  /** Withdraws the question, which then counts as a no. */
  signal?: AbortSignal;
  /** Calls under the session's rules, with `grant` added to them. */
  call(call: Call, grant?: Grant): Promise<CallAnswer>;
}

function grantOf(review: GrantReview, ...forms: ('entry' | 'real')[]): Grant {
  const grant: Grant = {};
  for (const item of review) {
    const added = forms.map((form) => item[form]);
    grant[item.list] = [...new Set([...(grant[item.list] ?? []), ...added])];
  }
  return grant;
}

export async function requestAccess(
  { sessionId, session, questions, store, signal, call }: AccessContext,
  grant: unknown,
  reason: unknown,
): Promise<boolean> {
  const explanation = optional('reason', reason, checkText);
  const wanted = snapshot('grant', grant);
  const review = (await call({ call: 'reviewGrant', wanted })).value as GrantReview;
  if (review.length === 0) return true;
  if (review.length > MAX_ENTRIES)
    throw invalid('grant', `has over ${MAX_ENTRIES} entries. Ask for a folder that holds them.`);
  if (review.length > session.permissions.room)
    throw invalid('grant', `a session holds up to ${MAX_GRANTED} entries. Revoke some first.`);
  if (!review.every((item) => item.possible) || questions.handler === undefined) return false;
  // This refuses a path that leads through a symlink which a command may have made.
  await call({ call: 'explainAll', paths: [] }, grantOf(review, 'entry'));

  if (signal?.aborted) return false;
  const origin = { sessionId, command: '', cwd: session.workspace ?? '' };
  const asking = new CommandQuestions(questions, session.permissions, origin);
  const withdraw = () => asking.end();
  const forget = session.onClose(withdraw);
  signal?.addEventListener('abort', withdraw);
  const given = await asking.aboutAccess(
    grantOf(review, 'real', 'entry'),
    grantOf(review, 'real'),
    explanation && startOf(explanation, MAX_EXPLANATION),
  );
  forget();
  signal?.removeEventListener('abort', withdraw);
  if (store && !store.closed && store.known.preferences.auditLogging) {
    const entry = toAuditEntry({
      ...origin,
      kind: 'command',
      command: `requestAccess ${explanation ?? ''}`.trim(),
      sandboxed: true,
      exitCode: isYes(given.answer) ? 0 : 1,
      duration: 0,
      violations: [],
      answers: [given],
    });
    store.beginEntry(() => entry).ended(entry);
  }
  return isYes(given.answer);
}
