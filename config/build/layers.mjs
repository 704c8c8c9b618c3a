// Fails if a source file includes or imports one from a layer above its own.
// Import cycles within a layer are found by Biome's noImportCycles.
import fs from 'node:fs';
import { posix } from 'node:path';
import { fail, fromRoot, listFiles, readJson } from './shared.mjs';

/** Lowest first. A file may use its own layer and those before it. */
const NATIVE = [
  'base',
  'policy',
  'ipc',
  'inspect',
  'toolconfig',
  'os',
  'guard',
  'undo',
  'plans',
  'protocols',
  'net',
  'store',
  'backends',
  'run',
  'helper',
  'addon',
].map((folder) => `native/${folder}/`);

/** Lowest first. A file is in the first layer that its path starts with. */
const TYPESCRIPT = [
  'lib/base/',
  'lib/addon/',
  'lib/settings/',
  'lib/secrets/',
  'lib/backends/',
  'lib/core/',
  'lib/index.ts',
  'lib/mcp/',
  'lib/tools/',
  'renderer-api/channels.',
  'lib/electron/',
  'lib/opencode/',
  'lib/cli/',
  'renderer-api/',
];

/**
 * The helper and the addon are separate binaries, so neither uses what only the other links.
 * @type {Record<string, string[]>}
 */
const NOT_LINKED = {
  'native/helper/': ['native/net/', 'native/store/', 'native/backends/', 'native/run/'],
  'native/addon/': ['native/helper/'],
};

/**
 * The systems that build a folder of this name, at any depth of native/.
 * @type {Record<string, string[]>}
 */
const SYSTEMS = {
  linux: ['linux'],
  darwin: ['darwin'],
  win32: ['win32'],
  posix: ['linux', 'darwin'],
  proxy_only: ['darwin', 'win32'],
};

const INCLUDE = /^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]/gm;
const IMPORT = /\b(?:from|import|require)\s*\(?\s*['"]([^'"\n]+)['"]/g;
const PACKAGE = readJson('package.json');

/**
 * The project's file that an #include names, looked up as the compiler does.
 * @param {string} file
 * @param {string} name
 */
function includedFile(file, name) {
  return [posix.dirname(file), 'native']
    .map((folder) => posix.join(folder, name))
    .find((candidate) => fs.existsSync(fromRoot(candidate)));
}

/**
 * The project's file that an import names, by a relative path or by the package's own name.
 * @param {string} file
 * @param {string} name
 * @returns {string | undefined}
 */
function importedFile(file, name) {
  const entry = PACKAGE.exports[name.replace(PACKAGE.name, '.')]?.default;
  const compiled = name.startsWith('.')
    ? posix.join(posix.dirname(file), name)
    : (entry?.default ?? entry)
        ?.replace('./dist/renderer/', 'renderer-api/')
        .replace('./dist/', 'lib/');
  return compiled?.replace(/\.(m?)js$/, '.$1ts');
}

/** @param {string} file */
function systemsOf(file) {
  const folder = file
    .split('/')
    .reverse()
    .find((part) => Object.hasOwn(SYSTEMS, part));
  return folder === undefined ? undefined : SYSTEMS[folder];
}

/**
 * Why `file` may not use `used`, or undefined if it may.
 * @param {string[]} layers
 * @param {string} file
 * @param {string} used
 */
function objection(layers, file, used) {
  const [own, other] = [file, used].map((it) => layers.findIndex((layer) => it.startsWith(layer)));
  if (other < 0) return 'which is in no layer';
  if (other > own) return `but ${layers[other]} is above ${layers[own]}`;
  if (NOT_LINKED[layers[own]]?.includes(layers[other])) {
    return `but ${layers[other]} is not linked with ${layers[own]}`;
  }
  const without = systemsOf(file)?.find((system) => systemsOf(used)?.includes(system) === false);
  return without && `which is not built for ${without}`;
}

/**
 * One sentence for each reference that breaks the order.
 * @param {string[]} files
 * @param {string[]} layers
 * @param {RegExp} reference its first group is the name that `resolve` takes
 * @param {(file: string, name: string) => string | undefined} resolve
 */
function problemsIn(files, layers, reference, resolve) {
  return files.flatMap((file) => {
    if (!layers.some((layer) => file.startsWith(layer))) return [`${file} is in no layer.`];
    const text = fs.readFileSync(fromRoot(file), 'utf8');
    return [...text.matchAll(reference)].flatMap((match) => {
      const used = resolve(file, match[1]);
      const why = used && objection(layers, file, used);
      if (!why) return [];
      const line = text.slice(0, match.index).split('\n').length;
      return [`${file}:${line} uses ${used}, ${why}.`];
    });
  });
}

const recursive = { recursive: true };
const native = listFiles('native', /\.(c|cc|h)$/, recursive);
const typescript = ['lib', 'renderer-api'].flatMap((it) => listFiles(it, /\.m?ts$/, recursive));
const problems = [
  ...problemsIn(native, NATIVE, INCLUDE, includedFile),
  ...problemsIn(typescript, TYPESCRIPT, IMPORT, importedFile),
];
if (problems.length > 0) {
  fail(`${problems.join('\n')}\nThe order of the layers is in config/build/layers.mjs.`);
}
