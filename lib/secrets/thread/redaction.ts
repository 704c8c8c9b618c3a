/** Replaces secrets in replies. Texts are in Latin-1, one character for each byte, as headers are. */
import { Transform } from 'node:stream';

/** What to look for, and what to put in its place. */
export type Swap = [hidden: string, shown: string];

/** See `Redaction.#undecidedFrom`. */
const TELLING_BYTES = 2;

export const toBytes = (text: string): string => Buffer.from(text).toString('latin1');

/** The characters of base64 that `text` alone decides, when it starts `offset` bytes into the data. */
function base64Core(text: string, offset: number): string {
  const whole = btoa('\0'.repeat(offset) + text);
  return whole.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + text.length) * 4) / 3));
}

/** The value as it is, in a URL, in JSON, and within base64, as in any Basic credentials. */
export function swapsFor(value: string, standIn: string): Swap[] {
  const json = JSON.stringify(value).slice(1, -1);
  const forms = [value, encodeURIComponent(value), json, json.replaceAll('/', '\\/')];
  return [
    ...forms.map((form): Swap => [toBytes(form), standIn]),
    ...[0, 1, 2].map((at): Swap => [base64Core(toBytes(value), at), base64Core(standIn, at)]),
  ];
}

export class Redaction {
  /** The longest first, so that it wins over one that it contains. */
  readonly #swaps: { hidden: Buffer; shown: Buffer }[];

  constructor(swaps: Swap[]) {
    this.#swaps = [...new Map(swaps)]
      .sort(([a], [b]) => b.length - a.length)
      .map(([hidden, shown]) => ({
        hidden: Buffer.from(hidden, 'latin1'),
        shown: Buffer.from(shown, 'latin1'),
      }));
  }

  text(text: string): string {
    return this.bytes(Buffer.from(text, 'latin1')).toString('latin1');
  }

  bytes(bytes: Buffer): Buffer {
    return this.#swaps.reduce((data, { hidden, shown }) => {
      const parts: Buffer[] = [];
      let from = 0;
      for (let at = data.indexOf(hidden); at >= 0; at = data.indexOf(hidden, from)) {
        parts.push(data.subarray(from, at), shown);
        from = at + hidden.length;
      }
      return from === 0 ? data : Buffer.concat([...parts, data.subarray(from)]);
    }, bytes);
  }

  /** For a body, in which a secret may be split between chunks. */
  stream(): Transform {
    let held: Buffer | undefined;
    return new Transform({
      transform: (chunk: Buffer, _encoding, done) => {
        const data = held ? Buffer.concat([held, chunk]) : chunk;
        const end = this.#undecidedFrom(data);
        held = end < data.length ? data.subarray(end) : undefined;
        done(null, end > 0 ? this.bytes(data.subarray(0, end)) : undefined);
      },
      flush: (done) => done(null, held && this.bytes(held)),
    });
  }

  /**
   * Where a secret may begin that the next chunk completes. Only its first bytes are compared: if
   * all were, a command could have its guesses echoed, and learn it byte by byte from what is held
   * back. No secret has a control character, so an event that ends in a line break is never held.
   */
  #undecidedFrom(data: Buffer): number {
    const mayBegin = (at: number) =>
      this.#swaps.some(({ hidden }) => {
        const start = data.subarray(at, at + TELLING_BYTES);
        return data.length - at < hidden.length && start.equals(hidden.subarray(0, start.length));
      });
    const reach = data.length - this.#swaps[0].hidden.length;
    let end = data.length;
    for (let at = end - 1; at > reach && data[at] >= 0x20; at--) if (mayBegin(at)) end = at;
    return this.#outsideMatches(data, end);
  }

  /** Moves `end` back to the start of a whole secret that it would cut in two. */
  #outsideMatches(data: Buffer, end: number): number {
    for (const { hidden } of end < data.length ? this.#swaps : []) {
      const at = data.indexOf(hidden, Math.max(0, end - hidden.length + 1));
      if (at >= 0 && at < end) return this.#outsideMatches(data, at);
    }
    return end;
  }
}
