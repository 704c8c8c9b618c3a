import { randomUUID } from 'node:crypto';
import path from 'node:path/posix';
import { encode } from '../text.js';
import { type Call, linesOf, type Tool } from './call.js';
import { CONTROLS } from './format.js';
import { Options, Unsupported } from './options.js';
import type { Pattern } from './pattern.js';
import { type Address, parseScript, type Step } from './sed-script.js';

const OPTIONS = `n|quiet|silent e|expression= f|file= E|r|regexp-extended i|in-place? s|separate
  z|null-data u|unbuffered follow-symlinks`;

/** A file's last line may lack its end. */
type Line = { text: string; ended: boolean; file: string };

/** A line as the command `l` shows it. */
function listed(text: string): string {
  const names = Object.entries({ ...CONTROLS, b: '\b', '\\': '\\' });
  const rows = [''];
  for (const byte of encode(text)) {
    const character = String.fromCharCode(byte);
    const name = names.find(([, it]) => it === character)?.[0];
    const shown =
      name || !/[ -~]/.test(character)
        ? `\\${name ?? byte.toString(8).padStart(3, '0')}`
        : character;
    if (rows[rows.length - 1].length + shown.length > 69) rows.push('');
    rows[rows.length - 1] += shown;
  }
  return `${rows.join('\\\n')}$\n`;
}

/** Runs the script over one stream of lines after another. */
class Editor {
  quit = false;
  #hold = '';
  #lastPattern?: Pattern;
  #lines: Line[] = [];
  #number = 0;
  #space = '';
  #output = '';
  #owesEnd = false;
  #appended = '';
  /** The line at which each open range began. */
  readonly #ranges = new Map<Step, number>();

  constructor(
    readonly steps: Step[],
    readonly quiet: boolean,
    readonly end: string,
    readonly call: Call,
  ) {}

  async edit(lines: Line[], inPlace: boolean): Promise<string> {
    [this.#lines, this.#number, this.#output] = [lines, 0, ''];
    this.#owesEnd &&= !inPlace;
    this.#ranges.clear();
    for (const step of this.steps)
      if (step.from?.kind === 'line' && !step.from.line && !step.from.step)
        this.#ranges.set(step, 0);
    while (!this.quit && !this.#atLast()) {
      this.#space = this.#next();
      if ((await this.#cycle()) && !this.quiet) this.#print();
      this.#flush();
    }
    return this.#output;
  }

  #atLast(): boolean {
    return this.#number >= this.#lines.length;
  }

  #next(): string {
    this.#flush();
    return this.#lines[this.#number++].text;
  }

  #flush(): void {
    if (this.#appended) this.#emit(this.#appended);
    this.#appended = '';
  }

  #emit(text: string): void {
    this.#output += this.#owesEnd ? this.end + text : text;
    this.#owesEnd = false;
  }

