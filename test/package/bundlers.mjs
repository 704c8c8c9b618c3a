// An app's main process after each common bundler, with no setting for this package.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { it } from 'node:test';
import { fromRoot } from '../../config/build/shared.mjs';
import { scratchFolder } from '../api/support/scratch.mjs';
import { installed } from '../programs.mjs';
import { NAME, runIn } from './support.mjs';

const MAIN = `
  import { QimingSandbox, SandboxConfigManager, SandboxError } from '${NAME}';
  import { registerSandboxIpc } from '${NAME}/electron';
  import { createTools } from '${NAME}/tools';
  async function main(project) {
    const settings = new SandboxConfigManager({ path: ':memory:' });
    const sandbox = new QimingSandbox({ settings });
    registerSandboxIpc({ handle() {}, removeHandler() {} }, { sandbox });
    const { violations } = await sandbox.execute('echo made > a; echo b > .env', project);
    const tools = createTools({ workspace: project });
    const portable = new QimingSandbox({ backend: 'portable' });
    const docker = new QimingSandbox({ backend: 'docker' });
    console.log(JSON.stringify([
      violations.length,
      /made/.test((await tools.call('read', { filePath: 'a' })).output),
      (await portable.execute('cat a', project)).stdout,
      await docker.execute('true', project).catch((error) => error instanceof SandboxError && error.code),
    ]));
    await Promise.all([tools.close(), ...[sandbox, portable, docker].map((it) => it.cleanup())]);
  }
  main(process.argv[2]);`;

const load = (name) => createRequire(`${installed('bundlers')}/`)(name);

const esbuild = (format, more) => (entry, outfile) =>
  load('esbuild').build({
    entryPoints: [entry],
    outfile,
    bundle: true,
    platform: 'node',
    format,
    ...more,
  });

/** esbuild's own advice for an ES module that holds CommonJS. */
const REQUIRE =
  "import { createRequire as make } from 'node:module'; const require = make(import.meta.url);";

const BUNDLERS = {
  'esbuild.cjs': esbuild('cjs', {
    minify: true,
    // As some bundlers do. That package must not be the one that is loaded.
    define: { __filename: JSON.stringify(fromRoot('dist/base/package-files.js')) },
  }),
  'esbuild.mjs': esbuild('esm', { banner: { js: REQUIRE } }),
  'webpack.cjs': (entry, file) =>
    new Promise((resolve, reject) => {
      const output = { path: path.dirname(file), filename: path.basename(file) };
      load('webpack')({ mode: 'none', target: 'electron-main', entry, output }, (error, stats) =>
        error || stats.hasErrors() ? reject(error ?? new Error(`${stats}`)) : resolve(),
      );
    }),
  'vite.cjs': async (entry, file) =>
    (await import(`${installed('bundlers')}/node_modules/vite/dist/node/index.js`)).build({
      root: path.dirname(entry),
      logLevel: 'error',
      ssr: { noExternal: true },
      build: {
        ssr: entry,
        outDir: path.dirname(file),
        emptyOutDir: false,
        rollupOptions: { output: { format: 'cjs', entryFileNames: path.basename(file) } },
      },
    }),
};

export function itWorksBundledIn(app) {
  const run = (file) => {
    const HOME = scratchFolder();
    const project = fs.mkdtempSync(`${HOME}/project-`);
    const env = { HOME, XDG_CACHE_HOME: undefined, DOCKER_SOCKET: `${HOME}/absent` };
    // The portable back end's optional packages.
    env.NODE_PATH = fromRoot('node_modules');
    return runIn(HOME, [process.execPath, file, project], env);
  };

  for (const [name, bundle] of Object.entries(BUNDLERS)) {
    it(`works bundled, as ${name}`, async () => {
      const [entry, file] = [`${app}/main.mjs`, `${app}/out/${name}`];
      fs.writeFileSync(entry, MAIN);
      await bundle(entry, file);
      assert.deepEqual(JSON.parse(run(file)), [1, true, 'made\n', 'SANDBOX_UNAVAILABLE']);
    });
  }

  it('says what to ship when a bundle is alone', () => {
    const alone = `${scratchFolder()}/main.cjs`;
    fs.copyFileSync(`${app}/out/esbuild.cjs`, alone);
    assert.throws(() => run(alone), /is bundled into .*main\.cjs.*Ship the folder with the app/);
  });
}
