/** The disk as just-bash asks for it, with the few devices and programs that scripts name. */
import { isUtf8 } from 'node:buffer';
import { constants, type Stats } from 'node:fs';
import path from 'node:path/posix';
import type {
  ByteString,
  CpOptions,
  FsStat,
  IFileSystem,
  MkdirOptions,
  RmOptions,
} from 'just-bash';
import type { OutputStream } from '../../base/types.js';
import { type Disk, diskError } from './disk.js';
import { write } from './host.js';
import { bytesOf, repairUtf8 } from './text.js';

/** What is written to these is the command's own output. */
export const OUTPUT_DEVICES = {
  stdout: '/dev/command/stdout',
  stderr: '/dev/command/stderr',
} as const;
const NULL = '/dev/null';
const PROGRAM = /^(?:\/usr)?\/bin\/([^/]+)$/;

type Content = string | Uint8Array;
type Encoding = BufferEncoding | { encoding?: BufferEncoding | null };

const encodingOf = (given?: Encoding) =>
  (typeof given === 'string' ? given : given?.encoding) ?? 'utf8';
const streamOf = (file: string) =>
  (Object.keys(OUTPUT_DEVICES) as OutputStream[]).find((it) => OUTPUT_DEVICES[it] === file);

function toStat(status: Stats): FsStat {
  const { size, mtime, dev, ino } = status;
  const [isFile, isDirectory] = [status.isFile(), status.isDirectory()];
  const mode = status.mode & 0o777;
  return {
    isFile,
    isDirectory,
    isSymbolicLink: status.isSymbolicLink(),
    mode,
    size,
    mtime,
    dev,
    ino,
  };
}

export class ShellFiles implements IFileSystem {
  /** Set just before the shell opens a redirection's target. See rewrites.ts. */
  redirecting = false;
  /** Set while a program runs that passes modes on, and starts no script. */
  trueModes = false;
  /** Set once the script is refused. What it still prints or writes is dropped. */
  muted = false;
  /** The latest output that is known not to be text, so that there is no need to guess. */
  lastBytes = '';
  #sawBytes: boolean;
  /** Files that were read as UTF-8, and are not. */
  readonly #garbled = new Set<string>();
  /** What `<(...)` leaves in /dev/fd. */
  readonly #substitutions = new Map<string, Uint8Array>();

  constructor(
    readonly disk: Disk,
    readonly programs: Set<string>,
  ) {
    this.#sawBytes = !isUtf8(disk.task.stdin);
  }

