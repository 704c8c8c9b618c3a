// Which folders make up which binary.
import { listFiles } from './shared.mjs';

/** @typedef {'linux' | 'darwin' | 'win32'} System */

/** @type {Record<System, string[]>} the folders for particular systems that each one uses */
const PARTS = {
  linux: ['posix', 'linux'],
  darwin: ['posix', 'proxy_only', 'darwin'],
  win32: ['proxy_only', 'win32'],
};

/** The helper has no libuv and no store, so these files of native/os/ are the addon's alone. */
const ADDON_ONLY = /\/(sockets|store_files)\.c$/;

/** @param {string[]} folders */
const filesIn = (folders, recursive = false) =>
  folders.flatMap((folder) => listFiles(`native/${folder}`, /\.cc?$/, { recursive }));

/**
 * @param {string} system
 * @returns {Record<string, string[]>}
 */
export function sourcesFor(system) {
  const parts = PARTS[/** @type {System} */ (system)] ?? PARTS.linux;
  /** @param {string} layer */
  const forSystem = (layer) => filesIn([layer, ...parts.map((part) => `${layer}/${part}`)]);
  const os = forSystem('os');
  return {
    common: [
      ...filesIn(['base', 'policy', 'ipc', 'inspect', 'toolconfig', 'plans', 'protocols']),
      ...os.filter((file) => !ADDON_ONLY.test(file)),
      ...forSystem('guard'),
      ...filesIn(['undo']),
    ],
    addon: [
      ...os.filter((file) => ADDON_ONLY.test(file)),
      ...filesIn(['net', 'store', 'run', 'addon']),
      ...forSystem('backends'),
    ],
    helper: filesIn(
      ['clean', ...parts].map((part) => `helper/${part}`),
      true,
    ),
  };
}

export const sources = sourcesFor(process.platform);

/** What both binaries link on Windows. */
export const WINDOWS_LIBRARIES = [
  ...['ws2_32', 'advapi32', 'bcrypt', 'user32', 'ntdll'],
  // binding.gyp has the helper load these only when it calls them.
  ...['crypt32', 'fwpuclnt', 'netapi32', 'ole32', 'secur32', 'shell32', 'userenv', 'wtsapi32'],
];

/** Every C and C++ file of the project, with the headers and the tests. */
export const allNativeFiles = () =>
  ['native', 'test'].flatMap((folder) => listFiles(folder, /\.(c|cc|h)$/, { recursive: true }));
