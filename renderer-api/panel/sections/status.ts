/** How well this computer holds each kind of rule, and the doctor's checks. */
import type { SandboxStatus, Strength } from '@qiming/sandbox-native';
import type { CheckReport } from '../../channels.js';
import { badge, busyButton, fill, h, type Tone, whenChanged } from '../dom.js';
import { Problem, reported } from '../problem.js';
import { coverageOf } from '../rules.js';
import type { Text } from '../text/index.js';
import type { View } from '../view.js';

const STRENGTH_TONES: Record<Strength, Tone> = {
  enforced: 'good',
  monitored: 'plain',
  partial: 'warn',
  none: 'bad',
};
const OUTCOME_TONES = { held: 'good', skipped: 'plain', failed: 'bad' } as const;

/** While no rule is `applied`, only the notes are true. */
function describeStatus(text: Text, status: SandboxStatus, applied: boolean): HTMLElement[] {
  const { aspects, strengths, fix, backend } = text.status;
  const rows = Object.entries(aspects).map(([aspect, name]) => {
    const strength = status.enforcement[aspect as keyof typeof aspects];
    const mark = badge(STRENGTH_TONES[strength], strengths[strength].label);
    return h('div', {}, h('dt', {}, name), h('dd', {}, mark));
  });
  const meanings = [...new Set(Object.values(status.enforcement))]
    .filter((strength) => strength !== 'enforced')
    .map((strength) => h('p', { class: 'hint' }, strengths[strength].hint));
  const notes = status.notes.map((note) =>
    h(
      'div',
      { class: 'banner plain' },
      h('p', {}, reported(text, note.problem)),
      h('p', { class: 'hint' }, h('strong', {}, fix), reported(text, note.fix)),
    ),
  );
  if (!applied) return notes;
  const lead = h('p', { class: 'hint' }, backend(status.type));
  return [lead, h('dl', { class: 'strengths' }, ...rows), ...meanings, ...notes];
}

function describeCheck(text: Text, { claim, outcome, detail }: CheckReport['checks'][number]) {
  const words = h(
    'div',
    {},
    reported(text, claim),
    detail ? h('p', { class: 'hint' }, reported(text, detail)) : undefined,
  );
  const mark = badge(OUTCOME_TONES[outcome], text.checks.outcomes[outcome]);
  return h('li', { class: 'row' }, words, mark);
}

function checksRow({ store, text }: View): HTMLElement {
  const problem = new Problem(text);
  const progress = h('p', { class: 'hint', role: 'status' }, text.checks.hint);
  const results = h('ul', { class: 'checks' });
  const start = busyButton(text.checks.run, async () => {
    fill(progress, text.checks.running);
    fill(results);
    const running = store.bridge.invoke('sandbox:run-checks').then(({ checks }) => {
      const count = (wanted: string) => checks.filter(({ outcome }) => outcome === wanted).length;
      fill(progress, text.checks.summary(count('held'), count('failed'), count('skipped')));
      fill(results, ...checks.map((check) => describeCheck(text, check)));
    });
    if (!(await problem.watch(running))) fill(progress, text.checks.hint);
  });
  const row = h('div', { class: 'row' }, progress, start);
  return h('div', { class: 'field' }, row, problem.element, results);
}

export function statusDetails(view: View): HTMLElement {
  const { store, text } = view;
  const summary = h('summary');
  const body = h('div', { class: 'stack' });
  const details = h(
    'details',
    { class: 'fold', 'data-name': 'status' },
    summary,
    h('div', { class: 'stack' }, body, checksRow(view)),
  );
  const draw = whenChanged(([status, applied]: [SandboxStatus, boolean]) => {
    const { length } = status.notes;
    fill(summary, text.status.title, ' ', length > 0 && badge('warn', text.status.notes(length)));
    fill(body, ...describeStatus(text, status, applied));
    details.open ||= !status.available;
  });
  store.watch((settings, status) =>
    draw([status, status.available && coverageOf(settings, status) !== 'off']),
  );
  return details;
}