  toBytes(content: Content, given?: Encoding): Uint8Array {
    if (typeof content !== 'string') return content;
    if (content === this.lastBytes) return Buffer.from(content, 'latin1');
    return bytesOf(content, this.#sawBytes, encodingOf(given));
  }

  async readFileBuffer(file: string): Promise<Buffer> {
    const bytes = this.#builtIn(file)
      ? Buffer.from(this.#substitutions.get(file) ?? [])
      : this.disk.read(file);
    this.#sawBytes ||= !isUtf8(bytes);
    return bytes;
  }

  async readFileBytes(file: string): Promise<ByteString> {
    return (await this.readFileBuffer(file)).toString('latin1') as unknown as ByteString;
  }

  async readFile(file: string, encoding?: Encoding): Promise<string> {
    const bytes = await this.readFileBuffer(file);
    if (encodingOf(encoding).startsWith('utf') && !isUtf8(bytes)) this.#garbled.add(file);
    return bytes.toString(encodingOf(encoding));
  }

  async writeFile(file: string, content: Content, encoding?: Encoding): Promise<void> {
    if (this.muted) return;
    if (this.#garbled.has(file) && typeof content === 'string' && content.includes('\uFFFD'))
      throw diskError('EILSEQ', file);
    if (file.startsWith('/dev/fd/')) this.#substitutions.set(file, this.toBytes(content, encoding));
    else if (file !== NULL) this.disk.write(file, this.toBytes(content, encoding));
  }

  async appendFile(file: string, content: Content, encoding?: Encoding): Promise<void> {
    if (this.muted) return;
    const [stream, bytes] = [streamOf(file), this.toBytes(content, encoding)];
    if (stream) write(stream, bytes);
    else if (file !== NULL) this.disk.append(file, bytes);
  }

  async createExclusive(file: string, { mode, directory }: { mode: number; directory?: boolean }) {
    const { O_WRONLY, O_CREAT, O_EXCL } = constants;
    if (directory) this.disk.makeFolder(file, mode);
    else this.disk.close(this.disk.open(file, O_WRONLY | O_CREAT | O_EXCL, mode));
  }

  async exists(file: string): Promise<boolean> {
    const { redirecting } = this;
    this.redirecting = false;
    const found = await this.#target(file).catch(() => undefined);
    if (redirecting && !file.startsWith('/dev/') && !found?.isDirectory)
      this.disk.requireWritable(file);
    return found !== undefined;
  }

  /** A dangling symlink gives its own, since just-bash's programs ask this way. */
  async stat(file: string): Promise<FsStat> {
    return this.#target(file).catch(() => this.lstat(file));
  }

  async lstat(file: string): Promise<FsStat> {
    return this.#builtIn(file) ?? toStat(this.disk.stat(file, false));
  }

  async mkdir(folder: string, { recursive }: MkdirOptions = {}): Promise<void> {
    if (recursive && (await this.stat(folder).catch(() => undefined))?.isDirectory) return;
    if (recursive) await this.mkdir(path.dirname(folder), { recursive });
    this.disk.makeFolder(folder);
  }

  async readdir(folder: string): Promise<string[]> {
    return this.disk.list(folder).sort();
  }

  async rm(file: string, { recursive, force }: RmOptions = {}): Promise<void> {
    if (this.#substitutions.delete(file)) return;
    if (force && !(await this.lstat(file).catch(() => undefined))) return;
    const folder = this.disk.stat(file, false).isDirectory();
    const inside = folder && recursive ? this.disk.list(file) : [];
    let failure: unknown;
    for (const name of inside) {
      await this.rm(path.join(file, name), { recursive, force }).catch((error) => {
        failure ??= error;
      });
    }
    if (failure) throw failure;
    this.disk.remove(file, folder);
  }

  async cp(from: string, to: string, { recursive }: CpOptions = {}): Promise<void> {
    const { isDirectory, isSymbolicLink, mode } = await (recursive
      ? this.lstat(from)
      : this.#target(from));
    if (isSymbolicLink) return this.disk.symlink(this.disk.readLink(from), to);
    if (!isDirectory) {
      const content = await this.readFileBuffer(from);
      return to === NULL ? undefined : this.disk.write(to, content, mode);
    }
    if (!recursive) throw diskError('EISDIR', from);
    const names = this.disk.list(from);
    await this.mkdir(to, { recursive });
    for (const name of names)
      await this.cp(path.join(from, name), path.join(to, name), { recursive });
  }

  async mv(from: string, to: string): Promise<void> {
    try {
      this.disk.move(from, to);
    } catch (error) {
      if (Object(error).code !== 'EXDEV') throw error;
      await this.cp(from, to, { recursive: true });
      await this.rm(from, { recursive: true });
    }
  }

  resolvePath(base: string, file: string): string {
    return path.resolve('/', base, repairUtf8(file));
  }

  getAllPaths(): string[] {
    return [];
  }

  async chmod(file: string, mode: number): Promise<void> {
    this.disk.chmod(file, mode);
  }

  async symlink(text: string, file: string): Promise<void> {
    this.disk.symlink(text, file);
  }

  /** A second name would be a way round the rules on the first. */
  async link(_existing: string, file: string): Promise<void> {
    throw diskError('ENOTSUP', file);
  }

  async readlink(file: string): Promise<string> {
    return this.disk.readLink(file);
  }

  async realpath(file: string): Promise<string> {
    return this.#builtIn(file) ? file : this.disk.realPath(file);
  }

  async utimes(file: string, accessed: Date, modified: Date): Promise<void> {
    this.disk.setTimes(file, accessed, modified);
  }

  async #target(file: string): Promise<FsStat> {
    const status = this.#builtIn(file) ?? toStat(this.disk.stat(file));
    // The shell runs a script if its mode says so.
    const runnable = status.isFile && status.mode & 0o111 && !this.#builtIn(file);
    if (runnable && !this.trueModes && !this.disk.mayRun(file)) status.mode &= ~0o111;
    return status;
  }

  #builtIn(file: string): FsStat | undefined {
    if (
      file !== NULL &&
      !streamOf(file) &&
      !this.#substitutions.has(file) &&
      !this.programs.has(PROGRAM.exec(file)?.[1] ?? '')
    )
      return undefined;
    return {
      isFile: true,
      isDirectory: false,
      isSymbolicLink: false,
      mode: 0o755,
      size: 0,
      mtime: new Date(0),
    };
  }
}
