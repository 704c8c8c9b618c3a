/** The sections that are only fields. */
import type { SandboxMode } from '@qiming/sandbox-native';
import { card, h } from '../dom.js';
import {
  type Binding,
  bind,
  choiceField,
  flagField,
  limitField,
  radioField,
  switchField,
} from '../fields.js';
import { listField } from '../list-field.js';
import type { View } from '../view.js';

const SECRETS = ['.env', '.env.*', '*.pem', '*.key'];
const HIDING_SECRETS = [...SECRETS, '!.env.example'];

/** The entries go first, so that their exception lifts no entry of the user's own. */
const hideSecrets: Binding<boolean> = {
  name: 'hideSecrets',
  read: ({ filesystem }) => SECRETS.every((entry) => filesystem.denyRead.includes(entry)),
  write(on, { filesystem }) {
    const others = filesystem.denyRead.filter((entry) => !HIDING_SECRETS.includes(entry));
    return { filesystem: { denyRead: on ? [...HIDING_SECRETS, ...others] : others } };
  },
};

const shareCaches: Binding<boolean> = {
  name: 'filesystem.caches',
  read: ({ filesystem }) => filesystem.caches !== 'private',
  write: (on) => ({ filesystem: { caches: on ? 'shared' : 'private' } }),
};

export function modeSection(view: View): HTMLElement {
  const { text } = view;
  const { label } = text.fields.mode;
  const section = card(
    'mode',
    label,
    radioField(view, bind<SandboxMode>('mode'), label, text.modes),
  );
  // Shown only once something else has turned it off, since the mode "off" does the same.
  let shown = false;
  view.store.watch(({ platform }, status) => {
    const system = status.platform as keyof typeof platform;
    if (shown || platform[system]?.enabled !== false) return;
    section.append(switchField(view, bind(`platform.${system}.enabled`), text.thisSystem));
    shown = true;
  });
  return section;
}

export function safeguardsSection(view: View): HTMLElement {
  const { text } = view;
  return card(
    'safeguards',
    text.sections.safeguards,
    switchField(view, hideSecrets, text.hideSecrets),
    flagField(view, 'filesystem.protectAgentConfig'),
    flagField(view, 'preferences.askForDangerousOps'),
  );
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
    switchField(view, shareCaches, text.fields['filesystem.caches']),
    flagField(view, 'filesystem.allowGitConfig'),
  );
}

/** Where it cannot work it would have every command refused, so there it shows only while it is on. */
function sshField(view: View): HTMLElement {
  const field = flagField(view, 'sshAgent');
  const row = h('div', {});
  view.store.watch(({ sshAgent }, { type, platform }) => {
    const works = platform !== 'win32' && ['bubblewrap', 'landlock', 'docker'].includes(type);
    if ((works || sshAgent) && !row.hasChildNodes()) row.append(field);
  });
  return row;
}

export function connectionsSection(view: View): HTMLElement {
  const { text } = view;
  return card(
    'connections',
    text.sections.connections,
    listField(view, 'network.deniedDomains', { example: 'ads.example.com' }),
    listField(view, 'network.allowUnixSockets', { example: '/run/postgresql' }),
    sshField(view),
    choiceField(view, 'commandPolicy.mode', text.programChoices),
    listField(view, 'commandPolicy.list', { example: 'docker, ssh' }),
  );
}

export function limitsSection(view: View): HTMLElement {
  const { text } = view;
  return card(
    'limits',
    text.sections.limits,
    h('p', { class: 'hint' }, text.limitsHint),
    limitField(view, 'resources.memory', 'size'),
    limitField(view, 'resources.cpu', 'small'),
    limitField(view, 'resources.timeout', 'large'),
    limitField(view, 'resources.processes', 'large'),
    choiceField(view, 'unenforced', text.unenforcedChoices),
  );
}

export function preferencesSection(view: View): HTMLElement {
  return card(
    'preferences',
    view.text.sections.preferences,
    flagField(view, 'preferences.showNotifications'),
    flagField(view, 'preferences.auditLogging'),
  );
}
