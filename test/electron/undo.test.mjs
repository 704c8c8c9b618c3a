import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import {
  button,
  inMain,
  invoke,
  openMore,
  rowOf,
  run,
  setLanguage,
  sharedApp,
} from './support.mjs';

const app = sharedApp();
const file = (name) => path.join(app.workspace, name);
const read = (name) => fs.readFileSync(file(name), 'utf8');

test('a command shows its files and their diff as text, and is undone and redone', async () => {
  const { page } = app;
  const name = '<img src=x>.txt';
  fs.writeFileSync(file(name), 'old\n');
  await run(page, `echo '<img src=y>' > '${name}'; touch made`);
  const row = rowOf(page, 'touch made');
  await row.getByText('Files: 1 created, 1 modified').click();
  await row.locator('.changes').getByText(name).click();
  await row.locator('.patch').waitFor();
  const lines = await row.locator('.patch li').allTextContents();
  assert.deepEqual(lines.slice(1), ['-old', '+<img src=y>']);

  await button(row, 'Undo').click();
  await row.getByText('Restored 2 files and folders').waitFor();
  assert.deepEqual([read(name), fs.existsSync(file('made'))], ['old\n', false]);
  assert.equal(await page.locator('img').count(), 0);
  await button(row, 'Undo the undo').click();
  await button(row, 'Undo').waitFor();
  assert.deepEqual([read(name), fs.existsSync(file('made'))], ['<img src=y>\n', true]);
});

test('a file that the user has edited since is skipped, until they ask for it too', async () => {
  const { page } = app;
  await setLanguage(page, 'zh-CN');
  for (const name of ['a', 'b']) fs.writeFileSync(file(name), 'first');
  await run(page, 'printf second | tee a b');
  fs.writeFileSync(file('b'), 'my own edit');
  const row = rowOf(page, 'tee a b');
  await button(row, '撤销').click();
  assert.equal(await row.locator('.skipped').textContent(), 'b 之后又被改动过。');
  assert.deepEqual([read('a'), read('b')], ['first', 'my own edit']);
  await button(row, '改动过的也一并还原').click();
  await row.locator('.skipped').waitFor({ state: 'detached' });
  assert.equal(read('b'), 'first');
  await button(row, '取消这次撤销').click();
  await button(row, '撤销').waitFor();
  assert.deepEqual([read('a'), read('b')], ['second', 'my own edit']);
});

test('a long list of files and a long diff are shown a step at a time', async () => {
  const { page } = app;
  await run(page, 'seq 400 > 0-long; touch f{1..1100}');
  const row = rowOf(page, '0-long');
  await row.getByText('Files: 1101 created').click();
  await button(row, 'Show more (1081 left)').waitFor();
  assert.equal(await row.locator('.changes > li').count(), 20);
  for (const left of [1081, 881, 681, 481, 281, 101])
    await button(row, `Show more (${left} left)`).click();
  await row.locator('.changes > li').nth(1100).waitFor();
  await row.locator('.changes').getByText('0-long').click();
  await button(row, 'Show more (201 left)').waitFor();
  assert.equal(await row.locator('.patch li').count(), 200);
});

test('deleting much of the project raises a notice that undoes it, also with the log off', async () => {
  const { page } = app;
  await invoke(page, 'sandbox:update-config', { preferences: { auditLogging: false } });
  await run(page, 'mkdir src; touch src/{1..20} stray');
  await run(page, 'rm stray');
  await run(page, 'rm -r src');
  const notice = page.locator('.notice');
  await notice.getByText('A command deleted 21 files and folders').waitFor();
  assert.equal(await notice.count(), 1);
  await button(notice, 'Undo').click();
  await notice.getByText('Restored 21 files and folders').waitFor();
  assert.equal(fs.readdirSync(file('src')).length, 20);
});

test('the settings show the store, limit it and empty it', async () => {
  const { page } = app;
  // The user's fallback store lies outside the test's home folder, and must be left alone.
  await inMain(
    app.running,
    ({ sandbox }, workspace) => {
      sandbox.removeCheckpoints = sandbox.removeCheckpoints.bind(sandbox, { workspace });
    },
    app.workspace,
  );
  await run(page, 'touch kept');
  await openMore(page);
  const section = page.locator('.card.undo');
  await section.getByText('commands that run outside the sandbox').waitFor();
  const usage = section.getByText(/B in \d+ checkpoint/);
  const before = await usage.filter({ hasNotText: 'in 0 ' }).textContent();
  await section.getByLabel('Days to keep').fill('3');
  await page.keyboard.press('Enter');
  await button(section, 'Delete checkpoints').click();
  await button(page, 'Delete').click();
  await usage.filter({ hasNotText: before }).waitFor();
  assert.equal((await invoke(page, 'sandbox:get-config')).undo.maxDays, 3);

  await button(rowOf(page, 'touch kept'), 'Undo').click();
  await rowOf(page, 'touch kept').getByText('no longer kept').waitFor();
  assert(fs.existsSync(file('kept')));
});
