// What spawnProcess makes readable, and what it does not.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { failureOf, home, makeFolder, setUp, writeFiles } from './support/fixture.mjs';
import { cliPath, runOnHost } from './support/processes.mjs';

/** Prints those of its arguments that it can read. */
const PROBE = `console.log(process.argv.slice(2).filter((file) => {
  try { return require('fs').readFileSync(file); } catch {}
}).map((file) => require('path').basename(file)).join())`;

const manifest = (name, ...needs) =>
  JSON.stringify({ name, dependencies: Object.fromEntries(needs.map((it) => [it, '*'])) });

function link(target, place) {
  fs.mkdirSync(path.dirname(place), { recursive: true });
  fs.symlinkSync(target, place);
}

/** An app with an engine installed, and the files that a probe tries. */
function makeApp() {
  const app = makeFolder({
    'package.json': manifest('app', 'engine', 'other'),
    'app.txt': 'x',
    'node_modules/engine/package.json': manifest('engine', '@scope/needed', 'absent'),
    'node_modules/engine/dist/package.json': '{ "name": "inner" }',
    'node_modules/engine/dist/cli.js': `#!/usr/bin/env node\nrequire('@scope/needed'); ${PROBE}`,
    'node_modules/engine/own.txt': 'x',
    'node_modules/@scope/needed/package.json': manifest('@scope/needed', 'deep', 'engine'),
    'node_modules/@scope/needed/index.js': 'require("deep")',
    'node_modules/deep/index.js': '',
    'node_modules/other/other.txt': 'x',
  });
  link('../engine/dist/cli.js', `${app}/node_modules/.bin/engine`);
  const files = ['app.txt', 'node_modules/engine/own.txt', 'node_modules/other/other.txt'];
  const cli = `${app}/node_modules/engine/dist/cli.js`;
  return { app, cli, files: files.map((file) => `${app}/${file}`) };
}

function setUpPrograms(t) {
  const context = setUp(t);
  const start = ([file, ...args], sandbox, env) =>
    context.sandbox
      .spawnProcess(file, args, { cwd: context.workspace, sandbox, env })
      .on('error', () => {}).result;
  async function printed(...args) {
    const { exitCode, stdout, stderr } = await start(...args);
    assert.equal(exitCode, 0, stderr);
    return stdout.trim();
  }
  return { ...context, start, printed };
}

test('an installed program reads its package and what that needs, and no more of the app', async (t) => {
  const { printed, run, workspace } = setUpPrograms(t);
  const { app, cli, files } = makeApp();
  const bin = `${app}/node_modules/.bin`;
  for (const command of [
    [cli],
    [`${bin}/engine`],
    [path.relative(workspace, cli)],
    ['node', cli],
    [process.execPath, '--no-warnings', '--title', 'engine', `${bin}/engine`],
  ]) {
    assert.equal(await printed([...command, ...files]), 'own.txt', command.join(' '));
  }
  const env = { PATH: `${bin}:${process.env.PATH}` };
  assert.equal(await printed(['engine', ...files], {}, env), 'own.txt');
  assert.notEqual((await run(['node', cli])).exitCode, 0, 'other commands get none of it');
});

test('the package stays read-only', async (t) => {
  const { start } = setUpPrograms(t);
  const app = makeFolder({ 'package.json': manifest('app'), run: '#!/bin/sh\ntouch made "$0"' });
  const { violations, changes } = await start([`${app}/run`]);
  assert.deepEqual([violations.length, changes.length], [1, 1]);
});

test("pnpm's symlinks and shell scripts lead to the package", async (t) => {
  const { printed } = setUpPrograms(t);
  const store = 'node_modules/.pnpm';
  const app = makeFolder({
    'node_modules/.bin/engine':
      '#!/bin/sh\nbasedir=$(dirname "$0")\nexec node "$basedir/../engine/cli.js" "$@"',
    [`${store}/engine@1/node_modules/engine/package.json`]: manifest('engine', 'needed'),
    [`${store}/engine@1/node_modules/engine/cli.js`]: 'require("needed")',
    [`${store}/needed@1/node_modules/needed/index.js`]: 'console.log("loaded")',
  });
  link('.pnpm/engine@1/node_modules/engine', `${app}/node_modules/engine`);
  link('../../needed@1/node_modules/needed', `${app}/${store}/engine@1/node_modules/needed`);
  assert.equal(await printed([`${app}/node_modules/.bin/engine`]), 'loaded');
});

test('a package with hundreds of dependencies starts', async (t) => {
  const names = Array.from({ length: 990 }, (_, index) => `p${index}`);
  const app = makeFolder({
    ...Object.fromEntries(names.map((name) => [`node_modules/${name}/index.js`, ''])),
    'node_modules/engine/package.json': manifest('engine', ...names),
    'node_modules/engine/cli.js': 'require("p0"); require("p989"); console.log("loaded")',
  });
  const cli = `${app}/node_modules/engine/cli.js`;
  assert.equal(await setUpPrograms(t).printed(['node', cli]), 'loaded');
});

test('a manifest with a huge list of missing dependencies does not stop the start', async (t) => {
  const { printed, workspace } = setUpPrograms(t);
  const names = Array.from({ length: 70_000 }, (_, index) => `p${index}`);
  const dependencies = Object.fromEntries(names.map((name) => [name, '*']));
  writeFiles(workspace, {
    'package.json': JSON.stringify({ dependencies }),
    'main.js': 'console.log("started")',
  });
  assert.equal(await printed(['node', 'main.js']), 'started');
});

