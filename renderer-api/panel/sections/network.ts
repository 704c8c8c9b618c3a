/** No sites, only the listed ones, or all. */
import { button, card, fill, h, type Tone, whenChanged } from '../dom.js';
import { type Binding, radioField } from '../fields.js';
import { listField } from '../list-field.js';
import { Problem } from '../problem.js';
import { isEverySite, onlySites, type Reach, reachOf, withReach } from '../reach.js';
import { coverageOf } from '../rules.js';
import type { View } from '../view.js';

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
      const saving = store.save(({ network }) =>
        onlySites([...network.allowedDomains, ...domains]),
      );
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

export function networkSection(view: View): HTMLElement {
  const { store, text } = view;
  /** "Only these" with an empty list is stored as "none", so the view remembers that it was meant. */
  let listing = false;
  const choice: Binding<Reach> = {
    name: 'network.reach',
    read(settings) {
      const { network } = settings;
      const empty = !network.enabled && network.allowedDomains.length === 0;
      return listing && empty ? 'listed' : reachOf(settings);
    },
    write(reach, settings) {
      listing = reach === 'listed';
      return withReach(reach, settings);
    },
  };
  view.onReset(() => {
    listing = false;
  });

  const sites = listField(view, 'network.allowedDomains', {
    example: 'example.com, *.example.com',
    write(entries) {
      listing = true;
      return onlySites(entries);
    },
    refuse: (entry) => (isEverySite(entry) ? `"${entry}" stands for every site.` : undefined),
    footer: presetRow(view),
  });
  const banner = h('p', { role: 'status' });
  const say = whenChanged(([tone, words]: [Tone, string]) => {
    banner.className = `banner ${tone}`;
    banner.hidden = words === '';
    fill(banner, words);
  });
  store.watch((settings, status) => {
    const shown = choice.read(settings);
    sites.hidden = shown !== 'listed';
    if (coverageOf(settings, status) === 'off') say(['plain', text.notInUse]);
    else if (shown === 'all') say(['warn', text.network.open]);
    else say(['plain', shown === reachOf(settings) ? '' : text.network.empty]);
  });

  const title = text.sections.network;
  return card(
    'network',
    title,
    radioField(view, choice, title, text.network.choices),
    banner,
    sites,
  );
}
