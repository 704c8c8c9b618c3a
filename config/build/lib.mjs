// Compiles lib/ and renderer-api/ into dist/.
import fs from 'node:fs';
import { fromRoot, listFiles, readJson, run, tool } from './shared.mjs';

run(tool('tsc'), []);
run(tool('tsc'), ['--project', 'renderer-api']);
run(tool('tsc'), ['--project', 'renderer-api/tsconfig.browser.json']);

// tsc leaves the output of a deleted source behind, and it would be packed.
for (const output of listFiles('dist', /\.(js|d\.ts)$/, { recursive: true })) {
  const source = output
    .replace(/^dist\/(renderer|browser)\//, 'renderer-api/')
    .replace(/^dist/, 'lib')
    .replace(/\.(js|d\.ts)$/, '.ts');
  if (!fs.existsSync(fromRoot(source))) fs.rmSync(fromRoot(output));
}

// tsc copies no declaration file, and the package must hold only one copy of these global types.
const channels = "export type * from '../../renderer-api/channels.js';\n";
fs.writeFileSync(fromRoot('dist/renderer/channels.d.ts'), channels);
fs.writeFileSync(fromRoot('dist/browser/package.json'), '{ "type": "module" }\n');

for (const command of Object.values(readJson('package.json').bin)) {
  fs.chmodSync(fromRoot(command), 0o755);
}
