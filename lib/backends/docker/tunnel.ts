/** The host's end of native/helper/linux/container/channels.h. What it is sent is not trusted. */
import type { Socket } from 'node:net';
import type { Writable } from 'node:stream';
import { type Field, frame, type Reader } from './wire.js';

export enum Message {
  Data,
  Taken,
  Finish,
  Drop,
  Run,
  Visit,
  Dialed,
  Hello,
  Dial,
  Arrived,
}

const WINDOW = 256 << 10;
/** A command's last output comes whatever the window says. */
const MAX_HELD = 4 << 20;
const ID_STEP = 8;

export class Channel {
  onData: (bytes: Buffer) => void = () => {};
  onFinish: () => void = () => {};
  /** Comes once, also when the container has gone. */
  onDrop: (number: number) => void = () => {};
  readonly #queue: { bytes: Uint8Array; done?: () => void }[] = [];
  #inFlight = 0;
  #owed = 0;
  #held = false;
  #finishing = false;

  constructor(
    readonly tunnel: Tunnel,
    readonly id: number,
  ) {}

  send(type: Message, ...fields: Field[]): void {
    if (this.tunnel.channels.has(this.id))
      this.tunnel.stream.write(frame(type, this.id, ...fields));
  }

  /** `done` is called when all of it is on its way. */
  write(bytes: Uint8Array, done?: () => void): void {
    this.#queue.push({ bytes, done });
    this.#flush();
  }

  finish(): void {
    this.#finishing = true;
    this.#flush();
  }

  /** While it is held, no more than the window's worth of data comes. */
  hold(held: boolean): void {
    this.#held = held;
    if (held || this.#owed === 0) return;
    this.send(Message.Taken, this.#owed);
    this.#owed = 0;
  }

  drop(): void {
    this.send(Message.Drop);
    this.tunnel.channels.delete(this.id);
  }

  /** Joins it to a socket that allows half-open connections, until either ends. */
  join(socket: Socket): void {
    let finished = false;
    this.onData = (bytes) => socket.write(bytes) || this.hold(true);
    this.onFinish = () => {
      finished = true;
      socket.end();
    };
    this.onDrop = () => socket.destroy();
    socket.on('data', (bytes: Buffer) => this.write(bytes, socket.pause().resume.bind(socket)));
    socket.on('drain', () => this.hold(false));
    socket.on('end', () => this.finish());
    socket.on('error', () => {});
    socket.on('close', (failed) => {
      if (failed || !finished || !socket.readableEnded) this.drop();
      else
        this.write(Buffer.alloc(0), () =>
          queueMicrotask(() => this.tunnel.channels.delete(this.id)),
        );
    });
    socket.resume();
    this.hold(false);
  }

  take(type: Message, body: Reader): void {
    if (type === Message.Data) {
      const bytes = body.bytes();
      this.#owed += bytes.length;
      if (this.#owed > MAX_HELD) throw new RangeError('a channel sent too much');
      this.onData(bytes);
      if (this.#owed >= WINDOW / 4) this.hold(this.#held);
    } else if (type === Message.Taken) {
      this.#inFlight = Math.max(0, this.#inFlight - body.number());
      this.#flush();
    } else if (type === Message.Finish) {
      this.onFinish();
    } else if (type === Message.Drop) {
      this.tunnel.channels.delete(this.id);
      this.onDrop(body.number());
    }
  }

  #flush(): void {
    while (this.#queue.length > 0 && this.#inFlight < WINDOW) {
      const [first] = this.#queue;
      const piece = first.bytes.subarray(0, WINDOW - this.#inFlight);
      if (piece.length > 0) this.send(Message.Data, piece);
      this.#inFlight += piece.length;
      first.bytes = first.bytes.subarray(piece.length);
      if (first.bytes.length === 0) this.#queue.shift()?.done?.();
    }
    if (this.#queue.length > 0 || !this.#finishing) return;
    this.#finishing = false;
    this.send(Message.Finish);
  }
}

export class Tunnel {
  readonly channels = new Map<number, Channel>();
  #lastId = 0;

  constructor(readonly stream: Writable) {}

  /** The numbers after a new one are free as well, for a command's streams. */
  newId(): number {
    this.#lastId += ID_STEP;
    return this.#lastId;
  }

  open(id: number): Channel {
    if (this.channels.has(id)) throw new RangeError('a channel was opened twice');
    const channel = new Channel(this, id);
    this.channels.set(id, channel);
    return channel;
  }

  close(): void {
    const channels = [...this.channels.values()];
    this.channels.clear();
    for (const channel of channels) channel.onDrop(0);
  }
}
