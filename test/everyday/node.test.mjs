// npm, pnpm, yarn and bun, in projects that the user installed outside.
import assert from 'node:assert/strict';
import { writeFiles } from './support/files.mjs';
import { job } from './support/user.mjs';

/** A project that needs "first". The user has also used "second", in another project. */
async function livedIn({ home, project, registry, outside }, install) {
  const url = `${registry.url}/npm/`;
  const manifest = (dependency) => ({
    name: 'app',
    version: '1.0.0',
    license: 'MIT',
    dependencies: { [dependency]: '1.0.0' },
  });
  for (const name of ['first', 'second', 'third']) registry.add.npm(name);
  writeFiles(home, {
    '.npmrc': `registry=${url}\naudit=false\nupdate-notifier=false\n`,
    '.yarnrc': `registry "${url}"\ndisable-self-update-check true\n`,
    '.yarnrc.yml': `npmRegistryServer: ${url}\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n`,
    'other/package.json': manifest('second'),
  });
  writeFiles(project, { 'package.json': manifest('first') });
  await outside(`${install}; cd ~/other; ${install}`);
}

const USE_BOTH = `node -e 'require("first"); require("second")'`;

const MANAGERS = [
  { tool: 'npm', install: 'npm install', again: 'npm ci --offline', add: 'npm install --offline' },
  {
    tool: 'yarn 1',
    install: 'yarn install',
    again: 'yarn install --offline --frozen-lockfile',
    add: 'yarn add --offline',
  },
  {
    tool: 'bun',
    install: 'bun install',
    again: 'bun install --frozen-lockfile',
    add: 'bun add --prefer-offline',
  },
  ...['pnpm 10', 'pnpm 12'].map((tool) => ({
    tool,
    install: 'pnpm install',
    again: 'pnpm install --offline --frozen-lockfile',
    add: 'pnpm add --offline',
  })),
];

for (const { tool, install, again, add } of MANAGERS) {
  job(`${tool} installs from the user's cache, and the user goes on`, [tool], async (user) => {
    await livedIn(user, install);
    user.registry.stop();
    await user.outside('rm -r node_modules');
    await user.inside(again);
    assert.equal(await user.inside('node_modules/.bin/first'), 'first\n');
    await user.outside(`test ! -e .pnpm-store; ${add} second@1.0.0`);
    assert.equal(await user.outside(USE_BOTH), 'first\nsecond\n');
  });
}

// pnpm records its store's path in node_modules.
for (const tool of ['pnpm 10', 'pnpm 12']) {
  job(
    `${tool} downloads into a project that the user installed, and the user goes on`,
    [tool],
    async (user) => {
      await livedIn(user, 'pnpm install');
      await user.inside('pnpm add third', user.online);
      await user.outside('test ! -e .pnpm-store; pnpm add second');
      assert.equal(await user.outside(`${USE_BOTH}; pnpm exec third`), 'first\nsecond\nthird\n');
    },
  );
}

job("Yarn PnP runs from the user's cache, and the user goes on", ['yarn 4'], async (user) => {
  await livedIn(user, 'yarn install');
  user.registry.stop();
  assert.equal(await user.inside(`yarn node -e 'require("first")'`), 'first\n');
  await user.inside('yarn install --immutable');
  assert.equal(await user.outside('test ! -e node_modules; yarn first'), 'first\n');
});

job('npm installs a program for later commands, and not for the user', ['npm'], async (user) => {
  await livedIn(user, 'npm install');
  await user.outside('npm config set prefix ~/.npm-global');
  await user.inside('npm install --global third', user.online);
  assert.equal(await user.inside('third'), 'third\n');
  await user.outside('test ! -e ~/.npm-global/bin/third');
});

job('Playwright starts the browser that the user downloaded', ['npm'], async (user) => {
  const library = new URL('../../node_modules/playwright-core', import.meta.url).pathname;
  const locate = `node -p 'require("playwright-core").chromium.executablePath()'`;
  await user.outside(`mkdir node_modules; cp -r '${library}' node_modules`);
  writeFiles('/', { [(await user.outside(locate)).trim()]: '#!/bin/sh\necho browser\n' });
  assert.equal(await user.inside(`"$(${locate})"`), 'browser\n');
});

job('a tool that no table knows keeps files in the XDG folders', [], async (user) => {
  const folders = [
    'CACHE_HOME:-$HOME/.cache',
    'DATA_HOME:-$HOME/.local/share',
    'STATE_HOME:-$HOME/.local/state',
  ];
  const each = `for d in ${folders.map((folder) => `"\${XDG_${folder}}/new-tool"`).join(' ')}; do`;
  await user.inside(`${each} mkdir -p "$d"; echo kept > "$d/file"; done`);
  assert.equal(await user.inside(`${each} cat "$d/file"; done`), 'kept\n'.repeat(3));
});

job('the log that a failed npm names is not taken for a hidden path', ['npm'], async (user) => {
  const { stderr, hints } = await user.tryInside('npm run absent');
  assert.equal(hints, undefined);
  await user.inside(`test -s ${/\S+debug-0\.log/.exec(stderr)[0]}`);
  const hidden = await user.tryInside('cat ~/.npm/other');
  assert.equal(hidden.hints[0].kind, 'hidden-path');
});
