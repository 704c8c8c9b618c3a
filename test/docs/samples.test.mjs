// Runs each sample as it is printed. A sample with no entry in SAMPLES fails.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { fromRoot, readJson, tool } from '../../config/build/shared.mjs';
import { exists, makeFolder, writeFiles } from '../api/support/fixture.mjs';
import { runOnHost, until } from '../api/support/processes.mjs';
import { launch, makeApp, SWITCHES } from '../electron/support.mjs';
import { installed } from '../programs.mjs';
import { PAGES, samplesOf } from './pages.mjs';

const NAME = '@qiming/sandbox-native';
const PROJECT = {
  'package.json': '{ "scripts": { "test": "echo tested" } }',
  '.npmrc': 'offline=true\naudit=false\n',
  'server.js': 'console.log("serving")',
  Makefile: 'app:\n\tcp /bin/true app\n',
};

/** A project that has this checkout installed. */
function makeProject(files) {
  const project = makeFolder({ ...PROJECT, ...files });
  for (const folder of ['@qiming', '.bin'])
    fs.mkdirSync(`${project}/node_modules/${folder}`, { recursive: true });
  fs.symlinkSync(fromRoot(), `${project}/node_modules/${NAME}`);
  for (const [name, file] of Object.entries(readJson('package.json').bin)) {
    fs.symlinkSync(fromRoot(file), `${project}/node_modules/.bin/${name}`);
  }
  return project;
}

const envIn = (cwd) => ({
  ...process.env,
  HOME: makeFolder(),
  PATH: `${cwd}/node_modules/.bin:${process.env.PATH}`,
});

async function printedBy(command, cwd) {
  const { code, stdout, stderr } = await runOnHost(command, { cwd, env: envIn(cwd) });
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

/** `shown` is printed after the sample has run. The names that samples take for granted are global. */
const script =
  (shown, expected, app = makeProject) =>
  async (code) => {
    const [folder, project] = [app(), makeFolder(PROJECT)];
    const source = `
    import * as api from '${NAME}';
    Object.assign(globalThis, api, { project: '${project}', sandbox: new api.QimingSandbox() });
    ${code.replace('/home/li/app', project)}
    console.log(${shown});`;
    writeFiles(folder, { 'sample.mjs': source });
    assert.match(await printedBy([process.execPath, 'sample.mjs'], folder), expected);
  };

const shell =
  (expected, flags = '-ec') =>
  async (code) =>
    assert.match(await printedBy(['bash', flags, code], makeProject()), expected);

/** These build and test the project itself. test/slow/new-root.test.mjs runs the first two. */
function projectScripts(code) {
  for (const line of code.trim().split('\n')) {
    assert.ok(readJson('package.json').scripts[/^npm (?:run )?(\w+)/.exec(line)[1]], line);
  }
}

const needs = (what) => async (code, t) => {
  await printedBy(['bash', '-nc', code], makeFolder());
  t.skip(`it needs ${what}, so only its syntax is checked`);
};

async function quickStart(_, t) {
  const [main, page] = samplesOf('docs/electron.md');
  const running = await launch(t, makeApp({ 'main.js': main, 'index.html': page }));
  const title = () =>
    running.app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].getTitle());
  await until(async () => (await title()) === 'hello');
}

async function mergedBridge(code, t) {
  const [main, page] = samplesOf('docs/electron.md');
  const own = main.replace(`${NAME}/preload`, './preload.js');
  const app = makeApp({ 'main.js': own, 'index.html': page, 'merged.ts': code });
  fs.symlinkSync(fromRoot('node_modules/electron'), `${app}/node_modules/electron`);
  await printedBy(
    [tool('tsc'), '--strict', '--noEmit', '--skipLibCheck', '--module', 'node16', 'merged.ts'],
    app,
  );
  const options = { bundle: true, external: ['electron'], outfile: `${app}/preload.js` };
  await createRequire(`${installed('bundlers')}/`)('esbuild').build({
    entryPoints: [`${app}/merged.ts`],
    ...options,
  });
  const running = await launch(t, app);
  assert.equal(await running.page.evaluate(() => typeof window.electron.openFile), 'function');
}

function exampleWithPlaywright() {
  const app = makeApp();
  for (const name of ['electron', 'playwright-core']) {
    fs.symlinkSync(fromRoot('node_modules', name), `${app}/node_modules/${name}`);
  }
  return app;
}

