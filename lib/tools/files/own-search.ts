/** A search for a machine with no ripgrep. It lists and reads through the session, so the rules hold. */
import path from 'node:path';
import vm from 'node:vm';
import iconv from 'iconv-lite';
import ignore, { type Ignore } from 'ignore';
import { messageOf } from '../../base/errors.js';
import { isInside } from '../../base/host.js';
import { statusOf, ToolError, type ToolSession } from '../session.js';
import { expandBraces } from './portable-ripgrep.js';
import { isGbk } from './text.js';

export interface Search {
  cwd: string;
  /** `.`, or the one file to search. */
  target: string;
  /** A glob for the files' names. */
  filter?: string;
  /** Without it, the files themselves are what is found. */
  regex?: string;
}

export interface Found {
  file: string;
  /** For grep: the line's number, a colon and its text. */
  rest: string;
}

/** What the ignore files of one folder say. */
interface Rules {
  folder: string;
  list: Ignore;
}

const MAX_FILE_BYTES = 32 << 20;
const MAX_ENTRIES = 500_000;
const MAX_MATCHING_MS = 2000;
const FILES_AT_ONCE = 8;
/** Later ones win. */
const IGNORE_FILES = ['.gitignore', '.ignore'];

const caller = new vm.Script('work()');
let context: vm.Context | undefined;

