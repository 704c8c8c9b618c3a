/** just-bash keeps both text and bytes in strings, and in places forgets which. This guesses. */
import { isUtf8 } from 'node:buffer';
import type { ExecResult } from 'just-bash';
import { escapeQuotes } from '../../base/command-text.js';

const MAY_BE_UTF8 = /(?:[\xc2-\xf4][\x80-\xbf]{1,3})+/g;
const WIDE = /[\u0100-\uffff]/;
/** No language in Latin letters has these. */
const UNLIKE_TEXT = /[\0\x80-\x9f]/;
/** Rare in those languages, and usual in GBK. */
const MAYBE_BYTES = /[\xa0-\xff]{4}/;

/** Decodes the runs of UTF-8 that were read as Latin-1. */
export function repairUtf8(text: string): string {
  return text.replace(MAY_BE_UTF8, (run) => {
    const bytes = Buffer.from(run, 'latin1');
    return isUtf8(bytes) ? bytes.toString() : run;
  });
}

/**
 * Guesses the bytes that `content` stands for. `encoding` is what the shell takes it for, and
 * `sawBytes` tells whether the command has read anything that is not UTF-8.
 */
export function bytesOf(
  content: string,
  sawBytes: boolean,
  encoding: BufferEncoding = 'utf8',
): Buffer {
  if (WIDE.test(content)) return Buffer.from(repairUtf8(content));
  if (!encoding.startsWith('utf')) return Buffer.from(content, encoding);
  const unexplained = content.replace(MAY_BE_UTF8, (run) => (repairUtf8(run) === run ? run : ' '));
  return UNLIKE_TEXT.test(unexplained) || (sawBytes && MAYBE_BYTES.test(unexplained))
    ? Buffer.from(content, 'latin1')
    : Buffer.from(repairUtf8(content));
}

const CHARACTER_OR_BYTE =
  /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;
const STRAY_BYTE = /([\udc80-\udcff])/u;

/** A byte as a character. Above ASCII it is a lone surrogate, which no real text holds. */
export const fromByte = (byte: number) => String.fromCharCode(byte < 0x80 ? byte : 0xdc00 + byte);

/** Reads UTF-8 and keeps every other byte too, so that `encode` gives the same bytes back. */
export function decode(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString('latin1').replace(CHARACTER_OR_BYTE, (run) => {
    const part = Buffer.from(run, 'latin1');
    return isUtf8(part) ? part.toString() : [...part].map(fromByte).join('');
  });
}

export const hasStrayBytes = (text: string) => STRAY_BYTE.test(text);

export function encode(text: string): Buffer {
  const parts = text.split(STRAY_BYTE);
  return Buffer.concat(
    parts.map((it, at) => (at % 2 ? Buffer.of(it.charCodeAt(0) & 0xff) : Buffer.from(it))),
  );
}

/** The order of the C.UTF-8 locale. */
export const compare = (a: string, b: string) => (a < b ? -1 : Number(a > b));

export const quoted = (word: string) => `'${escapeQuotes(word)}'`;

/** A program's result, which tells the shell whether its output is text. */
export function toResult(exitCode: number, stdout: Buffer, stderr: string): ExecResult {
  if (isUtf8(stdout)) return { exitCode, stderr, stdout: stdout.toString(), stdoutKind: 'text' };
  const bytes = stdout.toString('latin1');
  return { exitCode, stderr, stdout: bytes, stdoutKind: 'bytes', stdoutEncoding: 'binary' };
}