const accessArguments = (code) =>
  script(
    'fs.readdirSync(process.env.HOME + "/out")',
    /report\.pdf/,
  )(`import fs from 'node:fs';
    import { createTools } from '${NAME}/tools';
    fs.mkdirSync(process.env.HOME + '/out');
    fs.writeFileSync(project + '/report.pdf', '');
    sandbox.onAsk = () => 'allow';
    const tools = createTools({ workspace: project, sandbox });
    await tools.call('bash', ${code});
    await tools.close();`);

async function mcpConfig(code, t) {
  const project = makeProject();
  const server = JSON.parse(code.replace('/home/li/app', project)).mcpServers.sandbox;
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ ...server, env: envIn(project) }));
  t.after(() => client.close());
  assert.equal((await client.listTools()).tools.length, 14);
}

async function openCodeOptions(code) {
  const check = async (text) => {
    const project = makeProject({ '.opencode/sandbox.json': text });
    const doctor = 'DOCKER_SOCKET=$PWD/absent qiming-sandbox opencode doctor || true';
    return printedBy(['bash', '-c', doctor], project);
  };
  assert.doesNotMatch(await check(code), /maxOutputLine/);
  assert.match(await check(code.replace('maxOutputLines', 'maxOutputLine')), /maxOutputLine\b/);
}

async function portableRuntime(code) {
  const project = makeFolder({ 'package.json': '{}' });
  const env = { ...process.env, HOME: os.userInfo().homedir }; // for npm's own settings
  await runOnHost(['bash', '-c', `${code.trim()} --prefer-offline --ignore-scripts --no-audit`], {
    cwd: project,
    env,
  });
  for (const [name, version] of Object.entries(readJson('package.json').peerDependencies)) {
    assert.ok(exists(project, 'node_modules', name) && code.includes(`${name}@${version}`), name);
  }
}

const README = [
  projectScripts,
  script('exitCode, violations', /^0 \[\]$/m),
  // `mcp` serves until its input ends, which is at once.
  shell(/tested.*held/s),
];

const SAMPLES = {
  'README.md': README,
  'README.zh-CN.md': README,
  'docs/api.md': [script('stdout', /^tested$/m), script('exitCode', /^serving\n0$/m)],
  'docs/benchmarks.md': [projectScripts],
  'docs/building.md': [projectScripts],
  'docs/cli.md': [shell(/tested.*denyWrite.*deny default.*held.*pypi\.org/s)],
  'docs/docker.md': [
    needs('a Docker engine that reaches a registry'),
    (_, t) => t.skip('test/platform/checks/docker.mjs runs it, beside an engine'),
  ],
  'docs/electron.md': [
    quickStart,
    quickStart,
    mergedBridge,
    (code) =>
      script(
        '(await sandbox.execute("echo ran", workspace)).stdout, await dispose()',
        /^ran/,
        exampleWithPlaywright,
      )(code.replace("['.']", JSON.stringify(['.', ...SWITCHES]))),
  ],
  'docs/secrets.md': [script('stdout', /^qiming-stand-in-/)],
  'docs/ssh.md': [script('stderr', /not a git repository/)],
  'docs/undo.md': [script('changes[0].kind, restored.length, skipped', /^deleted 1 \[\]$/m)],
  'docs/engines.md': Array(4).fill((_, t) => t.skip('test/agents/recipes.test.mjs runs it')),
  'docs/macos.md': [needs('a Mac and an identity')],
  // The doctor finds no OpenCode here, and so exits with 1.
  'docs/opencode.md': [shell(/opencode\.json/, '-c'), openCodeOptions],
  'docs/portable.md': [
    portableRuntime,
    script('stdout', /^42$/m),
    script('stdout, exitCode', /^hi\n 0$/m),
    shell(/^42$/m),
  ],
  'docs/settings.md': [script('sandbox.getStatus().mode', /^all$/m)],
  'docs/shell.md': [script('shell.cwd', /^8123 in .*\/site$/m)],
  'docs/tools.md': [
    script('output, isError', /apply_patch.*tested.* false$/ms),
    accessArguments,
    mcpConfig,
  ],
};

for (const page of PAGES) {
  for (const [index, code] of samplesOf(page).entries()) {
    test(`${page}, sample ${index + 1}`, (t) => SAMPLES[page][index](code, t));
  }
}
