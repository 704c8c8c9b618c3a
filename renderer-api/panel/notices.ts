/** Tells of refusals and of large deletions, while `preferences.showNotifications` is on. */
import type { ViolationEvent } from '@qiming/sandbox-native';
import type { Deletion } from '../channels.js';
import { button, type Child, fill, h, literal, shortened } from './dom.js';
import type { Store } from './store.js';
import type { Text } from './text/index.js';
import { undoControl } from './undo/control.js';

const REFUSAL_MS = 6000;
const MAX_DELETIONS = 3;

function notice(text: Text, dismiss: () => void, ...words: Child[]): HTMLElement {
  const close = button('×', dismiss, { class: 'quiet', 'aria-label': text.dismiss });
  return h(
    'div',
    { class: 'notice', part: 'notice' },
    h('div', { class: 'field' }, ...words),
    close,
  );
}

async function wanted({ bridge }: Store): Promise<boolean> {
  const settings = await bridge.invoke('sandbox:get-config').catch(() => undefined);
  return settings?.preferences.showNotifications === true;
}

/** One notice stands for a whole burst, which may be of thousands, and goes by itself. */
function refusalNotices(store: Store, text: Text): HTMLElement {
  const area = h('div', { role: 'status' });
  let recent: ViolationEvent[] = [];
  let count = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;

  function hide(): void {
    clearTimeout(timer);
    count = 0;
    fill(area);
  }

  async function show(): Promise<void> {
    const shown = await wanted(store);
    const burst = recent;
    recent = [];
    if (!shown) return;
    count += burst.length;
    const { operation, target } = burst[burst.length - 1];
    const title = h('strong', {}, text.refused[operation]);
    const others = count > 1 && h('p', { class: 'hint' }, text.andMore(count - 1));
    fill(area, notice(text, hide, title, literal(target), others));
    clearTimeout(timer);
    timer = setTimeout(hide, REFUSAL_MS);
  }

  store.on('sandbox:violation', (violation) => recent.push(violation) === 1 && show());
  return area;
}

/** These stay until they are dismissed, since the user may be away while an agent works. */
function deletionNotices(store: Store, text: Text): HTMLElement {
  const area = h('div', { class: 'deletions', 'aria-live': 'assertive' });

  async function show({ checkpoint, workspace, command, deleted }: Deletion): Promise<void> {
    if (!(await wanted(store))) return;
    const subject = { bridge: store.bridge, text, checkpoint, folder: workspace };
    const { start, outcome } = undoControl(subject);
    const title = h('strong', {}, text.undo.largeDeletion(deleted));
    const element = notice(text, () => element.remove(), title, shortened(command), start, outcome);
    area.append(element);
    if (area.children.length > MAX_DELETIONS) area.children[0].remove();
  }

  store.on('sandbox:large-deletion', show);
  return area;
}

export function notices(store: Store, text: Text): HTMLElement {
  const areas = [refusalNotices(store, text), deletionNotices(store, text)];
  return h('div', { class: 'notices', part: 'notices' }, ...areas);
}
