/** `glob` and `grep`, on ripgrep inside the sandbox, or on a search of their own where there is none. */
import path from 'node:path';
import { printable } from '../../base/violation-text.js';
import type { ToolArguments } from '../schemas.js';
import {
  type Call,
  errnoOf,
  type Reply,
  statusOf,
  ToolError,
  type ToolSession,
} from '../session.js';
import { bytesOf, type Found, ownSearch, type Search } from './own-search.js';
import { fromPortable, toPortable } from './portable-ripgrep.js';
import { notFound, shortened } from './read.js';
import { isGbk } from './text.js';

const MAX_SHOWN = 200;
/** More are gathered than shown, since the rules may hide some. */
const MAX_GATHERED = 2000;
const MAX_LINE = 500;
const RIPGREP = ['rg', '--no-config', '--no-messages', '--hidden', '--null'];
const NOT_GIT = '--glob=!.git/';
/** ripgrep enters a folder that git ignores if a glob matches it, as these match every one. */
const EVERYTHING = /^(\*|\/?\*\*(\/\*\*?)?)$/;
/** Bytes that are not UTF-8 arrive as U+FFFD, or from the portable back end as Latin-1. */
const GARBLED = /\uFFFD|[\x80-\xff]{2}/;

/**
 * Returns what ripgrep printed, in records that end with `end`, and whether there were more.
 * Returns undefined if the sandbox has no ripgrep.
 */
async function gather(session: ToolSession, args: string[], cwd: string, end: string, call: Call) {
  const stop = new AbortController();
  const abort = () => stop.abort();
  const portable = session.sandbox.backend === 'portable';
  const command = portable ? toPortable([...RIPGREP, ...args]) : [...RIPGREP, ...args];
  const records: string[] = [];
  let open = '';
  const onOutput = (text: string, stream: string) => {
    if (stream !== 'stdout' || stop.signal.aborted) return;
    const parts = (open + text).split(end);
    open = parts.pop() as string;
    for (const part of parts) records.push(part);
    if (records.length > MAX_GATHERED) abort();
  };
  call.signal.addEventListener('abort', abort);
  try {
    const options = { onOutput, signal: stop.signal, maxOutputBytes: 4096 };
    const { exitCode, stderr } = await session.run(command, cwd, options);
    // In a container, a program that is missing gives this code.
    if (exitCode === 127) return undefined;
    // It also ends with 2 after a file that it could not read, of which it says nothing.
    if (exitCode > 2 || (exitCode === 2 && stderr))
      throw new ToolError(stderr.trim() || `ripgrep ended with ${exitCode}.`);
  } catch (error) {
    if (errnoOf(error) === 'ENOENT' && /\brg\b/.test(Object(error).message)) return undefined;
    if (call.signal.aborted || !stop.signal.aborted) throw error;
  } finally {
    call.signal.removeEventListener('abort', abort);
  }
  return {
    records: portable && end === '\n' ? records.map(fromPortable) : records,
    more: stop.signal.aborted,
  };
}

/** A denied file's name can still be listed in its folder, and not every back end holds patterns. */
async function firstReadable(session: ToolSession, found: Found[]): Promise<Found[]> {
  const sorted = found.toSorted((a, b) => (a.file < b.file ? -1 : +(a.file > b.file)));
  const kept: Found[] = [];
  for (let at = 0; at < sorted.length && kept.length <= MAX_SHOWN; at += MAX_SHOWN + 1) {
    const some = sorted.slice(at, at + MAX_SHOWN + 1);
    const files = [...new Set(some.map(({ file }) => file))];
    const verdicts = await session.sandbox.explainAll(session.sessionId, files);
    const readable = new Set(files.filter((_, index) => verdicts[index].read.allowed));
    kept.push(...some.filter(({ file }) => readable.has(file)));
  }
  return kept;
}

async function runRipgrep(
  session: ToolSession,
  { cwd, target, filter, regex }: Search,
  call: Call,
  options: string[] = [],
) {
  const common = [...options, ...(filter ? [`--glob=${filter}`] : []), NOT_GIT, target];
  const lines = [
    ...['--line-number', '--with-filename', '--no-heading', '--crlf'],
    ...[`--max-columns=${4 * MAX_LINE}`, '--max-columns-preview', `--regexp=${regex}`],
  ];
  const [mode, end] = regex === undefined ? [['--files'], '\0'] : [lines, '\n'];
  const printed = await gather(session, [...mode, ...common], cwd, end, call);
  if (!printed) return undefined;
  const found = printed.records.flatMap((record): Found[] => {
    const [name, rest = ''] = record.split('\0');
    // A name with a line end in it arrives in pieces, and only its last has a NUL.
    if (regex !== undefined && !(rest && /^\.[\\/]/.test(name))) return [];
    return [{ file: path.join(cwd, name), rest: rest.replace(/\r$/, '') }];
  });
  return { found, more: printed.more };
}

