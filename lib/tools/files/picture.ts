/** The pictures that `read` gives to a model. */
import { type Reply, ToolError } from '../session.js';
import type { ToolImage } from '../types.js';

/** In base64 this is 5 MiB, which is the least that the common providers take. */
const MAX_BYTES = 3840 << 10;

/** The start of each format that models take, in hexadecimal. */
const SIGNATURES: [ToolImage['mimeType'], RegExp][] = [
  ['image/png', /^89504e470d0a1a0a/],
  ['image/jpeg', /^ffd8ff/],
  ['image/gif', /^474946383[79]61/],
  ['image/webp', /^52494646.{8}57454250/],
];

/** Undefined if the bytes are no picture, whatever the file's name is. */
export function readPicture(title: string, bytes: Buffer): Reply | undefined {
  const start = bytes.toString('hex', 0, 12);
  const [mimeType] = SIGNATURES.find(([, signature]) => signature.test(start)) ?? [];
  // A text may begin with the word GIF89a too.
  if (!mimeType || !bytes.includes(0)) return undefined;
  if (bytes.length > MAX_BYTES) {
    throw new ToolError(
      `${title} is a picture of ${bytes.length} bytes, and the limit is ${MAX_BYTES}. Make a smaller copy with bash, and read that.`,
    );
  }
  return {
    title,
    output: `(The file is a picture: ${mimeType}, ${bytes.length} bytes.)`,
    images: [{ mimeType, data: bytes.toString('base64') }],
  };
}
