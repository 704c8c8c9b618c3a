import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import axe from 'axe-core';
import {
  addTo,
  button,
  eventually,
  inMain,
  invoke,
  loaded,
  openMore,
  outputOf,
  question,
  rowOf,
  run,
  setLanguage,
  sharedApp,
  start,
  stored,
} from './support.mjs';

const app = sharedApp();
const radio = (name) => app.page.getByRole('radio', { name, exact: true });
const field = (name) => app.page.locator(`[name="${name}"]`);
const problemOf = (name) => app.page.locator(`.field:has(> * > [name="${name}"]) > [role=alert]`);
const shownText = () => app.page.locator('.panel').innerText();

async function network() {
  const { enabled, allowedDomains } = (await stored(app.page)).network;
  return [enabled, allowedDomains];
}

test('the first sentence follows the mode, and nothing claims protection while it is off', async () => {
  const { page } = app;
  const lead = page.locator('.lead');
  await page.getByText('Details for this computer').click();
  assert.match(await lead.textContent(), /except those of your main session/);
  const claims = /Enforced|The sandbox uses|no site\b|Cannot change/g;
  assert.equal(new Set((await shownText()).match(claims)).size, 4);
  for (const [mode, sentence] of [
    ['All sessions', 'Every command runs'],
    ['On demand', 'The rest can do whatever you can'],
    ['Off', 'The sandbox is off'],
  ]) {
    await radio(mode).click();
    await lead.getByText(sentence).waitFor();
  }
  assert.equal((await shownText()).match(claims), null);
  await page.locator('.network').getByText('no effect while the sandbox is off').waitFor();
});

test('an arrow key moves among the modes without saving or wrapping, and Space chooses', async () => {
  const { page } = app;
  await radio('All but the main session').focus();
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press('ArrowUp');
  assert.equal(await page.locator('input:focus').getAttribute('value'), 'all');
  assert.equal((await stored(page)).mode, 'non-main');
  await page.keyboard.press('Space');
  await eventually(async () => (await stored(page)).mode, 'all');
});

test('no sites, only these and all sites are a choice, and nothing else opens them all', async () => {
  const { page, running } = app;
  await inMain(running, ({ settings }) => {
    globalThis.timesOpen = 0;
    settings.on('change', ({ network: { enabled, allowedDomains: sites } }) => {
      if (enabled && (sites.length === 0 || sites.includes('*'))) globalThis.timesOpen++;
    });
  });
  await radio('Only these sites').click();
  await page.getByText('No site is listed yet').waitFor();
  await addTo(page, 'network.allowedDomains', '*');
  await problemOf('network.allowedDomains').getByText('choose “All sites”').waitFor();
  await addTo(page, 'network.allowedDomains', 'a.test');
  await eventually(network, [true, ['a.test']]);
  await button(page, 'Remove a.test').click();
  await eventually(network, [false, []]);
  assert(await radio('Only these sites').isChecked());
  await button(page, 'PyPI').click();
  const pypi = ['pypi.org', 'files.pythonhosted.org'];
  await eventually(network, [true, pypi]);
  await radio('No sites').click();
  await eventually(network, [false, pypi]);
  assert.equal(await inMain(running, () => globalThis.timesOpen), 0);

  await radio('All sites').click();
  await page.getByText('to any site').waitFor();
  assert.deepEqual(await network(), [true, [...pypi, '*']]);
  await radio('Only these sites').click();
  await eventually(network, [true, pypi]);
  assert.equal(await inMain(running, () => globalThis.timesOpen), 1);
});

test('of a pasted list the good entries are stored, and each bad one stays with its reason', async () => {
  const { page } = app;
  await invoke(page, 'sandbox:update-config', { network: { enabled: true } });
  await page.getByText('to any site').waitFor();
  await radio('Only these sites').click();
  const pasted = 'github.com，pypi.org exa..mple.com\n- gitlab,com\n- https//baz.example';
  await addTo(page, 'network.allowedDomains', pasted);
  const reasons = problemOf('network.allowedDomains').locator('span');
  await reasons.first().waitFor();
  assert.deepEqual(await network(), [true, ['github.com', 'pypi.org', 'baz.example']]);
  assert.equal(await field('network.allowedDomains').inputValue(), 'exa..mple.com\ngitlab,com');
  assert.match(
    (await reasons.allTextContents()).join('\n'),
    /^"exa.*not a domain.*\n"gitlab,com" has a comma/,
  );
});

