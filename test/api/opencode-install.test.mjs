import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import plugin from '@qiming/sandbox-native/opencode';
import { parse } from 'jsonc-parser';
import { exists, failureOf, makeFolder, read, setHostEnv, writeFiles } from './support/fixture.mjs';
import { cliPath, runOnHost } from './support/processes.mjs';

const CONFIG = `{\r\n\t// 我的设置\r\n\t"plugin": [\r\n\t\t"other" // keep\r\n\t],\r\n\t"permission": { "bash": "ask" },\r\n}\r\n`;

function setUpConfig(t, files) {
  const folder = path.join(makeFolder(), 'opencode');
  writeFiles(folder, files);
  setHostEnv(t, { XDG_CONFIG_HOME: path.dirname(folder) });
  const cli = async (...args) => {
    const { code, stdout } = await runOnHost(
      [process.execPath, cliPath, 'opencode', ...args, '--json'],
      { cwd: makeFolder() },
    );
    return { code, ...JSON.parse(stdout) };
  };
  return { folder, cli };
}

test('install keeps comments and entries, and uninstall gives the same bytes back', async (t) => {
  const { folder, cli } = setUpConfig(t, { 'opencode.jsonc': CONFIG });
  const text = () => read(folder, 'opencode.jsonc');
  assert.match((await cli('install', '--dry-run')).diff, /\+.*index\.mjs/);
  assert.deepEqual([text(), (await cli('doctor')).code], [CONFIG, 1]);
  assert.deepEqual([(await cli('install')).changed, (await cli('install')).changed], [true, false]);
  assert.match(text(), /\/\/ 我的设置\r\n.*\/\/ keep/s);
  assert.deepEqual([parse(text()).plugin[0], parse(text()).permission.bash], ['other', 'ask']);
  assert.equal((await cli('doctor')).ok, true);
  await cli('uninstall');
  assert.deepEqual([text(), fs.readdirSync(folder)], [CONFIG, ['opencode.jsonc']]);
});

test('uninstall keeps what the user has changed since', async (t) => {
  const { folder, cli } = setUpConfig(t, { 'opencode.json': CONFIG });
  await cli('install');
  writeFiles(folder, {
    'opencode.json': read(folder, 'opencode.json').replace('"ask"', '"deny" /* now */'),
  });
  await cli('uninstall');
  const [text, errors] = [read(folder, 'opencode.json'), []];
  const { plugin, permission } = parse(text, errors, { allowTrailingComma: true });
  assert.deepEqual([plugin, permission, errors], [['other'], { bash: 'deny' }, []]);
  assert.match(text, /我的设置.*keep.*now/s);
});

test('a config that was not there goes again, and a bad one is left alone', async (t) => {
  const { folder, cli } = setUpConfig(t, {});
  await cli('install');
  assert.ok(exists(folder, 'opencode.json'));
  await cli('uninstall');
  assert.deepEqual(fs.readdirSync(folder), []);
  writeFiles(folder, { 'opencode.json': '{ "a": 1，"b": 2 }' });
  assert.match((await cli('install')).error.message, /line 1 .*must be ASCII/);
  assert.equal(read(folder, 'opencode.json'), '{ "a": 1，"b": 2 }');
});

async function startPlugin(t, files, options = { node: process.execPath }) {
  const directory = makeFolder(files);
  const hooks = await plugin({ directory, worktree: '/' }, options);
  t.after(() => hooks.dispose());
  const bash = async (command, sessionID = 's', more = {}) => {
    const context = { sessionID, abort: new AbortController().signal, ask: async () => {} };
    return (await hooks.tool.bash.execute({ command, ...more }, context)).output;
  };
  return { directory, hooks, bash };
}

test('each session has a sandbox of its own, until it is deleted', async (t) => {
  const { hooks, bash } = await startPlugin(t, {});
  const [first, second] = [await bash('echo $TMPDIR', 'a'), await bash('echo $TMPDIR', 'b')];
  await hooks.event({ event: { type: 'session.deleted', properties: { info: { id: 'a' } } } });
  assert.deepEqual([exists(first), exists(second)], [false, true]);
});

