/**
 * All that a command has of the host's files: /workspace, under the rules, and its own /tmp. Symlinks
 * are followed here, among those two, so the system never follows one.
 */
import fs from 'node:fs';
import path from 'node:path';
import { getSystemErrorMap } from 'node:util';
import type { FileOp } from '../../addon/binding.js';
import { loadAddon } from '../../addon/loader.js';
import { OUTSIDE_WRITE, reasonText } from '../../addon/reason.js';
import { Changes } from './changes.js';
import { exclusively, tell } from './host.js';
import { type Task, WORKSPACE } from './messages.js';

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND } = fs.constants;
/** Windows has neither. */
const SAFE_OPEN_FLAGS = (fs.constants.O_NOFOLLOW ?? 0) | (fs.constants.O_NONBLOCK ?? 0);
const TMP = '/tmp';
const MAX_LINKS = 40;
const MAX_OPEN = 256;
const MAX_FILE_BYTES = 256 << 20;
const MAX_REFUSALS = 2000;
const ERROR_TEXTS = new Map(getSystemErrorMap().values());
/** To Windows these name a stream, another folder, another entry or a device. */
const UNSAFE_NAME = /[\\:]|[. ]$|^(con|prn|aux|nul|conin\$|conout\$|com.|lpt.) *(\.|$)/i;

interface Place {
  shown: string;
  /** Absent outside the two folders. */
  real?: string;
  /** The file rules apply, as they do in the workspace and not in /tmp. */
  ruled: boolean;
}

export function diskError(code: string, file: string): Error {
  return Object.assign(new Error(`${code}: ${ERROR_TEXTS.get(code) ?? 'failed'}, '${file}'`), {
    code,
  });
}

const isWithin = (file: string, folder: string) => file === folder || file.startsWith(`${folder}/`);

export class Disk {
  readonly changes = new Changes();
  refusals = 0;
  readonly #open = new Set<number>();
  readonly #refusal = loadAddon().checkFileOp;
  #hasTemp = false;

  constructor(readonly task: Task) {}

