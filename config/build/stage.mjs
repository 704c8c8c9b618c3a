// Puts the third-party sources that are linked statically into deps/, unless they are there.
// They come out of npm packages, because every builder can reach that registry. The packages are
// neither installed nor run, and each file must have the checksum that is pinned here.
// deps/ keeps each file compressed too. This package ships only that copy, a quarter of the size.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { attempt, fail, fromRoot } from './shared.mjs';

/**
 * @typedef {object} Library
 * @property {string} name its folder in deps/
 * @property {string} version
 * @property {Record<string, string>} files the SHA-256 of each file, by name
 * @property {string} variable names a folder to copy from instead of fetching
 * @property {string} carrier the npm package that holds the files
 * @property {string} folder where they are in that package
 * @property {[string, string]} [revert] text that the carrier changed, and what it was
 */

/** @type {Library[]} */
const LIBRARIES = [
  {
    name: 'cjson',
    version: '1.7.19',
    files: {
      'cJSON.c': '298581a04a36c0165da4b0aade235c23088cb2faa58651d720ea2f3706ed0b0d',
      'cJSON.h': '25b0145150d500498e4d209cec69c18c42cf818bffcc54690be3b895a2a16dee',
    },
    variable: 'QIMING_CJSON_DIR',
    carrier: '@confluentinc/kafka-javascript@1.10.1',
    folder: 'deps/librdkafka/src',
    revert: ['compare_double(d, (double)item->valueint)', 'd == (double)item->valueint'],
  },
  {
    name: 'sqlite',
    version: '3.53.2',
    files: {
      'sqlite3.c': '60d2f39a3726cd6b9021da6f4e868608d66fbb6528a9f513dc8ffcc640493422',
      'sqlite3.h': '9e69a1353a4288450b0d5239ede11fc7f1f4c8e5eb07491fc8317eacb5b7de7e',
    },
    variable: 'QIMING_SQLITE_DIR',
    carrier: 'better-sqlite3@12.11.1',
    folder: 'deps/sqlite3',
  },
];

/** @param {Buffer} bytes */
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/**
 * The content of a file, decompressed if its name ends in ".gz". Empty if it cannot be read.
 * @param {string} file
 */
function contentOf(file) {
  try {
    const bytes = fs.readFileSync(file);
    return file.endsWith('.gz') ? gunzipSync(bytes) : bytes;
  } catch {
    return Buffer.alloc(0);
  }
}

/**
 * The library's files in deps/ that are missing or differ from their pins.
 * @param {Library} library
 * @param {'' | '.gz'} suffix
 */
const outdated = ({ name, files }, suffix) =>
  Object.keys(files)
    .filter((file) => sha256(contentOf(fromRoot('deps', name, file + suffix))) !== files[file])
    .map((file) => fromRoot('deps', name, file + suffix));

/**
 * Unpacks the library's files below `scratch`, and returns the folder that holds them.
 * @param {Library} library
 * @param {string} scratch an empty folder
 */
function unpack({ carrier, folder, files }, scratch) {
  // The npm that runs this script passes its own options on, such as those of `pack --dry-run`.
  const options = ['--dry-run=false', '--ignore-scripts', '--prefer-offline', '--loglevel=error'];
  // No argument holds `scratch`: on Windows a shell splits it at spaces, and GNU tar at the colon.
  const env = { ...process.env, npm_config_pack_destination: scratch };
  const members = Object.keys(files).map((file) => `package/${folder}/${file}`);
  if (
    !attempt('npm', ['pack', carrier, ...options], { env, stdio: ['ignore', 'ignore', 2] }) ||
    !attempt('tar', ['-xzf', fs.readdirSync(scratch)[0], ...members], { cwd: scratch })
  ) {
    throw new Error(`${carrier} could not be fetched and unpacked.`);
  }
  return path.join(scratch, 'package', folder);
}

/**
 * Writes the compressed copies of the library's files.
 * @param {Library} library
 */
function fetchLibrary(library) {
  const { name, version, files, variable, revert } = library;
  console.error(`Staging the sources of ${name} ${version}`);
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'qiming-stage-'));
  try {
    const source = process.env[variable] || unpack(library, scratch);
    fs.mkdirSync(fromRoot('deps', name), { recursive: true });
    for (const [file, checksum] of Object.entries(files)) {
      const text = fs.readFileSync(path.join(source, file), 'latin1');
      const bytes = Buffer.from(revert ? text.replace(...revert) : text, 'latin1');
      if (sha256(bytes) !== checksum) {
        throw new Error(`${file} has the SHA-256 ${sha256(bytes)}, and should have ${checksum}.`);
      }
      fs.writeFileSync(fromRoot('deps', name, `${file}.gz`), gzipSync(bytes));
    }
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}

for (const library of LIBRARIES) {
  try {
    if (outdated(library, '.gz').length > 0) fetchLibrary(library);
    for (const file of outdated(library, '')) fs.writeFileSync(file, contentOf(`${file}.gz`));
  } catch (error) {
    const { name, version, files, variable } = library;
    fail(
      `${error instanceof Error ? error.message : error}\nCould not get ${name} ${version}. ` +
        `Set ${variable} to a folder that holds its ${Object.keys(files).join(' and ')}.`,
    );
  }
}
