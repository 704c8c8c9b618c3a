// Takes a folder out of an npm package, without installing the package or running any of it.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

/**
 * Unpacks `folder` of the package below `scratch`, and returns its path there.
 * @param {{ spec: string, folder: string, sha512: string }} source
 * @param {string} scratch an empty folder
 */
export function fetchNpmSource({ spec, folder, sha512 }, scratch) {
  // The npm that runs this script passes its own options on, such as those of `pack --dry-run`.
  const options = ['--dry-run=false', `--pack-destination=${scratch}`, '--loglevel=error'];
  execFileSync('npm', ['pack', spec, '--ignore-scripts', '--prefer-offline', ...options], {
    stdio: ['ignore', 'ignore', 2],
  });
  const archive = path.join(scratch, fs.readdirSync(scratch)[0]);
  if (createHash('sha512').update(fs.readFileSync(archive)).digest('base64') !== sha512) {
    throw new Error(`The archive of ${spec} does not have the expected checksum.`);
  }
  execFileSync('tar', ['-xzf', archive, '-C', scratch, `package/${folder}`]);
  return path.join(scratch, 'package', folder);
}
