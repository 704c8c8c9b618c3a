/** Reads settings as people type and save them. The store says whether a value is allowed. */
import { createReadStream } from 'node:fs';
import { isDomainList } from '../base/domains.js';
import { invalid, messageOf } from '../base/errors.js';
import { absolutePath } from '../base/host.js';
import { splitNames, splitSites } from '../base/typed-lists.js';

const MAX_FILE_BYTES = 4 << 20;
const SWITCH = new Map([
  ...['true', 'on', 'yes'].map((word) => [word, true] as const),
  ...['false', 'off', 'no'].map((word) => [word, false] as const),
]);

/** Node's own message gives no line. */
function locateMistake(text: string): string | undefined {
  const { parseJsonc }: typeof import('../opencode/jsonc.js') = require('../opencode/jsonc.js');
  try {
    parseJsonc(text);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function parseJson(field: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const outsideStrings = text.replace(/"(?:[^"\\\n]|\\.)*"/g, (it) => '_'.repeat(it.length));
    const stray = /[，：“”｛｝［］\u3000\u00a0']|\/[/*]|,(?=\s*[\]}])/.exec(outsideStrings);
    if (!stray) throw invalid(field, locateMistake(text) ?? `is not JSON: ${messageOf(error)}.`);
    const line = text.slice(0, stray.index).split('\n').length;
    const way = 'JSON has no comments, final commas, single quotes or full-width signs.';
    throw invalid(field, `line ${line} has a stray ${JSON.stringify(stray[0])}. ${way}`);
  }
}

/** PowerShell's `>` writes UTF-16, and Notepad may add a BOM. */
function decode(name: string, bytes: Buffer): string {
  const mark = bytes.subarray(0, 2).toString('hex');
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw invalid(name, 'is neither UTF-8 nor UTF-16. Save it as UTF-8.');
  }
}

/** `-` is the standard input. */
export async function readSettingsFile(file: string): Promise<unknown> {
  const name = file === '-' ? 'the input' : file;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of file === '-' ? process.stdin : createReadStream(absolutePath(file))) {
    size += chunk.length;
    if (size > MAX_FILE_BYTES) throw invalid(name, 'is over 4 MiB, which no settings are.');
    chunks.push(chunk);
  }
  const text = decode(name, Buffer.concat(chunks));
  if (text.trim() === '') throw invalid(name, 'is empty. Make one with "config export".');
  return parseJson(name, text);
}

function parseList(key: string, words: string[]): unknown {
  if (words.length === 1 && /^\s*\[.*\]\s*$/s.test(words[0])) return parseJson(key, words[0]);
  return words.flatMap(isDomainList(key) ? splitSites : splitNames).map(({ entry }) => entry);
}

/** `example` is the key's default, which gives the type. */
export function parseValue(key: string, example: unknown, words: string[]): unknown {
  if (Array.isArray(example)) return parseList(key, words);
  const typed = words.join(' ').trim();
  const plain = typed.normalize('NFKC').toLowerCase();
  if (typeof example === 'object') return parseJson(key, typed);
  if (typeof example === 'boolean') return SWITCH.get(plain) ?? typed;
  if (plain === 'none' || plain === 'null') return null;
  return typeof example === 'number' && /^\d*\.?\d+$/.test(plain) ? Number(plain) : typed;
}
