/** What goes on although the settings say otherwise. Each section shows only while it has a row. */
import type { Permission, RunningCommand } from '@qiming/sandbox-native';
import { button, type Child, card, fill, h, newId, shortened, whenChanged } from '../dom.js';
import { longList } from '../long-list.js';
import { Problem } from '../problem.js';
import type { Text } from '../text/index.js';
import type { View } from '../view.js';
import { sessionMark } from './activity-rows.js';

interface LiveList<Item> {
  name: 'permissions' | 'outdated';
  describe(item: Item): Child[];
  end(item: Item): Promise<unknown>;
}

function liveList<Item extends { sessionId: string }>(view: View, list: LiveList<Item>) {
  const { text } = view;
  const words = text[list.name];
  const problem = new Problem(text);
  const body = h('div');
  const section = card(list.name, words.title, h('p', { class: 'hint' }, words.hint), body);
  section.append(problem.element);
  section.hidden = true;

  function row(item: Item): HTMLElement {
    const id = newId();
    const end = async () => (await problem.watch(list.end(item))) && view.announce(words.done);
    const marks = h(
      'div',
      { class: 'marks' },
      sessionMark(text, item.sessionId),
      button(words.button, end, { class: 'small', 'aria-describedby': id }),
    );
    return h('li', { class: 'row' }, h('div', { id }, ...list.describe(item)), marks);
  }

  const draw = whenChanged((items: Item[]) => {
    section.hidden = items.length === 0;
    fill(body, longList(text, { class: 'field', items, row, steps: [5, 200] }));
  });
  return { section, draw, problem };
}

function describePermission(text: Text, { operation, target, grant = {} }: Permission): Child[] {
  const line = (verb: string | undefined, what: string) => h('p', {}, verb, ' ', shortened(what));
  const verbs: Partial<Record<string, string>> = text.permissions.operations;
  if (operation !== 'access') return [line(verbs[operation], target)];
  return (['read', 'write', 'domains'] as const).flatMap((kind) =>
    (grant[kind] ?? []).map((entry) => line(text.ask.grants[kind], entry)),
  );
}

export function permissionsSection(view: View): HTMLElement {
  const { store, text } = view;
  const { section, draw, problem } = liveList<Permission>(view, {
    name: 'permissions',
    describe: (permission) => describePermission(text, permission),
    end: ({ id }) => store.bridge.invoke('sandbox:revoke-permission', id),
  });
  store.on('sandbox:permissions', draw);
  void problem.watch(store.bridge.invoke('sandbox:get-permissions').then(draw));
  return section;
}

export function outdatedSection(view: View): HTMLElement {
  const { store, text } = view;
  const { section, draw, problem } = liveList<RunningCommand>(view, {
    name: 'outdated',
    describe: ({ command, sandboxed }) => [
      shortened(command),
      !sandboxed && h('span', { class: 'hint' }, ` ${text.activity.unsandboxed}`),
    ],
    end: ({ id }) => store.bridge.invoke('sandbox:stop-command', id),
  });
  const drawOutdated = (all: RunningCommand[]) => draw(all.filter(({ outdated }) => outdated));
  store.on('sandbox:commands', drawOutdated);
  void problem.watch(store.bridge.invoke('sandbox:get-commands').then(drawOutdated));
  return section;
}
