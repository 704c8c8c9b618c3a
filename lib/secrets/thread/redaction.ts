/**
 * Replaces secrets in replies. Texts are in Latin-1, one character for each byte, as headers are.
 *
 * A command can have a server send it any amount of text of its own choosing, and time it. So the
 * search is Rabin-Karp's with a random key, which takes as long for a guess that is nearly right as
 * for any other. `indexOf` skips by the bytes that it looks for, and would give them away.
 */
import { randomInt } from 'node:crypto';
import { Transform } from 'node:stream';

/** What to look for, and what to put in its place. */
export type Swap = [hidden: string, shown: string];

interface Needle {
  /** Folded. */
  hidden: Uint8Array;
  shown: Buffer;
  /** Of as many bytes as the shortest needle has. */
  hash: number;
}

/** A hash's bucket is its top 14 bits. */
const BUCKET_SHIFT = 18;

/** Servers change the case of what they repeat, and base64 has two alphabets. */
const FOLDED = Uint8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  return byte > 0x7f
    ? byte
    : ({ '-': '+', _: '/' }[character] ?? character.toLowerCase()).charCodeAt(0);
});

export const toBytes = (text: string): string => Buffer.from(text).toString('latin1');

/** The characters of base64 that `text` alone decides, when it starts `offset` bytes into the data. */
function base64Core(text: string, offset: number): string {
  const whole = btoa('\0'.repeat(offset) + text);
  return whole.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + text.length) * 4) / 3));
}

