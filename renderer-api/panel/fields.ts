/** The controls that each edit one setting. They save as they are changed. */
import { h, newId } from './dom.js';
import { type FlagKey, type SettingKey, updateAt, valueAt } from './keys.js';
import { Problem } from './problem.js';
import type { Labelled, Text } from './text/index.js';
import { plain, readNumber } from './typed.js';
import type { View } from './view.js';

type FieldKey = SettingKey & keyof Text['fields'];

async function save(view: View, problem: Problem, key: SettingKey, value: unknown) {
  const saved = await problem.watch(view.store.save(() => updateAt(key, value)));
  if (saved) view.announce(view.text.saved);
  return saved;
}

/** The label and the hint of `control`. */
export function caption(control: HTMLElement, { label, hint }: Labelled): HTMLElement {
  control.id = newId();
  const id = newId();
  if (hint) control.setAttribute('aria-describedby', id);
  return h(
    'div',
    { class: 'caption' },
    h('label', { for: control.id }, label),
    hint ? h('p', { id, class: 'hint' }, hint) : undefined,
  );
}

export function switchField(view: View, key: FlagKey, words: Labelled): HTMLElement {
  const input = h('input', { type: 'checkbox', role: 'switch', name: key });
  const label = caption(input, words);
  const problem = new Problem(view.text, input);
  const draw = () => {
    input.checked = valueAt(view.store.settings, key) === true;
  };
  input.addEventListener('change', async () => {
    if (!(await save(view, problem, key, input.checked))) draw();
  });
  view.store.watch(draw);
  return h('div', { class: 'field' }, h('div', { class: 'row' }, label, input), problem.element);
}

export function radioField(view: View, key: FieldKey, choices: Record<string, Labelled>) {
  const group = h('div', {
    class: 'choices',
    role: 'radiogroup',
    'aria-label': view.text.fields[key].label,
  });
  const problem = new Problem(view.text, group);
  const draw = () => {
    const chosen = valueAt(view.store.settings, key);
    for (const input of group.querySelectorAll('input')) input.checked = input.value === chosen;
  };
  for (const [value, words] of Object.entries(choices)) {
    const change = async () => (await save(view, problem, key, value)) || draw();
    const input = h('input', { type: 'radio', name: key, value, change });
    group.append(h('div', { class: 'choice' }, input, caption(input, words)));
  }
  view.store.watch(draw);
  return h('div', { class: 'field' }, group, problem.element);
}

export function selectField(view: View, key: FieldKey, choices: Record<string, string>) {
  const options = Object.entries(choices).map(([value, label]) => h('option', { value }, label));
  const select = h('select', { name: key }, ...options);
  const label = caption(select, view.text.fields[key]);
  const problem = new Problem(view.text, select);
  const draw = () => {
    select.value = String(valueAt(view.store.settings, key));
  };
  select.addEventListener('change', async () => {
    if (!(await save(view, problem, key, select.value))) draw();
  });
  view.store.watch(draw);
  return h('div', { class: 'field' }, label, select, problem.element);
}

/** An empty field lifts the limit. What was typed stays until it has been saved. */
export function limitField(view: View, key: FieldKey, kind: 'size' | 'number'): HTMLElement {
  const { store, text } = view;
  const input = h('input', {
    type: 'text',
    name: key,
    inputmode: kind === 'number' ? 'decimal' : undefined,
    placeholder: text.noLimit,
    autocomplete: 'off',
    spellcheck: 'false',
  });
  const label = caption(input, text.fields[key]);
  const problem = new Problem(text, input);
  const stored = () => String(valueAt(store.settings, key) ?? '');
  const restore = () => {
    input.defaultValue = stored();
    input.value = stored();
    problem.clear();
  };

  input.addEventListener('change', async () => {
    const typed = input.value;
    const clean = plain(typed);
    const value = clean === '' ? null : kind === 'size' ? clean : readNumber(clean);
    if (value === undefined) problem.show(text.notANumber(clean.slice(0, 40)));
    else if ((await save(view, problem, key, value)) && input.value === typed) restore();
  });
  input.addEventListener('keydown', (event) => {
    if (event.key === 'Escape' && !event.isComposing) restore();
  });
  store.watch(() => {
    if (input.value === input.defaultValue) restore();
    else input.defaultValue = stored();
  });
  return h('div', { class: 'field' }, h('div', { class: 'row' }, label, input), problem.element);
}
