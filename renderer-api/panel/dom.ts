/** Builds elements from text nodes alone: nothing in the panel is ever parsed as HTML. */

export type Child = Node | string | false | undefined;

/** A function is a listener for the event of that name. `false` leaves an attribute out. */
export type Attributes = Record<string, string | boolean | undefined | (() => unknown)>;

/** Characters that show nothing, or that reorder the text around them. */
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

let lastId = 0;

export const newId = (): string => `q${++lastId}`;

export function fill(parent: Element | ShadowRoot, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (typeof value === 'string') element.setAttribute(name, value);
    else if (value) element.setAttribute(name, '');
  }
  fill(element, ...children);
  return element;
}

export function button(label: string, click: () => unknown, attributes: Attributes = {}) {
  return h('button', { type: 'button', click, ...attributes }, label);
}

/** A command, path or domain, which must read as what it is. */
export function literal(text: string, attributes: Attributes = {}): HTMLElement {
  const spell = (sign: string) => `\\u{${sign.codePointAt(0)?.toString(16)}}`;
  return h('code', { translate: 'no', dir: 'ltr', ...attributes }, text.replace(INVISIBLE, spell));
}

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

export function badge(tone: Tone, text: string): HTMLElement {
  return h('span', { class: `badge ${tone}` }, text);
}

export function card(name: string, title: string, ...children: Child[]): HTMLElement {
  const id = newId();
  const attributes = { class: `card ${name}`, part: `section ${name}`, 'aria-labelledby': id };
  return h('section', attributes, h('h3', { id }, title), ...children);
}

/** Calls `draw` unless `value` is as it was, so that an unrelated change moves no focus. */
export function whenChanged<Value>(draw: (value: Value) => void): (value: Value) => void {
  let drawn: string | undefined;
  return (value) => {
    const now = JSON.stringify(value);
    if (now === drawn) return;
    drawn = now;
    draw(value);
  };
}
