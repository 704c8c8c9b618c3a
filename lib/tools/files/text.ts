/** A file's bytes as text with plain line ends, and back in the form that the file had. */
import { isUtf8 } from 'node:buffer';
import { diffArrays } from 'diff';
import iconv from 'iconv-lite';
import { ToolError } from '../session.js';
import { guessEncoding, isLossless } from './encoding.js';

type Encoding = 'UTF-8' | 'UTF-16LE' | 'UTF-16BE' | 'GBK' | 'GB18030';

export interface TextFile {
  /** With no BOM, and each line end as "\n". */
  text: string;
  /** Undefined where the bytes can be shown but not given back. */
  encoding: Encoding | undefined;
  /** Without `encoding`: the likeliest one, in which `text` was read. */
  guess?: string;
  bom: boolean;
  /** As decoded, with its own line ends. */
  original: string;
}

const BOM = '\uFEFF';
const MARKS: [Encoding, number[]][] = [
  ['UTF-8', [0xef, 0xbb, 0xbf]],
  ['UTF-16LE', [0xff, 0xfe]],
  ['UTF-16BE', [0xfe, 0xff]],
];
const DIFF_MS = 1000;

export const EMPTY: TextFile = { text: '', encoding: 'UTF-8', bom: false, original: '' };

/** A lone CR is a line end only in a file that has no other. */
export function plainLineEnds(text: string): string {
  return text.includes('\n') ? text.replaceAll('\r\n', '\n') : text.replaceAll('\r', '\n');
}

function identify(bytes: Buffer): Pick<TextFile, 'encoding' | 'guess'> {
  const marked = MARKS.find(([, mark]) => mark.every((byte, at) => bytes[at] === byte))?.[0];
  if (marked) return { encoding: isLossless(bytes, marked) ? marked : undefined };
  if (isUtf8(bytes)) return { encoding: 'UTF-8' };
  if (bytes.includes(0)) return { encoding: undefined };
  const guess = guessEncoding(bytes);
  const chinese: Encoding[] = guess?.name === 'GB18030' && guess.sure ? ['GBK', 'GB18030'] : [];
  const encoding = chinese.find((it) => isLossless(bytes, it));
  return encoding ? { encoding } : { encoding, guess: guess?.name };
}

/** Whether a file is clearly in GBK or GB18030. */
export function isGbk(bytes: Buffer): boolean {
  return identify(bytes).encoding?.startsWith('GB') ?? false;
}

/** Undefined for a binary file. */
export function decode(bytes: Buffer): TextFile | undefined {
  const { encoding, guess } = identify(bytes);
  const whole = iconv.decode(bytes, encoding ?? guess ?? 'UTF-8', { stripBOM: false });
  if (whole.includes('\0')) return undefined;
  const bom = whole.startsWith(BOM);
  const original = bom ? whole.slice(1) : whole;
  return { text: plainLineEnds(original), encoding, guess, bom, original };
}

export const BINARY = 'is a binary file, or UTF-16 without a byte order mark';

/** Ends a sentence about a file that has no `encoding`. */
export function encodingDoubt({ guess }: TextFile): string {
  return `is not UTF-8, UTF-16 or GBK for certain${guess ? ` (it may be ${guess})` : ''}`;
}

/** In a file with both kinds of line end, each line that stays keeps its own. */
function withLineEnds({ original, text: before }: TextFile, text: string): string {
  if (original === before) return text;
  if (!original.includes('\n')) return text.replaceAll('\n', '\r');
  const ends = original.match(/\r?\n/g) ?? [];
  const long = ends.filter((end) => end === '\r\n').length;
  if (long === ends.length) return text.replaceAll('\n', '\r\n');
  const usual = long * 2 >= ends.length ? '\r\n' : '\n';
  const lines = text.split('\n');
  const chosen: string[] = [];
  let at = 0;
  let replaced: string | undefined;
  for (const { added, removed, count } of diffArrays(before.split('\n'), lines, {
    timeout: DIFF_MS,
  }) ?? []) {
    for (let i = 0; i < count && !removed; i++)
      chosen.push((added ? replaced : ends[at + i]) ?? usual);
    replaced = removed ? ends[at] : undefined;
    if (!added) at += count;
  }
  return lines
    .map((line, i) => (i + 1 < lines.length ? line + (chosen[i] ?? usual) : line))
    .join('');
}

/** `text` in the form of `like`. `name` is for the error. */
export function encode(like: TextFile, text: string, name: string): Buffer {
  const { encoding } = like;
  if (!encoding) {
    throw new ToolError(
      `${name} ${encodingDoubt(like)}, so it was left alone. Convert it with iconv first.`,
    );
  }
  const whole = (like.bom ? BOM : '') + withLineEnds(like, text);
  const bytes = iconv.encode(whole, encoding);
  const back = iconv.decode(bytes, encoding, { stripBOM: false });
  if (back === whole) return bytes;
  const lost = [...whole].find(
    (it) => iconv.decode(iconv.encode(it, encoding), encoding) !== it && it !== BOM,
  );
  throw new ToolError(
    `${name} is in ${encoding}, which has no ${JSON.stringify(lost)}. Nothing was written.`,
  );
}
