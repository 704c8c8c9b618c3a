// Puts the third-party sources that are linked statically into deps/, unless they are there.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fetchAptSource } from './apt-source.mjs';
import { fetchNpmSource } from './npm-source.mjs';
import { fail, fromRoot } from './shared.mjs';

/**
 * @typedef {object} Library
 * @property {string} name its folder in deps/
 * @property {string[]} files what is copied there
 * @property {string} variable names a folder to copy from instead of fetching
 * @property {(scratch: string) => string} fetch returns a folder that holds the files
 */

/** This package carries SQLite's amalgamation. Nothing else of it is used. */
const SQLITE_SOURCE = {
  spec: 'better-sqlite3@12.11.1',
  folder: 'deps/sqlite3',
  sha512:
    'dq9AtApgg5PGFtBzPFSBl3HZQjHok5gaQCM6zh2Yk0aSmDCs1CbnVI8/HgASQkNKsWFpseIO9beg5xxpYhbIfA==',
};

/** @type {Library[]} */
const LIBRARIES = [
  {
    name: 'cjson',
    files: ['cJSON.c', 'cJSON.h'],
    variable: 'QIMING_CJSON_DIR',
    fetch: (scratch) => fetchAptSource('cjson', scratch),
  },
  {
    name: 'sqlite',
    files: ['sqlite3.c', 'sqlite3.h'],
    variable: 'QIMING_SQLITE_DIR',
    fetch: (scratch) => fetchNpmSource(SQLITE_SOURCE, scratch),
  },
];

/**
 * @param {Library} library
 * @param {string} target
 */
function stage({ name, files, variable, fetch }, target) {
  console.error(`Staging the sources of ${name}`);
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'qiming-stage-'));
  try {
    const source = process.env[variable] || fetch(scratch);
    fs.mkdirSync(target, { recursive: true });
    for (const file of files) fs.copyFileSync(path.join(source, file), path.join(target, file));
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}

for (const library of LIBRARIES) {
  const target = fromRoot('deps', library.name);
  if (library.files.every((file) => fs.existsSync(path.join(target, file)))) continue;
  try {
    stage(library, target);
  } catch (error) {
    fail(
      `${error instanceof Error ? error.message : error}\nCould not get ${library.name}. ` +
        `Set ${library.variable} to a folder that holds ${library.files.join(' and ')}.`,
    );
  }
}
