import { BaseElement } from './base-element.js';
import { confirmIn } from './confirm.js';
import { button, fill, h } from './dom.js';
import { explain } from './problem.js';
import { PROMPTS_TAG, type SandboxPromptsElement } from './prompts-element.js';
import { activitySection } from './sections/activity.js';
import { header, resetRow } from './sections/frame.js';
import { networkSection } from './sections/network.js';
import { protectionSection } from './sections/protection.js';
import { outdatedSection, permissionsSection } from './sections/running.js';
import {
  connectionsSection,
  filesSection,
  limitsSection,
  modeSection,
  preferencesSection,
  safeguardsSection,
} from './sections/simple.js';
import { undoSection } from './sections/undo.js';
import { Store } from './store.js';
import type { Text } from './text/index.js';
import type { View } from './view.js';

export const SETTINGS_TAG = 'qiming-sandbox-settings';

/** What is protected, then the few choices that most people make. */
const FIRST = [
  outdatedSection,
  protectionSection,
  modeSection,
  safeguardsSection,
  networkSection,
  permissionsSection,
];
const MORE = [filesSection, connectionsSection, limitsSection, undoSection, preferencesSection];

const textBoxes = (parent: ParentNode) => [
  ...parent.querySelectorAll<HTMLInputElement>('textarea, input[type=text]'),
];

/** Carries what was typed and not saved, and what was unfolded, into a view in another language. */
function copyDrafts(from: ParentNode, to: ParentNode): void {
  for (const fold of to.querySelectorAll<HTMLDetailsElement>('details[data-name]')) {
    fold.open ||= from.querySelector(`[data-name=${fold.dataset.name}][open]`) !== null;
  }
  const drafts = textBoxes(from).filter((box) => box.value !== box.defaultValue);
  for (const box of textBoxes(to)) {
    box.value = drafts.find(({ name }) => name === box.name)?.value ?? box.value;
  }
}

/** The settings page. Attributes: `lang`, and `theme` as `light` or `dark`. */
export class SandboxSettingsElement extends BaseElement {
  /** It goes in the body: in a tab that is not shown, its dialog would block the page unseen. */
  #prompts: SandboxPromptsElement | undefined;

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#prompts?.remove();
    this.#prompts = undefined;
  }

  override attributeChangedCallback(): void {
    super.attributeChangedCallback();
    this.#prompts?.setAttribute('theme', this.getAttribute('theme') ?? '');
  }

  /** @internal */
  protected show(root: ShadowRoot, text: Text, signal: AbortSignal): void {
    this.#placePrompts(text);
    const frame = h('div', { class: 'panel', part: 'panel', lang: text.language });
    this.#build(frame, text, signal)
      .catch((thrown) => {
        const retry = button(text.retry, () => this.restart());
        const why = h('p', {}, explain(text, thrown));
        const title = h('strong', {}, text.loadFailed);
        fill(frame, h('div', { class: 'banner bad stack', role: 'alert' }, title, why, retry));
      })
      .then(() => {
        if (signal.aborted) return;
        copyDrafts(root, frame);
        fill(root, frame);
      });
  }

  #placePrompts(text: Text): void {
    this.#prompts ??= document.createElement(PROMPTS_TAG);
    this.#prompts.lang = text.language;
    this.#prompts.setAttribute('theme', this.getAttribute('theme') ?? '');
    if (this.#prompts.bridge !== this.bridge) this.#prompts.bridge = this.bridge;
    if (!this.#prompts.isConnected) document.body.append(this.#prompts);
  }

  async #build(frame: HTMLElement, text: Text, signal: AbortSignal): Promise<void> {
    if (!this.bridge) throw new Error('The page has no window.electron. Load the sandbox preload.');
    const store = new Store(this.bridge, signal);
    await store.load();
    // Another process, such as the command line, may have changed the settings meanwhile.
    window.addEventListener('focus', () => store.refresh().catch(() => {}), { signal });

    const spoken = h('div', { class: 'spoken', role: 'status' });
    const resets = new EventTarget();
    const view: View = {
      store,
      text,
      announce: (message) => fill(spoken, h('span', {}, message)),
      confirm: (confirmation) => confirmIn(frame, text, confirmation),
      onReset: (listener) => resets.addEventListener('reset', listener),
      onLeave(listener) {
        window.addEventListener('beforeunload', listener, { signal });
        signal.addEventListener('abort', listener);
      },
    };
    const grid = (sections: typeof MORE) =>
      h('div', { class: 'sections' }, ...sections.map((section) => section(view)));
    const more = h(
      'details',
      { class: 'fold more', 'data-name': 'more' },
      h('summary', {}, text.sections.more),
      grid(MORE),
    );
    const reset = resetRow(view, () => resets.dispatchEvent(new Event('reset')));
    fill(frame, header(view), grid(FIRST), more, activitySection(view), reset, spoken);
  }
}
