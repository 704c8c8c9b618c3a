/** Puts the plugin in the user's OpenCode config, and takes it out again. */
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { invalid, messageOf } from '../base/errors.js';
import { realPath } from '../base/host.js';
import { decode } from '../tools/files/text.js';
import { parseJsonc, withoutValue, withValue } from './jsonc.js';
import { openCodeFolder } from './project.js';
import { ALL_LOCKS, LOCK } from './protocol.js';

const PLUGIN_URL = pathToFileURL(path.join(__dirname, 'index.mjs')).href;
const V2_URL = pathToFileURL(path.join(__dirname, 'plugin-v2.js')).href;
const OPTIONS = { node: process.execPath };
const ENTRY = [PLUGIN_URL, OPTIONS];

const OURS = /\/(@|%40)qiming\/sandbox-native\/dist\/opencode\/index\.mjs$/;

export interface UserConfig {
  plugin?: (string | [string, { node?: string }?])[];
  permission?: string | Record<string, unknown>;
  /** OpenCode 2's own form, which it applies after `permission`. */
  permissions?: { action?: string; effect?: string }[];
}

/** The config's text before and after; undefined where there is no file. */
export interface ConfigChange {
  file: string;
  before: string | undefined;
  after: string | undefined;
}

/** OpenCode merges these two, and the first wins. */
const configFiles = () =>
  ['opencode.jsonc', 'opencode.json'].map((name) => path.join(openCodeFolder('CONFIG'), name));

/** Returns the file whose list of plugins counts. OpenCode does not merge the two lists. */
export function configFile(): string {
  const present = configFiles().filter((file) => fs.existsSync(file));
  return present.find((file) => readConfig(file).config.plugin) ?? present[0] ?? configFiles()[1];
}

/** What the last install did, so that uninstall can give back the very bytes. */
const recordFile = () => path.join(openCodeFolder('CONFIG'), 'qiming-sandbox-install.json');

export function readConfig(file: string): { text: string | undefined; config: UserConfig } {
  try {
    if (!fs.existsSync(file)) return { text: undefined, config: {} };
    const bytes = fs.readFileSync(file);
    if (decode(bytes)?.encoding !== 'UTF-8')
      throw new Error('it is not UTF-8, which OpenCode needs.');
    const text = bytes.toString();
    return { text, config: configIn(text) };
  } catch (error) {
    throw invalid(file, `${messageOf(error)} It was left alone.`);
  }
}

function configIn(text: string): UserConfig {
  const config = (parseJsonc(text) ?? {}) as UserConfig;
  if (typeof config !== 'object' || Array.isArray(config))
    throw new Error('it must hold an object.');
  if (!Array.isArray(config.plugin ?? [])) throw new Error('"plugin" must be an array.');
  if (!Array.isArray(config.permissions ?? [])) throw new Error('"permissions" must be an array.');
  return config;
}

export function ownEntry({ plugin }: UserConfig): number {
  const known = [PLUGIN_URL, readRecord()?.url];
  const urls = (plugin ?? []).map((entry) => String([entry].flat()[0]));
  return urls.findIndex((url) => known.includes(url) || OURS.test(url));
}

function withoutPlugin(text: string): string {
  let result = text;
  const index = ownEntry(configIn(text));
  if (index >= 0) result = withoutValue(result, ['plugin', index]);
  const rule = configIn(text).permissions?.findLastIndex((it) => it?.action === LOCK) ?? -1;
  if (rule >= 0) result = withoutValue(result, ['permissions', rule]);
  for (const lock of ALL_LOCKS) {
    if (Object.hasOwn(Object(configIn(text).permission), lock))
      result = withoutValue(result, ['permission', lock]);
  }
  return result;
}