  #print(): void {
    const { ended } = this.#lines[this.#number - 1];
    this.#emit(ended ? this.#space + this.end : this.#space);
    this.#owesEnd = !ended;
  }

  #use(pattern: Pattern | null): Pattern {
    this.#lastPattern = pattern ?? this.#lastPattern;
    if (!this.#lastPattern) throw new Error('no previous regular expression');
    return this.#lastPattern;
  }

  #isAt(address: Address): boolean {
    if (address.kind === 'match') return this.#use(address.pattern).test(this.#space);
    if (address.kind !== 'line') return this.#atLast();
    const past = this.#number - address.line;
    return address.step ? past >= 0 && past % address.step === 0 : past === 0;
  }

  #selects(step: Step): boolean {
    const { from, to } = step;
    if (!from || !to) return !from || this.#isAt(from);
    const began = this.#ranges.get(step);
    if (began === undefined) {
      // A range also opens if another command took its first line away.
      const isLate =
        from.kind === 'line' &&
        !from.step &&
        to.kind === 'line' &&
        this.#number > from.line &&
        this.#number <= to.line;
      if (!isLate && !this.#isAt(from)) return false;
      this.#ranges.set(step, this.#number);
    }
    if (to.kind === 'match' || to.kind === 'last') {
      if ((began !== undefined || to.kind === 'last') && this.#isAt(to)) this.#ranges.delete(step);
      return true;
    }
    const last = to.kind === 'line' ? to.line : (began ?? this.#number) + to.count;
    if (this.#number >= last) this.#ranges.delete(step);
    return began === undefined || to.kind === 'more' || this.#number <= last;
  }

  #substitute({ pattern, replacement, first, all }: NonNullable<Step['change']>): boolean {
    let changed = false;
    const make = (groups: string[], nth: number) => {
      changed ||= nth >= first;
      return changed ? replacement(groups) : groups[0];
    };
    this.#space = this.#use(pattern).replace(this.#space, make, all ? Infinity : first);
    return changed;
  }

  /** Runs the script once, and says whether the pattern space is to be printed. */
  async #cycle(): Promise<boolean> {
    const { steps, end, call } = this;
    let changed = false;
    for (let at = 0; at < steps.length; ) {
      const step = steps[at++];
      const { letter, text, change, letters, target = at } = step;
      if (this.#selects(step) === step.negated) {
        if (letter === '{') at = target;
        continue;
      }
      if (change && this.#substitute(change)) {
        changed = true;
        if (change.prints) this.#print();
        if (text) await call.write(text, this.#space + end, true);
      }
      switch (letter) {
        case 'y':
          this.#space = Array.from(this.#space, (it) => letters?.get(it) ?? it).join('');
          break;
        case 'a':
          if (text) this.#appended += text;
          else this.#lines[this.#number - 1].ended = true;
          break;
        case 'r':
          this.#appended += await call.text(text).catch(() => '');
          break;
        case 'i':
          this.#emit(text);
          break;
        case 'c':
          if (!this.#ranges.has(step)) this.#emit(text);
          return false;
        case 'd':
          return false;
        case 'D':
          if (!this.#space.includes(end)) return false;
          this.#space = this.#space.slice(this.#space.indexOf(end) + 1);
          this.#flush();
          at = 0;
          break;
        case 'n':
        case 'N':
          if (this.#atLast()) return true;
          if (letter === 'n' && !this.quiet) this.#print();
          this.#space = (letter === 'N' ? this.#space + end : '') + this.#next();
          break;
        case 'p':
          this.#print();
          break;
        case 'P':
          if (this.#space.includes(end)) this.#emit(this.#space.split(end, 1)[0] + end);
          else this.#print();
          break;
        case 'l':
          this.#emit(listed(this.#space));
          break;
        case '=':
          this.#emit(`${this.#number}\n`);
          break;
        case 'F':
          this.#emit(`${this.#lines[this.#number - 1].file}\n`);
          break;
        case 'w':
          if (text === '/dev/stdout') this.#print();
          else await call.write(text, this.#space + end, true);
          break;
        case 'g':
          this.#space = this.#hold;
          break;
        case 'G':
          this.#space += end + this.#hold;
          break;
        case 'h':
          this.#hold = this.#space;
          break;
        case 'H':
          this.#hold += end + this.#space;
          break;
        case 'x':
          [this.#space, this.#hold] = [this.#hold, this.#space];
          break;
        case 'z':
          this.#space = '';
          break;
        case 'b':
          at = target;
          break;
        case 't':
        case 'T':
          if (changed === (letter === 't')) at = target;
          changed = false;
          break;
        case 'q':
        case 'Q':
          this.quit = true;
          call.exitCode ||= Number(text);
          if (letter === 'Q') return false;
          if (!this.quiet) this.#print();
          this.#emit('');
          return false;
      }
    }
    return true;
  }
}

/** Like GNU's, this puts a plain file in the place of a symlink. */
function replaceFile(call: Call, name: string, text: string, options: Options): void {
  const { disk } = call.files;
  const [file, suffix] = [call.path(name), options.get('i')];
  const mode = disk.stat(file).mode & 0o777;
  disk.requireWritable(file);
  if (suffix) disk.write(file + suffix, disk.read(file), mode);
  if (options.has('follow-symlinks') || !disk.stat(file, false).isSymbolicLink())
    disk.write(file, encode(text));
  else {
    const temporary = path.join(path.dirname(file), `sed${randomUUID()}`);
    disk.write(temporary, encode(text), mode);
    try {
      disk.move(temporary, file);
    } catch (error) {
      disk.remove(temporary, false);
      throw error;
    }
  }
}

export const sed: Tool = (args) => {
  const options = new Options(OPTIONS, args);
  const names = options.operands;
  if (!options.has('e', 'f') && names.length === 0) throw new Error('no script was given');
  if (!options.has('e', 'f')) options.given.push(['e', names.shift() as string]);
  if (/[*/]/.test(options.get('i') ?? '')) throw new Unsupported('a backup name with * or /');
  const [syntax, end] = [
    options.has('E') ? 'extended' : 'basic',
    options.has('z') ? '\0' : '\n',
  ] as const;
  const ready = options.has('f') ? undefined : parseScript(options.all('e').join('\n'), syntax);
  return async (call) => {
    const pieces: string[] = [];
    for (const [name, value] of options.given)
      if (name === 'e' || name === 'f') pieces.push(name === 'e' ? value : await call.text(value));
    const steps = ready ?? parseScript(pieces.join('\n'), syntax);
    for (const { letter, text } of steps)
      if (/[sw]/.test(letter) && text) await call.write(text, '');
    const editor = new Editor(steps, options.has('n') || pieces[0].startsWith('#n\n'), end, call);
    const inPlace = options.has('i');
    if (inPlace && names.length === 0) throw new Error('no input files');
    for (const stream of options.has('i', 's') && names.length
      ? names.map((it) => [it])
      : [names]) {
      const files: Line[][] = [];
      await call.inputs(stream, (content, file) => {
        const isEnded = (at: number, all: string[]) => at < all.length - 1 || content.endsWith(end);
        files.push(
          linesOf(content, end).map((text, at, all) => ({ text, file, ended: isEnded(at, all) })),
        );
      });
      if (files.length === 0 || editor.quit) continue;
      const output = await editor.edit(files.flat(), inPlace);
      if (inPlace) replaceFile(call, stream[0], output, options);
      else call.print(output);
    }
  };
};
