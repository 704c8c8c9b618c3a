/** The trusted pages that listen, and to what. A page that is left or closed is forgotten. */
import type { PushChannel, PushChannels } from '../../renderer-api/channels.js';
import type { FrameLike, InvokeEventLike, WebContentsLike } from './electron-types.js';

interface Subscription {
  channels: PushChannel[];
  leave(): void;
}

/** After each of these the page that was trusted is no longer there. */
const ENDINGS = ['did-navigate', 'render-process-gone', 'destroyed'];

export class Subscribers {
  readonly #subscriptions = new Map<WebContentsLike, Subscription>();

  /** `onClosed` hears that a page's window is gone, so that the page cannot come back. */
  constructor(readonly onClosed: () => void) {}

  /** Pushes go to top frames, so a frame inside a page cannot speak for it. */
  listen({ sender, senderFrame }: InvokeEventLike, channels: PushChannel[]): void {
    if (!isTop(senderFrame) || sender.isDestroyed()) return;
    (this.#subscriptions.get(sender) ?? this.#add(sender)).channels = channels;
  }

  anyListensTo(channel: PushChannel): boolean {
    return [...this.#subscriptions.values()].some(({ channels }) => channels.includes(channel));
  }

  push<Channel extends PushChannel>(channel: Channel, value: PushChannels[Channel]): void {
    // A page that is asked must also learn when the question closes.
    const also = channel === 'sandbox:ask-closed' ? 'sandbox:ask' : channel;
    for (const [page, { channels }] of this.#subscriptions) {
      if (!channels.includes(channel) && !channels.includes(also)) continue;
      try {
        page.send(channel, value);
      } catch {
        // It is closing, and its own event will say so.
      }
    }
  }

  dispose(): void {
    for (const subscription of this.#subscriptions.values()) subscription.leave();
  }

  #add(page: WebContentsLike): Subscription {
    const leave = () => {
      this.#subscriptions.delete(page);
      for (const ending of ENDINGS) page.off(ending, end);
    };
    const end = () => {
      leave();
      if (page.isDestroyed()) this.onClosed();
    };
    for (const ending of ENDINGS) page.on(ending, end);
    const subscription = { channels: [], leave };
    this.#subscriptions.set(page, subscription);
    return subscription;
  }
}

const isTop = (frame: FrameLike | null) => frame !== null && !frame.parent;
