import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import axe from 'axe-core';
import { addTo, invoke, launch, loaded, makeApp, outputOf, run, start } from './support.mjs';

const app = makeApp();
const button = (page, name) => page.getByRole('button', { name, exact: true });

test('a setting rules the next command, and is kept over a restart', async (t) => {
  const running = await launch(t, app, { answers: 'deny' });
  assert.match(await run(running.page, 'touch a.lock'), /Exit code 0/);
  await addTo(running.page, 'filesystem.denyWrite', '*.lock');
  await button(running.page, 'Remove *.lock').waitFor();
  assert.match(await run(running.page, 'touch a.lock'), /Permission denied/);

  await running.restart();
  await loaded(running.page);
  assert.match(await run(running.page, 'touch a.lock'), /Permission denied/);
  assert(fs.existsSync(`${running.userData}/qiming-sandbox/settings.db`));
  await button(running.page, 'Reset to defaults').click();
  await button(running.page, 'Reset').click();
  await button(running.page, 'Remove *.lock').waitFor({ state: 'detached' });
  assert.match(await run(running.page, 'touch a.lock'), /Exit code 0/);
});

test('the dialog answers a question, and shows a command as text', async (t) => {
  const { page } = await launch(t, app);
  const command = 'echo "<img src=x>" > .env && cat .env';
  await start(page, command);
  await page.getByRole('alertdialog').getByText(command, { exact: true }).waitFor();
  await page.keyboard.press('Escape');
  assert.match(await outputOf(page), /Permission denied/);

  await start(page, command);
  await button(page, 'Allow once').click();
  assert.equal(await outputOf(page), '<img src=x>\n[Exit code 0]');
  assert.equal(await page.locator('img').count(), 0);
});

test('"Allow this" on a refusal changes the rule', async (t) => {
  const { page } = await launch(t, app, { answers: 'deny' });
  assert.match(await run(page, 'touch a.key'), /Permission denied/);
  await page.getByRole('button', { name: /^Allow this/ }).click();
  await button(page, 'Change the settings').click();
  await button(page, 'Remove *.key').waitFor({ state: 'detached' });
  assert.match(await run(page, 'touch a.key'), /Exit code 0/);
});

test('a pasted list is split, and an open network is called open', async (t) => {
  const { page } = await launch(t, app);
  await page.getByRole('switch', { name: 'Allow network access' }).click();
  await page.getByText('All sites are open').waitFor();
  await addTo(page, 'network.allowedDomains', 'A.test，b.test, https://c.test/x\r\nd.test');
  await button(page, 'PyPI').click();
  await page.getByText('only the 6 sites').waitFor();
  const { allowedDomains } = (await invoke(page, 'sandbox:get-config')).network;
  assert.deepEqual(allowedDomains.slice(0, 4), ['a.test', 'b.test', 'c.test', 'd.test']);
});

test('bad input is explained beside its field, in either language, and stays', async (t) => {
  const { page } = await launch(t, app);
  for (const [language, explanation] of [
    ['en', /is not a size/],
    ['zh-CN', /\p{Script=Han}/u],
  ]) {
    await page.locator('#language').selectOption(language);
    const box = page.locator(`.panel[lang="${language}"] [name="resources.memory"]`);
    await box.fill(`2 gigs ${language}`);
    await box.press('Enter');
    const problem = page.locator('.field:has([aria-invalid=true]) [role=alert]');
    assert.match(await problem.filter({ hasText: 'gigs' }).textContent(), explanation);
    assert.equal(await box.inputValue(), `2 gigs ${language}`);
  }
  assert.equal((await invoke(page, 'sandbox:get-config')).resources.memory, '2g');
});

test('a weak rule shows with its fix, and the checks run', async (t) => {
  const notes = [{ problem: 'A made-up gap.', fix: 'A made-up fix.' }];
  const { page } = await launch(t, app, { status: { enforcement: { network: 'partial' }, notes } });
  await page.getByText('On, with gaps').waitFor();
  await page.getByText('A made-up fix.').waitFor();
  await button(page, 'Run checks').click();
  const summary = page.getByText(/\d+ held, \d+ failed/).first();
  assert.match(await summary.textContent({ timeout: 120_000 }), / 0 failed/);
});

test('axe finds no fault in any language or theme, with or without the dialog', async (t) => {
  const { page } = await launch(t, app);
  await page.evaluate(axe.source);
  const faults = () =>
    page.evaluate(async () => {
      const { violations } = await window.axe.run();
      return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    });
  for (const [language, colorScheme] of [
    ['en', 'light'],
    ['zh-CN', 'dark'],
  ]) {
    await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
    await page.locator('#language').selectOption(language);
    await start(page, 'touch .env');
    await page.locator('dialog .primary:not([aria-disabled])').waitFor();
    assert.deepEqual(await faults(), []);
    await page.keyboard.press('Escape');
    await outputOf(page);
    assert.deepEqual(await faults(), []);
  }
});

test('the dialog says when a yes runs a command outside, and offers the sandbox', async (t) => {
  const { page } = await launch(t, app, { settings: { mode: 'on-demand' } });
  await start(page, 'true || sudo true');
  await page.getByRole('alertdialog').getByText('outside the sandbox').waitFor();
  await button(page, 'Run in the sandbox').click();
  await outputOf(page);
  assert.equal((await invoke(page, 'sandbox:get-audit')).entries[0].sandboxed, true);
});

test("the activity list shows a command's hints, in either language", async (t) => {
  const { page } = await launch(t, app);
  await run(page, 'echo {} > .mcp.json; sleep 30 &');
  await page.locator('.advice', { hasText: 'left running were ended' }).waitFor();
  await page.locator('.advice code', { hasText: '.mcp.json' }).waitFor();
  await page.locator('#language').selectOption('zh-CN');
  await page.locator('.advice', { hasText: '已随命令一起终止' }).waitFor();
});
