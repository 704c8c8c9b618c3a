/** The main process's side of the sandbox:* channels. */
import type { FailureReply } from '../../renderer-api/channels.js';
import { invalid, messageOf, SandboxError, SandboxErrorCode } from '../base/errors.js';
import { checkBoolean, checkObject, optional, wrongType } from '../base/values.js';
import { QimingSandbox } from '../core/sandbox.js';
import type { SandboxConfigManager } from '../settings/manager.js';
import { checkArity, checkSize } from './arguments.js';
import type { InvokeEventLike, IpcMainLike } from './electron-types.js';
import { type Handlers, makeHandlers } from './handlers.js';
import { pushEvents } from './pushes.js';
import { Questions } from './questions.js';
import { REGISTRATION, type Registration } from './registration.js';
import { checkTrustedUrls, Senders, type SenderTest } from './senders.js';
import { Subscribers } from './subscribers.js';

export type * from '../../renderer-api/channels.js';
export type { InvokeEventLike, IpcMainLike };

export interface SandboxIpcOptions {
  /** The sandbox that runs the app's commands, made with `{ settings }`. */
  sandbox?: QimingSandbox;
  /** By default the sandbox's own. Given alone, there are no questions or violations to push. */
  settings?: SandboxConfigManager;
  /** Pages to trust besides the files of the app's folder, such as `http://localhost:5173`. */
  trustedUrls?: string[];
  /** Replaces the whole check of the sender. */
  isTrustedSender?(event: InvokeEventLike): boolean;
  /** `false` leaves `sandbox.onAsk` unset. A handler that the app has set is always left alone. */
  ask?: boolean;
}

const OPTIONS = ['sandbox', 'settings', 'trustedUrls', 'isTrustedSender', 'ask'];

/** Goes by a method, since a bundler may give the app its own copy of a class. */
function checkHas<Kind>(place: string, value: unknown, method: string, kind: string): Kind {
  if (typeof Reflect.get(Object(value), method) === 'function') return value as Kind;
  throw wrongType(place, kind, value);
}

function checkSubjects(given: Record<string, unknown>): Registration {
  const own = optional('sandbox', given.sandbox, (place, value) =>
    checkHas<QimingSandbox>(place, value, 'getStatus', 'a QimingSandbox'),
  );
  const stored = given.settings ?? own?.settings;
  if (stored === undefined || (own && own.settings !== stored)) {
    const way = 'Pass { sandbox }, made with new QimingSandbox({ settings }).';
    throw invalid('settings', `the sandbox must follow the settings that pages change. ${way}`);
  }
  const kind = 'a SandboxConfigManager';
  const settings = checkHas<SandboxConfigManager>('settings', stored, 'updateConfig', kind);
  return { sandbox: own ?? new QimingSandbox({ settings }), settings };
}

function failureReply(thrown: unknown): FailureReply {
  const { name, code, field } = Object(thrown) as Partial<SandboxError>;
  const known = name === SandboxError.prototype.name && code !== undefined;
  const sandboxError = {
    code: known ? code : SandboxErrorCode.EXECUTION_FAILED,
    message: messageOf(thrown),
  };
  return { sandboxError: known && field !== undefined ? { ...sandboxError, field } : sandboxError };
}

function guard(channel: string, handler: Handlers[keyof Handlers], senders: Senders) {
  return async (event: InvokeEventLike, ...args: unknown[]): Promise<unknown> => {
    try {
      senders.check(event);
      checkArity(channel, args, Math.max(handler.length - 1, 0));
      checkSize(channel, args);
      return await handler(event, ...args);
    } catch (thrown) {
      return failureReply(thrown);
    }
  };
}

/** Answers the sandbox:* channels. Returns a function that undoes all of it. */
export function registerSandboxIpc(ipcMain: IpcMainLike, options: SandboxIpcOptions): () => void {
  checkHas('ipcMain', ipcMain, 'handle', "Electron's ipcMain, in the main process");
  const given = checkObject('options', options, OPTIONS);
  const { sandbox, settings } = checkSubjects(given);
  const trustedUrls = optional('trustedUrls', given.trustedUrls, checkTrustedUrls) ?? [];
  const ownTest = optional('isTrustedSender', given.isTrustedSender, (place, value) =>
    checkHas<SenderTest>(place, value, 'call', 'a function'),
  );
  const ask = optional('ask', given.ask, checkBoolean) ?? true;
  const mark = Symbol.for(REGISTRATION);
  if (mark in ipcMain) {
    throw invalid('ipcMain', 'already has the sandbox channels. Call the first disposer first.');
  }

  const senders = new Senders(trustedUrls, ownTest);
  const subscribers: Subscribers = new Subscribers(() => {
    if (!subscribers.anyListensTo('sandbox:ask')) questions.closeAll();
  });
  const questions = new Questions(subscribers);
  const stopPushing = pushEvents({ sandbox, settings }, subscribers);
  const handled: string[] = [];
  let disposed = false;

  function dispose(): void {
    if (disposed) return;
    disposed = true;
    for (const channel of handled) ipcMain.removeHandler(channel);
    Reflect.deleteProperty(ipcMain, mark);
    stopPushing();
    if (sandbox.onAsk === questions.ask) sandbox.onAsk = undefined;
    questions.closeAll();
    subscribers.dispose();
    senders.dispose();
  }

  try {
    for (const [channel, handler] of Object.entries(makeHandlers(sandbox, settings, questions))) {
      ipcMain.handle(channel, guard(channel, handler, senders));
      handled.push(channel);
    }
  } catch (error) {
    dispose();
    throw error;
  }
  Object.defineProperty(ipcMain, mark, { value: { sandbox, settings }, configurable: true });
  if (ask) sandbox.onAsk ??= questions.ask;
  return dispose;
}
