/**
 * The `stdio` option. A command always has the sandbox's own pipes, so every other form is copied
 * through the app, and no descriptor of the app's gets into the sandbox.
 */
import fs from 'node:fs';
import net from 'node:net';
import { type Readable, Stream, type Writable } from 'node:stream';
import { loadAddon } from '../../addon/loader.js';
import { invalid } from '../../base/errors.js';
import { wrongType } from '../../base/values.js';

export type Stdio = 'pipe' | 'ignore' | number | Stream;

const NAMES = ['stdin', 'stdout', 'stderr'] as const;
const FORMS = '"pipe", "ignore", "inherit", a descriptor or a stream';

export function checkStdio(value: unknown): Stdio[] {
  const all = typeof value === 'string' ? [value, value, value] : (value ?? []);
  if (!Array.isArray(all)) throw wrongType('stdio', 'a string or an array', value);
  if (all.includes('ipc')) {
    throw invalid('stdio', 'a sandboxed program has no "ipc" channel. Use stdin and stdout.');
  }
  const extra = all.findIndex((it, index) => index > 2 && (it ?? 'ignore') !== 'ignore');
  if (extra >= 0) {
    throw invalid(`stdio[${extra}]`, 'a sandboxed program has only stdin, stdout and stderr.');
  }
  return NAMES.map((_, index) => checkOne(all[index] ?? 'pipe', index));
}

function checkOne(value: unknown, index: number): Stdio {
  const place = `stdio[${index}]`;
  if (value === 'pipe' || value === 'overlapped') return 'pipe';
  if (value === 'ignore') return value;
  if (value === 'inherit') return index;
  if (value instanceof Stream) {
    if ((index === 0 ? 'read' : 'write') in value) return descriptorOfFile(value) ?? value;
    throw invalid(place, `must be a ${index === 0 ? 'readable' : 'writable'} stream.`);
  }
  const fd = typeof value === 'number' ? value : Object(value).fd;
  if (!Number.isInteger(fd) || fd < 0) throw wrongType(place, FORMS, value);
  if (fd <= 2 && (fd === 0) !== (index === 0)) {
    throw invalid(place, `the app's ${NAMES[fd]} cannot be a program's ${NAMES[index]}.`);
  }
  return fd;
}

/** The caller may close the stream of an open file as soon as the program is spawned. */
function descriptorOfFile(stream: Stream): number | undefined {
  const isFile = stream instanceof fs.ReadStream || stream instanceof fs.WriteStream;
  const { fd } = stream as { fd?: number | null };
  return isFile && process.platform !== 'win32' ? (fd ?? undefined) : undefined;
}

/** The app's end of a stream that is copied. */
export interface Relay {
  stream: Stream;
  /** Whether it was opened for this program, and so is closed with it. */
  owned: boolean;
}

/** Opens all of them or throws. There is none for `pipe` and `ignore`. */
export function openRelays(stdio: Stdio[]): (Relay | undefined)[] {
  const relays: (Relay | undefined)[] = [];
  try {
    for (const [index, it] of stdio.entries()) {
      if (typeof it === 'string') relays.push(undefined);
      else if (typeof it !== 'number') relays.push({ stream: it, owned: false });
      else if (it <= 2) relays.push({ stream: process[NAMES[it]], owned: false });
      else relays.push({ stream: openCopy(it, index), owned: true });
    }
  } catch (error) {
    for (const relay of relays) if (relay?.owned) (relay.stream as Readable).destroy();
    throw error;
  }
  return relays;
}

/** The caller may close `original` at once, and its number would then stand for another file. */
function openCopy(original: number, index: number): Stream {
  const fd = loadAddon().duplicate(original);
  if (fd < 0) {
    const cause = process.platform === 'win32' ? 'cannot be passed on Windows' : 'is not open';
    throw invalid(`stdio[${index}]`, `descriptor ${original} ${cause}. Pass a stream.`);
  }
  const stat = fs.fstatSync(fd);
  if (!stat.isFIFO() && !stat.isSocket()) {
    return index === 0 ? fs.createReadStream('', { fd }) : fs.createWriteStream('', { fd });
  }
  try {
    // A read from a pipe would hold one of the app's threads for as long as nothing comes.
    return new net.Socket({ fd, readable: index === 0, writable: index > 0 });
  } catch (error) {
    fs.closeSync(fd);
    throw error;
  }
}

/** Many programs may share one of the app's streams, which must not warn of a leak for that. */
function allowListeners(stream: Stream, more: number): void {
  const most = stream.getMaxListeners();
  if (most > 0) stream.setMaxListeners(Math.max(1, most + more));
}

/** Copies to a command's input, and returns the function to call when the command has ended. */
export function relayInput({ stream, owned }: Relay, input: Writable): () => void {
  const source = stream as Readable;
  const end = () => input.end();
  allowListeners(source, 2);
  source.on('error', end).on('close', end).pipe(input);
  return () => {
    source.unpipe(input);
    allowListeners(source, -2);
    if (owned) source.destroy();
    else source.off('error', end).off('close', end);
  };
}

/** As `relayInput`. The function resolves once a file holds all the output. */
export function relayOutput({ stream, owned }: Relay, output: Readable): () => Promise<void> {
  const target = stream as Writable;
  const drop = () => output.unpipe(target).resume();
  const closed = owned && new Promise((resolve) => target.once('close', resolve));
  allowListeners(target, 2);
  target.on('error', drop).on('close', drop);
  output.pipe(target, { end: false });
  return async () => {
    output.unpipe(target);
    const rest = output.read();
    output.resume();
    // A failed write reports its error after its callback.
    const release = () =>
      setImmediate(() => allowListeners(target.off('error', drop).off('close', drop), -2));
    if (owned) {
      // Ending a socket would also end the caller's own copy of it.
      target.write(rest ?? '', () => target.destroy());
      if (target instanceof fs.WriteStream) await closed;
    } else if (rest && target.writable) target.write(rest, release);
    else release();
  };
}
