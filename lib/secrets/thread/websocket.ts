import { type Duplex, pipeline, Writable } from 'node:stream';
import type { SecretHolder } from './holder.js';
import type { Redaction } from './redaction.js';

const MAX_MESSAGE_BYTES = 64 << 20;
/** For all of a command's WebSockets together. */
const MAX_HELD_BYTES = 2 * MAX_MESSAGE_BYTES;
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
export function passFrames(
  server: Duplex,
  client: Duplex,
  redaction: Redaction,
  holder: SecretHolder,
): void {
  const { Receiver, Sender }: Frames = require('ws');
  const receiver = new Receiver({ maxPayload: MAX_MESSAGE_BYTES });
  let held = 0;
  let messageEnded = false;
  const hold = (bytes: number) => {
    holder.heldBytes += bytes - held;
    held = bytes;
  };
  const frames = new Writable({
    write(chunk, _encoding, done) {
      hold(held + chunk.length);
      if (holder.heldBytes > MAX_HELD_BYTES) return done(new Error('too much is held'));
      const passed = () => {
        if (messageEnded) hold(0);
        messageEnded = false;
        done();
      };
      receiver.write(chunk, () =>
        client.writableNeedDrain ? client.once('drain', passed) : passed(),
      );
    },
  });
  const send = (opcode: number, data: Buffer) => {
    const shown = redaction.bytes(data);
    const payload = opcode < OPCODES.close ? shown : shown.subarray(0, MAX_CONTROL_BYTES);
    if (opcode < OPCODES.close) messageEnded = true;
    else hold(Math.max(0, held - 2 - data.length));
    client.cork();
    for (const part of Sender.frame(payload, { fin: true, opcode })) client.write(part);
    client.uncork();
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
  client.on('close', () => frames.destroy());
  frames.on('close', () => hold(0));
  pipeline(server, frames, (error) => (error ? client.destroy() : client.end()));
}
