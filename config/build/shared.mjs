// What the build scripts share: the package's folder, and running programs from it.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** @param {...string} parts */
export const fromRoot = (...parts) => path.join(root, ...parts);

/** @param {...string} parts the path of a JSON file under the root */
export const readJson = (...parts) => JSON.parse(fs.readFileSync(fromRoot(...parts), 'utf8'));

export const windows = process.platform === 'win32';

/** In CI a missing tool is a failure. Elsewhere the check that needs it is left out. */
export const inCi = Boolean(process.env.CI);

/** Whether compiler warnings are errors. */
export const werror = process.env.QIMING_WERROR === '1';

/**
 * Ends the script with a message and no stack trace.
 * @param {string} message
 * @returns {never}
 */
export function fail(message) {
  console.error(message);
  process.exit(1);
}

/**
 * Runs a program in the root and tells whether it succeeded. Its output goes to stderr, which
 * keeps the output of `npm pack --json` parseable.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function attempt(program, args, options) {
  // On Windows npm and the tools that it installs are batch files, which only a shell starts.
  const shell = windows && (program === 'npm' || program.includes('.bin'));
  const named = shell && path.isAbsolute(program) ? `"${program}"` : program;
  const result = spawnSync(named, args, { cwd: root, stdio: ['inherit', 2, 2], shell, ...options });
  if (result.error) console.error(`${program} did not start: ${result.error.message}`);
  return result.status === 0;
}

/**
 * As {@link attempt}, but a failure ends the script.
 * @param {Parameters<typeof attempt>} call
 */
export function run(...call) {
  if (!attempt(...call)) fail(`Failed: ${[call[0], ...call[1]].join(' ')}`);
}

/**
 * What a program prints, whatever its exit code; empty when it is not installed.
 * @param {string} program
 * @param {string[]} args
 */
export function outputOf(program, args) {
  return spawnSync(program, args, { cwd: root, encoding: 'utf8' }).stdout?.trim() ?? '';
}

/** @param {string} name a command that a development dependency installs */
export const tool = (name) => fromRoot('node_modules', '.bin', name);

/**
 * The sorted files of a folder whose names match, relative to the root. A missing folder is empty.
 * @param {string} folder
 * @param {RegExp} pattern
 * @param {{ recursive?: boolean }} [options]
 */
export function listFiles(folder, pattern, { recursive = false } = {}) {
  if (!fs.existsSync(fromRoot(folder))) return [];
  return fs
    .readdirSync(fromRoot(folder), { recursive, encoding: 'utf8' })
    .filter((name) => pattern.test(name))
    .map((name) => `${folder}/${name.replaceAll(path.sep, '/')}`)
    .sort();
}
