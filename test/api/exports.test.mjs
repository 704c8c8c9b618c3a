import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import {
  DEFAULT_CONFIG,
  findWorkspace,
  QimingSandbox,
  Sandbox,
  SandboxConfigManager,
  SandboxError,
  SandboxErrorCode,
} from '@qiming/sandbox-native';
import { makeFolder } from './support/fixture.mjs';
import { node, runOnHost } from './support/processes.mjs';

test('require and import give the same things', () => {
  const required = createRequire(import.meta.url)('@qiming/sandbox-native');
  assert.deepEqual(
    { ...required },
    {
      DEFAULT_CONFIG,
      findWorkspace,
      QimingSandbox,
      Sandbox,
      SandboxConfigManager,
      SandboxError,
      SandboxErrorCode,
    },
  );
  assert.equal(SandboxErrorCode.TIMEOUT, 'TIMEOUT');
});

test('DEFAULT_CONFIG is a valid config, frozen at every depth', async () => {
  assert.throws(() => DEFAULT_CONFIG.commandPolicy.list.push('rm'), TypeError);
  await new QimingSandbox().initialize(DEFAULT_CONFIG);
});

test('a running command keeps Node alive, and an idle sandbox does not', async () => {
  const program = `
    globalThis.sandbox = new (require('@qiming/sandbox-native').QimingSandbox)();
    sandbox.execute('sleep 0.1; echo ran', process.argv[1]).then((r) => console.log(r.stdout.trim()));`;
  const { code, stdout } = await runOnHost(node(program, makeFolder()));
  assert.deepEqual([code, stdout], [0, 'ran\n']);
});
