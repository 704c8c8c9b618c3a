import type { Answer } from '@qiming/sandbox-native';
import type { Question } from '../channels.js';
import { BaseElement } from './base-element.js';
import { fill, h } from './dom.js';
import { notices } from './notices.js';
import { questionDialog } from './question-dialog.js';
import { Store } from './store.js';
import type { Text } from './text/index.js';
import { Typing } from './typing.js';

export const PROMPTS_TAG = 'qiming-sandbox-prompts';

/** How long a question waits for the user to pause in typing. Its own time limit runs meanwhile. */
const MAX_DELAY_MS = 5000;

/** Of those in a page, only the first shows anything. */
const connected: SandboxPromptsElement[] = [];

/** The question dialog and the notices of refusals. It takes no room in the page. */
export class SandboxPromptsElement extends BaseElement {
  override connectedCallback(): void {
    connected.push(this);
    super.connectedCallback();
  }

  override disconnectedCallback(): void {
    const place = connected.indexOf(this);
    connected.splice(place, 1);
    if (place === 0) connected[0]?.restart();
    super.disconnectedCallback();
  }

  /** @internal */
  protected show(root: ShadowRoot, text: Text, signal: AbortSignal): void {
    const { bridge } = this;
    fill(root);
    if (!bridge || connected[0] !== this) return;
    const store = new Store(bridge, signal);
    const frame = h('div', { class: 'overlay', lang: text.language }, notices(store, text));
    fill(root, frame);

    const waiting = new Map<string, Question>();
    let shown: { id: string; dialog: HTMLDialogElement } | undefined;

    const typing = new Typing(signal);
    const showNext = async () => {
      await typing.pause(MAX_DELAY_MS);
      const [question] = waiting.values();
      if (shown || !question || signal.aborted) return;
      const { id } = question;
      const send = (answer: Answer) => bridge.invoke('sandbox:answer', id, answer);
      shown = { id, dialog: questionDialog(text, question, typing, send) };
      frame.append(shown.dialog);
      shown.dialog.showModal();
    };

    store.on('sandbox:ask-closed', (id) => {
      waiting.delete(id);
      if (shown?.id !== id) return;
      shown.dialog.close();
      shown.dialog.remove();
      shown = undefined;
      void showNext();
    });
    store.on('sandbox:ask', (question) => {
      waiting.set(question.id, question);
      void showNext();
    });
  }
}
