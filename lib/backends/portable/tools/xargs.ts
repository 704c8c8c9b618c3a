/** The programs that start another: xargs and env. */
import { quoted } from '../text.js';
import { linesOf, type Tool } from './call.js';
import { unescaped } from './format.js';
import { Options } from './options.js';

const OPTIONS = `0|null d|delimiter= I= i|replace? L|max-lines= n|max-args= P|max-procs=
  r|no-run-if-empty t|verbose a|arg-file=`;
/** How many characters of arguments one command gets, as in GNU's. */
const ROOM = 128 * 1024;

const unquoted = (word: string) =>
  word.replace(/"([^"]*)"|'([^']*)'|\\(.)|["']/gs, (mark, double, single, plain) => {
    if (mark.length === 1)
      throw new Error(`unmatched ${mark}. Quotes are special unless you use -0`);
    return double ?? single ?? plain;
  });

function inGroups(items: string[][], most: number): string[][] {
  const groups: string[][] = [];
  let [count, size] = [most, 0];
  for (const item of items) {
    const length = item.join(' ').length + 1;
    if (count >= most || size + length > ROOM) {
      groups.push([]);
      [count, size] = [0, 0];
    }
    groups[groups.length - 1].push(...item);
    [count, size] = [count + 1, size + length];
  }
  return groups;
}

export const xargs: Tool = (args) => {
  const options = new Options(OPTIONS, args, true);
  const command = options.operands.length > 0 ? options.operands : ['echo'];
  const mark = options.get('I') ?? (options.has('i') ? options.get('i') || '{}' : undefined);
  const delimiter = options.has('0') ? '\0' : unescaped(options.get('d') ?? '');
  const most = options.count('L') ?? options.count('n') ?? Infinity;
  return async (call) => {
    const text = await call.text(options.get('a') ?? '-');
    const wordsOf = (line: string) =>
      mark
        ? [line.trimStart()].filter(Boolean)
        : (line.match(/(?:"[^"]*"|'[^']*'|\\.|[^ \t])+/g) ?? []);
    const lines = delimiter
      ? linesOf(text, delimiter).map((it) => [it])
      : linesOf(text)
          .map((it) => wordsOf(it).map(unquoted))
          .filter((it) => it.length > 0);
    const groups = mark
      ? lines
      : inGroups(options.has('L') ? lines : lines.flat().map((it) => [it]), most);
    if (groups.length === 0 && !mark && !options.has('r')) groups.push([]);
    for (const group of groups) {
      const words = mark
        ? command.map((it) => it.split(mark).join(group[0]))
        : [...command, ...group];
      if (options.has('t')) await call.write('/dev/stderr', `${words.join(' ')}\n`);
      const exitCode = await call.pass(words);
      if (exitCode !== 0) call.exitCode = { 126: 126, 127: 127, 255: 124 }[exitCode] ?? 123;
      if (call.exitCode > 123) return;
    }
  };
};

export const env: Tool = (args) => {
  const options = new Options('u|unset= i|ignore-environment', args, true);
  const first = options.operands.findIndex((it) => !it.includes('='));
  if (first < 0) return (call) => call.bundled(args);
  const words = options.operands.map(quoted);
  return async (call) => {
    const dropped = options.has('i')
      ? Object.keys(call.context.exportedEnv ?? {})
      : options.all('u');
    const unset = dropped
      .filter((it) => it !== 'PATH')
      .map(quoted)
      .join(' ');
    const script = `unset ${unset}; export PWD ${words.slice(0, first).join(' ')}; ${words.slice(first).join(' ')}`;
    call.exitCode = await call.pass(script, await call.text('-'));
  };
};
