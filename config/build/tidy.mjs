// Runs clang-tidy on the files given as arguments, or on all of them, one process to a core.
import { execFile } from 'node:child_process';
import os from 'node:os';
import path from 'node:path';
import { MINGW, WINDOWS_FLAGS } from './cross.mjs';
import { fail, inCi, outputOf, root } from './shared.mjs';
import { allNativeFiles } from './sources.mjs';
import { nodeHeaders } from './toolchain.mjs';

const headers = nodeHeaders() ?? fail('clang-tidy needs the include/node folder of this Node.');
const FLAGS = [
  ...['-Wall', '-Wextra', '-Inative'],
  ...['deps/cjson', 'deps/sqlite', 'node_modules/node-addon-api', headers].map(
    (folder) => `-isystem${folder}`,
  ),
];
const C = ['-std=c11'];
const CXX = ['-std=c++17', '-fno-exceptions', '-DNAPI_VERSION=8', '-DNAPI_DISABLE_CPP_EXCEPTIONS'];

const FOR_WINDOWS = [`--target=${MINGW}`, `-isystem/usr/${MINGW}/include`, ...WINDOWS_FLAGS];

/** Only Apple's own calls need its headers, which come with zig. */
function flagsForMacOS() {
  const folder = /lib_dir"? ?[=:] "(.*)"/.exec(outputOf(process.env.ZIG || 'zig', ['env']))?.[1];
  const headers = path.resolve(root, folder ?? '', 'libc/include/any-macos-any');
  return folder && ['--target=arm64-apple-macos11', '-D_DARWIN_C_SOURCE', `-isystem${headers}`];
}

/** @param {string} file */
function systemFlags(file) {
  if (file.endsWith('/apple.c')) return flagsForMacOS();
  return file.includes('/win32/') ? FOR_WINDOWS : ['-D_GNU_SOURCE'];
}

/**
 * Prints the findings for a file, and tells whether there were none.
 * @param {string} file
 * @returns {Promise<boolean>}
 */
function tidy(file) {
  const system = systemFlags(file);
  if (!system) {
    console.error(`${file} is left out: zig is not on PATH or in ZIG.`);
    return Promise.resolve(!inCi);
  }
  const args = ['--quiet', file, '--', ...system, ...FLAGS, ...(file.endsWith('.cc') ? CXX : C)];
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
