// Compiles lib/ and renderer-api/ into dist/.
import fs from 'node:fs';
import path from 'node:path';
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

// Each small file takes a block of the disk, so only the declarations that an app can reach stay.
const reachable = new Set(
  JSON.stringify(readJson('package.json').exports).match(/dist\/[^"]*\.d\.m?ts/g),
);
for (const file of reachable) {
  const text = fs.readFileSync(fromRoot(file), 'utf8');
  for (const [, name] of text.matchAll(/['"](\.[^'"]*)\.js['"]/g))
    reachable.add(path.posix.join(file, '..', `${name}.d.ts`));
}
for (const file of listFiles('dist', /\.d\.ts$/, { recursive: true }))
  if (!reachable.has(file)) fs.rmSync(fromRoot(file));

for (const command of Object.values(readJson('package.json').bin)) {
  fs.chmodSync(fromRoot(command), 0o755);
}
