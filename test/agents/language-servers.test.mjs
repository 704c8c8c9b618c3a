import assert from 'node:assert/strict';
import { test } from 'node:test';
import { outputOf } from '../../config/build/shared.mjs';
import { skipUnless } from '../api/support/machine.mjs';
import { installed } from '../programs.mjs';

const PATH = `${installed('typescript')}/node_modules/.bin:/usr/bin:${process.env.PATH}`;
const { setUpTools } = await import('../api/support/tools.mjs');

function setUpServer(t, files) {
  const made = setUpTools(t, files, { lsp: {}, env: { PATH }, format: false });
  /** Asks about the place where `word` last stands in the file. */
  const ask = (operation, filePath, word, more) => {
    const lines = files[filePath].slice(0, files[filePath].lastIndexOf(word)).split('\n');
    return made.ok('lsp', {
      operation,
      filePath,
      line: lines.length,
      character: lines.at(-1).length + 1,
      ...more,
    });
  };
  return { ...made, ask };
}

test('typescript-language-server answers every operation', async (t) => {
  const { ok, ask, see } = setUpServer(t, {
    'tsconfig.json': '{ "compilerOptions": { "strict": true } }',
    '形.ts':
      'export interface Shape { area(): number }\nexport class Box implements Shape { area() { return 1; } }\nexport function twice(n: number) { return 2 * n; }\n',
    'main.ts':
      "import { Box, twice } from './形';\nconst box = new Box();\nexport function main() { return twice(box.area()); }\n",
  });
  assert.match(await ask('hover', 'main.ts', 'twice'), /twice\(n: number\): number/);
  assert.match(await ask('goToDefinition', 'main.ts', 'twice'), /^形\.ts:3:17 export function/);
  assert.match(await ask('goToTypeDefinition', 'main.ts', 'box'), /^形\.ts:2:14/);
  assert.match(await ask('goToImplementation', '形.ts', 'Shape { area(): n'), /形\.ts:2:14/);
  assert.equal((await ask('findReferences', '形.ts', 'twice')).split('\n').length, 3);
  assert.match(await ask('documentSymbol', '形.ts', ''), /class Box 形\.ts:2:14\n {2}method area/);
  assert.match(
    await ask('workspaceSymbol', 'main.ts', '', { query: 'twi' }),
    /function twice 形\.ts:3/,
  );
  assert.match(
    await ask('prepareCallHierarchy', 'main.ts', 'main'),
    /^function main main\.ts:3:17/,
  );
  assert.match(await ask('incomingCalls', '形.ts', 'twice'), /^function main/);
  assert.match(await ask('outgoingCalls', 'main.ts', 'main'), /function twice/);
  assert.match(await ask('signatureHelp', 'main.ts', 'box.'), /^twice\(n: number\)/);
  assert.match(await ask('completion', 'main.ts', 'area'), /^area/);
  assert.match(
    await ask('renamePreview', '形.ts', 'twice', { newName: 'double' }),
    /main\.ts:3:33 .*\n {2}-> double/,
  );

  await see('main.ts');
  const edit = (oldString, newString) => ok('edit', { filePath: 'main.ts', oldString, newString });
  assert.match(
    await edit('box.area()', '"a"'),
    /Diagnostics:\nmain\.ts:3:39 error: Argument of type 'string'/,
  );
  await ok('bash', { command: "sed -i 's/n: number/n: any/' 形.ts" });
  assert.equal(await ask('diagnostics', 'main.ts', ''), 'Nothing was found.');
});

const skip = skipUnless(outputOf('gopls', ['version']), 'gopls is not on PATH');

test('gopls gives diagnostics and definitions', { skip }, async (t) => {
  const main =
    'package main\n\nfunc twice(n int) int { return 2 * n }\n\nfunc main() { twice(1) }\n';
  const { ok, ask, see } = setUpServer(t, { 'go.mod': 'module a\n\ngo 1.21\n', 'main.go': main });
  assert.match(await ask('goToDefinition', 'main.go', 'twice'), /^main\.go:3:6 func twice/);
  await see('main.go');
  const edit = (oldString, newString) => ok('edit', { filePath: 'main.go', oldString, newString });
  assert.match(await edit('twice(1)', 'thrice(1)'), /main\.go:5:15 error: undefined: thrice/);
  assert.doesNotMatch(await edit('thrice', 'twice'), /iagnostics/);
});

test('pylsp gives diagnostics and definitions, and runs confined', async (t) => {
  const files = {
    'a.py': 'from secret import KEY\n\n\ndef twice(n):\n    return n\n\n\ntwice(KEY)\n',
    'secret.py': 'KEY = 1\n',
  };
  const { ok, ask, see } = setUpServer(t, files);
  assert.match(await ask('goToDefinition', 'a.py', 'KEY'), /^secret\.py:1:1 KEY = 1/);
  await see('a.py');
  const edit = (oldString, newString) => ok('edit', { filePath: 'a.py', oldString, newString });
  assert.match(await edit('return n', 'return m'), /a\.py:5:12 error: undefined name 'm'/);
  assert.doesNotMatch(await edit('return m', 'return n'), /iagnostics/);

  const confined = setUpTools(t, files, {
    lsp: {},
    env: { PATH },
    config: { denyRead: ['secret.py'] },
  });
  const { output } = await confined.tools.call('lsp', {
    operation: 'goToDefinition',
    filePath: 'a.py',
    line: 8,
    character: 7,
  });
  assert.doesNotMatch(output, /secret\.py:1/);
});

test('many warnings do not hide an error further down', async (t) => {
  const { ok } = setUpServer(t, {});
  const unused = Array.from({ length: 40 }, (_, index) => `import os as os${index}\n`).join('');
  assert.match(
    await ok('write', { filePath: 'a.py', content: `${unused}missing()\n` }),
    /Diagnostics:\na\.py:41:1 error: undefined name.*\nand \d+ more/s,
  );
});
