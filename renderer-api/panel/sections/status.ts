/** How well this computer holds each kind of rule, and the doctor's checks. */
import type { SandboxStatus, Strength } from '@qiming/sandbox-native';
import type { CheckReport } from '../../channels.js';
import { badge, button, card, fill, h, type Tone, whenChanged } from '../dom.js';
import { Problem, reported } from '../problem.js';
import type { Text } from '../text/index.js';
import type { View } from '../view.js';

const STRENGTH_TONES: Record<Strength, Tone> = {
  enforced: 'good',
  monitored: 'plain',
  partial: 'warn',
  none: 'bad',
};
const OUTCOME_TONES = { held: 'good', skipped: 'plain', failed: 'bad' } as const;

function describeStatus(text: Text, status: SandboxStatus): HTMLElement[] {
  const { aspects, strengths, fix, backend, unavailable } = text.status;
  const rows = Object.entries(aspects).map(([aspect, name]) => {
    const strength = status.enforcement[aspect as keyof typeof aspects];
    const mark = badge(STRENGTH_TONES[strength], strengths[strength].label);
    return h('div', {}, h('dt', {}, name), h('dd', {}, mark));
  });
  const meanings = [...new Set(Object.values(status.enforcement))]
    .filter((strength) => strength !== 'enforced' && status.available)
    .map((strength) => h('p', { class: 'hint' }, strengths[strength].hint));
  const notes = status.notes.map((note) =>
    h(
      'div',
      { class: 'banner plain' },
      h('p', {}, reported(text, note.problem)),
      h('p', { class: 'hint' }, h('strong', {}, fix), reported(text, note.fix)),
    ),
  );
  const lead = status.available
    ? h('p', { class: 'hint' }, backend(status.type))
    : h('p', { class: 'banner bad' }, unavailable);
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
  const start = button(text.checks.run, async () => {
    if (start.hasAttribute('aria-disabled')) return;
    start.setAttribute('aria-disabled', 'true');
    fill(progress, text.checks.running);
    fill(results);
    const running = store.bridge.invoke('sandbox:run-checks').then(({ checks }) => {
      const count = (wanted: string) => checks.filter(({ outcome }) => outcome === wanted).length;
      fill(progress, text.checks.summary(count('held'), count('failed'), count('skipped')));
      fill(results, ...checks.map((check) => describeCheck(text, check)));
    });
    if (!(await problem.watch(running))) fill(progress, text.checks.hint);
    start.removeAttribute('aria-disabled');
  });
  const row = h('div', { class: 'row' }, progress, start);
  return h('div', { class: 'field' }, row, problem.element, results);
}

export function statusSection(view: View): HTMLElement {
  const body = h('div', { class: 'stack' });
  const draw = whenChanged((status: SandboxStatus) => {
    fill(body, ...describeStatus(view.text, status));
  });
  view.store.watch((_, status) => draw(status));
  return card('status', view.text.sections.status, body, checksRow(view));
}
