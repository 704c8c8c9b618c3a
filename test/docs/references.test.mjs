import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fromRoot, listFiles } from '../../config/build/shared.mjs';
import { PAGES, textOf } from './pages.mjs';

const anchorsOf = (page) =>
  [...textOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\d -]/gu, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a page and a heading', () => {
  for (const page of PAGES) {
    for (const [link, file, anchor] of textOf(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? path.join(path.dirname(page), file) : page;
      assert.ok(fs.existsSync(fromRoot(target)), `${page}: ${link}`);
      if (anchor) assert.ok(anchorsOf(target).includes(anchor), `${page}: ${link}`);
    }
  }
});

test('every message that troubleshooting quotes is one that the code has', () => {
  const code = ['lib', 'native']
    .flatMap((folder) => listFiles(folder, /\.(c|h|ts)$/, { recursive: true }))
    .map((file) => textOf(file).replace(/"\s*\n\s*"/g, ''))
    .join('\n');
  const cells = textOf('docs/troubleshooting.md')
    .match(/^\| `[^|]*/gm)
    .join();
  for (const [, message] of cells.matchAll(/`(.*?)`/g)) assert.ok(code.includes(message), message);
});
