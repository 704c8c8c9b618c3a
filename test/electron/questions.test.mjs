import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { test } from 'node:test';
import {
  button,
  eventually,
  inMain,
  invoke,
  outputOf,
  question,
  rowOf,
  run,
  sharedApp,
  start,
} from './support.mjs';

const app = sharedApp();
const made = (name) => fs.existsSync(path.join(app.workspace, name));
const release = () => fs.writeFileSync(path.join(app.workspace, 'go'), '');
const WAIT = 'until [ -e go ]; do sleep 0.05; done';

test('the dialog answers a question, and shows a command as text', async () => {
  const { page } = app;
  const command = 'echo "<img src=x>" > .env && cat .env';
  await start(page, command);
  await (await question(page)).getByText(command, { exact: true }).waitFor();
  await page.keyboard.press('Escape');
  assert.match(await outputOf(page), /Permission denied/);
  await rowOf(page, command).getByText('You said no.').waitFor();

  await start(page, command);
  await button(page, 'Allow once').click();
  assert.equal(await outputOf(page), '<img src=x>\n[Exit code 0]');
  assert.equal(await page.locator('img').count(), 0);
});

test('typing does not answer a question that opens meanwhile, and a deliberate key does', async () => {
  const { page } = app;
  const dialog = page.getByRole('alertdialog');
  // The page's clock stands still, so that a busy machine cannot put a pause between two keys.
  const holdClock = (at) =>
    page.evaluate((now) => {
      performance.now = () => now;
    }, at);
  await start(page, `${WAIT}; touch .env`);
  await holdClock(1e9);
  await page.locator('#command').press('a');
  release();
  for (let now = 1e9; !(await dialog.isVisible()); now += 500) {
    await holdClock(now);
    await page.keyboard.type('a ');
  }
  await question(page);
  await page.keyboard.type('some words \n');
  await page.keyboard.press('Escape');
  for (const name of ['Deny', 'Allow once']) {
    await button(dialog, name).focus();
    await page.keyboard.type(' \n');
  }
  assert.equal(await page.locator('#output').getAttribute('aria-busy'), 'true');

  await holdClock(2e9);
  await page.keyboard.press('Space');
  assert.equal(await outputOf(page), '[Exit code 0]');
});

test('a question waits while an input method composes, and the text arrives whole', async () => {
  const { page } = app;
  const input = await page.context().newCDPSession(page);
  await start(page, `${WAIT}; touch .env`);
  await page.locator('#command').fill('');
  await page.evaluate(() => {
    const now = performance.now();
    performance.now = () => now;
    window.asked = new Promise((resolve) => window.electron.on('sandbox:ask', resolve));
  });
  await input.send('Input.imeSetComposition', {
    text: 'ni hao',
    selectionStart: 6,
    selectionEnd: 6,
  });
  release();
  await page.evaluate(() => window.asked);
  assert.equal(await page.getByRole('alertdialog').count(), 0);
  await input.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Process', code: 'Space' });
  await input.send('Input.insertText', { text: '你好' });
  await page.evaluate(() => delete performance.now);
  await button(await question(page), 'Allow once').click();
  assert.equal(await outputOf(page), '[Exit code 0]');
  assert.equal(await page.locator('#command').inputValue(), '你好');
});

test('the dialog shows its time limit, and the activity tells a timeout from a no', async () => {
  const { page, running, workspace } = app;
  await start(page, 'touch .env');
  assert.match(await page.getByRole('timer').textContent(), /refused in [12]:\d\d\./);
  await button(page, 'Deny').click();
  await outputOf(page);

  await inMain(
    running,
    async ({ sandbox, settings }, folder) => {
      const hasty = new sandbox.constructor({ settings, onAsk: sandbox.onAsk, askTimeout: 0.2 });
      await hasty.execute('touch late.key', folder);
      await hasty.cleanup();
    },
    workspace,
  );
  const row = rowOf(page, 'late.key');
  await row.getByText('Nobody answered in time').waitFor();
  assert.equal(await row.getByText('You said no').count(), 0);
});

test('the dialog says when a yes runs a command outside, and offers the sandbox', async () => {
  const { page } = app;
  await invoke(page, 'sandbox:set-mode', 'on-demand');
  await start(page, 'true || sudo true');
  await page.getByRole('alertdialog').getByText('outside the sandbox').waitFor();
  await button(page, 'Run in the sandbox').click();
  await outputOf(page);
  assert.equal((await invoke(page, 'sandbox:get-audit')).entries[0].sandboxed, true);
});

