/** POSIX's regular expressions and globs, translated to JavaScript's. */
import { CONTROLS } from './format.js';
import { Unsupported } from './options.js';

export type Syntax = 'basic' | 'extended' | 'fixed' | 'perl';

export const CLASSES = new Map(
  Object.entries({
    alpha: '\\p{Alphabetic}',
    digit: '0-9',
    alnum: '\\p{Alphabetic}\\p{Nd}',
    upper: '\\p{Uppercase}',
    lower: '\\p{Lowercase}',
    space: '\\t-\\r \\u2000-\\u2006\\u2008-\\u200a\\u2028\\u2029\\u3000',
    blank: '\\t \\u2000-\\u2006\\u2008-\\u200a\\u3000',
    punct: '\\p{P}\\p{S}',
    print: '\\P{C}',
    graph: '\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}',
    cntrl: '\\p{Cc}',
    xdigit: '0-9A-Fa-f',
  }),
);
export const WORD = `[${CLASSES.get('alnum')}_]`;
const STRAY = '\\udc80-\\udcff';
const [STARTS, ENDS] = [`(?<!${WORD})(?=${WORD})`, `(?<=${WORD})(?!${WORD})`];
const ESCAPES: Record<string, string> = {
  w: WORD,
  W: `[^${WORD.slice(1)}`,
  s: `[${CLASSES.get('space')}]`,
  S: `[^${CLASSES.get('space')}]`,
  b: `(?:${STARTS}|${ENDS})`,
  B: `(?!${STARTS}|${ENDS})`,
  '<': STARTS,
  '>': ENDS,
  '`': '(?<![^])',
  "'": '(?![^])',
};
export const BRACKET = String.raw`\[\^?\]?(?:\[:\w+:\]|[^\]])*\]`;
export const AWK_BRACKET = String.raw`\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]`;
const CODE = String.raw`\\x[\da-fA-F]{1,2}`;

/** Who reads the pattern. sed and awk know `\t` and its like, and grep does not. */
type Reader = 'grep' | 'sed' | 'awk';

const literal = (text: string) =>
  text.replace(/[^\w]/gu, (it) => `\\u{${it.codePointAt(0)?.toString(16)}}`);

function escaped(token: string, reader: Reader): string {
  const letter = token.slice(1);
  if (reader === 'grep') return literal(letter);
  if (/^x[0-7]?[\da-fA-F]$/.test(letter)) return `\\u{${letter.slice(1)}}`;
  if (/^(x.|[cdo]$)/.test(letter) || (reader === 'awk' && /\d/.test(letter)))
    throw new Unsupported(`${token} in a regular expression`);
  return literal(CONTROLS[letter] ?? letter);
}

function bracket(token: string, reader: Reader): string {
  const negated = token[1] === '^';
  if (/\[[.=].+[.=]\].*\]/.test(token.slice(1))) throw new Unsupported(`the pattern ${token}`);
  if (/^\[:\w+:\]$/.test(token)) throw new Error(`character class syntax is [${token}]`);
  const escapes = { grep: '', sed: `${CODE}|\\\\[ntrfva]|`, awk: `${CODE}|\\\\.|` }[reader];
  const items = token.slice(negated ? 2 : 1, -1).match(RegExp(`\\[:\\w+:\\]|${escapes}.`, 'gsu'));
  const parts = (items ?? []).map((item, at, all) => {
    if (item.startsWith('[:')) return CLASSES.get(item.slice(2, -2)) ?? '\\p{invalid}';
    if (item === '-' && at > 0 && at < all.length - 1) return item;
    return /^\\./.test(item) ? escaped(item, reader) : literal(item);
  });
  return `[${negated ? `^${STRAY}` : ''}${parts.join('')}]`;
}

function fromPerl(source: string): string {
  const [kept, ...after] = source.split(/(?<!\\)\\K/);
  const joined = after.length === 1 ? `(?<=${kept})${after[0]}` : source;
  const result = joined.replace(/\\x\{(\w+)\}|\\(.)|\[:(\w+):\]/gsu, (all, code, letter, name) => {
    if (name) return CLASSES.get(name) ?? all;
    if (code) return `\\u{${code}}`;
    return /\w/.test(letter) ? all : literal(letter);
  });
  try {
    return RegExp(result, 'u').source;
  } catch {
    throw new Unsupported(`the Perl pattern ${source}`);
  }
}

