/** The sections that are only fields. */
import { card, h } from '../dom.js';
import { limitField, radioField, selectField, switchField } from '../fields.js';
import { listField } from '../list-field.js';
import type { View } from '../view.js';

export function modeSection(view: View): HTMLElement {
  const { text } = view;
  const section = card('mode', text.fields.mode.label, radioField(view, 'mode', text.modes));
  // Shown only once something else has turned it off, since the mode "off" does the same.
  let shown = false;
  view.store.watch(({ platform }, status) => {
    const system = status.platform as keyof typeof platform;
    if (shown || platform[system]?.enabled !== false) return;
    section.append(switchField(view, `platform.${system}.enabled`, text.thisSystem));
    shown = true;
  });
  return section;
}

export function filesSection(view: View): HTMLElement {
  const { text } = view;
  return card(
    'files',
    text.sections.files,
    h('p', { class: 'hint' }, text.pathsHint),
    listField(view, 'filesystem.allowWrite', { example: '~/output' }),
    listField(view, 'filesystem.denyWrite', { example: '*.sqlite' }),
    listField(view, 'filesystem.allowRead', { example: '~/datasets' }),
    listField(view, 'filesystem.denyRead', { example: 'secrets.json' }),
    switchField(view, 'filesystem.allowGitConfig', text.fields['filesystem.allowGitConfig']),
    switchField(
      view,
      'filesystem.protectAgentConfig',
      text.fields['filesystem.protectAgentConfig'],
    ),
  );
}

export function limitsSection(view: View): HTMLElement {
  const { text } = view;
  return card(
    'limits',
    text.sections.limits,
    h('p', { class: 'hint' }, text.limitsHint),
    limitField(view, 'resources.memory', 'size'),
    limitField(view, 'resources.cpu', 'number'),
    limitField(view, 'resources.timeout', 'number'),
    limitField(view, 'resources.processes', 'number'),
    selectField(view, 'unenforced', text.unenforcedChoices),
  );
}

export function preferencesSection(view: View): HTMLElement {
  const { text } = view;
  const switches = (['askForDangerousOps', 'showNotifications', 'auditLogging'] as const)
    .map((name) => `preferences.${name}` as const)
    .map((key) => switchField(view, key, text.fields[key]));
  return card(
    'preferences',
    text.sections.preferences,
    ...switches,
    selectField(view, 'commandPolicy.mode', text.programChoices),
    listField(view, 'commandPolicy.list', { example: 'docker, ssh' }),
  );
}
