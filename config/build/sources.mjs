// Which folders make up which binary.
import { listFiles } from './shared.mjs';

/** @typedef {'linux' | 'darwin' | 'win32'} System */

/** @type {Record<System, string[]>} the folders of native/os/ and native/helper/ that each uses */
const PARTS = {
  linux: ['posix', 'linux'],
  darwin: ['posix', 'unbrokered', 'darwin'],
  win32: ['unbrokered', 'win32'],
};

/** @param {string[]} folders */
const filesIn = (folders, recursive = false) =>
  folders.flatMap((folder) => listFiles(`native/${folder}`, /\.cc?$/, { recursive }));

/**
 * @param {string} system
 * @returns {Record<string, string[]>}
 */
export function sourcesFor(system) {
  const parts = PARTS[/** @type {System} */ (system)] ?? PARTS.linux;
  const own = parts.map((part) => `os/${part}`);
  return {
    common: filesIn([
      'base',
      'policy',
      'toolconfig',
      'protocols',
      'plans',
      ...own.map((it) => `${it}/shared`),
    ]),
    addon: filesIn(['addon', 'run', 'net', 'store', 'os', ...own]),
    helper: filesIn(
      ['clean', ...parts].map((part) => `helper/${part}`),
      true,
    ),
  };
}

export const sources = sourcesFor(process.platform);

/** What both binaries link on Windows. */
export const WINDOWS_LIBRARIES = ['ws2_32', 'advapi32', 'bcrypt', 'user32'];

/** Every C and C++ file of the project, with the headers and the tests. */
export const allNativeFiles = () =>
  ['native', 'test'].flatMap((folder) => listFiles(folder, /\.(c|cc|h)$/, { recursive: true }));