/** The portable back end's ripgrep reads only UTF-8, so `ownSearch` takes its place here. */
async function searchAsGbk(session: ToolSession, search: Search, call: Call) {
  if (session.sandbox.backend !== 'portable')
    return runRipgrep(session, search, call, ['--encoding=gb18030']);
  return ownSearch(session, search, MAX_GATHERED, call.signal).catch((error) => {
    // A pattern that only ripgrep can match still gives its results in the other files.
    if (!(error instanceof ToolError)) throw error;
    return undefined;
  });
}

/**
 * ripgrep reads every file in one encoding. Where that can matter there is a second search for GBK,
 * and the files that really are in GBK get their lines from that one.
 */
async function withRipgrep(session: ToolSession, search: Search, call: Call) {
  const first = await runRipgrep(session, search, call);
  if (!first || search.regex === undefined) return first;
  const notAscii = /[^\0-~]|\\p\{Han\}/.test(search.regex);
  const garbled = new Set(
    first.found.flatMap(({ file, rest }) => (GARBLED.test(rest) ? file : [])),
  );
  if (!notAscii && garbled.size === 0) return first;
  const { found = [], more = false } = (await searchAsGbk(session, search, call)) ?? {};
  const inGbk = new Set<string>();
  for (const file of notAscii ? new Set(found.map(({ file }) => file)) : garbled) {
    call.signal.throwIfAborted();
    const bytes = await bytesOf(session, file);
    if (bytes && isGbk(bytes)) inGbk.add(file);
  }
  return {
    found: [
      ...first.found.filter(({ file }) => !inGbk.has(file)),
      ...found.filter(({ file }) => inGbk.has(file)),
    ],
    more: first.more || (more && inGbk.size > 0),
  };
}

async function report(
  session: ToolSession,
  title: string,
  asked: Search,
  call: Call,
): Promise<Reply> {
  const search = EVERYTHING.test(asked.filter ?? '') ? { ...asked, filter: undefined } : asked;
  const { found, more } =
    (await withRipgrep(session, search, call)) ??
    (await ownSearch(session, search, MAX_GATHERED, call.signal));
  const kept = await firstReadable(session, found);
  const lines = kept.slice(0, MAX_SHOWN).map(({ file, rest }) => {
    const name = printable(session.shown(file));
    return rest ? `${name}:${shortened(rest, MAX_LINE)}` : name;
  });
  const truncated = more || kept.length > MAX_SHOWN;
  const note = truncated ? '\n\n(There are more. Narrow the pattern or the path.)' : '';
  return {
    title,
    output: (lines.join('\n') || 'Nothing matches.') + note,
    metadata: { count: lines.length, truncated },
  };
}

/** Returns the folder to run in, and what to search there. */
async function approveSearch(
  session: ToolSession,
  permission: 'glob' | 'grep',
  args: ToolArguments<'glob'>,
  call: Call,
) {
  const place = await session.approveLocation(call, session.locate(args.path ?? '.'));
  await call.approve({ permission, patterns: [args.pattern], metadata: args });
  // This gives one refusal for a place that is hidden, whatever is there.
  const [{ read }] = await session.sandbox.explainAll(session.sessionId, [place]);
  if (!read.allowed) await session.sandbox.readFile(session.sessionId, place);
  const status = statusOf(place);
  if (!status) throw await notFound(session, place);
  return status.isDirectory() ? [place, '.'] : [path.dirname(place), `./${path.basename(place)}`];
}

/**
 * Moves the folder that a pattern starts with into `path`, if it can be searched. A search from
 * above would miss a folder that git ignores, or one outside the project.
 */
async function fromNamedFolder(session: ToolSession, args: ToolArguments<'glob'>) {
  const pattern = args.pattern.replaceAll(path.sep, '/');
  const start = /^[^*?[{!\\]*\//.exec(pattern)?.[0];
  if (start === undefined) return args;
  const folder = path.resolve(session.locate(args.path ?? '.'), start);
  if (await session.firstHidden([folder])) return args;
  const [{ read }] = await session.sandbox.explainAll(session.sessionId, [folder]);
  const searchable = read.allowed && statusOf(folder)?.isDirectory();
  return searchable ? { path: folder, pattern: `./${pattern.slice(start.length)}` } : args;
}

export async function glob(
  session: ToolSession,
  given: ToolArguments<'glob'>,
  call: Call,
): Promise<Reply> {
  const args = await fromNamedFolder(session, given);
  const [cwd, target] = await approveSearch(session, 'glob', { ...given, path: args.path }, call);
  const pattern = path.isAbsolute(args.pattern)
    ? `/${path.relative(cwd, args.pattern)}`
    : args.pattern;
  const filter = pattern.replaceAll(path.sep, '/').replace(/^\.\//, '/');
  return report(session, given.pattern, { cwd, target, filter }, call);
}

export async function grep(
  session: ToolSession,
  args: ToolArguments<'grep'>,
  call: Call,
): Promise<Reply> {
  const [cwd, target] = await approveSearch(session, 'grep', args, call);
  return report(
    session,
    args.pattern,
    { cwd, target, filter: args.include, regex: args.pattern },
    call,
  );
}
