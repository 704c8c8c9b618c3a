/** Which encoding a file is in, when it is not UTF-8 and has no byte order mark. */
import { analyse } from 'chardet';
import iconv from 'iconv-lite';

export interface Guess {
  name: string;
  /** No other encoding fits the bytes nearly as well. */
  sure: boolean;
}

const SAMPLE_BYTES = 16 << 10;
/** chardet gives no verdict on ten Chinese characters or fewer, so a short sample is repeated. */
const LEAST_SAMPLE_BYTES = 64;
/** On chardet's scale of confidence, which runs to 100. */
const CLEAR_LEAD = 10;
/** Read as Windows-1251: a sign, or letter case that changes in the middle of a word. */
const NOT_CYRILLIC = /[\xa1-\xbf]|[\xe0-\xff][\xc0-\xdf]|[\xc0-\xdf]{2}[\xe0-\xff]/;

/** The words that are not ASCII. The code around them would make any file look like Latin-1. */
function sampleOf(bytes: Buffer): Buffer {
  let words = '';
  for (const [word] of bytes
    .toString('latin1')
    .matchAll(/[A-Za-z]{0,8}[\x80-\xff][0-9@-~\x80-\xff]*/g)) {
    words += `${word} `;
    if (words.length >= SAMPLE_BYTES) break;
  }
  return Buffer.from(words.repeat(Math.ceil(LEAST_SAMPLE_BYTES / (words.length || 1))), 'latin1');
}

export function isLossless(bytes: Buffer, encoding: string): boolean {
  return (
    iconv.encodingExists(encoding) &&
    iconv.encode(iconv.decode(bytes, encoding, { stripBOM: false }), encoding).equals(bytes)
  );
}

/**
 * A few Chinese characters are too little for chardet, which then names encodings at random. They
 * count as Chinese if all are among GB2312's everyday ones, and cannot be Cyrillic or Korean.
 */
function isBriefChinese(sample: Buffer, named: string | undefined): boolean {
  const text = sample.toString('latin1');
  return (
    sample.length < 2 * LEAST_SAMPLE_BYTES &&
    /^(?:[ -~]|[\xa1-\xa3\xb0-\xd7][\xa1-\xfe])*$/.test(text) &&
    NOT_CYRILLIC.test(text) &&
    !(named === 'EUC-KR' && /^[ -~\p{Script=Hangul}]*$/u.test(iconv.decode(sample, named)))
  );
}

/** Undefined if no encoding fits. GBK is named as GB18030, of which it is a part. */
export function guessEncoding(bytes: Buffer): Guess | undefined {
  const sample = sampleOf(bytes);
  const [best, next] = analyse(sample).filter(
    ({ name }) => !/^(UTF|ASCII)/.test(name) && isLossless(sample, name),
  );
  if (isBriefChinese(sample, best?.name)) return { name: 'GB18030', sure: true };
  return best && { name: best.name, sure: best.confidence - (next?.confidence ?? 0) >= CLEAR_LEAD };
}