test('names with a semicolon between them are two rules, and a comma in a number is read', async () => {
  const { page, running } = app;
  await running.setAnswers('deny');
  await openMore(page);
  assert.match(await run(page, 'touch token.txt'), /Exit code 0/);
  await addTo(page, 'filesystem.denyWrite', 'secret.txt; token.txt');
  await button(page, 'Remove token.txt').waitFor();
  assert.match(await run(page, 'touch token.txt'), /Permission denied/);
  for (const [key, typed, value] of [
    ['cpu', '0,500', 0.5],
    ['cpu', '１，５', 1.5],
    ['timeout', '1,500', 1500],
  ]) {
    await field(`resources.${key}`).fill(typed);
    await page.keyboard.press('Enter');
    await eventually(async () => (await stored(page)).resources[key], value);
  }
});

test("an input method's Enter picks a candidate, and adds no entry", async () => {
  const { page } = app;
  const input = await page.context().newCDPSession(page);
  await openMore(page);
  await field('filesystem.denyRead').focus();
  await input.send('Input.imeSetComposition', { text: 'mi', selectionStart: 2, selectionEnd: 2 });
  await input.send('Input.dispatchKeyEvent', {
    type: 'rawKeyDown',
    key: 'Enter',
    windowsVirtualKeyCode: 229,
  });
  await input.send('Input.insertText', { text: '密钥' });
  await page.keyboard.press('Enter');
  await button(page, 'Remove 密钥').waitFor();
  assert.deepEqual((await stored(page)).filesystem.denyRead.slice(3), ['密钥']);
});

test('"Allow this" lets one file through, and the pattern holds for the rest', async () => {
  const { page, running } = app;
  await running.setAnswers('deny');
  assert.match(await run(page, "touch '[a]*.pem'"), /Permission denied/);
  const allow = button(rowOf(page, '[a]*.pem'), 'Allow this');
  await allow.click();
  await button(page, 'Change the settings').click();
  await allow.waitFor({ state: 'hidden' });
  const { denyWrite } = (await stored(page)).filesystem;
  assert.deepEqual(denyWrite, ['.env', '*.pem', '*.key', `!${app.workspace}/[[]a][*].pem`]);
  await run(page, "mkdir sub; touch '[a]*.pem' 'sub/[a]*.pem' a.pem '[a]b.pem'");
  assert.deepEqual(fs.readdirSync(app.workspace, { recursive: true }).sort(), ['[a]*.pem', 'sub']);
});

test('the switch for SSH stores sshAgent', async () => {
  const { page } = app;
  await openMore(page);
  for (const expected of [true, false]) {
    await page.getByRole('switch', { name: 'Use my SSH agent' }).click();
    await eventually(async () => (await stored(page)).sshAgent, expected);
  }
});

test('the switches hide secrets, protect agent settings and keep the caches private', async () => {
  const { page, running } = app;
  const flip = (name) => page.getByRole('switch', { name }).click();
  const files = async () => (await stored(page)).filesystem;
  await running.setAnswers('deny');
  fs.writeFileSync(path.join(app.workspace, '.env'), 'hidden\n');
  fs.writeFileSync(path.join(app.workspace, '.env.example'), 'sample\n');
  const before = await files();
  const command = 'cat .env .env.example 2>/dev/null; echo {} 2>/dev/null > .mcp.json';
  assert.equal(await run(page, command), 'hidden\nsample\n[Exit code 0]');

  await flip('Hide .env and key files');
  await flip('Protect the settings of agents');
  await openMore(page);
  await flip('already downloaded');
  await eventually(async () => (await files()).caches, 'private');
  assert.equal(await run(page, command), 'sample\n[Exit code 1]');
  await flip('Hide .env and key files');
  await eventually(async () => (await files()).denyRead, before.denyRead);
});

test('bad input is explained in plain words in either language, and stays until a reset', async () => {
  const { page } = app;
  await openMore(page);
  for (const [language, explanation] of [
    ['zh-CN', /^“0”\p{Script=Han}[^a-z]*$/u],
    ['en', /^0 is not a number of cores.*Leave the field empty for no limit\.$/],
  ]) {
    await setLanguage(page, language);
    await field('resources.cpu').fill(language === 'en' ? '0' : '0.0');
    await page.keyboard.press('Enter');
    assert.match(await problemOf('resources.cpu').locator('span').textContent(), explanation);
  }
  await addTo(page, 'filesystem.allowWrite', '*.txt');
  await problemOf('filesystem.allowWrite').getByText('is a pattern').waitFor();
  assert.equal((await stored(page)).resources.cpu, 2);

  await button(page, 'Reset to defaults').click();
  await button(page, 'Reset').click();
  const values = () =>
    Promise.all(['resources.cpu', 'filesystem.allowWrite'].map((it) => field(it).inputValue()));
  await eventually(values, ['2', '']);
  assert.equal(await page.locator('[aria-invalid], .problem:not(:empty)').count(), 0);
});

