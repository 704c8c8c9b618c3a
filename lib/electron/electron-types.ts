/** The parts of Electron that are used, by shape, so that the package needs none of its types. */

export interface FrameLike {
  readonly url: string;
  readonly parent: FrameLike | null;
}

export interface WebContentsLike {
  readonly mainFrame: FrameLike;
  getType(): string;
  isDestroyed(): boolean;
  send(channel: string, value: unknown): void;
  on(event: string, listener: (...args: never[]) => void): unknown;
  off(event: string, listener: (...args: never[]) => void): unknown;
}

export interface InvokeEventLike {
  readonly sender: WebContentsLike;
  /** `null` once the frame has navigated or is gone. */
  readonly senderFrame: FrameLike | null;
}

export interface IpcMainLike {
  handle(channel: string, handler: (event: InvokeEventLike, ...args: unknown[]) => unknown): void;
  removeHandler(channel: string): void;
}

type CreationListener = (event: unknown, contents: WebContentsLike) => void;

export interface MainModule {
  app: {
    getAppPath(): string;
    on(event: 'web-contents-created', listener: CreationListener): unknown;
    off(event: 'web-contents-created', listener: CreationListener): unknown;
  };
  webContents: { getAllWebContents(): WebContentsLike[] };
}
