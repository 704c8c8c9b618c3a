/**
 * The bridge behind `window.electron`. A sandboxed preload can require nothing but `electron`, so
 * this file imports only types.
 */
import type {
  BridgeError,
  FailureReply,
  InvokeChannel,
  PushChannel,
  Question,
  SandboxBridge,
} from './channels.js';

export type {
  BridgeError,
  ChangesPage,
  CheckReport,
  Deletion,
  InvokeChannel,
  InvokeChannels,
  Patch,
  PushChannel,
  PushChannels,
  Question,
  SandboxBridge,
  TypedList,
  UndoReport,
} from './channels.js';

interface RendererModule {
  contextBridge: { exposeInMainWorld(key: string, api: unknown): void };
  ipcRenderer: {
    invoke(channel: string, ...args: unknown[]): Promise<unknown>;
    on(channel: string, listener: (event: unknown, value: unknown) => void): unknown;
  };
}

type Listener = (value: unknown) => void;

const INVOKED: Record<InvokeChannel, true> = {
  'sandbox:get-config': true,
  'sandbox:reset-config': true,
  'sandbox:set-mode': true,
  'sandbox:update-config': true,
  'sandbox:get-status': true,
  'sandbox:get-audit': true,
  'sandbox:run-checks': true,
  'sandbox:setup': true,
  'sandbox:get-mirrors': true,
  'sandbox:answer': true,
  'sandbox:read-list': true,
  'sandbox:get-permissions': true,
  'sandbox:revoke-permission': true,
  'sandbox:get-commands': true,
  'sandbox:stop-command': true,
  'sandbox:get-changes': true,
  'sandbox:get-patch': true,
  'sandbox:undo': true,
  'sandbox:get-undo-usage': true,
  'sandbox:remove-checkpoints': true,
};

const listeners: Record<PushChannel, Set<Listener>> = {
  'sandbox:changed': new Set(),
  'sandbox:ask': new Set(),
  'sandbox:ask-closed': new Set(),
  'sandbox:violation': new Set(),
  'sandbox:large-deletion': new Set(),
  'sandbox:permissions': new Set(),
  'sandbox:commands': new Set(),
};
const PUSHED = Object.keys(listeners) as PushChannel[];

/** By id, for a listener that comes after the question did. */
const openQuestions = new Map<string, Question>();
let receiving = false;
let exposedByApp = false;

/** Loaded late: outside Electron the name gives an installer, or nothing. */
const electron = (): RendererModule => require('electron');

const isKeyOf = <Table extends object>(table: Table, key: unknown): key is keyof Table =>
  typeof key === 'string' && Object.hasOwn(table, key);

function unknownChannel(channel: unknown, known: object): BridgeError {
  const name = typeof channel === 'string' ? `"${channel.slice(0, 100)}"` : `a ${typeof channel}`;
  const message = `channel: ${name} is not one of ${Object.keys(known).join(', ')}.`;
  return { code: 'PERMISSION_DENIED', message, field: 'channel' };
}

function transportFailure(channel: string, thrown: unknown): BridgeError {
  const detail = thrown instanceof Error ? thrown.message : String(thrown);
  if (detail.includes('could not be cloned')) {
    return { code: 'INVALID_CONFIG', message: `${channel}: an argument is not plain data.` };
  }
  const message = detail.includes('No handler registered')
    ? `Nothing answers ${channel}. Call registerSandboxIpc() in the main process.`
    : `${channel} failed: ${detail}`;
  return { code: 'SANDBOX_UNAVAILABLE', message };
}

async function invoke(channel: unknown, ...args: unknown[]): Promise<unknown> {
  if (!isKeyOf(INVOKED, channel)) throw unknownChannel(channel, INVOKED);
  let reply: unknown;
  try {
    reply = await electron().ipcRenderer.invoke(channel, ...args);
  } catch (thrown) {
    throw transportFailure(channel, thrown);
  }
  const failure = (reply as Partial<FailureReply> | undefined)?.sandboxError;
  if (failure) throw failure;
  return reply;
}

function tell(listener: Listener, value: unknown): void {
  try {
    listener(value);
  } catch (error) {
    console.error(error);
  }
}

function receive(channel: PushChannel, value: unknown): void {
  if (channel === 'sandbox:ask-closed') openQuestions.delete(value as string);
  if (channel === 'sandbox:ask') {
    const question = value as Question;
    if (openQuestions.has(question.id) || listeners[channel].size === 0) return;
    openQuestions.set(question.id, question);
  }
  for (const listener of [...listeners[channel]]) tell(listener, value);
}

/** The main process puts a question only to pages that listen, so no command waits for nobody. */
function reportListeners(): void {
  const { ipcRenderer } = electron();
  if (!receiving) {
    for (const channel of PUSHED) ipcRenderer.on(channel, (_, value) => receive(channel, value));
    receiving = true;
  }
  if (listeners['sandbox:ask'].size === 0) openQuestions.clear();
  const channels = PUSHED.filter((channel) => listeners[channel].size > 0);
  ipcRenderer.invoke('sandbox:listen', channels).catch((thrown) => {
    console.error(transportFailure('sandbox:listen', thrown).message);
  });
}

function on(channel: unknown, given: unknown): () => void {
  if (!isKeyOf(listeners, channel)) throw new TypeError(unknownChannel(channel, listeners).message);
  if (typeof given !== 'function') throw new TypeError('listener: must be a function.');
  const all = listeners[channel];
  const listener: Listener = (value) => given(value);
  if (all.add(listener).size === 1) reportListeners();
  for (const question of channel === 'sandbox:ask' ? openQuestions.values() : []) {
    queueMicrotask(() => {
      if (all.has(listener) && openQuestions.has(question.id)) tell(listener, question);
    });
  }
  return () => {
    if (all.delete(listener) && all.size === 0) reportListeners();
  };
}

/** Sends the sandbox:* channels to `ours`, and the others to the app's own method if it has one. */
function route(own: object, name: string, ours: (channel: unknown, arg: unknown) => unknown) {
  const theirs: unknown = Reflect.get(own, name);
  return (channel: unknown, ...args: unknown[]): unknown => {
    const isOurs = typeof channel === 'string' && channel.startsWith('sandbox:');
    const method = isOurs || typeof theirs !== 'function' ? ours : theirs;
    return Reflect.apply(method, own, [channel, ...args]);
  };
}

/**
 * Returns the app's own API with the bridge merged in, for the app to expose. After this call the
 * file exposes nothing by itself.
 */
export function withSandboxBridge<Own extends object = object>(own?: Own): Own & SandboxBridge {
  exposedByApp = true;
  const api = own ?? {};
  const merged = { ...api, invoke: route(api, 'invoke', invoke), on: route(api, 'on', on) };
  return merged as Own & SandboxBridge;
}

function exposeUnlessTheAppDid(): void {
  if (exposedByApp) return;
  try {
    electron().contextBridge.exposeInMainWorld('electron', { invoke, on });
  } catch (error) {
    console.error(
      'The sandbox bridge was not exposed. It needs contextIsolation, and an app with its own ' +
        'window.electron must expose withSandboxBridge(api) in place of api.',
      error,
    );
  }
}

// A microtask runs after the rest of the app's preload, and before any script of the page.
if (typeof process === 'object' && Reflect.get(process, 'type') === 'renderer') {
  queueMicrotask(exposeUnlessTheAppDid);
}
