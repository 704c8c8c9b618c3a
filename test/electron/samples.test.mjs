// The samples that define the API compile under tsc --strict, and work.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { fromRoot, tool } from '../../config/build/shared.mjs';
import { invoke, launch, makeApp } from './support.mjs';

const MAIN = `
import { type ExecuteResult, QimingSandbox, type SandboxConfig, SandboxConfigManager } from '@qiming/sandbox-native';
const project = process.argv[2];

const sandbox = new QimingSandbox();
if (!sandbox.isAvailable()) console.warn('no sandbox');
const result: ExecuteResult = await sandbox.execute('npm install', project, { networkEnabled: true, memoryLimit: '2g', timeout: 300 });
await sandbox.execute('python script.py', project, { allowRead: [project, '/usr/local/lib'], denyRead: ['~/.ssh'], allowWrite: [project, '/tmp'], denyWrite: ['.env'] });

const manager = new SandboxConfigManager();
const config: SandboxConfig = manager.getConfig();
console.log(config.mode);
manager.updateConfig({ mode: 'all', network: { enabled: true, allowedDomains: ['github.com'] } });
console.log(result.exitCode, manager.getConfig().network.allowedDomains[0]);`;

const PAGE = `
import type {} from '@qiming/sandbox-native/preload';
declare global { interface ElectronBridge { version: number } }
await window.electron.invoke('sandbox:update-config', { network: { enabled: true } });
window.electron.on('sandbox:changed', ({ mode }) => console.log(mode.length, window.electron.version));`;

const REGISTER = `
import { ipcMain } from 'electron';
import { QimingSandbox, SandboxConfigManager } from '@qiming/sandbox-native';
import { registerSandboxIpc } from '@qiming/sandbox-native/electron';
registerSandboxIpc(ipcMain, { sandbox: new QimingSandbox({ settings: new SandboxConfigManager() }) });`;

const app = makeApp({ 'sample.mts': MAIN, 'page.mts': PAGE, 'register.mts': REGISTER });
const types = ['--types', 'node', '--typeRoots', fromRoot('node_modules/@types')];

function compile(...args) {
  const options = ['--strict', '--module', 'node16', '--target', 'es2022', ...types];
  execFileSync(tool('tsc'), [...options, ...args], { cwd: app, stdio: ['ignore', 2, 2] });
}

test('in the main process', () => {
  const [home, project] = ['home', 'project'].map((name) => fs.mkdtempSync(`${app}/${name}-`));
  fs.mkdirSync(`${home}/bin`);
  fs.symlinkSync('/usr/bin/python3', `${home}/bin/python`);
  fs.writeFileSync(`${project}/package.json`, '{}');
  fs.writeFileSync(`${project}/.npmrc`, 'offline=true\naudit=false\n');
  fs.writeFileSync(`${project}/script.py`, 'open("ran", "w")');
  compile('sample.mts');
  const env = { HOME: home, PATH: `${home}/bin:${process.env.PATH}` };
  const printed = execFileSync(process.execPath, ['sample.mjs', project], { cwd: app, env });
  assert.equal(`${printed}`, 'non-main\n0 github.com\n');
  assert(fs.existsSync(`${project}/package-lock.json`) && fs.existsSync(`${project}/ran`));
});

test("in a page, and against Electron's own types", async (t) => {
  compile('page.mts'); // over the example's own page.mjs
  fs.symlinkSync(fromRoot('node_modules/electron'), `${app}/node_modules/electron`);
  compile('register.mts', '--noEmit', '--skipLibCheck');
  const { page } = await launch(t, app);
  await page.getByText('to any site').waitFor();
  assert.equal((await invoke(page, 'sandbox:get-config')).network.enabled, true);
});