test('a Python script reads its project, and a program its virtual environment', async (t) => {
  const { printed, start } = setUpPrograms(t);
  const project = makeFolder({
    'pyproject.toml': '',
    'src/main.py': 'import beside, installed',
    'src/beside.py': 'print("beside")',
  });
  const venv = makeFolder();
  await runOnHost(['/usr/bin/python3', '-m', 'venv', '--without-pip', venv]);
  const [version] = fs.readdirSync(`${venv}/lib`);
  writeFiles(venv, {
    [`lib/${version}/site-packages/installed.py`]: 'print("installed")',
    'bin/server': `#!${venv}/bin/python\nimport installed`,
  });
  const python = `${venv}/bin/python`;
  assert.equal(await printed([python, '-u', `${project}/src/main.py`]), 'beside\ninstalled');
  assert.equal(await printed([python, '-m', 'installed']), 'installed');
  assert.equal(await printed([`${venv}/bin/server`]), 'installed');
  const denied = start([python, '-m', 'installed'], { denyRead: ['~'] });
  assert.notEqual(await denied.then(({ exitCode }) => exitCode, String), 0);
});

test('a script in no package opens only itself, even if the home folder is one', async (t) => {
  const { printed, start } = setUpPrograms(t);
  writeFiles(home, { 'package.json': manifest('home'), 'probe.js': PROBE, 'diary.txt': 'x' });
  t.after(() => fs.rmSync(`${home}/package.json`));
  const files = [`${home}/diary.txt`, `${home}/probe.js`];
  assert.equal(await printed(['node', `${home}/probe.js`, ...files]), 'probe.js');
  for (const command of [
    ['node', '-e', 'fs.readFileSync(process.argv[1])'],
    ['sh', '-ec', 'cat "$0"'],
    ['cat'],
  ]) {
    assert.notEqual((await start([...command, files[0]])).exitCode, 0, 'data is not a script');
  }
});

test('denyRead wins, over the package, a file in it and a dependency', async (t) => {
  const { printed, start } = setUpPrograms(t);
  const { app, cli, files } = makeApp();
  for (const entry of [files[1], '**/own.txt']) {
    assert.equal(await printed([cli, ...files], { denyRead: [entry] }), '', entry);
  }
  const { stderr } = await start([cli], { denyRead: [`${app}/node_modules/deep`] });
  assert.match(stderr, /(Cannot find module|EACCES).*deep/);
  for (const entry of [app, '~']) {
    const error = await failureOf(start(['node', cli], { denyRead: [entry] }));
    assert.deepEqual([error.code, /denyRead/.test(error.message)], ['PERMISSION_DENIED', true]);
  }
});

test('a symlink that a command could have made opens nothing', async (t) => {
  const { printed, start, output, sandbox, workspace } = setUpPrograms(t);
  const { cli, files } = makeApp();
  await output(['ln', '-s', cli, 'engine']);
  const earlier = makeFolder();
  await sandbox.execute(`sleep 0.02; ln -s ${cli} engine`, earlier);
  for (const command of [['./engine'], ['node', `${workspace}/engine`], [`${earlier}/engine`]]) {
    const error = await failureOf(start(command));
    assert.equal(error.code, 'PERMISSION_DENIED');
    assert.match(error.message, /symlink .*engine, which a command may have made.*cli\.js$/);
  }
  const own = makeFolder();
  link(cli, `${own}/engine`);
  assert.equal(await printed([`${own}/engine`, ...files]), 'own.txt');
});

test("a script in the workspace gets installed dependencies, and nothing else by its files' word", async (t) => {
  const { sandbox, outside } = setUp(t);
  const top = makeFolder({
    'package.json': manifest('top'),
    'top.txt': 'x',
    'node_modules/hoisted/hoisted.txt': 'x',
    'sibling/sibling.txt': 'x',
    'project/probe.js': PROBE,
  });
  const workspace = `${top}/project`;
  link('../sibling', `${top}/node_modules/sibling`);
  link(outside, `${workspace}/node_modules/planted`);
  const files = ['top.txt', 'node_modules/hoisted/hoisted.txt', 'sibling/sibling.txt'];
  const command = ['node', `${workspace}/probe.js`, `${outside}/note`];
  command.push(...files.map((file) => `${top}/${file}`));
  const probe = async () =>
    (await sandbox.spawnProcess(command[0], command.slice(1), { cwd: workspace }).result).stdout;
  assert.equal(await probe(), '\n');
  const names = ['hoisted', 'sibling', 'planted', '..', '../sibling', '@a/../../sibling'];
  writeFiles(workspace, { 'package.json': manifest('project', ...names) });
  assert.equal(await probe(), 'hoisted.txt\n');
});

test('run --program opens the package, and sets no timeout', async () => {
  const { cli, files } = makeApp();
  const run = (...args) => runOnHost([process.execPath, cliPath, ...args], { cwd: makeFolder() });
  assert.equal((await run('run', '--program', '--', cli, ...files)).stdout, 'own.txt\n');
  assert.notEqual((await run('run', '--', 'node', cli)).code, 0);
  await run('config', 'set', 'resources.timeout', '0.05');
  assert.equal((await run('run', '--', 'sleep', '600')).code, 124);
  assert.equal((await run('run', '--program', '--', 'sleep', '0.3')).code, 0);
});
