/** `read` and `ls`. */
import path from 'node:path';
import { printable } from '../../base/violation-text.js';
import type { ToolArguments } from '../schemas.js';
import { type Call, errnoOf, type Reply, ToolError, type ToolSession } from '../session.js';
import type { Files } from './files.js';
import { readPicture } from './picture.js';
import { encodingDoubt } from './text.js';

const DEFAULT_LINES = 2000;
const MAX_LINE = 2000;
const MAX_CHARACTERS = 200_000;
const MARKS = { file: '', folder: '/', symlink: '@' };

export function shortened(line: string, most = MAX_LINE): string {
  if (line.length <= most) return line;
  return `${line.slice(0, most).replace(/\p{Surrogate}$/u, '')}... (the line goes on)`;
}

/** The lines from `offset` on that fit, and a note on the rest. */
function page(lines: string[], { offset = 1, limit = DEFAULT_LINES }, numbered: boolean): string {
  const first = Math.max(1, offset);
  if (first > lines.length)
    throw new ToolError(`offset ${offset} is past the end: there are ${lines.length} lines.`);
  const shown: string[] = [];
  for (
    let size = 0;
    shown.length < limit && first + shown.length <= lines.length && size < MAX_CHARACTERS;
  ) {
    const number = first + shown.length;
    shown.push((numbered ? `${number}: ` : '') + shortened(lines[number - 1]));
    size += shown[shown.length - 1].length;
  }
  const next = first + shown.length;
  if (next > lines.length) return shown.join('\n');
  return `${shown.join('\n')}\n\n(Lines ${first} to ${next - 1} of ${lines.length}. Read on with offset ${next}.)`;
}

async function listing(session: ToolSession, folder: string, range = {}): Promise<Reply> {
  const { entries, truncated } = await session.sandbox.listFolder(session.sessionId, folder);
  const lines = entries.map(({ name, type }) => printable(name) + MARKS[type]);
  const output = lines.length > 0 ? page(lines, range, false) : '(The folder is empty.)';
  return {
    title: session.shown(folder),
    output: output + (truncated ? '\n(It has still more. Use glob.)' : ''),
  };
}

export async function notFound(session: ToolSession, file: string): Promise<ToolError> {
  const stem = path.parse(file).name.toLowerCase();
  const around = await session.sandbox
    .listFolder(session.sessionId, path.dirname(file))
    .catch(() => undefined);
  const similar = around?.entries.filter(({ name }) => name.toLowerCase().includes(stem)) ?? [];
  const names = similar.slice(0, 3).map(({ name }) => printable(name));
  return new ToolError(
    `${session.shown(file)} does not exist.${names.length > 0 ? ` Beside it: ${names.join(', ')}` : ''}`,
  );
}

export async function list(
  session: ToolSession,
  args: ToolArguments<'ls'>,
  call: Call,
): Promise<Reply> {
  const folder = session.locate(args.path ?? '.');
  await session.approvePath(call, 'list', folder);
  return listing(session, folder);
}

export async function read(
  session: ToolSession,
  files: Files,
  args: ToolArguments<'read'>,
  call: Call,
): Promise<Reply> {
  const file = session.locate(args.filePath);
  const title = session.shown(file);
  await session.approvePath(call, 'read', file);
  let bytes: Buffer | undefined;
  try {
    bytes = await files.bytesOf(file);
  } catch (error) {
    if (errnoOf(error) === 'EISDIR') return listing(session, file, args);
    throw error;
  }
  if (!bytes) throw await notFound(session, file);
  // A binary file cannot be shown, but may then be deleted or moved.
  files.markSeen(file, bytes);
  const picture = readPicture(title, bytes);
  if (picture) return picture;
  const decoded = files.decode(file, bytes);
  const { text, encoding } = decoded;
  if (text === '') return { title, output: '(The file is empty.)' };
  const note = encoding
    ? encoding !== 'UTF-8' && `(The file is in ${encoding}, which an edit keeps.)`
    : `(The file ${encodingDoubt(decoded)}. Some of it may be shown wrongly, and it cannot be edited.)`;
  const output = page(text.replace(/\n$/, '').split('\n'), args, true);
  return { title, output: note ? `${output}\n\n${note}` : output, metadata: { encoding } };
}