/** A model's pattern or a project's .gitignore can backtrack for ever, and this is the app's thread. */
function inTime<Result>(work: () => Result): Result {
  context ??= vm.createContext();
  try {
    return caller.runInContext(Object.assign(context, { work }), { timeout: MAX_MATCHING_MS });
  } catch (error) {
    if (Object(error).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new ToolError('Matching takes too long. Simplify the pattern, or narrow the path.');
  } finally {
    context.work = undefined;
  }
}

/** JavaScript wants `\p{Script=Han}` where ripgrep takes `\p{Han}`. */
function qualified(property: string): string {
  try {
    new RegExp(`\\p{Script=${property}}`, 'u');
    return `Script=${property}`;
  } catch {
    return property;
  }
}

function compile(regex: string): RegExp {
  const [, flags = '', source] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(regex) as string[];
  // JavaScript would take these for something else, and silently find nothing.
  if (/\[:\^?[a-z]+:\]|(?<!\\)\\[Az]/.test(source))
    throw new ToolError(
      'Without ripgrep, [:class:], \\A and \\z are not known. Use \\w, \\d, \\s, ^ and $.',
    );
  try {
    // The flag u is used only for classes of Unicode, since it refuses needless escapes such as \-.
    if (!/\\[pP]\{/.test(source)) return new RegExp(source, flags);
    return new RegExp(source.replace(/(?<=\\[pP]\{)\w+(?=\})/g, qualified), `${flags}u`);
  } catch (error) {
    throw new ToolError(`regex parse error: ${messageOf(error)}`);
  }
}

const newList = () => ignore({ ignorecase: false, allowRelativePaths: true });
const from = (folder: string, file: string) =>
  path.relative(folder, file).replaceAll(path.sep, '/');

/** Ripgrep's globs are lines of a .gitignore, with braces. */
function nameFilter({ cwd, filter }: Search): (file: string) => boolean {
  if (!filter) return () => true;
  const negated = filter.startsWith('!');
  const list = newList().add(expandBraces(filter.slice(+negated)));
  // A folder that matches does not make its files match.
  if (!negated) list.add('!*/');
  return (file) => list.ignores(from(cwd, file)) !== negated;
}

/** The nearest folder's verdict holds. */
function isIgnored(rules: Rules[], file: string, isFolder: boolean): boolean {
  for (const { folder, list } of rules.toReversed()) {
    const { ignored, unignored } = list.test(from(folder, file) + (isFolder ? '/' : ''));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** Undefined for a file that is too large or refused. */
export async function bytesOf({ sandbox, sessionId }: ToolSession, file: string) {
  const status = statusOf(file);
  if (!status?.isFile() || status.size > MAX_FILE_BYTES) return undefined;
  return sandbox.readFile(sessionId, file, null).catch(() => undefined);
}

class Walk {
  /** Whether some entries were not looked at. */
  cutShort = false;
  #entries = 0;

  constructor(
    readonly session: ToolSession,
    readonly signal: AbortSignal,
  ) {}

  /** Gives nothing for a file that is binary, too large or refused. */
  async textOf(file: string): Promise<string> {
    const bytes = await bytesOf(this.session, file);
    if (!bytes) return '';
    if (bytes[0] === 0xff && bytes[1] === 0xfe) return bytes.toString('utf16le', 2);
    return bytes.includes(0)
      ? ''
      : isGbk(bytes)
        ? iconv.decode(bytes, 'GB18030')
        : new TextDecoder().decode(bytes);
  }

  /** Those of the project's folders above `start`, unless they ignore `start` itself. */
  async rulesAbove(start: string): Promise<Rules[]> {
    const { workspace } = this.session;
    if (start === workspace || !isInside(start, workspace)) return [];
    const parent = path.dirname(start);
    const rules = [...(await this.rulesAbove(parent)), ...(await this.#rulesOf(parent))];
    return rules.filter((it) => !inTime(() => isIgnored([it], start, true)));
  }

  /** Yields the wanted files of each folder. Symlinks are not followed. */
  async *files(
    folder: string,
    above: Rules[],
    wanted: (file: string) => boolean,
  ): AsyncGenerator<string[]> {
    this.signal.throwIfAborted();
    this.cutShort ||= this.#entries > MAX_ENTRIES;
    if (this.#entries > MAX_ENTRIES) return;
    const { sandbox, sessionId } = this.session;
    const listing = await sandbox.listFolder(sessionId, folder).catch((error) => {
      // The folder that was asked for must give its refusal. One below it is passed over.
      if (this.#entries === 0) throw error;
      return { entries: [], truncated: false };
    });
    this.#entries += listing.entries.length;
    this.cutShort ||= listing.truncated;
    const rules = [...above, ...(await this.#rulesOf(folder))];
    const kept = (kind: 'file' | 'folder') =>
      listing.entries
        .filter(({ name, type }) => type === kind && name !== '.git')
        .map(({ name }) => path.join(folder, name))
        .filter((file) => !isIgnored(rules, file, kind === 'folder'));
    const [files, folders] = inTime(() => [kept('file').filter(wanted), kept('folder')]);
    yield files;
    for (const below of folders) yield* this.files(below, rules, wanted);
  }

  async #rulesOf(folder: string): Promise<Rules[]> {
    const texts = await Promise.all(IGNORE_FILES.map((it) => this.textOf(path.join(folder, it))));
    if (!texts.some(Boolean)) return [];
    return [{ folder, list: inTime(() => newList().add(texts.join('\n'))) }];
  }
}

function matchingLines(file: string, text: string, regex: RegExp, most: number): Found[] {
  const found: Found[] = [];
  const lines = text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);
  for (let at = 0; at < lines.length && found.length <= most; at++) {
    if (regex.test(lines[at])) found.push({ file, rest: `${at + 1}:${lines[at]}` });
  }
  return found;
}

/** Stops once it has found more than `most`. */
export async function ownSearch(
  session: ToolSession,
  search: Search,
  most: number,
  signal: AbortSignal,
) {
  const { cwd, target } = search;
  const regex = search.regex === undefined ? undefined : compile(search.regex);
  const walk = new Walk(session, signal);
  const folders =
    target === '.'
      ? walk.files(cwd, await walk.rulesAbove(cwd), nameFilter(search))
      : [[path.join(cwd, target)]];
  const found: Found[] = [];
  const searchFiles = async (files: string[]) => {
    if (!regex) return files.map((file) => ({ file, rest: '' }));
    const texts = await Promise.all(files.map((file) => walk.textOf(file)));
    return inTime(() => files.flatMap((file, at) => matchingLines(file, texts[at], regex, most)));
  };
  for await (const files of folders) {
    for (let at = 0; at < files.length; at += FILES_AT_ONCE) {
      signal.throwIfAborted();
      found.push(...(await searchFiles(files.slice(at, at + FILES_AT_ONCE))));
      if (found.length > most) return { found, more: true };
    }
  }
  return { found, more: walk.cutShort };
}
