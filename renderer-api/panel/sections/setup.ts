/** Offers the one-time set-up, on a computer that gains from it. */
import { button, h } from '../dom.js';
import { Problem } from '../problem.js';
import type { View } from '../view.js';

export function setupOffer({ store, text }: View): HTMLElement {
  const problem = new Problem(text);
  const start = button(text.setup.start, async () => {
    if (start.hasAttribute('aria-disabled')) return;
    start.setAttribute('aria-disabled', 'true');
    await problem.watch(store.bridge.invoke('sandbox:setup').then(() => store.refresh()));
    start.removeAttribute('aria-disabled');
  });
  const words = h('p');
  const offer = h(
    'div',
    { class: 'banner warn' },
    h('div', { class: 'row' }, words, start),
    problem.element,
  );
  store.watch((_, { setup, platform }) => {
    offer.hidden = setup !== 'offered';
    words.textContent = platform === 'win32' ? text.setup.windows : text.setup.linux;
  });
  return offer;
}