test("sandbox.json is followed, and no command can write it or OpenCode's own files", async (t) => {
  const text = '\uFEFF{ // short\r\n "shell": { "maxOutputLines": 4, }, }';
  const { directory, bash } = await startPlugin(t, { '.opencode/sandbox.json': text });
  assert.match(await bash('seq 9'), /^1\n2\n\[.*\]\n8\n9$/);
  await bash(
    'mkdir sub; for f in .opencode/sandbox.json opencode.json sub/opencode.jsonc other; do echo {} > $f; done; mv .opencode x',
  );
  assert.deepEqual(fs.readdirSync(directory, { recursive: true }).sort(), [
    '.opencode',
    '.opencode/sandbox.json',
    'other',
    'sub',
  ]);
  assert.equal(read(directory, '.opencode/sandbox.json'), text);
});

test("a project's file cannot loosen the user's policy", async (t) => {
  setUpConfig(t, { 'sandbox.json': '{ "shell": { "allowWorkdirOutsideProject": false } }' });
  const rules = await startPlugin(t, { '.opencode/sandbox.json': '{ "denyWrite": [] }' });
  assert.match(
    (await failureOf(rules.bash('true'))).message,
    /sandbox.json: denyWrite: unknown option/,
  );
  const outside = await startPlugin(t, {
    '.opencode/sandbox.json': '{ "shell": { "allowWorkdirOutsideProject": true } }',
  });
  assert.match(
    (await failureOf(outside.bash('pwd', 's', { workdir: '/tmp' }))).message,
    /outside the project/,
  );
});

test('without its worker the plugin still loads, and its tools fail', async (t) => {
  const { hooks, bash } = await startPlugin(t, {}, { node: '/nowhere/node' });
  assert.match((await failureOf(bash('true'))).message, /ENOENT.*\n.*opencode doctor/);
  const system = [];
  await hooks['experimental.chat.system.transform']({}, { system });
  assert.match(system[0], /do not work/);
});

test('install goes where the plugins are, and uninstall finds it there', async (t) => {
  const plain = '{ "plugin": ["file:///other/dist/opencode/index.mjs"] }';
  const { folder, cli } = setUpConfig(t, { 'opencode.json': plain, 'opencode.jsonc': '{}' });
  await cli('install');
  assert.equal(parse(read(folder, 'opencode.json')).plugin.length, 2);
  writeFiles(folder, { 'opencode.jsonc': '{ "plugin": [] }' });
  await cli('uninstall');
  assert.equal(read(folder, 'opencode.json'), plain);
});

test('install replaces the locks of an earlier release, and locks the rules of OpenCode 2', async (t) => {
  const own = { action: 'shell', resource: '*', effect: 'allow' };
  const earlier = { permission: { 'bash**': 'deny', 'edit**': 'deny' }, permissions: [own] };
  const { folder, cli } = setUpConfig(t, {
    'opencode.json': JSON.stringify(earlier),
    'plugins/other.js': '',
  });
  assert.match((await cli('install')).diff, /\+export default definePlugin/);
  const config = parse(read(folder, 'opencode.json'));
  assert.deepEqual(config.permission, { '***': 'deny' });
  assert.deepEqual(config.permissions, [own, { action: '***', resource: '*', effect: 'deny' }]);
  assert.equal((await cli('doctor')).ok, true);
  fs.rmSync(path.join(folder, 'plugins/qiming-sandbox/server.mjs'));
  assert.deepEqual([(await cli('doctor')).ok, (await cli('install')).changed], [false, true]);
  await cli('uninstall');
  assert.deepEqual(parse(read(folder, 'opencode.json')), { permission: {}, permissions: [own] });
  assert.deepEqual(fs.readdirSync(path.join(folder, 'plugins')), ['other.js']);

  const { hooks } = await startPlugin(t, {});
  await hooks.config(earlier);
  assert.deepEqual(earlier.permission, {});
  await assert.rejects(hooks['tool.execute.before']({ tool: 'shell' }), /outside the sandbox/);
  await hooks['tool.execute.before']({ tool: 'bash' });
});
