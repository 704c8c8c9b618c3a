/** What stands above and below the sections. */
import type { SandboxSettings, SandboxStatus } from '@qiming/sandbox-native';
import { badge, button, fill, h, type Tone, whenChanged } from '../dom.js';
import { Problem } from '../problem.js';
import { type Coverage, coverageOf, weakAspects } from '../rules.js';
import type { Text } from '../text/index.js';
import type { View } from '../view.js';

type Summary = [Coverage, Tone, keyof Text['summary']];

function summarise(settings: SandboxSettings, status: SandboxStatus): Summary {
  const coverage = coverageOf(settings, status);
  if (coverage === 'off' || coverage === 'unavailable') return [coverage, 'bad', coverage];
  if (coverage === 'on-demand') return [coverage, 'warn', coverage];
  return weakAspects(status).length > 0 ? [coverage, 'warn', 'weak'] : [coverage, 'good', 'on'];
}

export function header({ store, text }: View): HTMLElement {
  const state = h('div');
  const lead = h('p', { class: 'lead', role: 'status' });
  const draw = whenChanged(([coverage, tone, name]: Summary) => {
    fill(state, badge(tone, text.summary[name]));
    fill(lead, text.lead[coverage]);
  });
  store.watch((settings, status) => draw(summarise(settings, status)));
  const title = h('div', { class: 'row' }, h('h2', {}, text.title), state);
  return h('div', { class: 'field heading', part: 'heading' }, title, lead);
}

/** `onReset` runs before the defaults are drawn. */
export function resetRow(view: View, onReset: () => void): HTMLElement {
  const { store, text } = view;
  const problem = new Problem(text);
  async function reset(): Promise<void> {
    const { title, warning, action, done } = text.reset;
    if (!(await view.confirm({ title, body: [h('p', {}, warning)], action }))) return;
    const resetting = store.bridge.invoke('sandbox:reset-config').then(() => {
      onReset();
      return store.refresh();
    });
    if (await problem.watch(resetting)) view.announce(done);
  }
  const row = h(
    'div',
    { class: 'row' },
    h('p', { class: 'hint' }, text.whenApplied),
    button(text.reset.button, reset, { class: 'danger' }),
  );
  return h('div', { class: 'field' }, row, problem.element);
}
