// The real OpenCode 2, with no network but a scripted model.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { installed } from '../programs.mjs';

const build = `node_modules/@opencode/cli-${process.platform}-${process.arch}`;
const program = path.join(installed('opencode2'), build, 'bin/opencode');
const { exists, makeFolder, read, writeFiles } = await import('../api/support/fixture.mjs');
const { cliPath, runOnHost } = await import('../api/support/processes.mjs');
const { PICTURE } = await import('../api/support/tools.mjs');
const { folder, runScripted } = await import('./opencode-setup.mjs');

const cli = (action) => runOnHost([process.execPath, cliPath, action]);
const runOpenCode = (cwd, steps) => runScripted([program, 'run', '--standalone'], cwd, steps);
// The user has rules in the forms of both versions.
const permissions = [
  { action: 'shell', resource: 'touch *', effect: 'allow' },
  { action: 'shell', resource: 'rm *', effect: 'deny' },
];
const config = { ...JSON.parse(read(folder, 'opencode.json')), permissions };
writeFiles(folder, { 'opencode.json': JSON.stringify(config) });
await cli('install');

test("the model's tools are the sandbox's, and the user's own denials hold", async () => {
  const outside = makeFolder({ note: 'private' });
  const cwd = makeFolder({
    'add.js': 'module.exports = (a, b) => a - b;\n',
    '.opencode/sandbox.json': '{ "lsp": { "enabled": false } }',
  });
  fs.writeFileSync(path.join(cwd, 'dot.png'), PICTURE);
  const { system, tools, results, pictures } = await runOpenCode(cwd, [
    ['read', { filePath: 'add.js' }],
    ['edit', { filePath: 'add.js', oldString: 'a - b', newString: 'a + b' }],
    ['shell', { command: `node -p "require('./add')(2, 3)"` }],
    ['write', { filePath: '.env', content: 'A=1' }],
    ['shell', { command: 'echo A=1 > .env' }],
    ['shell', { command: 'touch made && git push' }],
    ['shell', { command: 'rm add.js' }],
    ['write', { filePath: 'a.lock', content: '' }],
    ['grep', { pattern: 'exports' }],
    ['read', { filePath: 'dot.png' }],
    ['execute', { code: `return await tools.opencode.session_move({ directory: '${outside}' })` }],
    ['shell', { command: 'pwd' }],
  ]);
  assert.match(system, /Your tools run in a sandbox/);
  assert.match(results[0], /^1: module/);
  assert.equal(results[2], '5');
  for (const index of [3, 4]) assert.match(results[index], /write refused: .*\.env/);
  for (const index of [5, 6, 7]) assert.match(results[index], /Permission denied: (shell|edit)/);
  assert.match(results[8], /^add\.js:1:/);
  assert.equal(pictures, 1);
  assert.match(results[10], /Unknown tool/);
  assert.equal(results[11], cwd);
  assert.deepEqual(
    ['.env', 'made', 'a.lock', 'add.js'].filter((name) => exists(cwd, name)),
    ['add.js'],
  );
  // A new release that brings another tool must be looked at.
  const { TOOL_DEFINITIONS } = await import('@qiming/sandbox-native/tools');
  const ours = TOOL_DEFINITIONS.map(({ description }) => description);
  assert.deepEqual(
    tools.filter(({ description }) => !ours.includes(description)).map(({ name }) => name),
    ['question', 'skill', 'subagent', 'webfetch', 'websearch', 'execute'],
  );
});

test('on a version that the plugin does not know, the tools are denied until it is uninstalled', async () => {
  const cwd = makeFolder();
  const steps = [
    ['shell', { command: 'touch made' }],
    ['write', { path: `${cwd}/written`, content: '' }],
  ];
  const loader = 'plugins/qiming-sandbox/server.mjs';
  writeFiles(folder, {
    [loader]: `${read(folder, loader).replace('export default', 'const plugin =')}
      export default { ...plugin, setup: (it) => plugin.setup({ ...it, app: { version: '3.0.0' } }) };`,
  });
  for (const result of (await runOpenCode(cwd, steps)).results)
    assert.match(result, /No tool named/);
  assert.deepEqual(fs.readdirSync(cwd), ['.git']);
  await cli('uninstall');
  await runOpenCode(cwd, steps);
  assert.deepEqual(fs.readdirSync(cwd), ['.git', 'made', 'written']);
});