test('one answer covers all that a pattern refuses', async () => {
  const { page } = app;
  await start(page, 'touch a.pem b.pem c.pem');
  await button(page, 'Allow all matches once').click();
  assert.equal(await outputOf(page), '[Exit code 0]');
  assert(made('c.pem'));
});

test('a yes for the session is listed, and is taken back by its button or by a reset', async () => {
  const { page } = app;
  const list = page.locator('.permissions');
  const takeBack = [
    () => button(list, 'Take back').click(),
    async () => {
      await button(page, 'Reset to defaults').click();
      await button(page, 'Reset').click();
    },
  ];
  for (const end of takeBack) {
    await start(page, 'touch .env');
    await button(page, 'Allow for this session').click();
    await outputOf(page);
    await list.getByText(`${app.workspace}/.env`).waitFor();
    assert.equal(await run(page, 'touch .env'), '[Exit code 0]');
    await end();
    await list.waitFor({ state: 'hidden' });
  }
  await start(page, 'touch .env');
  await button(page, 'Deny').click();
  assert.match(await outputOf(page), /Permission denied/);
});

test("a request for access shows what is wanted, and the agent's words as text", async () => {
  const { page, running } = app;
  const folder = path.join(running.home, 'out');
  fs.mkdirSync(folder);
  await run(page, 'true');
  const granted = inMain(
    running,
    ({ sandbox }, it) => sandbox.requestAccess('example', { write: [it] }, '<b>Safe</b>'),
    folder,
  );
  const dialog = await question(page);
  assert.deepEqual(await dialog.locator('code.block').allTextContents(), [folder, '<b>Safe</b>']);
  await dialog.getByText('Nothing has checked them').waitFor();
  await button(dialog, 'Allow for this session').click();
  assert.equal(await granted, true);
  assert.equal(await run(page, 'touch ~/out/a'), '[Exit code 0]');
  await page.locator('.permissions').getByText(folder).waitFor();
  await rowOf(page, 'asked for more access').getByText('You allowed this').waitFor();
});

test('a running command shows its refusals, is named when its rules are old, and is stopped', async () => {
  const { page, running } = app;
  await running.setAnswers('deny');
  await start(page, `touch early.key; ${WAIT}`);
  const row = rowOf(page, 'early.key').filter({ hasText: 'Running' });
  await row.getByText('Write refused').waitFor();
  const list = page.locator('.outdated');
  assert(await list.isHidden());
  await page.getByRole('switch', { name: 'Hide .env' }).click();
  await list.getByText('touch early.key').waitFor();
  await button(list, 'Stop').click();
  assert.doesNotMatch(await outputOf(page), /Exit code 0/);
  await list.waitFor({ state: 'hidden' });
  await row.waitFor({ state: 'detached' });
});

test('a connection waits for its answer, and only a yes reaches the host', async (t) => {
  const { page, running } = app;
  // It stands for the host, as a proxy that answers for it, so no name is looked up.
  const reached = [];
  const host = http.createServer().on('connect', ({ url }, socket) => {
    reached.push(url);
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.once('data', () => socket.end('HTTP/1.0 200 OK\r\n\r\nhello\n'));
  });
  await once(host.listen(0, '127.0.0.1'), 'listening');
  t.after(() => host.close());
  const upstreamProxy = `http://127.0.0.1:${host.address().port}`;
  await inMain(running, ({ sandbox }, config) => sandbox.initialize(config), {
    upstreamProxy,
    noProxy: [],
  });
  await invoke(page, 'sandbox:update-config', {
    networkEnabled: true,
    allowedDomains: ['other.test'],
  });

  const command = 'curl -fsSp http://asked.test/';
  await start(page, command);
  await (await question(page)).getByText('asked.test:80', { exact: true }).waitFor();
  await button(page, 'Deny').click();
  assert.doesNotMatch(await outputOf(page), /hello/);
  assert.deepEqual(reached, []);

  await start(page, command);
  await button(page, 'Allow once').click();
  assert.equal(await outputOf(page), 'hello\n[Exit code 0]');
  await eventually(() => reached, ['asked.test:80']);
});