/** Gives the source of a JavaScript expression, for the flag `u`. */
export function translate(source: string, syntax: Syntax, reader: Reader = 'grep'): string {
  if (syntax === 'fixed') return literal(source);
  if (syntax === 'perl') return fromPerl(source);
  const basic = syntax === 'basic';
  const interval = basic ? String.raw`\\\{\d*,?\d*\\\}` : String.raw`\{(?:\d+,?|,)\d*\}`;
  const special = reader === 'awk' ? AWK_BRACKET : BRACKET;
  const lexer = RegExp(
    `${special}|${interval}|${reader === 'grep' ? '' : `${CODE}|`}\\\\?.`,
    'gsu',
  );
  // In a basic expression a backslash makes these special, where in an extended one it makes them plain.
  const tokens = (source.match(lexer) ?? []).map((token) => {
    if (basic && /^\\(\{.|[(){|+?]$)/.test(token)) return token.replaceAll('\\', '');
    return basic && /^[()|+?]$/.test(token) ? `\\${token}` : token;
  });
  const outer: string[][] = [];
  let atoms: string[] = [];
  for (const [at, token] of tokens.entries()) {
    const atStart = atoms.length === 0 || atoms.at(-1) === '|';
    if (/^([*+?]|\{.+)$/.test(token)) {
      if (!atStart && atoms.at(-1) !== '^')
        atoms.push(`(?:${atoms.pop()})${token.replace('{,', '{0,')}`);
      else if (basic) atoms.push(literal(token));
      else if (reader !== 'grep') throw new Error(`nothing comes before ${token} in ${source}`);
    } else if (token === '(') {
      outer.push(atoms);
      atoms = [];
    } else if (token === ')' && outer.length > 0)
      atoms = [...(outer.pop() ?? []), `(${atoms.join('')})`];
    else if (token === '[' || token === '\\' || (token === ')' && (basic || reader === 'sed')))
      throw new Error(`unmatched ${token} in ${source}`);
    else if (token === '|' || (token === '^' && (!basic || atStart))) atoms.push(token);
    else if (token === '$' && (!basic || /^[|)]$/.test(tokens[at + 1] ?? '|'))) atoms.push(token);
    else if (token === '.') atoms.push(reader === 'awk' ? '[^]' : `[^${STRAY}]`);
    else if (token[0] === '[') atoms.push(bracket(token, reader));
    else if (/^\\[1-9]/.test(token) && reader !== 'awk') atoms.push(`(?:${token})`);
    else if (token === '\\b' && reader === 'awk')
      throw new Unsupported('\\b in a regular expression');
    else if (token[0] === '\\') atoms.push(ESCAPES[token[1]] ?? escaped(token, reader));
    else atoms.push(literal(token));
  }
  if (outer.length > 0) throw new Error(`unmatched ( in ${source}`);
  return atoms.join('');
}

export class Pattern {
  readonly #expression: RegExp;
  readonly #longer: RegExp[] = [];

  /** `source` comes from `translate`. Of several alternatives POSIX takes the longest, and Perl the first. */
  constructor(
    readonly source: string,
    readonly flags = '',
    readonly longest = source.includes('|'),
  ) {
    this.#expression = RegExp(source, `gu${flags}`);
  }

  test(text: string): boolean {
    this.#expression.lastIndex = 0;
    return this.#expression.test(text);
  }

  /** Each match in turn. An empty one straight after another does not count. */
  *matches(text: string): Generator<{ start: number; end: number; groups: string[] }> {
    let previous = -1;
    for (let from = 0; from <= text.length; ) {
      this.#expression.lastIndex = from;
      const found = this.#expression.exec(text);
      if (!found) return;
      const groups = this.longest ? this.#lengthen(text, found) : found;
      const [start, end] = [found.index, found.index + groups[0].length];
      if (end !== previous) yield { start, end, groups };
      previous = end;
      from = end > start ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
    }
  }

  /** `make` gets each match's groups and number, and gives what takes its place. */
  replace(text: string, make: (groups: string[], nth: number) => string, most = Infinity): string {
    let [result, from, nth] = ['', 0, 0];
    for (const { start, end, groups } of this.matches(text)) {
      result += text.slice(from, start) + make(groups, ++nth);
      from = end;
      if (nth >= most) break;
    }
    return result + text.slice(from);
  }

  /** Matches again at the same place, each time demanding an end that is further on. */
  #lengthen(text: string, found: RegExpExecArray): string[] {
    const before = [...text.slice(Math.max(0, found.index - 2), found.index)].at(-1) ?? '';
    const rest = text.slice(found.index - before.length);
    for (let best = found; ; ) {
      const least = [...(before + best[0])].length + 1;
      this.#longer[least] ??= RegExp(`(?:${this.source})(?<=[^]{${least}})`, `yu${this.flags}`);
      this.#longer[least].lastIndex = before.length;
      const longer = this.#longer[least].exec(rest);
      if (!longer) return best;
      best = longer;
    }
  }
}

/** A glob in which `*` also matches a slash and a leading dot. */
export function glob(source: string, flags = ''): RegExp {
  const body = source
    .replaceAll('[!', '[^')
    .replace(RegExp(`${BRACKET}|\\\\?.`, 'gsu'), (token) => {
      if (token === '*' || token === '?') return token === '*' ? '.*' : '.';
      return /^\[./s.test(token) ? bracket(token, 'grep') : literal(token.replace(/^\\(?=.)/s, ''));
    });
  return RegExp(`^${body}$`, `su${flags}`);
}
