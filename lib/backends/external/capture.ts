import { StringDecoder } from 'node:string_decoder';

const LEAST_FOR_MARK = 256;
const MARK_ROOM = 64;

/** Keeps the head and the tail of a stream, as native/run/capture.c does. */
export class Capture {
  readonly #half: number;
  #bytes = Buffer.alloc(0);
  #total = 0;

  constructor(readonly limit: number) {
    this.#half = Math.floor(limit / 2);
  }

  get truncated(): boolean {
    return this.#total > this.limit;
  }

  add(bytes: Buffer): void {
    const wanted = Math.min(this.limit, this.#total + bytes.length);
    if (wanted > this.#bytes.length)
      this.#bytes = Buffer.concat([this.#bytes], Math.min(this.limit, 2 * wanted));
    for (let done = 0; done < bytes.length; ) {
      const copied = bytes.copy(this.#bytes, this.#next, done);
      done += copied;
      this.#total += copied;
    }
  }

  text(): string {
    if (!this.truncated) return this.#bytes.toString('utf8', 0, this.#total);
    const marked = this.limit >= LEAST_FOR_MARK;
    const headBytes = this.#bytes.subarray(0, this.#half - (marked ? MARK_ROOM : 0));
    const head = new StringDecoder().write(headBytes);
    const ring = [this.#bytes.subarray(this.#next), this.#bytes.subarray(this.#half, this.#next)];
    const tail = Buffer.concat(ring)
      .toString()
      .replace(/^\uFFFD{1,3}/, '');
    const missing = this.#total - Buffer.byteLength(head) - Buffer.byteLength(tail);
    return head + (marked ? `\n[... ${missing} bytes left out ...]\n` : '') + tail;
  }

  /** The second half is a ring. */
  get #next(): number {
    if (this.#total < this.limit) return this.#total;
    return this.#half + ((this.#total - this.limit) % (this.limit - this.#half));
  }
}
