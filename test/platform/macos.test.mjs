// Nothing of macOS runs here. Its back end is compiled for it, and run on Linux with stand-ins for
// Apple's own calls: that tries the helpers, the proxy and the limits, not Seatbelt.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { ADDON, HELPER } from '../../config/build/binaries.mjs';
import { crossBuild, TARGETS } from '../../config/build/cross.mjs';
import { fromRoot, outputOf } from '../../config/build/shared.mjs';
import { skipUnless } from '../api/support/machine.mjs';
import { assertPassed, stageFor } from './support/other-systems.mjs';

const skip = skipUnless(
  outputOf(process.env.ZIG || 'zig', ['version']),
  'zig is not on PATH or in ZIG',
);

for (const [name, processor] of [
  ['darwin-arm64', 0x0100000c],
  ['darwin-x64', 0x01000007],
]) {
  test(`the addon and the helper compile and link for ${name} with no warning`, { skip }, () => {
    const folder = crossBuild(name, TARGETS[name]);
    assert.ok(folder);
    for (const file of [ADDON, HELPER]) {
      assert.equal(fs.readFileSync(path.join(folder, file)).readUInt32LE(4), processor, file);
    }
    // The addon's linker lets any name through, for Node's sake.
    const missing = outputOf('llvm-nm', ['--undefined-only', path.join(folder, ADDON)]);
    assert.match(missing, /_napi_/);
    assert.doesNotMatch(missing, /_qs_/);
  });
}

describe('the macOS back end on Linux', () => {
  const folder = stageFor('darwin-on-linux', {
    system: 'darwin',
    cc: ['gcc'],
    cxx: ['g++'],
    flags: ['-D_GNU_SOURCE', '-fPIC', '-fvisibility=hidden'],
    addon: () => ['-shared', '-lstdc++'],
    helper: ['-Wl,--wrap=main'],
    standIns: {
      'native/os/darwin/apple.c': 'test/platform/darwin/host.c',
      'native/helper/darwin/apple.c': 'test/platform/darwin/helper.c',
    },
  });
  const env = { PATH: process.env.PATH, HOME: folder, QIMING_TEST_WITHOUT_SEATBELT: '1' };
  const node = (...args) =>
    spawnSync(process.execPath, args, { cwd: folder, env, encoding: 'utf8' });

  test('the probe finds that nothing is confined, and no command runs', () => {
    const { status, stderr } = node('dist/cli/main.js', 'run', '--no-settings', '--', 'touch made');
    assert.equal(status, 125);
    assert.match(stderr, /Seatbelt does not work here: a self-test command was not confined/);
    assert.ok(!fs.existsSync(path.join(folder, 'made')));
  });

  test('its probe, its profiles and its check of git work', () => {
    fs.cpSync(fromRoot('test/platform/darwin'), path.join(folder, 'test/platform/darwin'), {
      recursive: true,
    });
    assertPassed(node('--test-reporter=tap', 'test/platform/darwin/staged.mjs').stdout, 26);
  });

  for (const [name, least] of [
    ['any-system-commands', 17],
    ['any-system-rules', 3],
    ['any-system-undo', 1],
    ['any-system-secrets', 1],
    ['any-system-shell', 2],
  ]) {
    test(`once the probe is told otherwise, ${name} passes`, () => {
      fs.writeFileSync(path.join(folder, 'build/Release', `${HELPER}.pretends`), '');
      assertPassed(node('--test-reporter=tap', `test/api/${name}.test.mjs`).stdout, least);
    });
  }
});