const asEscape = (character: string): string =>
  `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** As it is, and as the usual libraries write it in a URL and in JSON. */
function spellingsOf(text: string): string[] {
  const url = encodeURIComponent(text);
  const json = JSON.stringify(text).slice(1, -1);
  return [
    ...[text, url, url.replaceAll('%2F', '/'), json, json.replaceAll('/', '\\/')],
    ...[/[^ -~]/g, /[<>&]/g, /[^ -~]|[<>&+']/g].map((escaped) => json.replace(escaped, asEscape)),
  ];
}

/** Each spelling of the value, and the value within base64, as in any Basic credentials. */
export function swapsFor(value: string, standIn: string): Swap[] {
  const bytes = toBytes(value);
  // Most servers take a header's bytes for Latin-1.
  const forms = new Set([...new Set([value, bytes])].flatMap(spellingsOf));
  return [
    ...[...forms].map((form): Swap => [toBytes(form), standIn]),
    ...[0, 1, 2].map((at): Swap => [base64Core(bytes, at), base64Core(standIn, at)]),
  ];
}

export class Redaction {
  /** The longest first, so that it wins over one that it contains. */
  readonly #needles: Needle[];
  /** As FOLDED, but 0 for the kinds of byte that no needle has, so that binary data is skipped. */
  readonly #folded: Uint8Array;
  readonly #window: number;
  readonly #key = 2 * randomInt(2 ** 30) + 1;
  /** What the byte that leaves the window has been multiplied by. */
  readonly #leaving: number;
  /** By the top bits of a hash, whether a needle has them. */
  readonly #buckets = new Uint8Array(1 << (32 - BUCKET_SHIFT));

  constructor(swaps: Swap[]) {
    const sorted = swaps.toSorted(([a], [b]) => b.length - a.length);
    const [spaces, high] = [/ /, /[^ -~]/].map((kind) => swaps.some(([it]) => kind.test(it)));
    this.#folded = FOLDED.map((it) =>
      (it > 0x7f ? high : it === 0x20 ? spaces : it > 0x20) ? it : 0,
    );
    this.#window = (sorted.at(-1) as Swap)[0].length;
    this.#leaving = 1;
    for (let i = 0; i < this.#window; i++) this.#leaving = Math.imul(this.#leaving, this.#key);
    this.#needles = sorted.map(([text, shown]) => {
      const hidden = Buffer.from(text, 'latin1').map((byte) => FOLDED[byte]);
      const hash = this.#hashAt(hidden, 0);
      this.#buckets[hash >>> BUCKET_SHIFT] = 1;
      return { hidden, shown: Buffer.from(shown, 'latin1'), hash };
    });
  }

  text(text: string): string {
    return this.bytes(Buffer.from(text, 'latin1')).toString('latin1');
  }

  bytes(bytes: Buffer): Buffer {
    return this.#replace(bytes, bytes.length).shown;
  }

  /** For a body, in which a secret may be split between chunks. */
  stream(): Transform {
    let held: Buffer = Buffer.alloc(0);
    return new Transform({
      transform: (chunk: Buffer, _encoding, done) => {
        const data = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
        const { shown, taken } = this.#replace(data, this.#undecidedFrom(data));
        held = data.subarray(taken);
        done(null, shown);
      },
      flush: (done) => done(null, this.bytes(held)),
    });
  }

  /** Takes `data` up to `end`, and on to the end of a secret that begins before that. */
  #replace(data: Buffer, end: number): { shown: Buffer; taken: number } {
    const parts: Buffer[] = [];
    let from = 0;
    for (let found = this.#find(data, 0); found && found.at < end; found = this.#find(data, from)) {
      parts.push(data.subarray(from, found.at), found.needle.shown);
      from = found.at + found.needle.hidden.length;
    }
    const taken = Math.max(from, end);
    const rest = data.subarray(from, taken);
    return { shown: from === 0 ? rest : Buffer.concat([...parts, rest]), taken };
  }

  #find(data: Buffer, from: number): { at: number; needle: Needle } | undefined {
    const folded = this.#folded;
    const window = this.#window;
    for (let at = from; at + window <= data.length; ) {
      let last = at + window - 1;
      while (last >= at && folded[data[last]] !== 0) last--;
      if (last >= at) {
        at = last + 1;
        continue;
      }
      at = this.#slide(data, at);
      const needle = this.#needleAt(data, at);
      if (needle) return { at, needle };
      at++;
    }
    return undefined;
  }

  /** Slides the window to the first place where a needle may be, or to the end of the text. */
  #slide(data: Buffer, from: number): number {
    const folded = this.#folded;
    const buckets = this.#buckets;
    const key = this.#key | 0;
    const leaving = this.#leaving | 0;
    const window = this.#window | 0;
    const end = data.length - window;
    let hash = this.#hashAt(data, from) | 0;
    let at = from;
    for (; at < end && buckets[hash >>> BUCKET_SHIFT] === 0; at++) {
      const next = folded[data[at + window]];
      if (next === 0) break;
      hash = Math.imul((hash + next - Math.imul(folded[data[at]], leaving)) | 0, key);
    }
    return at;
  }

  #hashAt(data: Uint8Array, at: number): number {
    let hash = 0;
    for (let i = 0; i < this.#window; i++) hash = Math.imul(hash + FOLDED[data[at + i]], this.#key);
    return hash;
  }

  #needleAt(data: Buffer, at: number): Needle | undefined {
    const hash = this.#hashAt(data, at);
    for (const needle of this.#needles) {
      const { hidden } = needle;
      if (needle.hash !== hash || at + hidden.length > data.length) continue;
      let difference = 0;
      for (let i = 0; i < hidden.length; i++) difference |= hidden[i] ^ FOLDED[data[at + i]];
      if (difference === 0) return needle;
    }
    return undefined;
  }

  /**
   * Where a secret may begin that the next chunk completes. Only its first two bytes are compared:
   * if all were, a command could have its guesses echoed, and learn it byte by byte from what is
   * held back. No secret has a control character, so an event that ends in a line break is never held.
   */
  #undecidedFrom(data: Buffer): number {
    const mayBegin = (at: number) =>
      this.#needles.some(
        ({ hidden }) =>
          data.length - at < hidden.length &&
          hidden[0] === FOLDED[data[at]] &&
          (at + 1 === data.length || hidden[1] === FOLDED[data[at + 1]]),
      );
    const reach = Math.max(-1, data.length - this.#needles[0].hidden.length);
    let end = data.length;
    for (let at = end - 1; at > reach && this.#folded[data[at]]; at--) if (mayBegin(at)) end = at;
    return end;
  }
}
