import assert from 'node:assert/strict';
import { test } from 'node:test';
import asar from '@electron/asar';
import { invoke, launch, makeApp, run } from './support.mjs';

async function pack(unpack) {
  const folder = makeApp();
  await asar.createPackageWithOptions(folder, `${folder}.asar`, { unpack });
  return `${folder}.asar`;
}

test('a packed app runs confined commands, with the two binaries unpacked', async (t) => {
  const packed = await pack('{qiming_sandbox.node,qiming-sandbox-helper*}');
  const { page } = await launch(t, packed, { answers: 'deny' });
  assert.match(await run(page, 'echo hello > file; cat file; touch .env'), /^hello\n.*denied/);
  await page.getByText('.env', { exact: true }).first().waitFor();
});

test('with the helper left in the archive nothing runs, and the status gives the fix', async (t) => {
  const { page } = await launch(t, await pack('*.node'));
  assert.doesNotMatch(await run(page, 'true'), /Exit code/);
  const { available, notes } = await invoke(page, 'sandbox:get-status');
  assert.equal(available, false);
  assert.match(notes[0].fix, /asarUnpack/);
});
