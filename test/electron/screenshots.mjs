// `screenshots.mjs FOLDER`: pictures of the example's screens in both languages. Needs a display.
// docs/panel.png is a copy of top-en.png.
import path from 'node:path';
import {
  addTo,
  inMain,
  invoke,
  launch,
  makeApp,
  openMore,
  outputOf,
  question,
  rowOf,
  run,
  setLanguage,
  start,
} from './support.mjs';

const [folder] = process.argv.slice(2);
const settings = { network: { enabled: true, allowedDomains: ['github.com', '*.example.com'] } };
const WINDOW = { width: 1100, height: 900 };

async function takePictures(language, colorScheme) {
  const running = await launch({ after() {} }, makeApp(), { settings });
  const { page } = running;
  const save = (name, fullPage = false) =>
    page.screenshot({ path: path.join(folder, `${name}-${language}.png`), fullPage });
  await page.setViewportSize(WINDOW);
  await page.emulateMedia({ colorScheme });
  await setLanguage(page, language);

  await run(page, 'mkdir src; touch src/{a..h}.js; seq 5 > notes.txt');
  await run(page, 'sed -i s/3/three/ notes.txt; rm -r src');
  await page.locator('.deletions .notice').waitFor();
  await save('top');
  await page.locator('.deletions .quiet').click();
  const row = rowOf(page, 'rm -r src');
  await row.locator('.checkpoint > details > summary').click();
  await row.locator('.changes summary', { hasText: 'notes.txt' }).click();
  await row.locator('.patch').waitFor();
  await run(page, 'echo mine >> notes.txt');
  await row.locator('.checkpoint > button').click();
  await row.locator('.undone').waitFor();

  await start(page, 'echo secret > server.key');
  await question(page);
  await save('question');
  await page.keyboard.press('Escape');
  await outputOf(page);
  const granted = inMain(running, ({ sandbox }) =>
    sandbox.requestAccess(
      'example',
      { write: ['~/out'], domains: ['pypi.org'] },
      'To save the report.',
    ),
  );
  const dialog = await question(page);
  await save('access');
  await dialog.locator('.primary').click();
  await granted;
  await rowOf(page, 'pypi.org').waitFor();
  await save('permissions', true);

  await start(page, 'touch started; sleep 600');
  await addTo(page, 'network.allowedDomains', 'pypi.org exa..mple.com gitlab,com');
  await page.locator('[name=hideSecrets]').click();
  await page.locator('.outdated').waitFor();
  await save('activity', true);
  await openMore(page);
  await page.locator('.status summary').click();
  await save('whole', true);
  await invoke(page, 'sandbox:set-mode', 'off');
  await page.locator('.status .banner.bad').waitFor();
  await page.evaluate(() => window.scrollTo(0, 0));
  await save('off');
  await running.dispose();
}

await takePictures('en', 'light');
await takePictures('zh-CN', 'dark');
