// npm's install step: does nothing where the prebuilt addon loads, and compiles elsewhere.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { ADDON, PREBUILDS } from './binaries.mjs';
import { attempt, fail, fromRoot } from './shared.mjs';
import { SYSTEM_PACKAGES } from './system-packages.mjs';

function prebuiltAddonLoads() {
  const addon = fromRoot(PREBUILDS, ADDON);
  if (!fs.existsSync(addon)) return false;
  // In a child, because a binary made for another C library can crash as it loads.
  const load = spawnSync(process.execPath, ['-e', 'require(process.argv[1])', addon]);
  if (load.status !== 0) console.error(`${PREBUILDS} does not load here:\n${load.stderr}`);
  return load.status === 0;
}

/** @param {string} script */
const runScript = (script) => attempt(process.execPath, [fromRoot('config/build', script)]);

if (!prebuiltAddonLoads() && !(runScript('stage.mjs') && runScript('native.mjs'))) {
  fail(
    'No prebuilt binary fits this system, and compiling one failed. On Debian or Ubuntu, run:\n\n' +
      `  sudo apt-get update && sudo apt-get install -y ${SYSTEM_PACKAGES.build.join(' ')}\n`,
  );
}
