// The two elements in React and Vue: their types, and that they show in a real window.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { describe, it } from 'node:test';
import { fromRoot, tool } from '../../config/build/shared.mjs';
import { installed } from '../programs.mjs';
import { launch, makeApp } from './support.mjs';

const PANEL = '@qiming/sandbox-native/panel';

const TSX = `
  import { useRef } from 'react';
  import '${PANEL}';
  import type { SandboxSettingsElement } from '${PANEL}';

  export function Page() {
    const panel = useRef<SandboxSettingsElement>(null);
    return (
      <div className="page">
        <qiming-sandbox-settings ref={panel} key="a" lang="zh" theme="dark" style={{ margin: 1 }} />
        <qiming-sandbox-prompts class="b" bridge={window.electron} ref={(it) => void it?.bridge} />
      </div>
    );
  }
  export const Wrong = () => [
    // @ts-expect-error
    <qiming-sandbox-settings theme="blue" />,
    // @ts-expect-error
    <qiming-sandbox-prompts colour="red" />,
  ];`;

const SFC = `
  <script setup lang="ts">
  import '${PANEL}';
  const bridge = window.electron;
  </script>
  <template>
    <qiming-sandbox-settings id="a" lang="zh" theme="dark" :style="{ margin: '1px' }" />
    <qiming-sandbox-prompts class="b" key="b" :bridge="bridge" />
    <!-- @vue-expect-error -->
    <qiming-sandbox-settings theme="blue" />
    <!-- @vue-expect-error -->
    <qiming-sandbox-prompts colour="red" />
  </template>`;

const PAGE = '<meta charset="utf-8"><div id="root"></div><script src="bundle.js"></script>';

/** The example app with `files`, and with the named packages of one set from programs.mjs. */
function appWith(set, names, files) {
  const app = makeApp({ 'index.html': PAGE, ...files });
  fs.mkdirSync(path.join(app, 'node_modules/@types'));
  for (const name of names) {
    fs.symlinkSync(
      path.join(installed(set), 'node_modules', name),
      path.join(app, 'node_modules', name),
    );
  }
  return app;
}

function assertTypeChecks(app, compiler, file) {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    // Checking the declarations too is quick only in the native compiler.
    skipLibCheck: compiler !== tool('tsc'),
    jsx: 'react-jsx',
    target: 'es2022',
    module: 'preserve',
    types: ['node'],
    typeRoots: [fromRoot('node_modules/@types')],
  };
  const project = { compilerOptions, vueCompilerOptions: { strictTemplates: true }, files: [file] };
  fs.writeFileSync(path.join(app, 'tsconfig.json'), JSON.stringify(project));
  const { status, stdout, stderr } = spawnSync(compiler, [], { cwd: app, encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
}

/** `contents` is a page's script that renders both elements, the panel in Chinese. */
async function assertShows(t, app, contents) {
  await createRequire(`${installed('bundlers')}/`)('esbuild').build({
    stdin: { contents, resolveDir: app, loader: 'tsx' },
    outfile: path.join(app, 'bundle.js'),
    bundle: true,
    jsx: 'automatic',
    logLevel: 'silent',
  });
  const { page } = await launch(t, app);
  await page.locator('qiming-sandbox-settings[theme=dark] .panel[lang^=zh]').waitFor();
  const connected = (it) => it.shadowRoot !== null && it.bridge === window.electron;
  assert.equal(await page.locator('qiming-sandbox-prompts.b').evaluate(connected), true);
}

const ofVue = (command) => path.join(installed('vue'), 'node_modules/.bin', command);

for (const version of [18, 19]) {
  describe(`React ${version}`, () => {
    const make = () =>
      appWith(`react${version}`, ['react', 'react-dom', '@types/react'], { 'view.tsx': TSX });

    it('type-checks both elements, and refuses wrong attributes', () => {
      assertTypeChecks(make(), tool('tsc'), 'view.tsx');
    });

    it('does so in TypeScript 5 too', () => assertTypeChecks(make(), ofVue('tsc'), 'view.tsx'));

    it('shows them', (t) =>
      assertShows(
        t,
        make(),
        `import { createRoot } from 'react-dom/client';
        import { Page } from './view.tsx';
        createRoot(document.getElementById('root')).render(<Page />);`,
      ));
  });
}

describe('Vue', () => {
  const make = () => appWith('vue', ['vue'], { 'View.vue': SFC });

  it('type-checks both elements with strictTemplates, and refuses wrong attributes', () => {
    assertTypeChecks(make(), ofVue('vue-tsc'), 'View.vue');
  });

  it('shows them', (t) =>
    assertShows(
      t,
      make(),
      `import { createApp } from 'vue/dist/vue.esm-bundler.js';
      import '${PANEL}';
      const app = createApp({
        setup: () => ({ bridge: window.electron }),
        template: '<qiming-sandbox-settings lang="zh" theme="dark" /><qiming-sandbox-prompts class="b" :bridge="bridge" />',
      });
      app.config.compilerOptions.isCustomElement = (tag) => tag.startsWith('qiming-');
      app.mount('#root');`,
    ));
});

it('type-checks in an app that has React without its types, and no Vue', () => {
  const source = `import '${PANEL}';
    document.createElement('qiming-sandbox-settings').bridge = window.electron;`;
  const app = appWith('react19', ['react'], { 'plain.ts': source });
  assertTypeChecks(app, tool('tsc'), 'plain.ts');
});
