/** Shows a long list a step at a time, since laying out thousands of rows would freeze the page. */
import { button, h } from './dom.js';
import { Problem } from './problem.js';
import type { Text } from './text/index.js';

export interface LongList<Item> {
  class: string;
  items: Item[];
  row(item: Item): HTMLElement;
  /** How many rows show at first, and how many each click adds. */
  steps: [first: number, later: number];
  /** How many there are, if `items` are only the first of them. */
  total?: number;
  /** Gives the next ones. Without it, the list ends by saying how many it leaves out. */
  load?(from: number): Promise<Item[]>;
}

export function longList<Item>(text: Text, given: LongList<Item>): HTMLElement {
  const { row, steps, load, total = given.items.length } = given;
  const items = [...given.items];
  const list = h('ul', { class: given.class, tabindex: '-1' });
  const problem = new Problem(text);
  const rest = h('p', { class: 'hint' });
  const more = button('', () => problem.watch(showMore()), { class: 'small' });

  function show(count: number): void {
    const from = list.children.length;
    list.append(...items.slice(from, from + count).map(row));
    const left = total - list.children.length;
    more.textContent = text.showMore(left);
    more.hidden = left <= 0 || (!load && list.children.length === items.length);
    rest.textContent = text.andMore(left);
    rest.hidden = left <= 0 || !more.hidden;
  }

  async function showMore(): Promise<void> {
    const from = items.length;
    const loaded = load && list.children.length === from ? await load(from) : [];
    if (items.length === from) items.push(...loaded);
    show(steps[1]);
    if (more.hidden) list.focus({ preventScroll: true });
  }

  show(steps[0]);
  return h('div', { class: 'field' }, list, more, rest, problem.element);
}
