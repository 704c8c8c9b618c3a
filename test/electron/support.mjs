// Starts an app in real Electron. ELECTRON_OVERRIDE_DIST_PATH names another than the package's.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, before, beforeEach } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { launchSandboxApp } from '@qiming/sandbox-native/testing';
import { _electron } from 'playwright-core';
import { makeAppFolder } from '../../config/build/app-folder.mjs';
import { scratchFolder } from '../api/support/scratch.mjs';

export const scratch = scratchFolder();

/** The example, with the last build installed in it. `files` are added, or replace its own. */
export function makeApp(files = {}) {
  const folder = makeAppFolder('docs/example', fs.mkdtempSync(path.join(scratch, 'app-')));
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
  return folder;
}

export const SWITCHES = [
  '--host-resolver-rules=MAP * ~NOTFOUND',
  ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
];

export async function loaded(page) {
  await page.locator('.panel').waitFor();
  await page.waitForLoadState();
}

export async function launch(t, app, options) {
  const env = {
    LANG: 'en_US.UTF-8',
    LANGUAGE: 'en_US',
    ELECTRON_RUN_AS_NODE: undefined,
    ...options?.env,
  };
  const running = await launchSandboxApp(_electron, { ...options, env, args: [app, ...SWITCHES] });
  t.after(() => running.dispose());
  await loaded(running.page);
  return running;
}

/**
 * One launch for all the tests of a file. Each starts with the default settings, no session, an
 * empty workspace and a newly loaded page. The returned object is filled before the first.
 */
export function sharedApp(files) {
  const shared = {};
  before(async () => {
    shared.running = await launch({ after() {} }, makeApp(files));
    shared.page = shared.running.page;
    shared.workspace = path.join(shared.running.userData, 'workspace');
  });
  beforeEach(async () => {
    const { running, page, workspace } = shared;
    await running.setAnswers(null);
    await running.setStatus(null);
    await inMain(running, async ({ sandbox, settings }) => {
      await sandbox.cleanup();
      settings.reset();
    });
    fs.rmSync(workspace, { recursive: true });
    fs.mkdirSync(workspace);
    await page.reload();
    await loaded(page);
  });
  after(() => shared.running?.dispose());
  return shared;
}

/** Calls `work` in the main process with the app's `{ sandbox, settings }`. It is sent as source. */
export function inMain({ app }, work, arg) {
  const registration = "ipcMain[Symbol.for('@qiming/sandbox-native/ipc')]";
  return app.evaluate(
    new Function('{ ipcMain }', 'arg', `return (${work})(${registration}, arg)`),
    arg,
  );
}

export const button = (within, name) => within.getByRole('button', { name, exact: true });

export async function setLanguage(page, language) {
  await page.locator('#language').selectOption(language);
  await page.locator(`.panel[lang="${language}"]`).waitFor();
}

/** The newest row of the activity list whose command holds `text`. */
export const rowOf = (page, text) => page.locator('.entries > li', { hasText: text }).first();

/** Types a command into the example's box and starts it. */
export async function start(page, command) {
  await page.locator('#command').fill(command);
  await page.locator('#run').click();
}

export const outputOf = (page) => page.locator('#output[aria-busy=false]').textContent();

export async function run(page, command) {
  await start(page, command);
  return outputOf(page);
}

export const invoke = (page, ...args) =>
  page.evaluate(
    (all) => window.electron.invoke(...all).catch((rejection) => ({ rejection })),
    args,
  );

export async function addTo(page, key, text) {
  await page.locator(`textarea[name="${key}"]`).fill(text);
  await page.keyboard.press('Enter');
}

export const openMore = (page) => page.locator('.more > summary').click();

export const stored = (page) => invoke(page, 'sandbox:get-config');

/** Waits until `read` gives what equals `expected`, and fails with the difference if it never does. */
export async function eventually(read, expected) {
  for (let tries = 0; tries < 300 && !isDeepStrictEqual(await read(), expected); tries++) {
    await sleep(100);
  }
  assert.deepEqual(await read(), expected);
}

/** The open question, once its buttons take a click. */
export async function question(page) {
  await page.locator('dialog .primary:not([aria-disabled])').waitFor();
  return page.getByRole('alertdialog');
}
