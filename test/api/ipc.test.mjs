// What needs no Electron. test/electron has the rest.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { createRequire } from 'node:module';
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

test('the undo channels page their answers, and check their arguments', async (t) => {
  const { handlers, sandbox, settings, workspace } = register(t, { isTrustedSender: () => true });
  const invoke = (name, ...args) => handlers.get(`sandbox:${name}`)({}, ...args);
  const { checkpoint } = await sandbox.execute('echo one > a; touch $(seq 1100)', workspace);
  const counts = { created: 1101, modified: 0, deleted: 0 };
  const [entry] = (await settings.getAudit()).entries;
  assert.deepEqual([entry.checkpoint, entry.changed], [checkpoint, counts]);

  const pages = [
    await invoke('get-changes', checkpoint),
    await invoke('get-changes', checkpoint, 1000),
  ];
  assert.deepEqual(
    pages.map((page) => [page.counts, page.changes.length]),
    [
      [counts, 1000],
      [counts, 101],
    ],
  );
  assert.match((await invoke('get-patch', checkpoint, `${workspace}/a`)).text, /^\+one$/m);
  assert.equal(await invoke('get-patch', checkpoint, `${workspace}/other`), undefined);

  for (const [field, ...call] of [
    ['id', 'get-changes', 7],
    ['id', 'undo', 'no such checkpoint'],
    ['from', 'get-changes', checkpoint, -1],
    ['path', 'get-patch', checkpoint],
    ['force', 'undo', checkpoint, { force: 'yes' }],
    ['forse', 'undo', checkpoint, { forse: true }],
    ['arguments', 'get-undo-usage', {}],
  ]) {
    assert.equal((await invoke(...call)).sandboxError.field, field);
  }
  const report = await invoke('undo', checkpoint, { force: false });
  assert.deepEqual([report.restored.length, report.counts], [1000, { restored: 1101, skipped: 0 }]);
  assert.deepEqual(fs.readdirSync(workspace), []);
});

test('a deletion is large if it takes a quarter of the project, or its repository', async (t) => {
  const { isLargeDeletion } = createRequire(import.meta.url)(
    '../../dist/electron/large-deletions.js',
  );
  const { sandbox, workspace } = register(t);
  const make =
    'mkdir -p .git src docs node_modules; touch src/{1..40} docs/{a..f} node_modules/{1..50}';
  await sandbox.execute(make, workspace);
  for (const [command, large] of [
    ['rm -r docs', false],
    ['rm -r node_modules', false],
    ['mv src lib', false],
    ['rm -r lib', true],
    ['rmdir .git', true],
  ]) {
    const [[event]] = await Promise.all([
      once(sandbox, 'checkpoint'),
      sandbox.execute(command, workspace),
    ]);
    assert.equal(await isLargeDeletion(event), large, command);
  }
});

test('a typed list is read as it was meant, or its entries get a reason each', async (t) => {
  const { handlers, settings } = register(t, { isTrustedSender: () => true });
  const read = (...args) => handlers.get('sandbox:read-list')({}, ...args);
  const before = settings.getConfig();
  const [SITES, FILES] = ['network.deniedDomains', 'filesystem.denyRead'];
  for (const [list, typed, entries, refused = {}] of [
    [
      SITES,
      'A.test，b.test exa..mple.test',
      ['a.test', 'b.test'],
      { 'exa..mple.test': /not a domain/ },
    ],
    [SITES, 'gitlab,com www,a.test', [], { 'gitlab,com': /comma/, 'www,a.test': /comma/ }],
    [
      SITES,
      'a.test,b.test;company.test,com.test',
      ['a.test', 'b.test', 'company.test', 'com.test'],
    ],
    [SITES, 'https//baz.example http:/b.test/x', ['baz.example', 'b.test']],
    [
      SITES,
      '- a.test\r\n* b.test\n2. c.test - d.test\n-',
      ['a.test', 'b.test', 'c.test', 'd.test'],
    ],
    [SITES, 'https://a.test/@1.5,2.5,3z?b=c,d, b.test', ['a.test', 'b.test']],
    [SITES, 'https://a.test/x,https://b.test,c.test', ['a.test', 'b.test', 'c.test']],
    [SITES, 'https://a.test/,b.test', [], { 'https://a.test/,b.test': /several/ }],
    [SITES, 'a.test/?next=https://b.test', ['a.test']],
    [
      SITES,
      'localhost and "intranet" 10.0.0.0/8',
      ['localhost', 'intranet', '10.0.0.0/8'],
      { and: /no dot/ },
    ],
    [FILES, 'secret.txt; token.txt；a、b', ['secret.txt', 'token.txt', 'a', 'b']],
    [FILES, '- my notes.txt\n"a; b", -x', ['my notes.txt', 'a; b', '-x']],
    [FILES, 'a.txt b.txt\n"c.txt d.txt"', ['c.txt d.txt'], { 'a.txt b.txt': /several/ }],
    [FILES, '*.{pem,key}, !ok.pem', ['!ok.pem'], { '*.{pem,key}': /\{a,b\}/ }],
  ]) {
    const got = await read(list, typed);
    assert.deepEqual(
      [got.entries, got.refused.map(({ text }) => text)],
      [entries, Object.keys(refused)],
    );
    for (const { text, message } of got.refused) assert.match(message, refused[text]);
  }
  assert.deepEqual(settings.getConfig(), before);
  assert.equal((await read('mode', 'off')).sandboxError.field, 'list');
  assert.equal((await read(SITES, 7)).sandboxError.field, 'text');
  assert.match((await read(SITES, 'a.test '.repeat(1025))).sandboxError.message, /at most 1024/);
});

test('a permission is listed and revoked by its id, and an id must be text', async (t) => {
  const { handlers, sandbox, workspace, setAnswers } = register(t, { isTrustedSender: () => true });
  const invoke = (name, ...args) => handlers.get(`sandbox:${name}`)({}, ...args);
  setAnswers('allow-session');
  await sandbox.execute('touch .env', workspace);
  for (const name of ['revoke-permission', 'stop-command']) {
    assert.equal((await invoke(name)).sandboxError.field, 'id');
  }
  const [{ id, target }] = await invoke('get-permissions');
  assert.equal(target, `${workspace}/.env`);
  await invoke('revoke-permission', id);
  assert.deepEqual(await invoke('get-permissions'), []);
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
