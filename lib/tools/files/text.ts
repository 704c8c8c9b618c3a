/** A file's bytes as text with plain line ends, and back in the form that the file had. */
import { isUtf8 } from 'node:buffer';
import { diffArrays } from 'diff';
import iconv from 'iconv-lite';
import { ToolError } from '../session.js';

type Encoding = 'UTF-8' | 'UTF-16LE' | 'UTF-16BE' | 'GBK' | 'GB18030';

export interface TextFile {
  /** With no BOM, and each line end as "\n". */
  text: string;
  /** Undefined where the bytes can be shown but not given back. */
  encoding: Encoding | undefined;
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

/**
 * Almost any bytes are valid GBK. In Chinese text, though, nearly all pairs are those of GB2312,
 * while Latin-1, Big5 and Shift-JIS often pair a high byte with an ASCII one.
 */
function looksChinese(bytes: Buffer): boolean {
  let [pairs, common] = [0, 0];
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] < 0x80) continue;
    const [first, second] = [bytes[at], bytes[++at]];
    const kana = first === 0xa4 || first === 0xa5;
    pairs++;
    if (first >= 0xa1 && second >= 0xa1 && !kana) common++;
  }
  return common >= pairs * 0.8;
}

function candidates(bytes: Buffer): Encoding[] {
  const marked = MARKS.find(([, mark]) => mark.every((byte, at) => bytes[at] === byte));
  if (marked) return [marked[0]];
  return isUtf8(bytes) ? ['UTF-8'] : looksChinese(bytes) ? ['GBK', 'GB18030'] : [];
}

/** Undefined for a binary file. */
export function decode(bytes: Buffer): TextFile | undefined {
  const read = (encoding: Encoding) => iconv.decode(bytes, encoding, { stripBOM: false });
  const encoding = candidates(bytes).find((it) =>
    it === 'UTF-8' ? isUtf8(bytes) : iconv.encode(read(it), it).equals(bytes),
  );
  const whole = encoding && encoding !== 'UTF-8' ? read(encoding) : bytes.toString();
  if (whole.includes('\0')) return undefined;
  const bom = whole.startsWith(BOM);
  const original = bom ? whole.slice(1) : whole;
  return { text: plainLineEnds(original), encoding, bom, original };
}

export const BINARY = 'is a binary file, or UTF-16 without a byte order mark';
export const UNKNOWN_ENCODING =
  'is not UTF-8, UTF-16 or GBK (it may be Latin-1, Big5 or Shift-JIS)';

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
      `${name} ${UNKNOWN_ENCODING}, so it was left alone. Convert it with iconv first.`,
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
