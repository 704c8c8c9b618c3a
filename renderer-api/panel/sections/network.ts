import type { SandboxSettings } from '@qiming/sandbox-native';
import { button, card, fill, h, whenChanged } from '../dom.js';
import { switchField } from '../fields.js';
import { withEntries } from '../keys.js';
import { listField } from '../list-field.js';
import { Problem } from '../problem.js';
import { allSitesOpen } from '../rules.js';
import type { Text } from '../text/index.js';
import { splitDomains } from '../typed.js';
import type { View } from '../view.js';

const ALLOWED = 'network.allowedDomains';

/** With the hosts that each one's downloads are sent on to. */
const PRESETS: Record<string, string[]> = {
  npm: ['registry.npmjs.org', 'registry.yarnpkg.com'],
  PyPI: ['pypi.org', 'files.pythonhosted.org'],
  crates: ['crates.io', 'index.crates.io', 'static.crates.io'],
  GitHub: ['github.com', 'api.github.com', 'codeload.github.com', '*.githubusercontent.com'],
};

function presetRow(view: View): HTMLElement {
  const { store, text } = view;
  const problem = new Problem(text);
  const row = h(
    'div',
    { class: 'presets', role: 'group', 'aria-label': text.network.presets },
    h('span', { class: 'hint', 'aria-hidden': 'true' }, text.network.presets),
  );

  function offer(name: string, domains: string[]): void {
    async function add(): Promise<void> {
      const saving = store.save((now) => withEntries(now, ALLOWED, domains));
      if (await problem.watch(saving)) view.announce(text.added(domains.length));
    }
    const preset = button(name, add, { class: 'small', title: domains.join('\n') });
    store.watch(({ network }) => {
      const complete = domains.every((domain) => network.allowedDomains.includes(domain));
      preset.setAttribute('aria-disabled', String(complete));
    });
    row.append(preset);
  }

  for (const [name, domains] of Object.entries(PRESETS)) offer(name, domains);
  const mirrors = store.bridge.invoke('sandbox:get-mirrors');
  void problem.watch(mirrors.then((own) => own.length > 0 && offer(text.network.mirrors, own)));
  return h('div', { class: 'field' }, row, problem.element);
}

function reach(text: Text, settings: SandboxSettings): [tone: string, words: string] {
  const { enabled, allowedDomains, deniedDomains } = settings.network;
  if (!enabled) return ['plain', text.network.off];
  if (!allSitesOpen(settings)) return ['good', text.network.listed(allowedDomains.length)];
  return ['warn', text.network.open(deniedDomains.length > 0, allowedDomains.length > 0)];
}

export function networkSection(view: View): HTMLElement {
  const { store, text } = view;
  const banner = h('p', { role: 'status' });
  const draw = whenChanged(([tone, words]: [string, string]) => {
    banner.className = `banner ${tone}`;
    fill(banner, words);
  });
  store.watch((settings) => draw(reach(text, settings)));

  async function beforeRemoving(): Promise<boolean> {
    const { enabled, allowedDomains } = store.settings.network;
    if (!enabled || allowedDomains.length > 1 || allSitesOpen(store.settings)) return true;
    const { title, warning, action } = text.network.last;
    return view.confirm({ title, body: [h('p', {}, warning)], action });
  }

  return card(
    'network',
    text.sections.network,
    switchField(view, 'network.enabled', text.fields['network.enabled']),
    banner,
    listField(view, ALLOWED, {
      example: 'example.com, *.example.com',
      split: splitDomains,
      beforeRemoving,
      footer: presetRow(view),
    }),
    listField(view, 'network.deniedDomains', { example: 'ads.example.com', split: splitDomains }),
    listField(view, 'network.allowUnixSockets', { example: '/run/postgresql' }),
  );
}
