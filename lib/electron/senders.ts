/** Decides which pages may use the channels. Whoever can use them can switch the sandbox off. */
import { realpathSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { invalid, SandboxError, SandboxErrorCode } from '../base/errors.js';
import { requireAtRunTime } from '../base/package-files.js';
import { checkText, wrongType } from '../base/values.js';
import type { FrameLike, InvokeEventLike, MainModule, WebContentsLike } from './electron-types.js';

export type SenderTest = (event: InvokeEventLike) => boolean;

function parseUrl(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

export function checkTrustedUrls(place: string, value: unknown): URL[] {
  if (!Array.isArray(value)) throw wrongType(place, 'an array of URLs', value);
  return Array.from(value, (item, index) => {
    const url = parseUrl(checkText(`${place}[${index}]`, item));
    if (url && (url.host !== '' || url.pathname.startsWith('/'))) return url;
    throw invalid(`${place}[${index}]`, `"${item}" is not a URL like "http://localhost:5173".`);
  });
}

/** Chromium and Node escape different characters, so the names are compared unescaped. */
function namesOf(url: URL): string[] | undefined {
  try {
    const names = url.pathname.split('/').filter(Boolean).map(decodeURIComponent);
    return names.some((name) => /[\\/]/.test(name)) ? undefined : names;
  } catch {
    return undefined;
  }
}

function isWithin(url: URL, base: URL): boolean {
  if (url.protocol !== base.protocol || url.host !== base.host) return false;
  const names = namesOf(url);
  return (names && namesOf(base)?.every((name, index) => name === names[index])) === true;
}

export class Senders {
  readonly #trusted: URL[];
  readonly #ownTest: SenderTest | undefined;
  /** Where each page was loaded from. Its present URL is the page's own to set, with pushState. */
  readonly #loadedFrom = new WeakMap<WebContentsLike, string>();
  readonly #electron: MainModule | undefined;

  constructor(trustedUrls: URL[], ownTest: SenderTest | undefined) {
    this.#ownTest = ownTest;
    this.#trusted = [...trustedUrls];
    if (Reflect.get(process, 'type') !== 'browser') return;

    const electron: MainModule = requireAtRunTime('electron');
    const folder = electron.app.getAppPath();
    this.#trusted.push(pathToFileURL(folder), pathToFileURL(realpathSync(folder)));
    this.#electron = electron;
    electron.app.on('web-contents-created', this.#follow);
    for (const contents of electron.webContents.getAllWebContents()) this.#follow(null, contents);
  }

  /** Throws PERMISSION_DENIED unless the sender is trusted. */
  check(event: InvokeEventLike): void {
    const problem = this.#problemWith(event.sender, event.senderFrame, event);
    if (problem) throw new SandboxError(SandboxErrorCode.PERMISSION_DENIED, problem);
  }

  dispose(): void {
    this.#electron?.app.off('web-contents-created', this.#follow);
    for (const contents of this.#electron?.webContents.getAllWebContents() ?? []) {
      contents.off('did-navigate', this.#noteLoad);
    }
  }

  readonly #noteLoad = recorderFor(this.#loadedFrom);

  readonly #follow = (_: unknown, contents: WebContentsLike): void => {
    contents.on('did-navigate', this.#noteLoad);
  };

  #problemWith(sender: WebContentsLike, frame: FrameLike | null, event: InvokeEventLike) {
    if (this.#ownTest) {
      return this.#ownTest(event) === true ? undefined : 'isTrustedSender refused this page.';
    }
    if (!frame || frame.parent || frame !== sender.mainFrame || sender.getType() === 'webview') {
      return "Only a window's top frame may use the sandbox channels, unless isTrustedSender says so.";
    }
    const address = this.#loadedFrom.get(sender) ?? frame.url;
    const url = parseUrl(address);
    if (url && this.#trusted.some((base) => isWithin(url, base))) return undefined;
    const page = address.split(/[?#]/, 1)[0].slice(0, 200);
    return `${page} is not in the app's folder. To trust it, list it in trustedUrls of registerSandboxIpc().`;
  }
}

/** One listener for all pages. An emitter gives itself as `this`. */
function recorderFor(loadedFrom: WeakMap<WebContentsLike, string>) {
  return function (this: WebContentsLike, _: unknown, url: string): void {
    loadedFrom.set(this, url);
  };
}
