/** The start and the end of a command's output, which is all that hints are drawn from. */
import type { ExecuteResult, OutputStream } from '../../base/types.js';

const KEPT = 16 << 10;
const MAX_LINE = 2000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours start with ESC.
const COLOURS = /\x1b\[[\d;]{0,40}[A-Za-z]/g;

class Ends {
  readonly #head = Buffer.allocUnsafe(KEPT);
  /** Twice the size that is kept, so that small pieces seldom have to be moved. */
  readonly #tail = Buffer.allocUnsafe(2 * KEPT);
  #headBytes = 0;
  #tailBytes = 0;
  #total = 0;

  add(bytes: Buffer): void {
    const taken = bytes.copy(this.#head, this.#headBytes);
    const rest = bytes.subarray(Math.max(taken, bytes.length - KEPT));
    this.#headBytes += taken;
    this.#total += bytes.length;
    if (rest.length === KEPT) this.#tailBytes = 0;
    if (this.#tailBytes + rest.length > this.#tail.length) {
      this.#tail.copyWithin(0, this.#tailBytes - KEPT, this.#tailBytes);
      this.#tailBytes = KEPT;
    }
    this.#tailBytes += rest.copy(this.#tail, this.#tailBytes);
  }

  lines(): string[] {
    const head = this.#head.subarray(0, this.#headBytes);
    const tail = this.#tail.subarray(0, this.#tailBytes);
    if (head.length + tail.length < this.#total) return wholeLines(`${head}`, `${tail}`);
    return Buffer.concat([head, tail]).toString().split('\n');
  }
}

/** A line that was cut could name another path than the command did. */
function wholeLines(head: string, tail: string): string[] {
  return [...head.split('\n').slice(0, -1), ...tail.split('\n').slice(1)];
}

function linesOf(text: string): string[] {
  if (text.length <= 2 * KEPT) return text.split('\n');
  return wholeLines(text.slice(0, KEPT), text.slice(-KEPT));
}

export class OutputSample {
  readonly #streamed: Partial<Record<OutputStream, Ends>> = {};

  /** For streamed output, of which the result may keep nothing. */
  add(stream: OutputStream, bytes: Buffer): void {
    this.#streamed[stream] ??= new Ends();
    this.#streamed[stream].add(bytes);
  }

  /** Those of stderr first, without colours, and without lines too long to be a message. */
  lines(result: ExecuteResult): string[] {
    return (['stderr', 'stdout'] as const)
      .flatMap((stream) => this.#streamed[stream]?.lines() ?? linesOf(result[stream]))
      .filter((line) => line.length <= MAX_LINE)
      .map((line) => line.replace(COLOURS, '').trim());
  }
}
