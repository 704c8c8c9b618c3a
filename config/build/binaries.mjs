// The binaries that ship, and what they need from the system.
import fs from 'node:fs';
import path from 'node:path';
import { fromRoot, outputOf } from './shared.mjs';

export const ADDON = 'qiming_sandbox.node';
/** @param {string} system */
export const helperFor = (system) => `qiming-sandbox-helper${system === 'win32' ? '.exe' : ''}`;
export const HELPER = helperFor(process.platform);
export const PREBUILDS = `prebuilds/${process.platform}-${process.arch}`;

/** A second name for the helper, since Forge by default unpacks only `*.node` from an asar archive. */
export const HELPER_COPY = 'qiming-sandbox-helper.node';

/**
 * The packed sources. electron-builder and Forge both leave a folder of this name out of an app.
 * And as binding.gyp is inside the archive, @electron/rebuild finds nothing to compile.
 */
export const SOURCES = 'node_gyp_bins/sources.tar.gz';

/**
 * Replaces this system's folder in prebuilds/, and returns the paths of the files in it.
 * @param {string} built the folder that holds the two binaries
 */
export function placeBinaries(built) {
  fs.rmSync(fromRoot(PREBUILDS), { recursive: true, force: true });
  fs.mkdirSync(fromRoot(PREBUILDS), { recursive: true });
  return [ADDON, HELPER, HELPER_COPY].map((name) => {
    const copy = fromRoot(PREBUILDS, name);
    fs.copyFileSync(path.join(built, name === HELPER_COPY ? HELPER : name), copy);
    fs.chmodSync(copy, 0o755);
    return copy;
  });
}

/**
 * Orders dotted versions.
 * @param {string} a
 * @param {string} b
 */
export const compareVersions = (a, b) => a.localeCompare(b, 'en', { numeric: true });

/**
 * The newest symbol version that the files need from glibc and from libstdc++.
 * @param {string[]} files
 * @returns {Record<string, string>} such as `{ GLIBC: '2.34', GLIBCXX: '3.4.21' }`
 */
export function measureRequirements(files) {
  const listing = outputOf('readelf', ['--version-info', '--wide', ...files]);
  const needs = [...listing.matchAll(/\b(GLIBC|GLIBCXX)_([\d.]+)/g)];
  if (needs.length === 0)
    throw new Error(`readelf found no symbol versions in ${files.join(', ')}`);
  needs.sort((a, b) => compareVersions(a[2], b[2]));
  return Object.fromEntries(needs.map(([, library, version]) => [library, version]));
}

/**
 * Describes each measured requirement that is newer than the stated one.
 * @param {Record<string, string>} measured
 * @param {Record<string, string>} stated
 */
export function excessRequirements(measured, stated) {
  return Object.entries(measured)
    .filter(([library, version]) => compareVersions(version, stated[library]) > 0)
    .map(([library, version]) => `${library} ${version} (package.json states ${stated[library]})`);
}
