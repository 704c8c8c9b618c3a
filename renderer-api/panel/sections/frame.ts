/** What stands above and below the sections. */
import type { SandboxSettings, SandboxStatus } from '@qiming/sandbox-native';
import { badge, button, fill, h, type Tone, whenChanged } from '../dom.js';
import { Problem } from '../problem.js';
import type { Text } from '../text/index.js';
import type { View } from '../view.js';

type Summary = [Tone, keyof Text['summary']];

function summarise(settings: SandboxSettings, status: SandboxStatus): Summary {
  const platforms: Partial<Record<string, { enabled: boolean }>> = settings.platform;
  if (settings.mode === 'off' || platforms[status.platform]?.enabled === false) {
    return ['bad', 'off'];
  }
  if (!status.available) return ['bad', 'unavailable'];
  if (settings.mode === 'on-demand') return ['warn', 'on-demand'];
  const strengths = Object.values(status.enforcement);
  const weak = strengths.includes('partial') || strengths.includes('none');
  return weak ? ['warn', 'weak'] : ['good', 'on'];
}

export function header({ store, text }: View): HTMLElement {
  const state = h('div', { role: 'status' });
  const draw = whenChanged(([tone, name]: Summary) => fill(state, badge(tone, text.summary[name])));
  store.watch((settings, status) => draw(summarise(settings, status)));
  const words = h('div', {}, h('h2', {}, text.title), h('p', { class: 'hint' }, text.subtitle));
  return h('div', { class: 'row heading', part: 'heading' }, words, state);
}

export function resetRow(view: View): HTMLElement {
  const { store, text } = view;
  const problem = new Problem(text);
  async function reset(): Promise<void> {
    const { title, warning, action, done } = text.reset;
    if (!(await view.confirm({ title, body: [h('p', {}, warning)], action }))) return;
    const resetting = store.bridge.invoke('sandbox:reset-config').then(() => store.refresh());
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
