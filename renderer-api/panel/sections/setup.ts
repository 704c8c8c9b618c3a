/** Offers the one-time set-up, on a computer that gains from it. */
import { busyButton, h } from '../dom.js';
import { Problem } from '../problem.js';
import type { View } from '../view.js';

export function setupOffer({ store, text }: View): HTMLElement {
  const problem = new Problem(text);
  const start = busyButton(text.setup.start, async () => {
    await problem.watch(store.bridge.invoke('sandbox:setup').then(() => store.refresh()));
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
