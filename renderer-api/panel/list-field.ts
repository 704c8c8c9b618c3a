/** A list of domains, paths or programs: its entries, and a box to add more. */
import type { SandboxSettings, SettingsUpdate } from '@qiming/sandbox-native';
import type { TypedList } from '../channels.js';
import { button, type Child, fill, h, literal, whenChanged } from './dom.js';
import { caption } from './fields.js';
import { type ListKey, listAt, updateAt } from './keys.js';
import { Problem, reported } from './problem.js';
import type { View } from './view.js';

const MAX_SHOWN_REASONS = 10;

export interface ListOptions {
  example: string;
  /** The update that stores `entries`, if more than the list has to change with them. */
  write?(entries: string[], settings: SandboxSettings): SettingsUpdate;
  /** Says why a good entry has no place in this box, if it has none. */
  refuse?(entry: string): string | undefined;
  footer?: Child;
}

export function listField(view: View, key: ListKey, options: ListOptions): HTMLElement {
  const { store, text } = view;
  const { write = (entries) => updateAt(key, entries), refuse = () => undefined } = options;
  const words = text.fields[key];
  const list = h('ul', { class: 'chips', 'aria-label': text.entriesOf(words.label) });
  const box = h('textarea', {
    name: key,
    rows: '1',
    placeholder: text.forExample(options.example),
    spellcheck: 'false',
  });
  const label = caption(box, words);
  const problem = new Problem(text, box);
  const save = (change: (entries: string[]) => string[]) =>
    store.save((now) => write(change(listAt(now, key)), now));

  /** Stores the good entries, and gives the others. */
  async function addGood(typed: string): Promise<TypedList['refused']> {
    const { entries, refused } = await store.bridge.invoke('sandbox:read-list', key, typed);
    const good = entries.filter((entry) => {
      const message = refuse(entry);
      if (message) refused.push({ text: entry, message });
      return !message;
    });
    if (good.length === 0) return refused;
    await save((old) => [...old, ...good]);
    view.announce(text.added(good.length));
    return refused;
  }

  async function add(): Promise<void> {
    const typed = box.value;
    const adding = addGood(typed);
    if (!(await problem.watch(adding))) return;
    const refused = await adding;
    // More may have been typed while this was saved.
    if (box.value.startsWith(typed)) {
      const left = [...refused.map((it) => it.text), box.value.slice(typed.length)];
      box.value = left.filter(Boolean).join('\n');
    }
    if (refused.length === 0) return;
    const reasons = refused.slice(0, MAX_SHOWN_REASONS).map((it) => reported(text, it.message));
    const more = refused.length - reasons.length;
    problem.show(...reasons, more > 0 && text.andMore(more));
  }

  async function remove(entry: string): Promise<void> {
    const place = listAt(store.settings, key).indexOf(entry);
    if (!(await problem.watch(save((old) => old.filter((other) => other !== entry))))) return;
    (list.querySelectorAll('button')[place] ?? box).focus();
    view.announce(text.removed(entry));
  }

  function chip(entry: string): HTMLElement {
    const name = text.remove(entry);
    const cross = button('×', () => remove(entry), { 'aria-label': name, title: name });
    return h('li', {}, literal(entry), cross);
  }

  box.addEventListener('keydown', (event) => {
    // While an input method is composing, Enter picks a candidate.
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    void add();
  });
  box.addEventListener('input', () => box.value === '' && problem.clear());
  view.onReset(() => {
    box.value = '';
    problem.clear();
  });
  const draw = whenChanged((entries: string[]) => fill(list, ...entries.map(chip)));
  store.watch((settings) => draw(listAt(settings, key)));

  const addButton = button(text.add, add, { 'aria-label': text.addTo(words.label) });
  const adder = h('div', { class: 'adder' }, box, addButton);
  return h('div', { class: 'field' }, label, list, adder, problem.element, options.footer);
}
