// The real OpenCode 1, with no network but a scripted model.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { installed } from '../programs.mjs';

const programs = installed('opencode');
const { exists, makeFolder, read, writeFiles } = await import('../api/support/fixture.mjs');
const { cliPath, runOnHost } = await import('../api/support/processes.mjs');
const { PICTURE } = await import('../api/support/tools.mjs');
const { folder, runScripted } = await import('./opencode-setup.mjs');

// Or it would try to install its own package there.
for (const name of ['package.json', 'package-lock.json'])
  fs.copyFileSync(path.join(programs, name), path.join(folder, name));
fs.symlinkSync(path.join(programs, 'node_modules'), path.join(folder, 'node_modules'));
await runOnHost([process.execPath, cliPath, 'opencode', 'install']);

const runOpenCode = (cwd, steps) =>
  runScripted([path.join(programs, 'node_modules/.bin/opencode'), 'run'], cwd, steps);

test("a model reads, edits and runs the tests, and is refused .env and the user's own denials", async () => {
  const cwd = makeFolder({
    'add.js': 'module.exports = (a, b) => a - b;\n',
    'test.js': "console.log(require('./add')(2, 3) === 5 ? 'passed' : 'failed');\n",
    '.opencode/sandbox.json': '{ "lsp": { "enabled": false } }',
  });
  for (const name of ['package.json', 'package-lock.json', 'node_modules']) {
    fs.symlinkSync(path.join(programs, name), path.join(cwd, '.opencode', name));
  }
  fs.writeFileSync(path.join(cwd, 'dot.png'), PICTURE);
  const { system, tools, results, pictures } = await runOpenCode(cwd, [
    ['read', { filePath: 'add.js' }],
    ['edit', { filePath: 'add.js', oldString: 'a - b', newString: 'a + b' }],
    ['bash', { command: 'node test.js' }],
    ['write', { filePath: '.env', content: 'A=1' }],
    ['bash', { command: 'echo A=1 > .env' }],
    ['bash', { command: 'touch made && git push' }],
    ['write', { filePath: 'a.lock', content: '' }],
    ['grep', { pattern: 'passed' }],
    ['read', { filePath: 'dot.png' }],
  ]);
  assert.match(system, /Your tools run in a sandbox/);
  const bash = tools.filter(({ name }) => name === 'bash');
  assert.deepEqual(
    bash.map(({ parameters }) => parameters.required),
    [['command']],
  );
  assert.match(bash[0].parameters.properties.background.description, /bash-status/);
  assert.ok(tools.some(({ name }) => name === 'get-preview-url'));
  assert.match(results[0], /^1: module/);
  assert.equal(results[2], 'passed');
  for (const index of [3, 4]) assert.match(results[index], /write refused: .*\.env/);
  for (const index of [5, 6]) assert.match(results[index], /rule which prevents/);
  assert.equal(pictures, 1);
  assert.match(results[7], /^test\.js:1:/);
  assert.deepEqual(
    ['.env', 'made', 'a.lock'].filter((name) => exists(cwd, name)),
    [],
  );
});

test("if the plugin does not load, OpenCode's own tools are denied, until it is uninstalled", async () => {
  const cwd = makeFolder({ note: 'private' });
  const steps = [
    ['bash', { command: 'touch made', description: 'a' }],
    ['write', { filePath: `${cwd}/written`, content: '' }],
    ['read', { filePath: `${cwd}/note` }],
  ];
  writeFiles(folder, {
    'opencode.json': read(folder, 'opencode.json').replace('/dist/', '/gone/dist/'),
  });
  for (const result of (await runOpenCode(cwd, steps)).results)
    assert.match(result, /rule which prevents|unavailable tool/);
  assert.deepEqual(fs.readdirSync(cwd), ['.git', 'note']);
  await runOnHost([process.execPath, cliPath, 'opencode', 'uninstall']);
  await runOpenCode(cwd, steps);
  assert.deepEqual(fs.readdirSync(cwd), ['.git', 'made', 'note', 'written']);
});
