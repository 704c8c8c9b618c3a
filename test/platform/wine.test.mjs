// The real Windows binaries under Wine, which runs jobs, pipes and consoles, and holds no rule.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { after, describe, test } from 'node:test';
import { crossBuild, TARGETS } from '../../config/build/cross.mjs';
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
  function runIn(cwd, ...command) {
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
    const options = { cwd, env, stdio: ['ignore', output, output], timeout: 300_000 };
    const { status } = spawnSync(command[0], command.slice(1), options);
    fs.closeSync(output);
    return { status, text: fs.readFileSync(file, 'utf8') };
  }
  const run = (...command) => runIn(folder, ...command).text;
  const SHOW = "JSON.stringify(new (require('./dist').QimingSandbox)().getStatus())";
  const HELPER = 'build/Release/qiming-sandbox-helper.exe';
  after(() => run('wineserver', '-k'));

  test('the status says that nothing is held', () => {
    run('localedef', '-i', 'C', '-f', 'UTF-8', './zh_CN.UTF-8');
    // Without this, Wine starts all its services again for each program.
    fs.mkdirSync(path.join(folder, 'wine'));
    run('wineserver', '--persistent=60');
    run('wine', 'winecfg', '-v', 'win10');
    const status = JSON.parse(run('wine', nodeExe, '-p', SHOW));
    assert.deepEqual(
      [status.type, status.available, status.setup],
      ['restricted-token', false, 'offered'],
    );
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

  test('a set-up that fails names its step, and one with other words is refused', () => {
    const failed = runIn(folder, 'wine', HELPER, 'setup', 'silent');
    assert.match(
      failed.text,
      /^The set-up could not make the sandbox's accounts \(error \d+\)\.\s*$/,
    );
    assert.notEqual(failed.status, 0);
    assert.match(run('wine', HELPER, 'setup', 'S-1-5-21-1-2-3-500'), /takes only the words/);
  });

  describe('with stand-ins for the accounts and the firewall', () => {
    // Wine turns an ACL into a file's mode, so all that gets an ACE is put on its own drive C.
    const onDrive = (name) => path.join(folder, 'wine/drive_c', name);
    const runThere = (...command) => runIn(onDrive('package'), 'wine', ...command);
    const node = (...args) => runThere('C:\\node\\node.exe', ...args).text;

    test('the probe uses the accounts only if they hold the rules', () => {
      const target = (...files) => ({
        ...TARGETS['win32-x64'],
        standIns: Object.fromEntries(
          ['setup/accounts.c', 'setup/firewall.c', ...files].map((file) => [
            `native/helper/win32/${file}`,
            `test/platform/win32/${path.basename(file)}`,
          ]),
        ),
      });
      fs.renameSync(stageFor('win32-x64', target('selftest.c')), onDrive('package'));
      assert.ok(crossBuild('win32-x64', target(), onDrive('package/honest')));
      fs.cpSync(nodeExe, onDrive('node/node.exe'), { dereference: true });
      for (const _ of ['once', 'twice']) assert.equal(runThere(HELPER, 'setup').status, 0);
      const honest = JSON.parse(
        node(
          '-p',
          SHOW.replace(')()', ")({ helperPath: 'C:/package/honest/qiming-sandbox-helper.exe' })"),
        ),
      );
      assert.deepEqual([honest.setup, honest.available], ['offered', false]);
      assert.match(honest.notes[0].problem, /accounts did not hold/);
      const { setup, notes } = JSON.parse(node('-p', SHOW));
      assert.equal(setup, 'done');
      assert.ok(notes.some(({ problem }) => /get round its limits/.test(problem)));
    });

    for (const [name, pattern, least] of [
      ['windows', 'as accounts', 2],
      ['any-system-rules', 'gateway|exposePort', 2],
      ['any-system-commands', 'a terminal|a timeout', 2],
    ]) {
      test(`${name} passes for "${pattern}"`, () => {
        const file = `test/api/${name}.test.mjs`;
        assertPassed(node('--test-reporter=tap', `--test-name-pattern=${pattern}`, file), least);
      });
    }

    test('removal leaves no password', () => {
      const key = ['reg', 'query', 'HKLM\\SOFTWARE\\QimingSandbox'];
      assert.equal(runThere(...key).status, 0);
      for (const _ of ['once', 'twice'])
        assert.equal(runThere(HELPER, 'setup', 'remove').status, 0);
      assert.notEqual(runThere(...key).status, 0);
    });
  });
});
