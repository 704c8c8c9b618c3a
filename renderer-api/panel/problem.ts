/** The place beside a control where its error shows. */
import type { BridgeError } from '../channels.js';
import { type Child, fill, h, newId } from './dom.js';
import type { Text } from './text/index.js';

/** A text of the main process, translated if the words are known, else marked as English. */
export function reported(text: Text, message: string): HTMLElement {
  const translated = text.translate(message);
  return translated ? h('span', {}, translated) : h('span', { lang: 'en' }, message);
}

/** The message without the key that it starts with, since it stands beside that key's field. */
export function explain(text: Text, thrown: unknown): HTMLElement {
  const { message = String(thrown), field } = Object(thrown) as Partial<BridgeError>;
  const prefix = `${field}: `;
  return reported(text, message.startsWith(prefix) ? message.slice(prefix.length) : message);
}

export class Problem {
  readonly element = h('p', { id: newId(), class: 'problem', role: 'alert' });

  constructor(
    readonly text: Text,
    readonly control?: Element,
  ) {
    const described = control?.getAttribute('aria-describedby') ?? '';
    control?.setAttribute('aria-describedby', `${this.element.id} ${described}`.trim());
  }

  show(...lines: Child[]): void {
    fill(this.element, ...lines);
    this.control?.setAttribute('aria-invalid', 'true');
  }

  clear(): void {
    fill(this.element);
    this.control?.removeAttribute('aria-invalid');
  }

  /** Shows why `work` failed, or clears the error before. Tells whether it succeeded. */
  async watch(work: Promise<unknown>): Promise<boolean> {
    try {
      await work;
      this.clear();
      return true;
    } catch (thrown) {
      this.show(explain(this.text, thrown));
      return false;
    }
  }
}
