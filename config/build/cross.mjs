// Compiles and links the addon and the helper for macOS and Windows on Linux, with warnings as
// errors: `cross.mjs [TARGET...]`. This is a check. Releases are built on their own systems.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { ADDON, helperFor } from './binaries.mjs';
import { attempt, fail, fromRoot, outputOf } from './shared.mjs';
import { sourcesFor, WINDOWS_LIBRARIES } from './sources.mjs';
import { nodeHeaders } from './toolchain.mjs';

/**
 * @typedef {object} Target
 * @property {string} system
 * @property {string[]} cc
 * @property {string[]} cxx
 * @property {string[]} flags
 * @property {(out: string, objects: string[]) => string[]} addon what else the addon is linked with
 * @property {string[]} helper and the helper
 * @property {Record<string, string>} [standIns] sources to use in the place of others
 */

export const MINGW = 'x86_64-w64-mingw32';
export const WINDOWS_FLAGS = [
  ...['-D_WIN32_WINNT=0x0A00', '-DNTDDI_VERSION=0x0A000006', '-DWIN32_LEAN_AND_MEAN', '-DNOMINMAX'],
  '-D__USE_MINGW_ANSI_STDIO=1',
];
const WINDOWS_LINKING = ['-static', ...WINDOWS_LIBRARIES.map((name) => `-l${name}`)];

/**
 * What the objects take from node.exe, as an import library.
 * @param {string} out
 * @param {string[]} objects
 */
function importsFromNode(out, objects) {
  const listing = outputOf(`${MINGW}-nm`, ['--undefined-only', ...objects]);
  const names = new Set(listing.match(/(?<=\s|__imp_)(napi|uv|node_api)_\w+/g));
  const [definitions, library] = ['node.def', 'node.a'].map((name) => path.join(out, name));
  fs.writeFileSync(fromRoot(definitions), ['LIBRARY node.exe', 'EXPORTS', ...names].join('\n'));
  attempt(`${MINGW}-dlltool`, ['-d', definitions, '-l', library]);
  return library;
}

/**
 * @param {string} processor
 * @returns {Target}
 */
function macOS(processor) {
  const zig = process.env.ZIG || 'zig';
  const target = ['-target', `${processor}-macos.11.0`];
  return {
    system: 'darwin',
    cc: [zig, 'cc', ...target],
    cxx: [zig, 'c++', ...target],
    flags: ['-D_DARWIN_C_SOURCE'],
    addon: () => ['-shared', '-undefined', 'dynamic_lookup'],
    helper: [],
  };
}

/** @type {Record<string, Target>} */
export const TARGETS = {
  'darwin-arm64': macOS('aarch64'),
  'darwin-x64': macOS('x86_64'),
  'win32-x64': {
    system: 'win32',
    cc: [`${MINGW}-gcc-posix`],
    cxx: [`${MINGW}-g++-posix`],
    // What MSVC would refuse.
    flags: [...WINDOWS_FLAGS, '-Wpedantic', '-Wvla', '-Wno-overlength-strings'],
    addon: (out, objects) => [
      ...['-shared', importsFromNode(out, objects), '-lstdc++'],
      ...WINDOWS_LINKING,
    ],
    helper: WINDOWS_LINKING,
  },
};

/**
 * Returns the folder of the two binaries; undefined after a failure, which it has printed.
 * @param {string} name
 * @param {Target} target
 * @param {string} [into] where to link. Builds of one name may overlap if this differs.
 */
export function crossBuild(name, target, into = fromRoot(`build/cross/${name}`)) {
  const { system, cc, cxx, flags, standIns = {}, ...linking } = target;
  const out = `build/cross/${name}`;
  /** @param {string[]} files */
  const chosen = (files) => files.map((file) => standIns[file] ?? file);
  const sources = sourcesFor(system);
  const common = [...chosen(sources.common), 'deps/cjson/cJSON.c'];
  const addon = [...chosen(sources.addon), 'deps/sqlite/sqlite3.c'];
  const helper = chosen(sources.helper);
  const headers = ['deps/cjson', 'deps/sqlite', 'node_modules/node-addon-api', nodeHeaders()];
  const all = [
    ...['-O1', '-Inative', '-DNAPI_VERSION=8', '-DNAPI_DISABLE_CPP_EXCEPTIONS', ...flags],
    ...[
      '-DCJSON_HIDE_SYMBOLS',
      '-DSQLITE_OMIT_LOAD_EXTENSION',
      '-DSQLITE_DEFAULT_FILE_PERMISSIONS=0600',
    ],
    ...headers.map((folder) => `-isystem${folder}`),
  ];
  const lists = { CC: cc, CXX: cxx, FLAGS: all, COMMON: common, ADDON: addon, HELPER: helper };
  /** @param {string[]} files */
  const objects = (files) => [...files, ...common].map((file) => `${out}/obj/${file}.o`);
  /** @type {(output: string, files: string[], more: string[]) => boolean} */
  const link = (output, files, more) =>
    attempt(cc[0], [...cc.slice(1), '-o', path.join(into, output), ...objects(files), ...more]);
  for (const folder of [fromRoot(out), into]) fs.mkdirSync(folder, { recursive: true });
  const built =
    attempt('flock', [
      ...[out, 'make', '--silent', '--keep-going', '--file=config/build/cross.mk'],
      ...[`--jobs=${os.availableParallelism()}`, `OUT=${out}`, 'WARNINGS=-Wall -Wextra -Werror'],
      ...Object.entries(lists).map(([key, words]) => `${key}=${words.join(' ')}`),
    ]) &&
    link(helperFor(system), helper, linking.helper) &&
    link(ADDON, addon, linking.addon(out, objects(addon)));
  return built ? into : undefined;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const named = process.argv.slice(2);
  for (const name of named.length > 0 ? named : Object.keys(TARGETS)) {
    const target = TARGETS[name] ?? fail(`The targets are ${Object.keys(TARGETS).join(', ')}.`);
    console.log(crossBuild(name, target) ?? fail(`${name} did not build.`));
  }
}
