import { Transform } from 'node:stream';

const MAX_BYTES = 512 << 10;

/**
 * Joins the chunks that arrive in one turn of the event loop. TLS gives 16 KiB at a time, and each
 * write wakes both the gateway and the command.
 */
export function gather(): Transform {
  const parts: Buffer[] = [];
  let size = 0;
  const pass = () => {
    if (size > 0) stream.push(Buffer.concat(parts.splice(0), size));
    size = 0;
  };
  const stream = new Transform({
    transform(chunk: Buffer, _encoding, done) {
      if (parts.push(chunk) === 1) setImmediate(pass);
      size += chunk.length;
      // A Transform makes its source wait only if it pushes during this call.
      if (size >= MAX_BYTES || stream.readableLength > 0) pass();
      done();
    },
    flush(done) {
      pass();
      done();
    },
  });
  return stream;
}
