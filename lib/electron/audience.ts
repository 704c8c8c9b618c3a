/** The trusted pages that listen, and to what. A page that is left or closed is forgotten. */
import type { PushChannel, PushChannels } from '../../renderer-api/channels.js';
import type { FrameLike, InvokeEventLike, WebContentsLike } from './shapes.js';

interface Member {
  channels: PushChannel[];
  leave(): void;
}

/** After each of these the page that was trusted is no longer there. */
const ENDINGS = ['did-navigate', 'render-process-gone', 'destroyed'];

export class Audience {
  readonly #members = new Map<WebContentsLike, Member>();

  /** `onClosed` hears that a page's window is gone, so that the page cannot come back. */
  constructor(readonly onClosed: () => void) {}

  /** Pushes go to top frames, so a frame inside a page cannot speak for it. */
  listen({ sender, senderFrame }: InvokeEventLike, channels: PushChannel[]): void {
    if (!isTop(senderFrame) || sender.isDestroyed()) return;
    (this.#members.get(sender) ?? this.#admit(sender)).channels = channels;
  }

  hears(channel: PushChannel): boolean {
    return [...this.#members.values()].some(({ channels }) => channels.includes(channel));
  }

  push<Channel extends PushChannel>(channel: Channel, value: PushChannels[Channel]): void {
    // A page that is asked must also learn when the question closes.
    const also = channel === 'sandbox:ask-closed' ? 'sandbox:ask' : channel;
    for (const [page, { channels }] of this.#members) {
      if (!channels.includes(channel) && !channels.includes(also)) continue;
      try {
        page.send(channel, value);
      } catch {
        // It is closing, and its own event will say so.
      }
    }
  }

  dispose(): void {
    for (const member of this.#members.values()) member.leave();
  }

  #admit(page: WebContentsLike): Member {
    const leave = () => {
      this.#members.delete(page);
      for (const ending of ENDINGS) page.off(ending, end);
    };
    const end = () => {
      leave();
      if (page.isDestroyed()) this.onClosed();
    };
    for (const ending of ENDINGS) page.on(ending, end);
    const member = { channels: [], leave };
    this.#members.set(page, member);
    return member;
  }
}

const isTop = (frame: FrameLike | null) => frame !== null && !frame.parent;
