/** Builds elements from text nodes alone: nothing in the panel is ever parsed as HTML. */

export type Child = Node | string | false | undefined;

/** A function is a listener for the event of that name. `false` leaves an attribute out. */
export type Attributes = Record<string, string | boolean | undefined | (() => unknown)>;

/** Characters that show nothing, or that reorder the text around them. */
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

const MAX_COMMAND_LENGTH = 400;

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

/** It ignores clicks while `work` runs. Unlike one that is `disabled`, it keeps the focus. */
export function busyButton(label: string, work: () => Promise<unknown>, attributes?: Attributes) {
  const click = async () => {
    if (element.hasAttribute('aria-disabled')) return;
    element.setAttribute('aria-disabled', 'true');
    await work().finally(() => element.removeAttribute('aria-disabled'));
  };
  const element = button(label, click, attributes);
  return element;
}

/** A command, path or domain, which must read as what it is. */
export function literal(text: string, attributes: Attributes = {}): HTMLElement {
  const spell = (sign: string) => `\\u{${sign.codePointAt(0)?.toString(16)}}`;
  return h('code', { translate: 'no', dir: 'ltr', ...attributes }, text.replace(INVISIBLE, spell));
}

/** The start of a command, for where it only has to be recognised. */
export function shortened(command: string): HTMLElement {
  const cut = command.length > MAX_COMMAND_LENGTH;
  return literal(cut ? `${command.slice(0, MAX_COMMAND_LENGTH)}…` : command);
}

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

export function badge(tone: Tone, text: string): HTMLElement {
  return h('span', { class: `badge ${tone}` }, text);
}

/** Makes one row of a `dl`. */
export const fact = (name: string, ...value: Child[]) => [h('dt', {}, name), h('dd', {}, ...value)];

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

/** Calls `read` when `element` comes to be shown, and again `everyMs` after each call while it is. */
export function whileVisible(
  element: Element,
  everyMs: number,
  signal: AbortSignal,
  read: () => Promise<unknown>,
): void {
  let reading = false;
  let timer: ReturnType<typeof setTimeout> | undefined;
  async function poll(): Promise<void> {
    if (signal.aborted) return appearing.disconnect();
    if (reading) return;
    clearTimeout(timer);
    reading = true;
    if (!document.hidden && element.checkVisibility()) await read();
    reading = false;
    timer = setTimeout(poll, everyMs);
  }
  const appearing = new IntersectionObserver(poll);
  appearing.observe(element);
}