test("a notice leaves the app's own controls free", async () => {
  const { page, running } = app;
  await running.setAnswers('deny');
  await run(page, 'touch .env');
  const [notice, header] = await Promise.all(
    ['.notice', 'header'].map((it) => page.locator(it).boundingBox()),
  );
  assert(notice.y > header.y + header.height);
});

test('a weak rule shows with its fix, in either language, and the checks run', async () => {
  const { page, running } = app;
  const notes = [{ problem: 'This kernel has no seccomp filters.', fix: 'Set cpuLimit to null.' }];
  await running.setStatus({ enforcement: { network: 'partial' }, notes });
  await page.getByText('On, with gaps').waitFor();
  await page.getByText('cannot fully enforce: Network').waitFor();
  await page.getByText('1 note').click();
  await page.getByText('Leave the CPU limit empty.').waitFor();
  await setLanguage(page, 'zh-CN');
  await page.getByText('此内核不支持').waitFor();
  await button(page, '运行自检').click();
  const summary = page.getByText(/\d+ 项通过/).first();
  assert.match(await summary.textContent({ timeout: 120_000 }), /，0 项失败/);
  assert.equal(await page.locator('.checks [lang=en]').count(), 0);
});

test("the activity list shows a command's hints and refusals, with no English in Chinese", async () => {
  const { page, running } = app;
  await running.setAnswers('deny');
  await invoke(page, 'sandbox:update-config', {
    caches: 'private',
    platform: { win32: { enabled: false } },
  });
  await run(page, 'echo {} > .mcp.json; touch .env; sleep 30 &');
  await page.locator('.advice', { hasText: 'left running were ended' }).first().waitFor();
  await page.locator('.advice code', { hasText: '.mcp.json' }).first().waitFor();
  await setLanguage(page, 'zh-CN');
  await page.locator('.advice', { hasText: '已随命令一起终止' }).first().waitFor();
  const prose = await page.locator('.activity').evaluate((section) => {
    const copy = section.cloneNode(true);
    for (const literal of copy.querySelectorAll('code')) literal.remove();
    return copy.textContent;
  });
  assert.doesNotMatch(prose, /[a-z]{2,}[ .][a-z]{2,}/i);
});

test('axe finds no fault in any language or theme, with or without the dialog', async () => {
  const { page } = app;
  await page.evaluate(axe.source);
  const faults = () =>
    page.evaluate(async () => {
      const { violations } = await window.axe.run();
      return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    });
  await openMore(page);
  for (const [language, colorScheme] of [
    ['en', 'light'],
    ['zh-CN', 'dark'],
  ]) {
    await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
    await setLanguage(page, language);
    await start(page, `echo a > ${language}; touch .env`);
    await question(page);
    assert.deepEqual(await faults(), []);
    await page.keyboard.press('Escape');
    await outputOf(page);
    const row = rowOf(page, `> ${language}`).filter({ has: page.locator('.checkpoint') });
    await row.locator('.checkpoint > details > summary').click();
    await row.locator('.changes summary').click();
    await row.locator('.patch').waitFor();
    assert.deepEqual(await faults(), []);
  }
});

test('a limit that is still being typed is kept when the window closes, over a restart', async () => {
  const { page, running } = app;
  await openMore(page);
  await field('resources.timeout').fill('45');
  await running.app.evaluate(({ app, BrowserWindow }) => {
    app.on('window-all-closed', () => {});
    BrowserWindow.getAllWindows()[0].close();
  });
  await eventually(
    () => inMain(running, ({ settings }) => settings.getConfig().resources.timeout),
    45,
  );
  await running.restart();
  app.page = running.page;
  await loaded(app.page);
  assert.equal(await field('resources.timeout').inputValue(), '45');
  assert(fs.existsSync(`${running.userData}/qiming-sandbox/settings.db`));
});

test('the set-up is offered where it helps, and a page can pass it nothing', async () => {
  const { page, running } = app;
  await running.setStatus({ setup: 'offered', platform: 'win32' });
  await inMain(running, ({ sandbox }) => {
    const before = sandbox.getStatus.bind(sandbox);
    sandbox.setup = async (...args) => {
      sandbox.getStatus = () => ({ ...before(), setup: args.length ? 'offered' : 'done' });
    };
  });
  await page.reload();
  await button(page, 'Set up').waitFor();
  const attempt = () => window.electron.invoke('sandbox:setup', { remove: true }).catch((it) => it);
  assert.equal((await page.evaluate(attempt)).code, 'INVALID_CONFIG');
  await button(page, 'Set up').click();
  await button(page, 'Set up').waitFor({ state: 'hidden' });
});
