/** Puts the plugin in the user's OpenCode config, and takes it out again. */
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  type JSONPath,
  modify,
  type Node,
  parseTree,
} from 'jsonc-parser';
import { invalid, messageOf } from '../base/errors.js';
import { realPath } from '../base/host.js';
import { decode } from '../tools/files/text.js';
import { parseJsonc } from './jsonc.js';
import { ownFolder } from './project.js';
import { ALL_LOCKS, LOCK } from './protocol.js';

const PLUGIN_URL = pathToFileURL(path.join(__dirname, 'index.mjs')).href;
const V2_URL = pathToFileURL(path.join(__dirname, 'plugin-v2.js')).href;

const OURS = /\/(@|%40)qiming\/sandbox-native\/dist\/opencode\/index\.mjs$/;
const BOM = '\uFEFF';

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

/** The two that OpenCode merges, the one that wins first. */
const configFiles = () =>
  ['opencode.jsonc', 'opencode.json'].map((name) => path.join(ownFolder('CONFIG'), name));

/** The one whose list of plugins counts, which replaces the other's. */
export function configFile(): string {
  const present = configFiles().filter((file) => fs.existsSync(file));
  return present.find((file) => readConfig(file).config.plugin) ?? present[0] ?? configFiles()[1];
}

/** What the last install did, so that uninstall can give back the very bytes. */
const recordFile = () => path.join(ownFolder('CONFIG'), 'qiming-sandbox-install.json');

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
  const config = (parseJsonc(text.replace(BOM, '')) ?? {}) as UserConfig;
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

function edit(whole: string, place: JSONPath, value: unknown): string {
  const text = whole.replace(BOM, '');
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = {
    insertSpaces: indent[0] === ' ',
    tabSize: indent.length,
    eol: text.includes('\r\n') ? '\r\n' : '\n',
  };
  return (
    (whole.startsWith(BOM) ? BOM : '') +
    applyEdits(text, modify(text, place, value, { formattingOptions }))
  );
}

function withoutPlugin(text: string): string {
  let result = text;
  const index = ownEntry(configIn(text));
  if (index >= 0) result = removed(result, ['plugin', index]);
  const rule = configIn(text).permissions?.findLastIndex((it) => it?.action === LOCK) ?? -1;
  if (rule >= 0) result = removed(result, ['permissions', rule]);
  for (const lock of ALL_LOCKS) {
    if (Object.hasOwn(Object(configIn(text).permission), lock))
      result = removed(result, ['permission', lock]);
  }
  return result;
}

/** jsonc-parser's own removal also takes the comments before an entry. */
function removed(text: string, place: JSONPath): string {
  const plain = text.replace(BOM, ' ');
  const found = findNodeAtLocation(
    parseTree(plain, [], { allowTrailingComma: true }) as Node,
    place,
  ) as Node;
  const node = found.parent?.type === 'property' ? found.parent : found;
  const siblings = node.parent?.children as Node[];
  const commaAfter = ({ offset, length }: Node) => {
    const scanner = createScanner(plain, true);
    scanner.setPosition(offset + length);
    scanner.scan();
    return plain[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
  };
  const previous = siblings[siblings.indexOf(node) - 1];
  const comma = commaAfter(node) ?? (previous && commaAfter(previous));
  const before = text.slice(0, node.offset);
  const start =
    /\/\/.*\s*$/.test(before) && !/^\s*,?\s*\n/.test(text.slice(node.offset + node.length))
      ? node.offset
      : before.trimEnd().length;
  const cuts = [{ offset: start, length: node.offset + node.length - start, content: '' }];
  return applyEdits(
    text,
    comma === undefined ? cuts : [...cuts, { offset: comma, length: 1, content: '' }],
  );
}

export function planInstall(): ConfigChange {
  const file = configFile();
  const { text: before, config } = readConfig(file);
  if (isCurrent(config)) return { file, before, after: before };
  let after = withoutPlugin(before?.trim() ? before : '{}\n');
  const { plugin, permission, permissions } = configIn(after);
  const entry = [PLUGIN_URL, { node: process.execPath }];
  after = plugin ? edit(after, ['plugin', -1], entry) : edit(after, ['plugin'], [entry]);
  if (typeof permission === 'string') after = edit(after, ['permission'], { '*': permission });
  after = edit(after, ['permission', LOCK], 'deny');
  if (permissions)
    after = edit(after, ['permissions', -1], { action: LOCK, resource: '*', effect: 'deny' });
  // OpenCode adds this itself at its next start, and the file would no longer be as it was left.
  if (!('$schema' in config)) after = edit(after, ['$schema'], 'https://opencode.ai/config.json');
  return { file, before, after };
}

export function isLocked({ permission, permissions }: UserConfig): boolean {
  const [name, action] = Object.entries(Object(permission)).at(-1) ?? [];
  const last = permissions?.at(-1) ?? { action: name, effect: action };
  return name === LOCK && action === 'deny' && last.action === LOCK && last.effect === 'deny';
}

function isCurrent(config: UserConfig): boolean {
  const entry = JSON.stringify(config.plugin?.[ownEntry(config)]);
  return entry === JSON.stringify([PLUGIN_URL, { node: process.execPath }]) && isLocked(config);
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
  path.join(ownFolder('CONFIG'), 'plugins', 'qiming-sandbox', 'server.mjs');

const loaderText = () =>
  [
    '// Written by "qiming-sandbox opencode install", and removed by "uninstall".',
    `import { definePlugin } from ${JSON.stringify(V2_URL)};`,
    `export default definePlugin(${JSON.stringify({ node: process.execPath })});\n`,
  ].join('\n');

export function planLoader(installing: boolean): ConfigChange {
  const file = loaderFile();
  const before = fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : undefined;
  return { file, before, after: installing ? loaderText() : undefined };
}

/** In one step, through a symlink, and with the mode that it had: a config may hold keys. */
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
