import { Duplex, type Writable } from 'node:stream';
import type { Redaction } from './redaction.js';

const MAX_MESSAGE_BYTES = 64 << 20;
const OPCODES = { text: 1, binary: 2, close: 8, ping: 9, pong: 10 };
/** What a control frame can hold. */
const MAX_CONTROL_BYTES = 125;
/** The receiver's code for a close frame that has none. */
const NO_STATUS = 1005;

/** The parts of the package `ws` that read and write frames. It declares no types. */
interface Frames {
  Receiver: new (options: { maxPayload: number }) => Writable;
  Sender: { frame(data: Buffer, options: { fin: boolean; opcode: number }): Buffer[] };
}

/** Passes on a server's WebSocket frames as whole messages, with no secret in them. */
export function redactFrames(redaction: Redaction): Duplex {
  const { Receiver, Sender }: Frames = require('ws');
  const receiver = new Receiver({ maxPayload: MAX_MESSAGE_BYTES });
  let resume: (() => void) | undefined;
  let full = false;
  const frames = new Duplex({
    write(chunk, _encoding, done) {
      receiver.write(chunk, () => {
        if (full) resume = done;
        else done();
      });
    },
    final(done) {
      frames.push(null);
      done();
    },
    read() {
      const waiting = resume;
      [full, resume] = [false, undefined];
      waiting?.();
    },
  });
  const send = (opcode: number, data: Buffer) => {
    const shown = redaction.bytes(data);
    const payload = opcode < OPCODES.close ? shown : shown.subarray(0, MAX_CONTROL_BYTES);
    full = !frames.push(Buffer.concat(Sender.frame(payload, { fin: true, opcode })));
  };
  receiver
    .on('message', (data, binary) => send(binary ? OPCODES.binary : OPCODES.text, data))
    .on('ping', (data) => send(OPCODES.ping, data))
    .on('pong', (data) => send(OPCODES.pong, data))
    .on('conclude', (code: number, reason: Buffer) => {
      const status = code === NO_STATUS ? [] : [code >> 8, code & 0xff];
      send(OPCODES.close, Buffer.concat([Buffer.from(status), reason]));
    })
    .on('error', (error) => frames.destroy(error));
  return frames;
}
