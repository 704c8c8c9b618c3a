import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { fromRoot } from '../../config/build/shared.mjs';
import { invoke, launch, makeApp, run, scratch } from './support.mjs';

const app = makeApp();

test('each channel gives the plain value, and an error its code and field', async (t) => {
  const { page } = await launch(t, app);
  assert.equal((await invoke(page, 'sandbox:set-mode', 'all')).mode, 'all');
  const update = { network: { enabled: true } };
  assert.equal((await invoke(page, 'sandbox:update-config', update)).network.enabled, true);
  const { mode, available } = await invoke(page, 'sandbox:get-status');
  assert.deepEqual([mode, available], ['all', true]);
  assert.equal((await invoke(page, 'sandbox:reset-config')).mode, 'non-main');
  assert.equal((await invoke(page, 'sandbox:get-audit', { limit: 1 })).entries[0].action, 'reset');

  for (const [args, code, field] of [
    [['sandbox:update-config', { resources: { cpu: 'two' } }], 'INVALID_CONFIG', 'resources.cpu'],
    [['sandbox:set-mode', 7], 'INVALID_CONFIG', 'mode'],
    [['sandbox:answer', 'id', 'maybe'], 'INVALID_CONFIG', 'answer'],
    [['example:run', 'true'], 'PERMISSION_DENIED', 'channel'],
  ]) {
    const { rejection } = await invoke(page, ...args);
    assert.deepEqual([rejection.code, rejection.field], [code, field]);
  }
});

test('a listener hears changes and violations until it unsubscribes', async (t) => {
  const { page, questions } = await launch(t, app, { answers: ['deny'] });
  await page.evaluate(() => {
    window.heard = [];
    window.stopHearing = window.electron.on('sandbox:changed', ({ mode }) =>
      window.heard.push(mode),
    );
    window.electron.on('sandbox:violation', ({ rule }) => window.heard.push(rule));
  });
  await invoke(page, 'sandbox:set-mode', 'off');
  await page.evaluate(() => window.stopHearing());
  await invoke(page, 'sandbox:set-mode', 'all');
  await run(page, 'touch .env');
  assert.deepEqual(await page.evaluate(() => window.heard), ['off', 'denyWrite ".env"']);
  assert.equal((await questions())[0].command, 'touch .env');
});

test("a page from outside the app's folder is refused, whatever URL it claims", async (t) => {
  const running = await launch(t, app);
  const { page } = running;
  const load = async (file) => {
    await running.app.evaluate(
      ({ BrowserWindow }, url) => BrowserWindow.getAllWindows()[0].loadURL(url),
      pathToFileURL(file).href,
    );
    await page.waitForURL(pathToFileURL(file).href);
  };
  fs.writeFileSync(`${scratch}/stranger.html`, '<p>stranger</p>');
  await load(`${scratch}/stranger.html`);
  await page.evaluate(
    (url) => {
      try {
        history.pushState(null, '', url);
      } catch {}
    },
    pathToFileURL(`${app}/index.html`).href,
  );
  assert.equal((await invoke(page, 'sandbox:set-mode', 'off')).rejection.code, 'PERMISSION_DENIED');
  await load(`${app}/index.html`);
  assert.equal((await invoke(page, 'sandbox:get-config')).mode, 'non-main');
});

test("the bridge merges into an app's own window.electron", async (t) => {
  // As a bundler would: the package's preload, then the app's own lines.
  const preload = `${fs.readFileSync(fromRoot('dist/renderer/preload.js'), 'utf8')}
    require('electron').contextBridge.exposeInMainWorld('electron',
      withSandboxBridge({ version: 3, invoke: async (channel) => 'own ' + channel }));`;
  const main = fs
    .readFileSync(`${app}/main.js`, 'utf8')
    .replace(/session\.defaultSession\.registerPreloadScript\(.*?\}\);/s, '');
  const { page } = await launch(t, makeApp({ 'preload.js': preload, 'main.js': main }));
  assert.equal(await page.evaluate(() => window.electron.version), 3);
  assert.equal(await invoke(page, 'app:hello'), 'own app:hello');
  assert.equal((await invoke(page, 'sandbox:get-config')).mode, 'non-main');
});
