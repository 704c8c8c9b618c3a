// The real Windows binaries under Wine, which runs jobs, pipes and consoles, and holds no rule.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { after, describe, test } from 'node:test';
import { TARGETS } from '../../config/build/cross.mjs';
import { skipUnless } from '../api/support/machine.mjs';
import { assertPassed, stageFor } from './support/other-systems.mjs';

const nodeExe = process.env.QIMING_WINDOWS_NODE;
const skip = skipUnless(nodeExe, 'QIMING_WINDOWS_NODE does not name a node.exe');

let folder;
test('the addon and the helper compile and link for Windows with no warning', () => {
  folder = stageFor('win32-x64', TARGETS['win32-x64']);
  const helper = fs.readFileSync(path.join(folder, 'build/Release/qiming-sandbox-helper.exe'));
  assert.equal(helper.toString('latin1', 0, 2), 'MZ');
});

describe('under Wine', { skip }, () => {
  /** Returns what it printed. Node cannot write to a pipe of Linux's there. */
  function run(...command) {
    const env = {
      PATH: process.env.PATH,
      HOME: folder,
      WINEPREFIX: path.join(folder, 'wine'),
      QIMING_TEST_UNDER_WINE: '1',
      QIMING_TEST_SEEDS: '2', // Every file call is a round trip to Wine's server.
      WINEDEBUG: '-all',
      WINEDLLOVERRIDES: 'mscoree,mshtml=',
      // Code page 936.
      LOCPATH: folder,
      LC_ALL: 'zh_CN.UTF-8',
    };
    const file = path.join(folder, 'output');
    const output = fs.openSync(file, 'w');
    const options = { cwd: folder, env, stdio: ['ignore', output, output], timeout: 300_000 };
    spawnSync(command[0], command.slice(1), options);
    fs.closeSync(output);
    return fs.readFileSync(file, 'utf8');
  }
  after(() => run('wineserver', '-k'));

  test('the status says that nothing is held', () => {
    run('localedef', '-i', 'C', '-f', 'UTF-8', './zh_CN.UTF-8');
    run('wine', 'winecfg', '-v', 'win10');
    const show = "JSON.stringify(new (require('./dist').QimingSandbox)().getStatus())";
    const status = JSON.parse(run('wine', nodeExe, '-p', show));
    assert.deepEqual([status.type, status.available], ['restricted-token', false]);
    assert.deepEqual(new Set(Object.values(status.enforcement)), new Set(['none']));
  });

  for (const [name, least] of [
    ['any-system-commands', 15],
    ['any-system-rules', 3],
    ['any-system-undo', 1],
    ['any-system-secrets', 1],
    ['any-system-shell', 2],
    ['windows', 7],
  ]) {
    test(`${name} passes`, () => {
      assertPassed(run('wine', nodeExe, '--test-reporter=tap', `test/api/${name}.test.mjs`), least);
    });
  }
});
