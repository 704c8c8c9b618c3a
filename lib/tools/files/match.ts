/** Finds the text that a model means. The first way that finds anything decides. */
import { ToolError } from '../session.js';
import { shortened } from './read.js';
import { occurrences, reindent, splitsWord } from './sequences.js';

/** Offsets into the text, and what is to stand between them. */
interface Match {
  start: number;
  end: number;
  replacement: () => string;
}

const MAX_CANDIDATES = 5;
const MAX_MATCHES = 100_000;
const MAX_ADDED = 32 << 20;
/** How many characters the two ways that compare blocks may look at. Past it they find nothing. */
const MAX_COMPARED = 3_000_000;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '' };

const trimmed = (lines: string[]) => lines.map((line) => line.trim());
const ESCAPE = /\\([ntr'"`\\$])/g;

/** Undoes the kinds of escape that `like` has. */
function unescaped(text: string, like: string): string {
  const kinds = new Set(like.match(ESCAPE));
  return text.replace(ESCAPE, (whole, sign) =>
    kinds.has(whole) ? (ESCAPES[sign] ?? sign) : whole,
  );
}

/** The share of their pairs of characters that two texts have in common. */
function likeness(a: string, b: string): number {
  const pairs = new Map<number, number>();
  const pairAt = (text: string, at: number) =>
    (text.charCodeAt(at) << 15) ^ text.charCodeAt(at + 1);
  for (let at = 1; at < a.length; at++)
    pairs.set(pairAt(a, at - 1), (pairs.get(pairAt(a, at - 1)) ?? 0) + 1);
  let shared = 0;
  for (let at = 1; at < b.length; at++) {
    const left = pairs.get(pairAt(b, at - 1)) ?? 0;
    if (left > 0) pairs.set(pairAt(b, at - 1), left - 1);
    shared += +(left > 0);
  }
  return (2 * shared) / Math.max(1, a.length + b.length - 2);
}

class Search {
  readonly lines: string[];
  readonly bare: string[];
  readonly #offsets = [0];
  /** The lines of oldString. */
  readonly wanted: string[];

  constructor(
    readonly text: string,
    readonly oldString: string,
    readonly newString: string,
  ) {
    this.lines = text.split('\n');
    this.bare = trimmed(this.lines);
    for (const [i, line] of this.lines.entries())
      this.#offsets.push(this.#offsets[i] + line.length + 1);
    this.wanted = oldString.replace(/\n$/, '').split('\n');
  }

  /** Whole lines, from `first` to `last`. */
  block(first: number, last: number): Match {
    const end = this.#offsets[last + 1] - +!this.oldString.endsWith('\n');
    const replacement = () => {
      const text = reindent(
        this.newString.split('\n'),
        this.wanted,
        this.lines.slice(first, last + 1),
      ).join('\n');
      return end > this.text.length ? text.replace(/\n$/, '') : text;
    };
    return { start: this.#offsets[first], end: Math.min(end, this.text.length), replacement };
  }

  /** Blocks that start and end as oldString does, are within `slack` lines of it, and are `alike`. */
  anchored(slack: number, alike: (middle: string[], wanted: string[]) => boolean): Match[] {
    const wanted = trimmed(this.wanted);
    const [head, tail, middle] = [wanted[0], wanted[wanted.length - 1], wanted.slice(1, -1)];
    const found: Match[] = [];
    let budget = MAX_COMPARED;
    for (let first = 0; middle.length > 0 && head && tail && first < this.bare.length; first++) {
      const last = first + wanted.length - 1;
      for (
        let end = Math.max(first + 2, last - slack);
        this.bare[first] === head && end <= last + slack;
        end++
      ) {
        if (this.bare[end] !== tail) continue;
        budget -= this.oldString.length + this.#offsets[end] - this.#offsets[first];
        if (budget < 0) return [];
        if (alike(this.bare.slice(first + 1, end), middle)) found.push(this.block(first, end));
      }
    }
    return found;
  }

  /** Whole lines with the same words, wherever the lines break. */
  sameWords(): Match[] {
    const wordsOf = (line: string) => line.match(/[\p{L}\p{N}_]+|\S/gu) ?? [];
    const [words, lineOf]: [string[], number[]] = [[], []];
    for (const [i, line] of this.bare.entries()) {
      for (const word of wordsOf(line)) lineOf[words.push(word) - 1] = i;
    }
    const wanted = wordsOf(this.oldString);
    return occurrences(words, wanted)
      .map((start) => [start, start + wanted.length - 1])
      .filter(
        ([start, end]) => lineOf[start - 1] !== lineOf[start] && lineOf[end + 1] !== lineOf[end],
      )
      .map(([start, end]) => this.block(lineOf[start], lineOf[end]));
  }

  /** Several lines that may start and end in the middle of one, and are indented otherwise. */
  otherIndentation(): Match[] {
    const wanted = trimmed(this.oldString.split('\n'));
    const [head, tail, middle] = [wanted[0], wanted[wanted.length - 1], wanted.slice(1, -1)];
    if (wanted.length < 2 || !head) return [];
    const firsts =
      middle.length > 0
        ? occurrences(this.bare, middle).map((it) => it - 1)
        : [...this.bare.keys()];
    return firsts.flatMap((first) => {
      const last = first + wanted.length - 1;
      if (!this.bare[first]?.endsWith(head) || !this.bare[last]?.startsWith(tail)) return [];
      const replacement = () => {
        const [one, ...rest] = this.newString.split('\n');
        return [
          one.trimStart(),
          ...reindent(rest, this.wanted.slice(1), this.lines.slice(first + 1, last + 1)),
        ].join('\n');
      };
      const start = this.#offsets[first] + this.lines[first].lastIndexOf(head);
      return [
        {
          start,
          end: this.#offsets[last] + this.lines[last].indexOf(tail) + tail.length,
          replacement,
        },
      ];
    });
  }
}

/** Also those that overlap, which make it ambiguous. */
function literal(text: string, wanted: string, replacement: string, all: boolean): Match[] {
  const found: Match[] = [];
  for (let start = wanted ? text.indexOf(wanted) : -1; start >= 0; ) {
    found.push({ start, end: start + wanted.length, replacement: () => replacement });
    if (found.length > (all ? MAX_MATCHES : 10 * MAX_CANDIDATES)) break;
    start = text.indexOf(wanted, start + (all ? wanted.length : 1));
  }
  return found;
}

function sameHalf(middle: string[], wanted: string[]): boolean {
  const compared = wanted.map((line, i) => [line, middle[i]]).filter(([a, b]) => a || b);
  return 2 * compared.filter(([a, b]) => a === b).length >= compared.length;
}

/** Where a line end was trimmed, the match must still be at that end of its line. */
function trimmedBoundaries({ text, oldString, newString }: Search, all: boolean): Match[] {
  const blank = (at: number, step: number) => {
    let next = at;
    while (text[next] === ' ' || text[next] === '\t') next += step;
    return (text[next] ?? '\n') === '\n';
  };
  const [opens, closes] = [/^[ \t]*\n/.test(oldString), /\n[ \t]*$/.test(oldString)];
  return literal(text, oldString.trim(), newString.trim(), all).filter(
    ({ start, end }) => (!opens || blank(start - 1, -1)) && (!closes || blank(end, 1)),
  );
}

/** After the exact way. Those that accept other words are never used for every occurrence. */
const WAYS: [name: string, find: (search: Search, all: boolean) => Match[]][] = [
  [
    'trimmed lines',
    (s) =>
      occurrences(s.bare, trimmed(s.wanted)).map((at) => s.block(at, at + s.wanted.length - 1)),
  ],
  [
    'its first and last line',
    (s, all) => (all ? [] : s.anchored(1, (a, b) => likeness(a.join('\n'), b.join('\n')) >= 0.8)),
  ],
  ['normalised whitespace', (s) => s.sameWords()],
  ['flexible indentation', (s) => s.otherIndentation()],
  [
    'normalised escapes',
    (s, all) =>
      literal(
        s.text,
        unescaped(s.oldString, s.oldString),
        unescaped(s.newString, s.oldString),
        all,
      ),
  ],
  ['trimmed boundaries', trimmedBoundaries],
  ['surrounding context', (s, all) => (all ? [] : s.anchored(0, sameHalf))],
];

function ambiguous(text: string, matches: Match[]): ToolError {
  const candidates = matches.slice(0, MAX_CANDIDATES).map(({ start }) => {
    const before = text.slice(0, start).split('\n');
    const line = before[before.length - 1] + text.slice(start).split('\n', 1)[0];
    return `  line ${before.length}: ${shortened(line, 200)}`;
  });
  const more = matches.length > MAX_CANDIDATES ? ['  and more'] : [];
  const advice = 'Add lines from around the one you mean, or set replaceAll.';
  return new ToolError(
    ['oldString matches in several places:', ...candidates, ...more, advice].join('\n'),
  );
}

function find(text: string, oldString: string, newString: string, all: boolean): [string, Match[]] {
  const exact = literal(text, oldString, newString, all);
  if (exact.length > 0) return ['', exact];
  const search = new Search(text, oldString, newString);
  for (const [name, way] of oldString.trim() ? WAYS : []) {
    const matches = way(search, all).filter(
      ({ start, end }) => !splitsWord(text, start) && !splitsWord(text, end),
    );
    if (matches.length > 0) return [name, matches];
  }
  throw new ToolError(
    'oldString is not in the file. Read the file again, and copy the text from it.',
  );
}

/** `way` is empty after an exact match. */
export function replace(text: string, oldString: string, newString: string, all: boolean) {
  const [way, matches] = find(text, oldString, newString, all);
  if (matches.length > 1 && !all) throw ambiguous(text, matches);
  if (matches.length > MAX_MATCHES)
    throw new ToolError(`oldString is there over ${MAX_MATCHES} times. Use sed.`);
  if (matches.length * newString.length > MAX_ADDED)
    throw new ToolError(`That would add over ${MAX_ADDED >> 20} MiB to the file. Use sed.`);
  const parts: string[] = [];
  let done = 0;
  for (const { start, end, replacement } of matches) {
    if (start < done) continue;
    parts.push(text.slice(done, start), replacement());
    done = end;
  }
  return { text: parts.join('') + text.slice(done), way };
}
