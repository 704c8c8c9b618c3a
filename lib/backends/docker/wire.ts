/** The frames of native/ipc/wire.h, as far as the tunnel needs them. */
const HEADER = 8;
const FRAME_LIMIT = 64 << 20;

export type Field = number | boolean | string | Uint8Array;

function encode(field: Field): Uint8Array[] {
  if (typeof field === 'string') return encode(Buffer.from(`${field}\0`));
  if (typeof field === 'object') return [...encode(field.length), field];
  const bytes: number[] = [];
  let rest = Number(field);
  for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes.push((rest % 0x80) | 0x80);
  return [Uint8Array.of(...bytes, rest)];
}

export function frame(type: number, ...fields: Field[]): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(HEADER), ...fields.flatMap(encode)]);
  bytes.writeUInt32LE(bytes.length, 0);
  bytes.writeUInt32LE(type, 4);
  return bytes;
}

/** A frame's body. Every method throws on bad input. */
export class Reader {
  #at = 0;

  constructor(readonly body: Buffer) {}

  number(): number {
    for (let value = 0, scale = 1; scale < 2 ** 70; scale *= 0x80) {
      const byte = this.body.readUInt8(this.#at++);
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new RangeError('a number is too long');
  }

  bytes(): Buffer {
    const length = this.number();
    this.#at += length;
    if (this.#at > this.body.length) throw new RangeError('a frame is cut short');
    return this.body.subarray(this.#at - length, this.#at);
  }

  text(): string {
    return this.bytes().subarray(0, -1).toString();
  }
}

/** Gives a function that takes a stream's bytes, and calls `take` for each whole frame. */
export function splitFrames(take: (type: number, body: Reader) => void): (bytes: Buffer) => void {
  let pieces: Buffer[] = [];
  let [length, needed] = [0, HEADER];
  return (bytes) => {
    pieces.push(bytes);
    length += bytes.length;
    if (length < needed) return;
    let rest = pieces.length > 1 ? Buffer.concat(pieces) : bytes;
    for (needed = HEADER; rest.length >= HEADER; needed = HEADER) {
      needed = rest.readUInt32LE(0);
      if (needed < HEADER || needed > FRAME_LIMIT) throw new RangeError('a frame has a bad size');
      if (rest.length < needed) break;
      take(rest.readUInt32LE(4), new Reader(rest.subarray(HEADER, needed)));
      rest = rest.subarray(needed);
    }
    [pieces, length] = [rest.length > 0 ? [rest] : [], rest.length];
  };
}
