/** Tells of a refusal for a few seconds, while `preferences.showNotifications` is on. */
import type { ViolationEvent } from '@qiming/sandbox-native';
import { button, fill, h, literal } from './dom.js';
import type { Store } from './store.js';
import type { Text } from './text/index.js';

const SHOWN_MS = 6000;

export function notices(store: Store, text: Text): HTMLElement {
  const area = h('div', { class: 'notices', role: 'status' });
  let recent: ViolationEvent[] = [];
  let count = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;

  function hide(): void {
    clearTimeout(timer);
    count = 0;
    fill(area);
  }

  /** One notice stands for a whole burst, which may be of thousands. */
  async function show(): Promise<void> {
    const settings = await store.bridge.invoke('sandbox:get-config').catch(() => undefined);
    const burst = recent;
    recent = [];
    if (!settings?.preferences.showNotifications) return;
    count += burst.length;
    const { operation, target } = burst[burst.length - 1];
    const words = h(
      'div',
      { class: 'caption' },
      h('strong', {}, text.refused[operation]),
      literal(target),
      count > 1 && h('p', { class: 'hint' }, text.andMore(count - 1)),
    );
    const close = button('×', hide, { class: 'quiet', 'aria-label': text.dismiss });
    fill(area, h('div', { class: 'notice', part: 'notice' }, words, close));
    clearTimeout(timer);
    timer = setTimeout(hide, SHOWN_MS);
  }

  store.on('sandbox:violation', (violation) => recent.push(violation) === 1 && show());
  return area;
}
