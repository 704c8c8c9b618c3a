/** The undo store: its limits, its size, and what undo leaves out on this computer. */
import type { UndoStatus } from '@qiming/sandbox-native';
import { button, card, fill, h, whenChanged, whileVisible } from '../dom.js';
import { flagField, limitField } from '../fields.js';
import { Problem, reported } from '../problem.js';
import type { View } from '../view.js';

const POLL_MS = 5000;

function sizeText(bytes: number): string {
  const units = ['B', 'KB', 'MB', 'GB', 'TB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

function usageRow(view: View): HTMLElement {
  const { store, text } = view;
  const problem = new Problem(text);
  const words = h('p', {}, text.loading);

  async function read(): Promise<void> {
    const { bytes, checkpoints, folders } = await store.bridge.invoke('sandbox:get-undo-usage');
    words.textContent = text.undo.usage(checkpoints, sizeText(bytes));
    words.title = folders.join('\n');
  }

  async function clear(): Promise<void> {
    const { title, warning, action } = text.undo.clear;
    if (!(await view.confirm({ title, body: [h('p', {}, warning)], action }))) return;
    await problem.watch(store.bridge.invoke('sandbox:remove-checkpoints').then(read));
  }

  const row = h('div', { class: 'row' }, words, button(text.undo.clear.button, clear));
  whileVisible(row, POLL_MS, store.signal, () => problem.watch(read()));
  return h('div', { class: 'field' }, row, problem.element);
}

export function undoSection(view: View): HTMLElement {
  const { store, text } = view;
  const method = h('div', { class: 'field hint' });
  const draw = whenChanged((status: UndoStatus | null) => {
    if (status === null) return fill(method, text.undo.unavailable);
    const gaps = status.leavesOut.map((gap) => h('li', {}, reported(text, gap)));
    const lead = h('p', {}, text.undo.methods[status.method], ' ', text.undo.leavesOut);
    fill(method, lead, h('ul', { class: 'bullets' }, ...gaps));
  });
  store.watch((_, status) => draw(status.undo ?? null));
  return card(
    'undo',
    text.sections.undo,
    flagField(view, 'undo.enabled'),
    limitField(view, 'undo.maxBytes', 'size'),
    limitField(view, 'undo.maxDays', 'large'),
    usageRow(view),
    method,
  );
}
