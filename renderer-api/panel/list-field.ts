/** A list of domains, paths or programs: its entries, and a box to add more. */
import { button, type Child, fill, h, literal, whenChanged } from './dom.js';
import { caption } from './fields.js';
import { type ListKey, listAt, withEntries, withoutEntry } from './keys.js';
import { Problem } from './problem.js';
import { splitList } from './typed.js';
import type { View } from './view.js';

/** Far above the longest list that can be stored. */
const MAX_TYPED_LENGTH = 1 << 20;

export interface ListOptions {
  example: string;
  split?: (typed: string) => string[];
  /** Resolves to false to keep the entry. */
  beforeRemoving?: (entry: string) => Promise<boolean>;
  footer?: Child;
}

export function listField(view: View, key: ListKey, options: ListOptions): HTMLElement {
  const { store, text } = view;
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

  async function add(): Promise<void> {
    const typed = box.value;
    if (typed.length > MAX_TYPED_LENGTH) return problem.show(text.tooLong);
    const entries = (options.split ?? splitList)(typed);
    if (entries.length === 0) return problem.clear();
    if (!(await problem.watch(store.save((now) => withEntries(now, key, entries))))) return;
    // More may have been typed while this was saved.
    if (box.value.startsWith(typed)) box.value = box.value.slice(typed.length);
    view.announce(text.added(entries.length));
  }

  async function remove(entry: string): Promise<void> {
    if ((await options.beforeRemoving?.(entry)) === false) return;
    const place = listAt(store.settings, key).indexOf(entry);
    if (!(await problem.watch(store.save((now) => withoutEntry(now, key, entry))))) return;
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
  const draw = whenChanged((entries: string[]) => fill(list, ...entries.map(chip)));
  store.watch((settings) => draw(listAt(settings, key)));

  const addButton = button(text.add, add, { 'aria-label': text.addTo(words.label) });
  const adder = h('div', { class: 'adder' }, box, addButton);
  return h('div', { class: 'field' }, label, list, adder, problem.element, options.footer);
}
