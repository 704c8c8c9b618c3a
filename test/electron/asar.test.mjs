import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import asar from '@electron/asar';
import { fromRoot } from '../../config/build/shared.mjs';
import { checkSecret } from '../api/support/secret-check.mjs';
import { FOR_SECRETS } from '../platform/support/stage.mjs';
import { inMain, invoke, launch, makeApp, run } from './support.mjs';

async function pack(unpack, packages = []) {
  const folder = makeApp();
  for (const part of packages) fs.cpSync(fromRoot(part), `${folder}/${part}`, { recursive: true });
  await asar.createPackageWithOptions(folder, `${folder}.asar`, { unpack });
  return `${folder}.asar`;
}

test('a packed app runs confined commands, with the two binaries unpacked', async (t) => {
  const packed = await pack('{qiming_sandbox.node,qiming-sandbox-helper*}');
  const { page } = await launch(t, packed, { answers: 'deny' });
  assert.match(await run(page, 'echo hello > file; cat file; touch .env'), /^hello\n.*denied/);
  await page.getByText('.env', { exact: true }).first().waitFor();
});

test('a packed app starts the thread for secrets from its archive', async (t) => {
  const packed = await pack('{qiming_sandbox.node,qiming-sandbox-helper*}', FOR_SECRETS);
  let running;
  await checkSecret(t, async (command, config) => {
    running ??= await launch(t, packed, { env: { SSL_CERT_FILE: process.env.SSL_CERT_FILE } });
    const cwd = `${running.userData}/workspace`;
    const execute = ({ sandbox }, args) => sandbox.execute(...args);
    const { stdout, stderr } = await inMain(running, execute, [command, cwd, config]);
    return stdout + stderr;
  });
});

test('with the helper left in the archive nothing runs, and the status gives the fix', async (t) => {
  const { page } = await launch(t, await pack('*.node'));
  assert.doesNotMatch(await run(page, 'true'), /Exit code/);
  const { available, notes } = await invoke(page, 'sandbox:get-status');
  assert.equal(available, false);
  assert.match(notes[0].fix, /asarUnpack/);
});
