// Which folders make up which binary.
import { listFiles } from './shared.mjs';

const C = /\.c$/;

/** @type {Record<string, string[]>} */
export const sources = {
  common: ['native/base', 'native/policy', 'native/protocols', 'native/os/linux/shared'].flatMap(
    (folder) => listFiles(folder, C),
  ),
  addon: [
    ...listFiles('native/addon', /\.cc$/),
    ...['native/run', 'native/net', 'native/store', 'native/os/linux'].flatMap((folder) =>
      listFiles(folder, C),
    ),
  ],
  helper: listFiles('native/helper', C, { recursive: true }),
};

/** Every C and C++ file of the project, with the headers and the tests. */
export const allNativeFiles = () =>
  ['native', 'test'].flatMap((folder) => listFiles(folder, /\.(c|cc|h)$/, { recursive: true }));