export function planInstall(): ConfigChange {
  const file = configFile();
  const { text: before, config } = readConfig(file);
  if (isCurrent(config)) return { file, before, after: before };
  let after = withoutPlugin(before?.trim() ? before : '{}\n');
  const { plugin, permission, permissions } = configIn(after);
  after = plugin ? withValue(after, ['plugin', -1], ENTRY) : withValue(after, ['plugin'], [ENTRY]);
  if (typeof permission === 'string') after = withValue(after, ['permission'], { '*': permission });
  after = withValue(after, ['permission', LOCK], 'deny');
  if (permissions)
    after = withValue(after, ['permissions', -1], { action: LOCK, resource: '*', effect: 'deny' });
  // OpenCode adds this itself at its next start, and the file would no longer be as it was left.
  if (!('$schema' in config))
    after = withValue(after, ['$schema'], 'https://opencode.ai/config.json');
  return { file, before, after };
}

export function isLocked({ permission, permissions }: UserConfig): boolean {
  const [name, action] = Object.entries(Object(permission)).at(-1) ?? [];
  const last = permissions?.at(-1) ?? { action: name, effect: action };
  return name === LOCK && action === 'deny' && last.action === LOCK && last.effect === 'deny';
}

function isCurrent(config: UserConfig): boolean {
  const entry = JSON.stringify(config.plugin?.[ownEntry(config)]);
  return entry === JSON.stringify(ENTRY) && isLocked(config);
}

function readRecord(): (ConfigChange & { url: string }) | undefined {
  try {
    return JSON.parse(fs.readFileSync(recordFile(), 'utf8'));
  } catch {
    return undefined;
  }
}

export function planUninstall(): ConfigChange {
  const record = readRecord();
  const file = configFiles().find((it) => it === record?.file && fs.existsSync(it)) ?? configFile();
  const { text: before } = readConfig(file);
  if (record?.file === file && record.after === before)
    return { file, before, after: record.before };
  return { file, before, after: before && withoutPlugin(before) };
}

/** OpenCode 2 loads each folder in `plugins`. OpenCode 1 loads only files from there, so it skips this. */
export const loaderFile = () =>
  path.join(openCodeFolder('CONFIG'), 'plugins', 'qiming-sandbox', 'server.mjs');

const loaderText = () =>
  [
    '// Written by "qiming-sandbox opencode install", and removed by "uninstall".',
    `import { definePlugin } from ${JSON.stringify(V2_URL)};`,
    `export default definePlugin(${JSON.stringify(OPTIONS)});\n`,
  ].join('\n');

export function planLoader(installing: boolean): ConfigChange {
  const file = loaderFile();
  const before = fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : undefined;
  return { file, before, after: installing ? loaderText() : undefined };
}

/** Replaces a file in one step, through any symlink. It keeps its mode, since a config may hold keys. */
function save(given: string, text: string | undefined): void {
  const file = realPath(given);
  if (text === undefined) {
    fs.rmSync(file, { force: true });
    return;
  }
  const draft = `${file}.${process.pid}.tmp`;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  try {
    fs.writeFileSync(draft, text, { mode: 0o600 });
    if (fs.existsSync(file)) fs.chmodSync(draft, fs.statSync(file).mode);
    fs.renameSync(draft, file);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

export function install(): void {
  const change = planInstall();
  const loader = planLoader(true);
  if (loader.after !== loader.before) save(loader.file, loader.after);
  if (change.after === change.before) return;
  // What uninstall gives back is the config without any earlier install.
  const undone = planUninstall();
  if (undone.file !== change.file) save(undone.file, undone.after);
  const before = undone.file === change.file ? undone.after : change.before;
  save(recordFile(), JSON.stringify({ ...change, before, url: PLUGIN_URL }));
  save(change.file, change.after);
}

export function uninstall(): void {
  const { file, before, after } = planUninstall();
  if (after !== before) save(file, after);
  save(recordFile(), undefined);
  save(loaderFile(), undefined);
  const own = path.dirname(loaderFile());
  for (const folder of [own, path.dirname(own)]) {
    const isFolder = fs.lstatSync(folder, { throwIfNoEntry: false })?.isDirectory();
    if (isFolder && fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
  }
}
