// Real electron-builder and Forge package an app that installed the packed archive, and it starts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, it } from 'node:test';
import asar from '@electron/asar';
import { HELPER, PREBUILDS } from '../../config/build/binaries.mjs';
import { fromRoot, readJson, root } from '../../config/build/shared.mjs';
import { install, NAME, NO_COMPILER, runIn } from '../package/support.mjs';
import { installed } from '../programs.mjs';
import { scratch } from './support.mjs';
import { electron, reportOf } from './windowless.mjs';

const MAIN = `
  const { app } = require('electron');
  const { QimingSandbox, SandboxConfigManager } = require('${NAME}');
  app.whenReady().then(async () => {
    const report = [];
    for (const options of JSON.parse(process.env.SANDBOXES)) {
      try {
        const sandbox = new QimingSandbox({ settings: new SandboxConfigManager(), ...options });
        const command = 'echo made > file; cat file; echo secret > .env';
        report.push((await sandbox.execute(command, process.env.WORKSPACE)).stdout);
        await sandbox.cleanup();
      } catch (error) {
        report.push(error.stack);
      }
    }
    console.log(JSON.stringify(report));
    app.exit();
  });`;

const app = path.join(scratch, 'app');
const dist = path.dirname(electron);
const version = fs.readFileSync(path.join(dist, 'version'), 'utf8').trim();

/** Packs the last build. `prepare` would build again, under the tests that run beside this one. */
function pack() {
  const copy = fs.mkdtempSync(path.join(scratch, 'package-'));
  const manifest = readJson('package.json');
  delete manifest.scripts.prepack;
  delete manifest.scripts.prepare;
  runIn(root, [process.execPath, 'config/build/prebuild.mjs']);
  for (const part of manifest.files) {
    fs.cpSync(fromRoot(part), path.join(copy, part), { recursive: true });
  }
  fs.writeFileSync(path.join(copy, 'package.json'), JSON.stringify(manifest));
  return path.join(copy, runIn(copy, ['npm', 'pack']).trim());
}

/** Forge takes Electron only as the archive that it would download. */
function zipElectron() {
  const script = `import pathlib, sys, zipfile
with zipfile.ZipFile(sys.argv[1], 'w', strict_timestamps=False) as archive:
    for file in pathlib.Path().rglob('*'): archive.write(file)`;
  const name = `electron-v${version}-linux-${process.arch}.zip`;
  runIn(dist, ['python3', '-c', script, path.join(scratch, name)]);
}

/** Runs a packager on the app, with `fields` in its package.json. Returns the packaged folder. */
function runPackager(script, fields, output) {
  const file = path.join(app, 'package.json');
  const { dependencies } = JSON.parse(fs.readFileSync(file, 'utf8'));
  const manifest = { name: 'app', version: '1.0.0', main: 'main.js', dependencies, ...fields };
  fs.writeFileSync(file, JSON.stringify({ ...manifest, devDependencies: { electron: version } }));
  // Forge wants the development dependency to be installed, though it ships none of it.
  const own = path.join(app, 'node_modules/electron');
  fs.mkdirSync(own, { recursive: true });
  fs.writeFileSync(path.join(own, 'package.json'), JSON.stringify({ name: 'electron', version }));
  const runner = path.join(scratch, 'packager.cjs');
  fs.writeFileSync(runner, script);
  // Both need a newer Node than this package does, and Electron holds one.
  runIn(app, [electron, runner], {
    ...NO_COMPILER,
    ELECTRON_RUN_AS_NODE: '1',
    ELECTRON_NO_ASAR: '1',
    NODE_PATH: path.join(installed('packagers'), 'node_modules'),
    TMPDIR: scratch,
  });
  const folder = path.join(scratch, 'packaged');
  fs.rmSync(folder, { recursive: true, force: true });
  const [built] = fs.readdirSync(path.join(app, output)).filter((name) => name.includes('linux'));
  fs.renameSync(path.join(app, output, built), folder);
  fs.rmSync(path.join(app, output), { recursive: true });
  return folder;
}

const builder = (settings) =>
  runPackager(
    "require('electron-builder').build({ dir: true, publish: 'never' })",
    { build: { electronDist: dist, ...settings } },
    'dist',
  );

const forge = ({ packagerConfig, ...settings }) =>
  runPackager(
    "require('@electron-forge/core').api.package({ dir: process.cwd() })",
    {
      config: {
        forge: { packagerConfig: { electronZipDir: scratch, ...packagerConfig }, ...settings },
      },
    },
    'out',
  );

/** Starts the packaged app, which runs a command in a sandbox for each set of options. */
function assertWorks(folder, sandboxes = [{}]) {
  const HOME = fs.mkdtempSync(path.join(scratch, 'home-'));
  const WORKSPACE = fs.mkdtempSync(path.join(HOME, 'workspace-'));
  const env = { HOME, WORKSPACE, SANDBOXES: JSON.stringify(sandboxes) };
  assert.deepEqual(
    reportOf([path.join(folder, 'app')], env),
    sandboxes.map(() => 'made\n'),
  );
  assert.deepEqual(fs.readdirSync(WORKSPACE), ['file']);

  const resources = path.join(folder, 'resources');
  const archive = path.join(resources, 'app.asar');
  asar.uncacheAll();
  const own = [
    ...fs.readdirSync(resources, { recursive: true }),
    ...(fs.existsSync(archive) ? asar.listPackage(archive) : []),
  ].filter((file) => file.includes(NAME));
  assert.ok(own.some((file) => file.endsWith('NOTICE.md')));
  assert.deepEqual(
    own.filter((file) => /\.(c|cc|h|gz|gyp|o)$/.test(file)),
    [],
  );
}

describe('an app that installed the packed archive', () => {
  before(() => {
    install(app, pack(), { env: NO_COMPILER });
    fs.writeFileSync(path.join(app, 'main.js'), MAIN);
    zipElectron();
  });

  it('is packaged by electron-builder with no setting', () => assertWorks(builder({})));

  it('is packaged by Forge with no setting', () => assertWorks(forge({})));

  it("is packaged by Forge with its templates' asar: true", () =>
    assertWorks(forge({ packagerConfig: { asar: true } })));

  describe("with the portable back end's packages, and unpack settings of its own", () => {
    const portable = { backend: 'portable' };

    before(() => {
      const peers = Object.entries(readJson('package.json').peerDependencies);
      const specs = peers.map(([name, exact]) => `${name}@${exact}`);
      // With scripts, npm would drop the optional addons, as they cannot be built or fetched here.
      runIn(app, [
        'npm',
        'install',
        '--prefer-offline',
        '--no-audit',
        '--ignore-scripts',
        ...specs,
      ]);
      assert.ok(fs.existsSync(path.join(app, 'node_modules/node-liblzma/binding.gyp')));
    });

    it('is packaged by electron-builder, also with the helper elsewhere', () => {
      const folder = builder({
        npmRebuild: false,
        asarUnpack: [`node_modules/${NAME}/**`],
        extraResources: [{ from: `node_modules/${NAME}/${PREBUILDS}/${HELPER}`, to: 'helper' }],
      });
      assertWorks(folder, [{}, portable, { helperPath: path.join(folder, 'resources/helper') }]);
    });

    it('is packaged by Forge', () => {
      const folder = forge({
        packagerConfig: { asar: { unpack: '{qiming_sandbox.node,qiming-sandbox-helper*}' } },
        rebuildConfig: { ignoreModules: ['node-liblzma', '@mongodb-js/zstd'] },
      });
      assertWorks(folder, [{}, portable]);
    });
  });
});
