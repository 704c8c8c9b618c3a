/** One entry of the activity list, with "Allow this" beside each refusal that a setting can lift. */
import type {
  AuditAnswer,
  AuditEntry,
  CommandAuditEntry,
  Hint,
  SandboxSettings,
  SettingsAuditEntry,
  Violation,
  ViolationEvent,
} from '@qiming/sandbox-native';
import { badge, button, type Child, h, literal, newId, shortened } from '../dom.js';
import { Problem } from '../problem.js';
import { describeHint, describeRule } from '../reason.js';
import { remedyFor } from '../rules.js';
import type { Labelled, Text } from '../text/index.js';
import { changedFiles } from '../undo/changes.js';
import { undoControl } from '../undo/control.js';
import type { View } from '../view.js';

const FIRST_REFUSALS = 3;

const violationOf = new WeakMap<Element, Violation>();

/** Shows each "Allow this" button below `parent` only while it has something to change. */
export function markRemedies(parent: Element, settings: SandboxSettings): void {
  for (const allow of parent.querySelectorAll('button')) {
    const violation = violationOf.get(allow);
    if (violation) allow.hidden = remedyFor(settings, violation) === undefined;
  }
}

function refusalRow(view: View, violation: Violation): HTMLElement {
  const { store, text } = view;
  const problem = new Problem(text);
  const id = newId();

  async function lift(): Promise<void> {
    const remedy = remedyFor(store.settings, violation);
    if (!remedy) return;
    const { title, action, changes, done } = text.allow;
    const change = changes[remedy.action](text.fields[remedy.list].label);
    const body = [h('p', {}, change), literal(remedy.entry, { class: 'block', tabindex: '0' })];
    if (!(await view.confirm({ title, body, action }))) return;
    const saving = store.save((now) => remedyFor(now, violation)?.update ?? {});
    if (!(await problem.watch(saving))) return;
    row.focus();
    view.announce(done);
  }

  const allow = button(text.allow.button, lift, {
    class: 'small',
    hidden: !remedyFor(store.settings, violation),
    'aria-describedby': id,
  });
  violationOf.set(allow, violation);
  const words = h(
    'div',
    { id },
    h('p', {}, h('strong', {}, text.refused[violation.operation]), ' ', literal(violation.target)),
    h('p', { class: 'hint' }, describeRule(text, violation)),
  );
  const line = h('div', { class: 'row' }, words, allow);
  const row = h('div', { class: 'refusal', tabindex: '-1' }, line, problem.element);
  return row;
}

function refusals(view: View, violations: Violation[]): Child[] {
  const rowsOf = (some: Violation[]) => some.map((violation) => refusalRow(view, violation));
  const rest = violations.slice(FIRST_REFUSALS);
  const showRest = () => {
    const rows = rowsOf(rest);
    more.replaceWith(...rows);
    rows[0].focus();
  };
  const more = button(view.text.activity.showMore(rest.length), showRest, { class: 'small' });
  return [...rowsOf(violations.slice(0, FIRST_REFUSALS)), rest.length > 0 && more];
}

function hintRow(text: Text, hint: Hint): HTMLElement {
  return h(
    'div',
    { class: 'refusal advice' },
    h('p', {}, h('strong', {}, text.activity.hint), ' ', describeHint(text, hint)),
    ...(hint.paths ?? []).map((path) => h('p', {}, literal(path))),
  );
}

function row(text: Text, time: number, title: Child, marks: Child[], details: Child[]) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? {} : ({ month: 'short', day: 'numeric' } as const);
  const clock = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
  const when = date.toLocaleString(text.language, { ...day, ...clock });
  const head = h('div', { class: 'row' }, title, h('div', { class: 'marks' }, ...marks));
  return h(
    'li',
    { tabindex: '-1' },
    h('time', { class: 'hint', datetime: date.toISOString() }, when),
    h('div', { class: 'field' }, head, ...details),
  );
}

function undoRow({ store, text }: View, { checkpoint, changed, cwd }: CommandAuditEntry): Child {
  if (checkpoint === undefined) return undefined;
  const subject = { bridge: store.bridge, text, checkpoint, folder: cwd };
  const { start, outcome } = undoControl(subject);
  return h('div', { class: 'checkpoint' }, changedFiles(subject, changed), start, outcome);
}

function outcome(text: Text, { error, exitCode }: CommandAuditEntry): HTMLElement {
  if (error !== undefined) return badge('bad', text.activity.errors[error] ?? error);
  if (exitCode === 0) return badge('good', text.activity.succeeded);
  return badge('plain', text.activity.exited(exitCode));
}

function answerLine(text: Text, { answer, by, operation, target }: AuditAnswer): HTMLElement {
  const given = by === 'timeout' ? by : by === 'user' || by === 'session' ? answer : undefined;
  const words = given ? text.activity.answers[given] : text.activity.unanswered;
  return h('p', { class: 'hint' }, words, ' ', operation !== 'command' && literal(target));
}

export function sessionMark(text: Text, sessionId: string): Child {
  return sessionId !== '' && literal(sessionId, { class: 'hint', title: text.ask.session });
}

function commandRow(view: View, entry: CommandAuditEntry): HTMLElement {
  const { text } = view;
  const marks = [
    sessionMark(text, entry.sessionId),
    !entry.sandboxed && entry.exitCode !== null && badge('warn', text.activity.unsandboxed),
    outcome(text, entry),
  ];
  // A question that nobody saw shows as the refusal that it led to.
  const answers = entry.answers
    .filter(({ by, operation }) => operation === 'command' || (by !== 'error' && by !== 'ended'))
    .map((answer) => answerLine(text, answer));
  const hints = (entry.hints ?? []).map((hint) => hintRow(text, hint));
  const details = [...answers, ...refusals(view, entry.violations), ...hints, undoRow(view, entry)];
  return row(text, entry.time, shortened(entry.command), marks, details);
}

function settingsRow(text: Text, { time, action, changes }: SettingsAuditEntry): HTMLElement {
  const fields: Partial<Record<string, Labelled>> = text.fields;
  const names = changes.map(({ key }) =>
    key.startsWith('platform.') ? text.thisSystem.label : (fields[key]?.label ?? key),
  );
  const title = h('p', { class: 'hint' }, text.activity.changed[action](names));
  return row(text, time, title, [], []);
}

/** The log keeps a request for access as a command that has only this question. */
function accessRow(text: Text, { time, sessionId, answers }: CommandAuditEntry): HTMLElement {
  const lines = answers.map((answer) => answerLine(text, answer));
  return row(text, time, h('p', {}, text.activity.access), [sessionMark(text, sessionId)], lines);
}

export function entryRow(view: View, entry: AuditEntry): HTMLElement {
  if (entry.kind !== 'command') return settingsRow(view.text, entry);
  const access = entry.answers[0]?.operation === 'access';
  return access ? accessRow(view.text, entry) : commandRow(view, entry);
}

/** For a refusal that is not in the log, because its command is `running` or the log is off. */
export function liveRow(view: View, event: ViolationEvent, running: boolean): HTMLElement {
  const marks = [running && badge('plain', view.text.activity.running)];
  return row(view.text, Date.now(), shortened(event.command), marks, [refusalRow(view, event)]);
}
