import type { Answer } from '@qiming/sandbox-native';
import type { Question } from '../channels.js';
import { type Child, fact, h, literal, newId } from './dom.js';
import { Problem } from './problem.js';
import { describeRule } from './reason.js';
import { isPattern } from './rules.js';
import type { Text } from './text/index.js';
import type { Typing } from './typing.js';

/** A click that was meant for what was there before must not say yes. */
const SETTLE_MS = 400;

/** Past this the text is cut, and the dialog says so. Laying out megabytes would freeze the page. */
const MAX_SHOWN_LENGTH = 20_000;

function quoted(text: Text, value: string): Child[] {
  const cut = value.length - MAX_SHOWN_LENGTH;
  return [
    literal(value.slice(0, MAX_SHOWN_LENGTH), { class: 'block', tabindex: '0' }),
    cut > 0 && h('p', { class: 'banner warn' }, text.ask.cut(cut)),
  ];
}

/** Each path has a box of its own, so that a name with a line break cannot pass for two. */
function accessFacts(text: Text, { grant = {}, explanation }: Question): Child[] {
  const wanted = (['read', 'write', 'domains'] as const).flatMap((kind) => {
    const boxes = (grant[kind] ?? []).flatMap((entry) => quoted(text, entry));
    return boxes.length > 0 ? fact(text.ask.grants[kind], ...boxes) : [];
  });
  if (!explanation) return wanted;
  const caution = h('p', { class: 'hint' }, text.ask.unchecked);
  return [...wanted, ...fact(text.ask.explanation, ...quoted(text, explanation), caution)];
}

function facts(text: Text, question: Question): Child[] {
  const { operation, target, command, cwd } = question;
  if (operation === 'access') return accessFacts(text, question);
  return [
    ...(operation === 'command' ? [] : fact(text.ask.targets[operation], ...quoted(text, target))),
    ...fact(text.ask.command, ...quoted(text, command)),
    ...(operation === 'command' ? fact(text.ask.folder, literal(cwd)) : []),
    ...fact(text.ask.reason, describeRule(text, question)),
  ];
}

/** Returns the answers beside "deny". The last is the one that stands out. */
function offeredAnswers({ operation, sandboxed, reason }: Question): Answer[] {
  if (operation === 'access') return ['allow-session'];
  if (sandboxed === false) return ['allow', 'sandbox'];
  const byPattern =
    reason?.kind === 'listed' && reason.list === 'denyWrite' && isPattern(reason.entry ?? '');
  return byPattern ? ['allow-rule', 'allow-session', 'allow'] : ['allow-session', 'allow'];
}

function countdown(text: Text, expiresAt: number): HTMLElement {
  const timer = h('span', { role: 'timer' });
  const draw = () => {
    const left = Math.max(0, Math.ceil((expiresAt - Date.now()) / 1000));
    const clock = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, '0')}`;
    timer.textContent = text.ask.timeLeft(clock);
    setTimeout(() => timer.isConnected && draw(), 250);
  };
  draw();
  return timer;
}

/**
 * Escape is a no. No button has the focus at first, and no key answers while the user is typing.
 * The caller closes the dialog when the question is no longer open.
 */
export function questionDialog(
  text: Text,
  question: Question,
  typing: Typing,
  send: (answer: Answer) => Promise<unknown>,
): HTMLDialogElement {
  const { operation, sessionId, expiresAt, reason } = question;
  const problem = new Problem(text);
  const answer = (given: Answer) => problem.watch(send(given));
  const choices: Answer[] = ['deny', ...offeredAnswers(question)];
  const buttons = choices.map((choice) => {
    const attributes = {
      type: 'button',
      class: choice === choices.at(-1) && 'primary',
      'aria-disabled': choice !== 'deny' && 'true',
    };
    const button = h('button', attributes, text.ask.answers[choice]);
    button.addEventListener('click', ({ detail: clicks }) => {
      const typed = clicks === 0 && typing.active;
      if (!typed && !button.hasAttribute('aria-disabled')) void answer(choice);
    });
    setTimeout(() => button.removeAttribute('aria-disabled'), SETTLE_MS);
    return button;
  });

  const [titleId, bodyId] = [newId(), newId()];
  const session = sessionId === '' ? [] : fact(text.ask.session, literal(sessionId));
  const dialog = h(
    'dialog',
    { role: 'alertdialog', part: 'dialog', 'aria-labelledby': titleId, 'aria-describedby': bodyId },
    h('h2', { id: titleId, tabindex: '-1', autofocus: true }, text.ask.titles[operation]),
    h(
      'p',
      { class: 'hint' },
      operation === 'access' ? text.ask.lasting : text.ask.waiting,
      expiresAt !== undefined && countdown(text, expiresAt),
    ),
    h('dl', { id: bodyId, class: 'facts' }, ...facts(text, question), ...session),
    question.sandboxed === false && h('p', { class: 'banner warn' }, text.ask.outside),
    operation === 'write' &&
      reason?.kind === 'outside' &&
      h('p', { class: 'banner plain' }, text.ask.wholePath),
    problem.element,
    h('div', { class: 'actions' }, ...buttons),
  );
  dialog.addEventListener('keydown', (event) => {
    if (event.key === 'Escape' && typing.active) event.preventDefault();
  });
  dialog.addEventListener('cancel', () => answer('deny'));
  return dialog;
}
