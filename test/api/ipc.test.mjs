// What needs no Electron. test/electron has the rest.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { registerSandboxIpc } from '@qiming/sandbox-native/electron';
import { createSandboxFixture } from '@qiming/sandbox-native/testing';
import { exists } from './support/fixture.mjs';

function register(t, options) {
  const fixture = createSandboxFixture();
  t.after(() => fixture.dispose());
  const handlers = new Map();
  const ipcMain = {
    handle: (channel, handler) => handlers.set(channel, handler),
    removeHandler: (channel) => handlers.delete(channel),
  };
  const dispose = registerSandboxIpc(ipcMain, { sandbox: fixture.sandbox, ...options });
  return { ...fixture, handlers, dispose };
}

function eventFrom(url, { inner = false, type = 'window' } = {}) {
  const mainFrame = { url, parent: null };
  const senderFrame = inner ? { url, parent: mainFrame } : mainFrame;
  return { sender: { mainFrame, getType: () => type }, senderFrame };
}

test('only the top frame of a trusted page may use a channel', async (t) => {
  const { handlers, settings } = register(t, { trustedUrls: ['http://localhost:5173/app'] });
  const turnOff = (...from) => handlers.get('sandbox:set-mode')(eventFrom(...from), 'off');
  for (const from of [
    ['http://localhost:5174/app'],
    ['http://localhost:5173/application'],
    ['http://localhost:5173/app/..%2Fother'],
    ['http://localhost:5173/app/', { inner: true }],
    ['http://localhost:5173/app/', { type: 'webview' }],
  ]) {
    assert.equal((await turnOff(...from)).sandboxError.code, 'PERMISSION_DENIED', from[0]);
  }
  assert.equal(settings.getConfig().mode, 'non-main');
  assert.equal((await turnOff('http://localhost:5173/app/settings')).mode, 'off');
});

test('a cycle or an extra argument is refused', async (t) => {
  const { handlers } = register(t, { isTrustedSender: () => true });
  const cycle = {};
  cycle.network = cycle;
  for (const args of [[cycle], [{ length: '99999', cycle }], [{}, 'more']]) {
    const { sandboxError } = await handlers.get('sandbox:update-config')({}, ...args);
    assert.equal(sandboxError.field, 'arguments');
  }
});

test('the disposer undoes the registration', (t) => {
  const { handlers, dispose, sandbox, settings } = register(t);
  assert(handlers.size > 0 && sandbox.onAsk);
  dispose();
  assert.deepEqual(
    [handlers.size, sandbox.onAsk, settings.listenerCount('change')],
    [0, undefined, 0],
  );
});

test('the fixture scripts answers and a status, and its folders go', async () => {
  const fixture = createSandboxFixture({ answers: ['allow'], status: { available: false } });
  const { sandbox, workspace } = fixture;
  assert.equal(sandbox.isAvailable(), false);
  await sandbox.execute('touch .env a.key', workspace);
  assert.deepEqual([exists(workspace, '.env'), exists(workspace, 'a.key')], [true, false]);
  assert.equal(fixture.questions().length, 2);
  await fixture.dispose();
  assert(!exists(workspace));
});
