/** What the two elements share: a styled shadow root, the bridge, and the language. */
import type { SandboxBridge } from '../channels.js';
import { styleSheet } from './styles.js';
import { type Text, textFor } from './text/index.js';

const Base = (typeof HTMLElement === 'undefined' ? class {} : HTMLElement) as typeof HTMLElement;

/** Also looks beyond the shadow roots that hold `element`. */
function languageOf(element: Element): string {
  const marked = element.closest('[lang]:not([lang=""])');
  if (marked) return marked.getAttribute('lang') as string;
  const root = element.getRootNode();
  return root instanceof ShadowRoot ? languageOf(root.host) : navigator.language;
}

export abstract class BaseElement extends Base {
  static readonly observedAttributes: string[] = ['lang', 'theme'];

  readonly #root = this.attachShadow({ mode: 'open' });
  readonly #pageLanguage = new MutationObserver(() => this.attributeChangedCallback());
  #bridge: SandboxBridge | undefined;
  #shown: { text: Text; end: AbortController } | undefined;

  /** By default `window.electron`. */
  get bridge(): SandboxBridge | undefined {
    const bridge = this.#bridge ?? window.electron;
    return typeof bridge?.invoke === 'function' && typeof bridge.on === 'function'
      ? bridge
      : undefined;
  }

  set bridge(bridge: SandboxBridge | undefined) {
    this.#bridge = bridge;
    if (this.#shown) this.restart();
  }

  connectedCallback(): void {
    // A property that was set before the element was defined hides the accessor.
    if (Object.hasOwn(this, 'bridge')) {
      this.#bridge = this.bridge;
      Reflect.deleteProperty(this, 'bridge');
    }
    this.#root.adoptedStyleSheets = [styleSheet()];
    this.#pageLanguage.observe(document, { subtree: true, attributeFilter: ['lang'] });
    this.restart();
  }

  disconnectedCallback(): void {
    this.#pageLanguage.disconnect();
    this.#shown?.end.abort();
    this.#shown = undefined;
  }

  attributeChangedCallback(): void {
    if (this.#shown && this.#shown.text !== textFor(languageOf(this))) this.restart();
  }

  /** @internal */
  protected restart(): void {
    const before = this.#shown;
    this.#shown = { text: textFor(languageOf(this)), end: new AbortController() };
    // The new view listens before the old one stops, so that no question falls between them.
    this.show(this.#root, this.#shown.text, this.#shown.end.signal);
    before?.end.abort();
  }

  /**
   * Fills `root`, and keeps it current until `signal` fires.
   * @internal
   */
  protected abstract show(root: ShadowRoot, text: Text, signal: AbortSignal): void;
}
