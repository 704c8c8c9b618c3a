/** The audit log, newest first, below the refusals that it does not hold. */
import type { AuditEntry, ViolationEvent } from '@qiming/sandbox-native';
import { button, card, h, whenChanged, whileVisible } from '../dom.js';
import { Problem } from '../problem.js';
import type { View } from '../view.js';
import { entryRow, liveRow, markRemedies } from './activity-rows.js';

const PAGE_SIZE = 10;
const MAX_ROWS = 200;
/** A command that is refused nothing pushes nothing, so the log is read again while it shows. */
const POLL_MS = 2000;

export function activitySection(view: View): HTMLElement {
  const { store, text } = view;
  const problem = new Problem(text);
  const off = h('p', { class: 'banner plain' }, text.activity.off);
  const empty = h('p', { class: 'hint empty' }, text.activity.empty);
  const live = h('ol', { class: 'entries' });
  const list = h('ol', { class: 'entries' });
  const older = button(text.activity.older, () => inTurn(loadOlder), { hidden: true });
  const section = card('activity', text.sections.activity, off, live, list, empty, older);
  section.append(problem.element);

  /** Those of the rows in `list`. */
  let ids: number[] = [];
  /** The latest refusals, each with its row in `live` once it has one. */
  const heard = new Map<ViolationEvent, HTMLElement | undefined>();
  let reading: Promise<unknown> = Promise.resolve();

  const inTurn = (read: () => Promise<void>) => {
    reading = reading.then(() => problem.watch(read()));
    return reading;
  };
  const readPage = (before?: number) =>
    store.bridge.invoke('sandbox:get-audit', { limit: PAGE_SIZE, ...(before && { before }) });
  const rowsOf = (entries: AuditEntry[]) => entries.map((entry) => entryRow(view, entry));

  function keepFirst(count: number): void {
    ids = ids.slice(0, count);
    for (const row of [...list.children].slice(count)) row.remove();
  }

  /** A command gets into the log when it ends, so until then its refusals show as they were heard. */
  async function showUnlogged(): Promise<void> {
    const logging = store.settings.preferences.auditLogging;
    const events = [...heard.keys()];
    const commands =
      logging && events.length > 0 ? await store.bridge.invoke('sandbox:get-commands') : [];
    for (const event of events.filter((it) => heard.has(it))) {
      const running = commands.some(
        (it) => it.sessionId === event.sessionId && event.command.startsWith(it.command),
      );
      if (logging && !running) forget(event);
      else if (!heard.get(event)) {
        const row = liveRow(view, event, running);
        heard.set(event, row);
        live.prepend(row);
      }
    }
  }

  function forget(event: ViolationEvent): void {
    heard.get(event)?.remove();
    heard.delete(event);
  }

  async function loadNewer(): Promise<void> {
    await showUnlogged();
    const { entries, next } = await readPage();
    const known = entries.findIndex(({ id }) => id === ids[0]);
    if (known < 0) {
      keepFirst(0);
      older.hidden = next === undefined;
    }
    const fresh = known < 0 ? entries : entries.slice(0, known);
    const room = Math.max(MAX_ROWS, ids.length);
    ids.unshift(...fresh.map(({ id }) => id));
    list.prepend(...rowsOf(fresh));
    if (ids.length > room) older.hidden = false;
    keepFirst(room);
    empty.hidden = ids.length + live.children.length > 0;
  }

  async function loadOlder(): Promise<void> {
    const { entries, next } = await readPage(ids.at(-1));
    const rows = rowsOf(entries);
    ids.push(...entries.map(({ id }) => id));
    list.append(...rows);
    rows[0]?.focus();
    older.hidden = next === undefined;
  }

  store.on('sandbox:violation', (violation) => {
    heard.set(violation, undefined);
    if (heard.size > PAGE_SIZE) forget([...heard.keys()][0]);
  });
  const onSettings = whenChanged(() => {
    off.hidden = store.settings.preferences.auditLogging;
    markRemedies(section, store.settings);
    void inTurn(loadNewer);
  });
  store.watch(onSettings);
  whileVisible(section, POLL_MS, store.signal, () => inTurn(loadNewer));
  return section;
}
