import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, it } from 'node:test';
import {
  ADDON,
  compareVersions,
  excessRequirements,
  HELPER,
  HELPER_COPY,
  measureRequirements,
  PREBUILDS,
  SOURCES,
} from '../../config/build/binaries.mjs';
import { fromRoot, readJson, root, tool } from '../../config/build/shared.mjs';
import { scratchFolder } from '../api/support/scratch.mjs';
import { itWorksBundledIn } from './bundlers.mjs';
import { install, installed, itWorksIn, NAME, NO_COMPILER, runIn } from './support.mjs';

const TYPED = `
  import { type ExecuteResult, QimingSandbox } from '${NAME}';
  ${Object.keys(readJson('package.json').exports)
    .filter((entry) => /^\.\/\w+$/.test(entry))
    .map((entry) => `export type * as ${entry.slice(2)} from '${NAME}${entry.slice(1)}';`)
    .join('\n')}
  export const result: Promise<ExecuteResult> = new QimingSandbox().execute('true', '.');`;

const scratch = scratchFolder();

describe('npm pack', () => {
  let tarball = '';

  before(() => {
    runIn(root, ['npm', 'pack', '--pack-destination', scratch]);
    tarball = path.join(scratch, fs.readdirSync(scratch)[0]);
  });

  describe('installed with no compiler', () => {
    const app = path.join(scratch, 'plain');
    before(() => install(app, tarball, { env: NO_COMPILER }));

    itWorksIn(app);

    it('carries the notices, and neither tests nor build output', () => {
      const entries = fs.readdirSync(installed(app));
      for (const name of ['LICENSE', 'NOTICE.md']) assert.ok(entries.includes(name), name);
      for (const name of ['build', 'test']) assert.ok(!entries.includes(name), name);
    });

    it('installs and uninstalls the OpenCode plugin through npx', () => {
      const config = path.join(app, 'config/opencode');
      const npx = (action) =>
        runIn(app, ['npx', '--no', NAME, action], { XDG_CONFIG_HOME: path.dirname(config) });
      npx('install');
      const { plugin } = JSON.parse(fs.readFileSync(path.join(config, 'opencode.json'), 'utf8'));
      assert.ok(fs.existsSync(new URL(plugin[0][0])));
      npx('uninstall');
      assert.deepEqual(fs.readdirSync(config), []);
    });

    it('brings at most 50 packages and 45 MB, itself included', (t) => {
      const modules = path.join(app, 'node_modules');
      const list = fs.readFileSync(path.join(modules, '.package-lock.json'), 'utf8');
      const packages = Object.keys(JSON.parse(list).packages);
      const bytes = Number.parseInt(runIn(app, ['du', '-s', '--block-size=1', modules]), 10);
      t.diagnostic(`${packages.length} packages, ${(bytes / 1e6).toFixed(1)} MB on disk`);
      assert.ok(packages.includes(`node_modules/${NAME}`));
      assert.ok(packages.length <= 50, packages.join('\n'));
      assert.ok(bytes <= 45e6, `${bytes} bytes`);
    });

    for (const [resolution, module, files] of [
      ['node16', 'node16', ['imports.mts', 'requires.cts']],
      ['bundler', 'preserve', ['bundled.ts']],
    ]) {
      it(`has types for every entry point under tsc --strict and ${resolution} resolution`, () => {
        for (const file of files) fs.writeFileSync(path.join(app, file), TYPED);
        const types = ['--types', 'node', '--typeRoots', fromRoot('node_modules/@types')];
        const modules = ['--module', module, '--moduleResolution', resolution];
        runIn(app, [tool('tsc'), '--strict', '--noEmit', ...modules, ...types, ...files]);
      });
    }

    itWorksBundledIn(app);

    const measure = () =>
      measureRequirements([ADDON, HELPER].map((name) => installed(app, PREBUILDS, name)));

    it('names the oldest glibc that its binaries run on', () => {
      const recorded = fs.readFileSync(installed(app, PREBUILDS, 'requires.json'), 'utf8');
      assert.deepEqual(JSON.parse(recorded), measure());
    });

    it('needs no newer libraries than package.json states', (t) => {
      const glibc = runIn(app, ['getconf', 'GNU_LIBC_VERSION']).trim().split(' ')[1];
      if (compareVersions(glibc, '2.38') >= 0) {
        return t.skip('glibc 2.38 and later bind strtol and sscanf to new symbols');
      }
      const stated = readJson('package.json').prebuildsRequire;
      assert.deepEqual(excessRequirements(measure(), stated), []);
    });

    it('needs no libstdc++ for the helper, and shares no cJSON with its host', () => {
      /** @param {string} name */
      const linkage = (name) =>
        runIn(app, ['readelf', '-W', '--dynamic', '--dyn-syms', installed(app, PREBUILDS, name)]);
      assert.doesNotMatch(linkage(HELPER), /libstdc\+\+|cjson/i);
      assert.doesNotMatch(linkage(ADDON), /cjson/i);
    });
  });

  describe('installed with --ignore-scripts', () => {
    const app = path.join(scratch, 'no-scripts');
    before(() => install(app, tarball, { flags: ['--ignore-scripts'] }));

    itWorksIn(app);
  });

  describe('installed where its prebuilt addon does not load', () => {
    const app = path.join(scratch, 'compiled');
    before(() => {
      install(app, tarball, { flags: ['--ignore-scripts'] });
      fs.writeFileSync(installed(app, PREBUILDS, ADDON), 'made for another system');
      // With the variable at a missing folder, only the packed sources can serve.
      runIn(app, ['npm', 'rebuild', NAME], { QIMING_CJSON_DIR: path.join(scratch, 'missing') });
    });

    itWorksIn(app);

    it('keeps only the binaries of what it unpacked and compiled', () => {
      assert.deepEqual(fs.readdirSync(installed(app, path.dirname(SOURCES))), [
        path.basename(SOURCES),
      ]);
      assert.deepEqual(fs.readdirSync(installed(app, PREBUILDS)).sort(), [
        HELPER,
        HELPER_COPY,
        ADDON,
      ]);
    });
  });
});