  stat(file: string, follow = true): fs.Stats {
    return this.#at(file, follow, (place) => {
      if (place.shown === '/') return fs.lstatSync(this.task.workspace);
      // A denied file shows in its folder, but what a denied folder holds does not.
      if (place.shown !== WORKSPACE)
        this.#allow('read', this.#place(path.posix.dirname(place.shown)));
      return fs.lstatSync(this.#real(place));
    });
  }

  list(folder: string): string[] {
    return this.#at(folder, true, (place) =>
      place.shown === '/' ? ['tmp', 'workspace'] : fs.readdirSync(this.#allow('read', place)),
    );
  }

  realPath(file: string): string {
    this.stat(file);
    return this.#at(file, true, ({ shown }) => shown);
  }

  readLink(file: string): string {
    return this.#at(file, false, (place) => this.#linkText(this.#allow('read', place)));
  }

  /** `content` is all that the file will hold, where that is known. Close it with `close`. */
  open(file: string, flags: number, mode = 0o666, content?: Uint8Array): number {
    if (this.#open.size >= MAX_OPEN) throw diskError('EMFILE', file);
    const writes = (flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) !== 0;
    const open = (place: Place) => {
      const real = this.#allow(writes ? 'write' : 'read', place, undefined, content);
      const fd = fs.openSync(real, flags | SAFE_OPEN_FLAGS, (mode & 0o777) | 0o400);
      const status = fs.fstatSync(fd);
      this.#open.add(fd);
      if (status.isFile()) return fd;
      this.close(fd);
      throw diskError(status.isDirectory() ? 'EISDIR' : 'EACCES', file);
    };
    return this.#at(file, !(flags & O_EXCL), open, writes);
  }

  /** Throws what opening it to write would, as far as that can be told with no content. */
  requireWritable(file: string): void {
    const check = (place: Place) => {
      if (!place.real) throw this.refuse(place.shown);
      this.#check('write', place);
      const { W_OK } = fs.constants;
      fs.accessSync(fs.existsSync(place.real) ? place.real : `${path.dirname(place.real)}/`, W_OK);
    };
    this.#at(file, true, check, true);
  }

  /** Throws if the rules refuse a change to this entry. */
  requireAllowed(file: string): void {
    this.#at(file, false, (place) => this.#check('touch', place));
  }

  close(fd: number): void {
    if (this.#open.delete(fd)) fs.closeSync(fd);
  }

  read(file: string): Buffer {
    return this.#using(file, this.open(file, O_RDONLY), (fd) => {
      if (fs.fstatSync(fd).size > MAX_FILE_BYTES) throw diskError('EFBIG', file);
      return fs.readFileSync(fd);
    });
  }

  write(file: string, content: Uint8Array, mode?: number): void {
    const fd = this.open(file, O_WRONLY | O_CREAT | O_TRUNC, mode, content);
    this.#using(file, fd, () => fs.writeFileSync(fd, content));
  }

  append(file: string, content: Uint8Array): void {
    const fd = this.open(file, O_WRONLY | O_CREAT | O_APPEND);
    this.#using(file, fd, () => fs.writeFileSync(fd, content));
  }

  makeFolder(folder: string, mode = 0o777): void {
    this.#at(folder, false, (place) => {
      if (place.shown === '/' || (place.real && fs.existsSync(place.real) && this.#mayRead(place)))
        throw diskError('EEXIST', folder);
      fs.mkdirSync(this.#allow('mkdir', place), (mode & 0o777) | 0o700);
    });
  }

  symlink(text: string, file: string): void {
    this.#at(file, false, (place) => fs.symlinkSync(text, this.#allow('symlink', place, text)));
  }

  /** Removes a file, a symlink or an empty folder. */
  remove(file: string, folder: boolean): void {
    this.#at(file, false, (place) =>
      (folder ? fs.rmdirSync : fs.unlinkSync)(this.#allow('remove', this.#movable(place))),
    );
  }

  move(from: string, to: string): void {
    this.#at(from, false, (source) => {
      const target = this.#movable(this.#find(to, false, false));
      if (!target.real) this.#allow('write', target);
      if (this.#movable(source).ruled !== target.ruled) throw diskError('EXDEV', from);
      fs.renameSync(this.#allow('move', source, target.real), this.#real(target));
    });
  }

  chmod(file: string, mode: number): void {
    const change = (place: Place) => {
      const real = this.#allow('touch', place);
      // What its owner cannot see, the rules cannot either. And /tmp must stay removable.
      fs.chmodSync(
        real,
        (mode & 0o777) | (!fs.lstatSync(real).isDirectory() ? 0o400 : place.ruled ? 0o500 : 0o700),
      );
    };
    this.#at(file, true, change, true);
  }

  setTimes(file: string, accessed: Date, modified: Date): void {
    this.#at(
      file,
      true,
      (it) => fs.lutimesSync(this.#allow('touch', it), accessed, modified),
      true,
    );
  }

  /** Reports a write that no rule could allow, and returns the error to throw. */
  refuse(file: string): Error {
    this.#report('write', file, OUTSIDE_WRITE);
    return diskError('EACCES', file);
  }

  /** If commandPolicy refuses the program, returns a function that reports that and gives the rule. */
  programRefusal(name: string): (() => string) | undefined {
    const rule = this.#refusal(this.task.policy, 'exec', `/usr/bin/${name}`, '');
    if (rule === null) return undefined;
    return () => {
      this.#report('exec', `/usr/bin/${name}`, rule);
      return reasonText(rule);
    };
  }

  mayRun(script: string): boolean {
    const { limitsPrograms, policy } = this.task;
    return (
      !limitsPrograms ||
      this.#at(script, true, ({ real = '' }) => this.#refusal(policy, 'exec', real, '') === null)
    );
  }

  finish(): void {
    for (const fd of this.#open) this.close(fd);
    if (this.#hasTemp) fs.rmSync(this.task.temp, { recursive: true, force: true });
  }

  #using<Result>(file: string, fd: number, use: (fd: number) => Result): Result {
    try {
      return use(fd);
    } catch (error) {
      throw diskError(Object(error).code ?? 'EIO', file);
    } finally {
      this.close(fd);
    }
  }

  /** Resolves `file` and acts on it under the lock. An error names the path as the command knows it. */
  #at<Result>(
    file: string,
    follow: boolean,
    act: (place: Place) => Result,
    writes = false,
  ): Result {
    try {
      return exclusively(() => act(this.#find(file, follow, writes)));
    } catch (error) {
      const { code } = Object(error);
      throw diskError(ERROR_TEXTS.has(code) ? code : 'EINVAL', file);
    }
  }

  #place(shown: string): Place {
    if (isWithin(shown, WORKSPACE))
      return {
        shown,
        real: path.join(this.task.workspace, shown.slice(WORKSPACE.length)),
        ruled: true,
      };
    if (!isWithin(shown, TMP)) return { shown, ruled: false };
    if (!this.#hasTemp) fs.mkdirSync(this.task.temp);
    this.#hasTemp = true;
    return { shown, real: path.join(this.task.temp, shown.slice(TMP.length)), ruled: false };
  }

  #find(file: string, follow: boolean, writes: boolean): Place {
    const rest = file.split('/').reverse();
    let shown = '/';
    for (let links = 0; rest.length > 0; ) {
      const name = rest.pop() as string;
      const dots = /^\.{0,2}$/.test(name);
      if (name.includes('\0') || (!dots && process.platform === 'win32' && UNSAFE_NAME.test(name)))
        throw diskError('EINVAL', file);
      const place = this.#place(path.posix.join(shown, name));
      const last = rest.length === 0;
      if (dots || (last && !follow) || !this.#isLink(place)) {
        shown = place.shown;
        continue;
      }
      if (++links > MAX_LINKS) throw diskError('ELOOP', file);
      const text = this.#linkText(this.#allow('read', place));
      if (last && writes) this.#check('touch', place);
      if (text.startsWith('/')) shown = '/';
      rest.push(...text.split('/').reverse());
    }
    return this.#place(shown);
  }

  /** Where it cannot be looked at, nothing below it can be reached either. */
  #isLink({ real }: Place): boolean {
    try {
      return !!real && !!fs.lstatSync(real, { throwIfNoEntry: false })?.isSymbolicLink();
    } catch (error) {
      if (['EACCES', 'ENOTDIR'].includes(Object(error).code)) return false;
      throw error;
    }
  }

  #linkText(real: string): string {
    const text = fs.readlinkSync(real).replaceAll(path.sep, '/');
    const workspace = this.task.workspace.replaceAll(path.sep, '/');
    return isWithin(text, workspace) ? WORKSPACE + text.slice(workspace.length) : text;
  }

  #movable(place: Place): Place {
    if (place.shown === WORKSPACE || place.shown === TMP) throw diskError('EBUSY', place.shown);
    return place;
  }

  #real({ real, shown }: Place): string {
    if (!real) throw diskError('ENOENT', shown);
    return real;
  }

  #mayRead({ ruled, real = '' }: Place): boolean {
    return !ruled || this.#refusal(this.task.policy, 'read', real, '') === null;
  }

  #check(
    operation: FileOp,
    { ruled, real = '', shown }: Place,
    other = '',
    content?: Uint8Array,
  ): void {
    const rule = ruled ? this.#refusal(this.task.policy, operation, real, other, content) : null;
    if (rule === null) return;
    if (operation !== 'read')
      this.#report('write', operation === 'move' && this.#mayRemove(real) ? other : real, rule);
    else if (this.task.reportReads) this.#report('read', real, rule);
    throw diskError('EACCES', shown);
  }

  #mayRemove(real: string): boolean {
    return this.#refusal(this.task.policy, 'remove', real, '') === null;
  }

  /** Gives the host's path, or throws. */
  #allow(operation: FileOp, place: Place, other = '', content?: Uint8Array): string {
    if (!place.real && operation !== 'read') throw this.refuse(place.shown);
    if (place.shown === '/') return '';
    const real = this.#real(place);
    this.#check(operation, place, other, content);
    if (place.ruled && operation === 'move') this.changes.noteMove(real, other);
    else if (place.ruled && operation !== 'read') this.changes.note(real);
    return real;
  }

  #report(operation: 'read' | 'write' | 'exec', target: string, reason: string): void {
    if (this.refusals++ < MAX_REFUSALS) tell({ kind: 'refused', operation, target, reason });
  }
}
