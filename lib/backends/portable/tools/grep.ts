import path from 'node:path/posix';
import { encode, hasStrayBytes } from '../text.js';
import { type Call, linesOf, type Tool } from './call.js';
import { Options, Unsupported } from './options.js';
import { glob, Pattern, translate, WORD } from './pattern.js';

const OPTIONS = `E|extended-regexp F|fixed-strings G|basic-regexp P|perl-regexp e|regexp= f|file=
  i|ignore-case v|invert-match w|word-regexp x|line-regexp c|count l|files-with-matches
  L|files-without-match m|max-count= o|only-matching q|quiet|silent s|no-messages b|byte-offset
  H|with-filename h|no-filename n|line-number Z|null z|null-data A|after-context= B|before-context=
  C|#|context= a|text I r|recursive R|dereference-recursive include= exclude= exclude-dir=
  color|colour? line-buffered no-group-separator`;

function patternOf(sources: string[], options: Options): Pattern {
  const letter = options.last('E', 'F', 'G', 'P') ?? 'G';
  const syntax = ({ E: 'extended', F: 'fixed', P: 'perl' } as const)[letter] ?? 'basic';
  if (sources.length > 1 && syntax !== 'fixed' && sources.slice(1).some((it) => /\\[1-9]/.test(it)))
    throw new Unsupported('a back reference in a second pattern');
  let source = sources.map((it) => translate(it, syntax)).join('|');
  if (sources.length === 0) source = '[]';
  if (options.has('x')) source = `^(?:${source})$`;
  else if (options.has('w')) source = `(?<!${WORD})(?:${source})(?!${WORD})`;
  return new Pattern(
    source,
    options.has('i') ? 'i' : '',
    syntax !== 'perl' && source.includes('|'),
  );
}

class Search {
  found = false;
  #printed = false;

  constructor(
    readonly pattern: Pattern,
    readonly options: Options,
    readonly call: Call,
  ) {}

  /** `name` is empty for the current folder, when no file was named. */
  async visit(name: string, isOperand: boolean): Promise<void> {
    const { call, options } = this;
    const status = call.stat(name || '.', isOperand || options.has('R'));
    const matches = (source: string) =>
      glob(source.replace(/\/+$/, '')).test(path.basename(name)) ||
      (isOperand && glob(source).test(name));
    if (status?.isDirectory() && options.has('r', 'R')) {
      if (name && name !== '.' && options.all('exclude-dir').some(matches)) return;
      const prefix = name.replace(/(?<=[^/])\/*$/, '/');
      const inside = await call.files.readdir(call.path(name || '.'));
      return this.visitAll(
        inside.map((it) => prefix + it),
        false,
      );
    }
    if (!isOperand && !status?.isFile()) return;
    const filters = options.given.filter(([it]) => it === 'include' || it === 'exclude');
    const decided = filters.findLast(([, source]) => matches(source))?.[0];
    if (name !== '-' && (decided ? decided === 'exclude' : filters[0]?.[0] === 'include')) return;
    const isNamed = options.has('H', 'h')
      ? options.last('H', 'h') === 'H'
      : !isOperand || options.operands.length > 1;
    this.#search(await call.text(name), name === '-' ? '(standard input)' : name, isNamed);
  }

  async visitAll(names: string[], areOperands: boolean): Promise<void> {
    for (const name of names) {
      await this.visit(name, areOperands).catch((error) => {
        if (this.options.has('s') && !(error instanceof Unsupported)) this.call.exitCode = 2;
        else this.call.fail(error, 2);
      });
    }
  }

  #search(text: string, name: string, isNamed: boolean): void {
    const { call, options, pattern } = this;
    const end = options.has('z') ? '\0' : '\n';
    const isBinary = !options.has('a', 'z') && text.includes('\0');
    const lines =
      isBinary && options.has('I')
        ? []
        : linesOf(isBinary ? text.replaceAll('\0', end) : text, end);
    const inverted = options.has('v');
    const hits = [...lines.keys()]
      .filter((at) => pattern.test(lines[at]) !== inverted)
      .slice(0, options.count('m'));
    this.found ||= hits.length > 0;
    const labelled = (mark: string) => name + (options.has('Z') ? '\0' : mark);
    if (options.has('q')) return;
    if (options.has('l', 'L')) {
      if (hits.length > 0 === (options.last('l', 'L') === 'l')) call.print(labelled('\n'));
    } else if (options.has('c')) call.print(`${isNamed ? labelled(':') : ''}${hits.length}\n`);
    else if (!isBinary) this.#show(lines, hits, end, (mark) => (isNamed ? labelled(mark) : ''));
    else if (hits.length > 0) call.fail(`${name}: binary file matches`, 0);
  }

  #show(lines: string[], hits: number[], end: string, label: (mark: string) => string): void {
    const { call, options, pattern } = this;
    const [before, after] = ['B', 'A'].map((it) => options.count(it) ?? options.count('C') ?? 0);
    const [only, numbered, placed, anyBytes] = ['o', 'n', 'b', 'a'].map((it) => options.has(it));
    const separated = options.has('A', 'B', 'C') && !options.has('no-group-separator');
    const offsets = [0];
    for (const line of placed ? lines : [])
      offsets.push(offsets[offsets.length - 1] + encode(line).length + 1);
    const selected = new Set(hits);
    let last = -2;
    for (const hit of hits) {
      for (
        let at = Math.max(hit - before, last + 1, 0);
        at <= hit + after && at < lines.length;
        at++
      ) {
        if (separated && this.#printed && at > last + 1) call.print('--\n');
        [last, this.#printed] = [at, true];
        const [line, mark] = [lines[at], selected.has(at) ? ':' : '-'];
        const pieces = !only
          ? [{ start: 0, end: line.length }]
          : mark === ':'
            ? pattern.matches(line)
            : [];
        for (const piece of pieces) {
          const text = line.slice(piece.start, piece.end);
          const place = placed
            ? `${offsets[at] + encode(line.slice(0, piece.start)).length}${mark}`
            : '';
          if (!anyBytes && hasStrayBytes(text)) call.fail(`${label(': ')}binary file matches`, 0);
          else if (text || !only)
            call.print(`${label(mark)}${numbered ? at + 1 + mark : ''}${place}${text}${end}`);
        }
      }
    }
  }
}

export const grep: Tool = (args) => {
  const options = new Options(OPTIONS, args);
  const { operands } = options;
  if (options.get('color') === 'always') throw new Unsupported('--color=always');
  if (!options.has('e', 'f') && operands.length === 0) throw new Error('no pattern was given');
  const sources = (options.has('e', 'f') ? options.all('e') : operands.splice(0, 1)).flatMap((it) =>
    it.split('\n'),
  );
  patternOf(sources, options);
  return async (call) => {
    const listed = await Promise.all(options.all('f').map((it) => call.text(it)));
    const search = new Search(
      patternOf([...sources, ...listed.flatMap((it) => linesOf(it))], options),
      options,
      call,
    );
    await search.visitAll(
      operands.length > 0 ? operands : [options.has('r', 'R') ? '' : '-'],
      true,
    );
    if (search.found && options.has('q')) call.exitCode = 0;
    else call.exitCode ||= Number(!search.found);
  };
};
