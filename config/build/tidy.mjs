// Runs clang-tidy on the files given as arguments, or on all of them, one process to a core.
import { execFile } from 'node:child_process';
import os from 'node:os';
import { fail, root } from './shared.mjs';
import { allNativeFiles } from './sources.mjs';
import { nodeHeaders } from './toolchain.mjs';

const headers = nodeHeaders() ?? fail('clang-tidy needs the include/node folder of this Node.');
const FLAGS = [
  ...['-D_GNU_SOURCE', '-Wall', '-Wextra', '-Inative'],
  ...['deps/cjson', 'deps/sqlite', 'node_modules/node-addon-api', headers].map(
    (folder) => `-isystem${folder}`,
  ),
];
const C = ['-std=c11'];
const CXX = ['-std=c++17', '-fno-exceptions', '-DNAPI_VERSION=8', '-DNAPI_DISABLE_CPP_EXCEPTIONS'];

/**
 * Prints the findings for a file, and tells whether there were none.
 * @param {string} file
 * @returns {Promise<boolean>}
 */
function tidy(file) {
  const args = ['--quiet', file, '--', ...FLAGS, ...(file.endsWith('.cc') ? CXX : C)];
  return new Promise((resolve) => {
    execFile('clang-tidy', args, { cwd: root, maxBuffer: 1 << 26 }, (error, stdout) => {
      if (error) console.error(stdout || error.message);
      resolve(!error);
    });
  });
}

const named = process.argv.slice(2);
const queue = named.length > 0 ? named : allNativeFiles().filter((file) => !file.endsWith('.h'));

async function work() {
  for (let file = queue.shift(); file; file = queue.shift()) {
    if (!(await tidy(file))) process.exitCode = 1;
  }
}

await Promise.all(Array.from({ length: os.availableParallelism() }, work));
