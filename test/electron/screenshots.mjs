// `screenshots.mjs FOLDER`: pictures of the example in both languages and themes. Needs a display.
import path from 'node:path';
import { launch, makeApp, outputOf, start } from './support.mjs';

const [folder] = process.argv.slice(2);
const settings = { network: { enabled: true, allowedDomains: ['github.com', '*.example.com'] } };
const { page, dispose } = await launch({ after() {} }, makeApp(), { settings });
await page.setViewportSize({ width: 1100, height: 860 });

for (const language of ['en', 'zh-CN']) {
  for (const colorScheme of ['light', 'dark']) {
    const save = (name, options) =>
      page.screenshot({
        path: path.join(folder, `${name}-${language}-${colorScheme}.png`),
        ...options,
      });
    await page.emulateMedia({ colorScheme });
    await page.locator('#language').selectOption(language);
    await start(page, 'echo secret > .env');
    await page.locator('dialog .primary:not([aria-disabled])').waitFor();
    await save('question');
    await page.keyboard.press('Escape');
    await outputOf(page);
    await page.locator('.notice button').click();
    await save('top');
    await page.setViewportSize({ width: 1100, height: 2400 });
    await save('whole');
    await page.setViewportSize({ width: 1100, height: 860 });
  }
}
await dispose();
