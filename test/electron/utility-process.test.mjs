// Which settings each part of an Electron app opens, and that its commands cannot change them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { before, describe, it } from 'node:test';
import { makeApp, scratch } from './support.mjs';
import { electron, reportOf } from './windowless.mjs';

const MAIN = `
  const { app, utilityProcess } = require('electron');
  const { fork, execFileSync } = require('node:child_process');
  const { once } = require('node:events');
  const { Worker } = require('node:worker_threads');
  const { SandboxConfigManager } = require('@qiming/sandbox-native');
  CHANGE;
  const child = __dirname + '/child.js';
  const ask = async (part) => (await once(part, 'message'))[0];
  app.whenReady().then(async () => {
    // It starts before the main process has opened anything.
    const early = await ask(utilityProcess.fork(child));
    const settings = new SandboxConfigManager();
    settings.updateConfig({ filesystem: { denyWrite: ['ruled-out'] } });
    const argv = [settings.path, '--user-data-dir=' + process.env.HOME];
    const cli = __dirname + '/node_modules/@qiming/sandbox-native/dist/cli/main.js';
    const env = { ...process.env, ELECTRON_RUN_AS_NODE: '1' };
    const report = {
      path: settings.path,
      early,
      utility: await ask(utilityProcess.fork(child, argv, { env: { HOME: env.HOME, PATH: env.PATH } })),
    };
    if (process.env.ALL_PARTS) {
      report.worker = await ask(new Worker(child, { argv }));
      report.node = await ask(fork(child, argv, { env }));
      report.userFileExists = require('node:fs').existsSync(env.HOME + '/.config/qiming-sandbox/settings.db');
      execFileSync(process.execPath, [cli, 'config', 'reset'], { env });
      app.setPath('userData', env.HOME + '/later');
      report.moved = await ask(utilityProcess.fork(child, argv));
    }
    console.log(JSON.stringify(report));
    app.exit();
  });`;

const CHILD = `
  const fs = require('node:fs');
  const { dirname } = require('node:path');
  const { QimingSandbox, SandboxConfigManager } = require('@qiming/sandbox-native');
  const port = require('node:worker_threads').parentPort ?? process.parentPort;
  const given = process.argv[2];

  /** Tries to create each file, and returns the names of those that were. */
  async function created(settings, folder, names) {
    const sandbox = new QimingSandbox({ settings, loginPath: false });
    await sandbox.execute(names.map((name) => 'touch ' + name).join(';'), folder);
    await sandbox.cleanup();
    const made = names.filter((name) => fs.existsSync(folder + '/' + name));
    for (const name of made) fs.rmSync(folder + '/' + name);
    return made;
  }

  async function look() {
    const report = {};
    let settings;
    try {
      settings = new SandboxConfigManager();
      report.path = settings.path;
    } catch ({ code, field, message }) {
      report.refusal = { code, field, message };
      settings = new SandboxConfigManager({ path: given });
    }
    if (given) {
      const userData = dirname(dirname(given));
      const names = ['free', 'ruled-out', 'qiming-sandbox/settings.db-wal'];
      report.withSettings = await created(settings, userData, names);
      report.withNone = await created(undefined, userData, names);
    }
    settings.close();
    return report;
  }
  look()
    .catch((error) => ({ error: error.stack }))
    .then((report) => (port ? port.postMessage(report) : process.send(report)));`;

const CREATED = { withSettings: ['free'], withNone: ['free', 'ruled-out'] };

function start(change, env) {
  const HOME = fs.mkdtempSync(path.join(scratch, 'home-'));
  const app = makeApp({ 'main.js': MAIN.replace('CHANGE', change), 'child.js': CHILD });
  return { HOME, ...reportOf([electron, app], { HOME, ...env }) };
}

describe('an app that moved its userData', () => {
  let report;
  before(() => {
    report = start("app.setPath('userData', process.env.HOME + '/我的 data')", { ALL_PARTS: '1' });
  });

  it("gives a utility process the main process's settings, and protects them there", () => {
    assert.equal(report.path, `${report.HOME}/我的 data/qiming-sandbox/settings.db`);
    assert.deepEqual(report.early, { path: report.path });
    assert.deepEqual(report.utility, { path: report.path, ...CREATED });
  });

  for (const [part, name] of [
    ['worker', 'a worker thread'],
    ['node', 'an ELECTRON_RUN_AS_NODE child'],
    ['moved', 'a utility process after userData has moved from the open settings'],
  ]) {
    it(`makes ${name} ask for the path, and protects the settings there`, () => {
      const { refusal, ...rest } = report[part];
      assert.deepEqual(rest, CREATED);
      assert.deepEqual([refusal.code, refusal.field], ['INVALID_CONFIG', 'path']);
      assert.match(refusal.message, /new SandboxConfigManager\(\{ path \}\)/);
    });
  }

  it("leaves the user's own file to the command line, also when Electron runs that", () => {
    assert.equal(report.userFileExists, false);
    assert.ok(fs.existsSync(`${report.HOME}/.config/qiming-sandbox/settings.db`));
  });
});

it('gives a utility process the settings of an app that changed its name', () => {
  const { HOME, path: file, utility } = start("app.setName('Renamed App')");
  assert.equal(file, `${HOME}/.config/Renamed App/qiming-sandbox/settings.db`);
  assert.deepEqual(utility, { path: file, ...CREATED });
});
