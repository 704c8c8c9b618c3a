// npm's install step: does nothing where the prebuilt addon loads, and compiles elsewhere.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { ADDON, PREBUILDS, placeBinaries, SOURCES } from './binaries.mjs';
import { attempt, fail, fromRoot, root } from './shared.mjs';
import { SYSTEM_PACKAGES } from './system-packages.mjs';

function prebuiltAddonLoads() {
  const addon = fromRoot(PREBUILDS, ADDON);
  if (!fs.existsSync(addon)) return false;
  // In a child, because a binary made for another C library can crash as it loads.
  const load = spawnSync(process.execPath, ['-e', 'require(process.argv[1])', addon]);
  if (load.status !== 0) console.error(`${PREBUILDS} does not load here:\n${load.stderr}`);
  return load.status === 0;
}

/** @param {string} tree a folder that holds binding.gyp */
const compileIn = (tree) =>
  ['stage.mjs', 'native.mjs'].every((script) =>
    attempt(process.execPath, [path.join(tree, 'config/build', script)]),
  );

/** Leaves only the binaries behind. The tree is inside the package, to find node-addon-api. */
function compilePackedSources() {
  const tree = fs.mkdtempSync(path.join(path.dirname(fromRoot(SOURCES)), 'tree-'));
  try {
    const unpacked = attempt('tar', ['--no-same-owner', '-xzf', `../${path.basename(SOURCES)}`], {
      cwd: tree,
    });
    if (!unpacked || !compileIn(tree)) return false;
    placeBinaries(path.join(tree, 'build/Release'));
    return true;
  } finally {
    fs.rmSync(tree, { recursive: true, force: true });
  }
}

const inCheckout = fs.existsSync(fromRoot('binding.gyp'));

if (!prebuiltAddonLoads() && !(inCheckout ? compileIn(root) : compilePackedSources())) {
  fail(
    'No prebuilt binary fits this system, and compiling one failed. On Debian or Ubuntu, run:\n\n' +
      `  sudo apt-get update && sudo apt-get install -y ${SYSTEM_PACKAGES.build.join(' ')}\n`,
  );
}
