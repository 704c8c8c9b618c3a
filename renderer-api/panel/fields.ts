/** The controls that each edit one setting. They save as they are changed. */
import type { SandboxSettings, SettingsUpdate } from '@qiming/sandbox-native';
import { h, newId } from './dom.js';
import { type FlagKey, type SettingKey, updateAt, valueAt } from './keys.js';
import { Problem } from './problem.js';
import type { Labelled, Text } from './text/index.js';
import { plain, readNumber } from './typed.js';
import type { View } from './view.js';

type FieldKey = SettingKey & keyof Text['fields'];

/** Ties a control to the settings, where its value need not be one of theirs. */
export interface Binding<Value> {
  name: string;
  read(settings: SandboxSettings): Value;
  write(value: Value, settings: SandboxSettings): SettingsUpdate;
}

export function bind<Value>(key: SettingKey): Binding<Value> {
  return {
    name: key,
    read: (settings) => valueAt(settings, key) as Value,
    write: (value) => updateAt(key, value),
  };
}

async function save<Value>(view: View, problem: Problem, binding: Binding<Value>, value: Value) {
  const saved = await problem.watch(view.store.save((now) => binding.write(value, now)));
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

export function switchField(view: View, binding: Binding<boolean>, words: Labelled): HTMLElement {
  const input = h('input', { type: 'checkbox', role: 'switch', name: binding.name });
  const label = caption(input, words);
  const problem = new Problem(view.text, input);
  const draw = () => {
    input.checked = binding.read(view.store.settings) === true;
  };
  input.addEventListener('change', async () => {
    if (!(await save(view, problem, binding, input.checked))) draw();
  });
  view.store.watch(draw);
  view.onReset(() => problem.clear());
  return h('div', { class: 'field' }, h('div', { class: 'row' }, label, input), problem.element);
}

export function flagField(view: View, key: FlagKey & FieldKey): HTMLElement {
  return switchField(view, bind(key), view.text.fields[key]);
}

const ARROWS: Partial<Record<string, number>> = {
  ArrowUp: -1,
  ArrowLeft: -1,
  ArrowDown: 1,
  ArrowRight: 1,
};

/** A choice is saved at once, so the arrow keys only move, and Space or Enter chooses. */
export function radioField<Value extends string>(
  view: View,
  binding: Binding<Value>,
  label: string,
  choices: Record<Value, Labelled>,
): HTMLElement {
  const group = h('div', { class: 'choices', role: 'radiogroup', 'aria-label': label });
  const problem = new Problem(view.text, group);
  const draw = () => {
    const chosen = binding.read(view.store.settings);
    for (const input of inputs) input.checked = input.value === chosen;
  };
  const inputs = (Object.keys(choices) as Value[]).map((value, place): HTMLInputElement => {
    const change = async () => (await save(view, problem, binding, value)) || draw();
    const input = h('input', { type: 'radio', name: binding.name, value, change });
    input.addEventListener('keydown', (event) => {
      const step = ARROWS[event.key];
      if (step === undefined && event.key !== 'Enter') return;
      event.preventDefault();
      if (step === undefined) input.click();
      else inputs[place + step]?.focus();
    });
    const press = h('span', { class: 'press hint' }, view.text.pressToChoose);
    group.append(h('div', { class: 'choice' }, input, caption(input, choices[value]), press));
    return input;
  });
  view.store.watch(draw);
  view.onReset(() => problem.clear());
  return h('div', { class: 'field' }, group, problem.element);
}

export function choiceField(view: View, key: FieldKey, choices: Record<string, Labelled>) {
  const { label } = view.text.fields[key];
  const field = radioField(view, bind<string>(key), label, choices);
  field.prepend(h('p', { class: 'label', 'aria-hidden': 'true' }, label));
  return field;
}

/** In a `large` number, a comma may mark thousands. */
type LimitKind = 'size' | 'small' | 'large';

/** `null` is no limit, and `undefined` no number. */
function readLimit(typed: string, kind: LimitKind): string | number | null | undefined {
  const clean = plain(typed);
  if (clean === '') return null;
  return kind === 'size' ? clean : readNumber(clean, kind === 'large');
}

/** An empty field lifts the limit. What was typed stays until it has been saved. */
export function limitField(view: View, key: FieldKey, kind: LimitKind): HTMLElement {
  const { store, text } = view;
  const input = h('input', {
    type: 'text',
    name: key,
    inputmode: kind === 'size' ? undefined : 'decimal',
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
    const value = readLimit(typed, kind);
    if (value === undefined) problem.show(text.notANumber(plain(typed).slice(0, 40)));
    else if ((await save(view, problem, bind(key), value)) && input.value === typed) restore();
  });
  input.addEventListener('keydown', (event) => {
    if (event.key === 'Escape' && !event.isComposing) restore();
  });
  // A field that closes with the focus in it gets no `change`. One that is empty then is more
  // likely half typed than meant to lift its limit.
  view.onLeave(() => {
    const value = readLimit(input.value, kind) ?? undefined;
    if (value === undefined || input.value === input.defaultValue) return;
    store.bridge.invoke('sandbox:update-config', updateAt(key, value)).catch(() => {});
  });
  view.onReset(restore);
  store.watch(() => {
    if (input.value === input.defaultValue) restore();
    else input.defaultValue = stored();
  });
  return h('div', { class: 'field' }, h('div', { class: 'row' }, label, input), problem.element);
}
