import type { Answer } from '@qiming/sandbox-native';
import type { Question } from '../channels.js';
import { button, type Child, h, literal, newId } from './dom.js';
import { Problem } from './problem.js';
import { describeRule } from './reason.js';
import type { Text } from './text/index.js';

/** A click or a key that was meant for what was there before must not say yes. */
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

function facts(text: Text, question: Question) {
  const { operation, target, command, cwd, sessionId } = question;
  const fact = (name: string, ...value: Child[]) => [h('dt', {}, name), h('dd', {}, ...value)];
  return [
    ...(operation === 'command' ? [] : fact(text.ask.targets[operation], ...quoted(text, target))),
    ...fact(text.ask.command, ...quoted(text, command)),
    ...(operation === 'command' ? fact(text.ask.folder, literal(cwd)) : []),
    ...fact(text.ask.reason, describeRule(text, question)),
    ...(sessionId === '' ? [] : fact(text.ask.session, literal(sessionId))),
  ];
}

/** Escape is a no. The caller closes the dialog when the question is no longer open. */
export function questionDialog(
  text: Text,
  question: Question,
  send: (answer: Answer) => Promise<unknown>,
): HTMLDialogElement {
  const problem = new Problem(text);
  const answer = (given: Answer) => problem.watch(send(given));
  const choices: Answer[] =
    question.sandboxed === false ? ['allow', 'sandbox'] : ['allow-session', 'allow'];
  const yeses = choices.map((choice, index) => {
    const attributes = { 'aria-disabled': 'true', class: index === 1 && 'primary' };
    const click = () => yes.hasAttribute('aria-disabled') || answer(choice);
    const yes: HTMLButtonElement = button(text.ask.answers[choice], click, attributes);
    setTimeout(() => yes.removeAttribute('aria-disabled'), SETTLE_MS);
    return yes;
  });
  const no = button(text.ask.answers.deny, () => answer('deny'), { autofocus: true });

  const [titleId, bodyId] = [newId(), newId()];
  const dialog = h(
    'dialog',
    { role: 'alertdialog', part: 'dialog', 'aria-labelledby': titleId, 'aria-describedby': bodyId },
    h('h2', { id: titleId }, text.ask.titles[question.operation]),
    h('p', { class: 'hint' }, text.ask.waiting),
    h('dl', { id: bodyId, class: 'facts' }, ...facts(text, question)),
    question.sandboxed === false && h('p', { class: 'banner warn' }, text.ask.outside),
    question.forNextCommand && h('p', { class: 'banner warn' }, text.ask.forNextCommand),
    problem.element,
    h('div', { class: 'actions' }, no, ...yeses),
  );
  dialog.addEventListener('cancel', () => answer('deny'));
  return dialog;
}
