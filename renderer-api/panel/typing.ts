/** Knows whether the user is typing, so that a question neither cuts in nor takes their keys. */

const PAUSE_MS = 700;
const POLL_MS = 100;

export class Typing {
  #lastKey = Number.NEGATIVE_INFINITY;
  #composing = false;

  constructor(signal: AbortSignal) {
    const options = { capture: true, signal };
    window.addEventListener('keydown', (event) => this.#note(event), options);
    for (const type of ['compositionstart', 'compositionupdate', 'compositionend', 'focusout']) {
      const note = () => {
        if (type !== 'focusout' || this.#composing) this.#lastKey = performance.now();
        this.#composing = type === 'compositionstart' || type === 'compositionupdate';
      };
      window.addEventListener(type, note, options);
    }
  }

  /** An input method counts for as long as it composes, however slowly. */
  get active(): boolean {
    return this.#composing || performance.now() - this.#lastKey < PAUSE_MS;
  }

  /** Resolves when the typing pauses, or else after `mostMs`. */
  async pause(mostMs: number): Promise<void> {
    const end = performance.now() + mostMs;
    while (this.active && performance.now() < end) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  /** Space and Enter on a button press it, unless they come in the course of typing. */
  #note(event: KeyboardEvent): void {
    const { key = '' } = event;
    const presses =
      (key === ' ' || key === 'Enter') && event.composedPath()[0] instanceof HTMLButtonElement;
    const types = key.length === 1 || ['Enter', 'Backspace', 'Process'].includes(key);
    if (types && (!presses || this.active)) this.#lastKey = performance.now();
  }
}
