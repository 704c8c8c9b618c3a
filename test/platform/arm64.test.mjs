import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fromRoot, outputOf } from '../../config/build/shared.mjs';
import { skipUnless } from '../api/support/machine.mjs';
import { scratchFolder } from '../api/support/scratch.mjs';

const [CC, CXX, AR] = ['gcc', 'g++', 'ar'].map((tool) => `aarch64-linux-gnu-${tool}`);
const EM_AARCH64 = 183;
const skip = skipUnless(outputOf(CXX, ['--version']), `${CXX} is not installed`);

test('the addon and the helper compile for arm64 with no warning', { skip }, () => {
  const copy = scratchFolder();
  for (const part of ['package.json', 'binding.gyp', 'config', 'deps', 'native']) {
    fs.cpSync(fromRoot(part), path.join(copy, part), { recursive: true });
  }
  fs.symlinkSync(fromRoot('node_modules'), path.join(copy, 'node_modules'));

  const env = { ...process.env, CC, CXX, AR, npm_config_arch: 'arm64', QIMING_WERROR: '1' };
  const options = { cwd: copy, env, encoding: 'utf8' };
  const { status, stderr } = spawnSync(process.execPath, ['config/build/native.mjs'], options);
  assert.ok(status === 0, stderr);
  for (const name of ['qiming_sandbox.node', 'qiming-sandbox-helper']) {
    const binary = fs.readFileSync(path.join(copy, 'build/Release', name));
    assert.equal(binary.readUInt16LE(18), EM_AARCH64, name);
  }
});
