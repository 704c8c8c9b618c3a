// Compiles lib/ into dist/.
import fs from 'node:fs';
import { fromRoot, listFiles, readJson, run, tool } from './shared.mjs';

run(tool('tsc'), []);

// tsc leaves the output of a deleted source behind, and it would be packed.
for (const output of listFiles('dist', /\.(js|d\.ts)$/, { recursive: true })) {
  const source = output.replace(/^dist/, 'lib').replace(/\.(js|d\.ts)$/, '.ts');
  if (!fs.existsSync(fromRoot(source))) fs.rmSync(fromRoot(output));
}

for (const command of Object.values(readJson('package.json').bin)) {
  fs.chmodSync(fromRoot(command), 0o755);
}
