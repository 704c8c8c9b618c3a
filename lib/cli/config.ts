import { writeFileSync } from 'node:fs';
import { DEFAULT_CONFIG } from '../base/defaults.js';
import { invalid } from '../base/errors.js';
import { absolutePath } from '../base/host.js';
import type { SettingsUpdate } from '../base/settings-types.js';
import type { SandboxSettings } from '../base/types.js';
import { printable } from '../base/violation-text.js';
import { IN_MEMORY } from '../settings/location.js';
import { SandboxConfigManager } from '../settings/manager.js';
import { FLAG, parse, TEXT, UsageError } from './arguments.js';
import { printJson } from './report.js';
import { parseValue, readSettingsFile } from './settings-text.js';
import { findSettings, openSettings } from './stored.js';

type Choice = { settings?: string; json?: boolean };
type Pair = [key: string, value: unknown];

const isGroup = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Every group and value, by its dotted key. */
function pairsOf(group: object, prefix = ''): Pair[] {
  return Object.entries(group).flatMap(([name, value]): Pair[] => [
    [prefix + name, value],
    ...(isGroup(value) ? pairsOf(value, `${prefix}${name}.`) : []),
  ]);
}

function lookUp(typed: string, pairs: Pair[]): Pair {
  const wanted = typed.normalize('NFKC').trim().toLowerCase();
  const found = pairs.find(([key]) => key.toLowerCase() === wanted);
  if (found) return found;
  throw invalid(typed, 'is not a setting. "qiming-sandbox config get" lists them.');
}

function readOnce(settings = new SandboxConfigManager({ path: IN_MEMORY })): SandboxSettings {
  const all = settings.getConfig();
  settings.close();
  return all;
}

function printLines(pairs: Pair[]): void {
  const values = pairs.filter(([, value]) => !isGroup(value));
  const lines = values.map(([key, value]) => `${key} = ${printable(JSON.stringify(value))}\n`);
  process.stdout.write(lines.join(''));
}

/** Prints the values that `work` changed. */
function change(choice: Choice, work: (settings: SandboxConfigManager) => SandboxSettings): void {
  const settings = openSettings(choice);
  try {
    const before = new Map(pairsOf(settings.getConfig()));
    const after = work(settings);
    const differs = ([key, now]: Pair) => JSON.stringify(now) !== JSON.stringify(before.get(key));
    if (choice.json) printJson(after);
    else printLines(pairsOf(after).filter(differs));
  } finally {
    settings.close();
  }
}

function get(choice: Choice, [typed]: string[]): void {
  const all = readOnce(findSettings(choice));
  const [key, value] = typed === undefined ? ['', all] : lookUp(typed, pairsOf(all));
  if (choice.json) printJson(value);
  else if (isGroup(value)) printLines(pairsOf(value, key && `${key}.`));
  else process.stdout.write(`${typeof value === 'string' ? value : JSON.stringify(value)}\n`);
}

function set(choice: Choice, [typed, ...words]: string[]): void {
  const [key, example] = lookUp(typed, [...pairsOf(readOnce()), ...pairsOf(DEFAULT_CONFIG)]);
  const update = key
    .split('.')
    .reduceRight((inner, name) => ({ [name]: inner }), parseValue(key, example, words));
  change(choice, (settings) => settings.updateConfig(update as SettingsUpdate));
}

async function importFile(choice: Choice, [file]: string[]): Promise<void> {
  const given = await readSettingsFile(file);
  change(choice, (settings) => settings.replaceConfig(given as SettingsUpdate));
}

function exportFile(choice: Choice, [file = '-']: string[]): void {
  const text = `${JSON.stringify(readOnce(findSettings(choice)), null, 2)}\n`;
  if (file === '-') process.stdout.write(text);
  else writeFileSync(absolutePath(file), text, { mode: 0o600 });
}

interface Action {
  usage: string;
  least: number;
  most: number;
  run(choice: Choice, words: string[]): void | Promise<void>;
}

const ACTIONS = new Map<string, Action>([
  ['get', { usage: 'get [KEY]', least: 0, most: 1, run: get }],
  ['set', { usage: 'set KEY VALUE...', least: 2, most: Number.POSITIVE_INFINITY, run: set }],
  ['reset', { usage: 'reset', least: 0, most: 0, run: (it) => change(it, (all) => all.reset()) }],
  ['import', { usage: 'import FILE', least: 1, most: 1, run: importFile }],
  ['export', { usage: 'export [FILE]', least: 0, most: 1, run: exportFile }],
]);

export async function config(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, { settings: TEXT, json: FLAG });
  const [name = '', ...words] = positionals;
  const action = ACTIONS.get(name.toLowerCase());
  if (!action) throw new UsageError(`config takes one of ${[...ACTIONS.keys()].join(', ')}.`);
  if (words.length < action.least || words.length > action.most) {
    throw new UsageError(`write it as: qiming-sandbox config ${action.usage}`);
  }
  await action.run(values, words);
  return 0;
}
