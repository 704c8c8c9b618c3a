// Makes what is packed beside dist/: the binaries with a record of their needs, and the sources.
import fs from 'node:fs';
import path from 'node:path';
import {
  excessRequirements,
  measureRequirements,
  PREBUILDS,
  placeBinaries,
  SOURCES,
} from './binaries.mjs';
import { fail, fromRoot, listFiles, readJson, run } from './shared.mjs';

/** The terms of the C library that is linked into the helper, where Debian and Ubuntu keep them. */
const LIBC_LICENSES = {
  'glibc-copyright': '/usr/share/doc/libc6-dev/copyright',
  'LGPL-2.1': '/usr/share/common-licenses/LGPL-2.1',
};

/** @param {string[]} copies */
function recordLinuxNeeds(copies) {
  fs.mkdirSync(fromRoot(PREBUILDS, 'licenses'));
  for (const [name, file] of Object.entries(LIBC_LICENSES)) {
    if (fs.existsSync(file)) fs.copyFileSync(file, fromRoot(PREBUILDS, 'licenses', name));
  }
  run('strip', ['--strip-unneeded', ...copies]);
  const measured = measureRequirements(copies);
  fs.writeFileSync(fromRoot(PREBUILDS, 'requires.json'), `${JSON.stringify(measured, null, 2)}\n`);

  // A pack made on a newer system is still good for that system, but must not become a release.
  const excess = excessRequirements(measured, readJson('package.json').prebuildsRequire);
  if (excess.length > 0) {
    const message = `These binaries need ${excess.join(' and ')}. Build releases on Debian 12.`;
    if (process.env.npm_command === 'publish') fail(message);
    console.error(message);
  }
}

function packSources() {
  const libraries = listFiles('deps', /\.gz$/, { recursive: true });
  fs.mkdirSync(path.dirname(fromRoot(SOURCES)), { recursive: true });
  // Without the variable, macOS adds a "._" file for each source that has extended attributes.
  const env = { ...process.env, COPYFILE_DISABLE: '1' };
  run('tar', ['-czf', SOURCES, 'binding.gyp', 'config/build', 'native', ...libraries], { env });
}

const copies = placeBinaries(fromRoot('build/Release'));
if (process.platform === 'linux') recordLinuxNeeds(copies);
packSources();
