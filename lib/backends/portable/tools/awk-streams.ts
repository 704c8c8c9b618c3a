/** The files and commands that an awk program reads and writes. */
import { awkString } from './awk-program.js';
import { type Memory, toNumber } from './awk-values.js';
import type { Call } from './call.js';

type Reader = { text: string; at: number };

export class Streams {
  readonly #readers = new Map<string, Reader>();
  readonly #writers = new Map<string, { text: string; isCommand: boolean }>();
  #main?: Reader;
  #argument = 1;

  constructor(
    readonly memory: Memory,
    readonly call: Call,
  ) {}

  /** Carries out a word like "a=1", and says whether it was one. */
  assign(word: string): boolean {
    const [, name, value] = /^([a-zA-Z_]\w*)=(.*)/s.exec(word) ?? [];
    if (name) this.memory.set(name, { input: awkString(value) });
    return name !== undefined;
  }

  /** The next record of the files that the command line names. */
  async next(): Promise<string | undefined> {
    const { memory } = this;
    for (;;) {
      const record = this.#main && this.#record(this.#main);
      if (record !== undefined) {
        for (const name of ['NR', 'FNR']) memory.set(name, toNumber(memory.get(name)) + 1);
        return record;
      }
      const hasMore = this.#argument < toNumber(memory.get('ARGC'));
      if (!hasMore && this.#main) return undefined;
      const name = hasMore ? memory.text(memory.table('ARGV').get(`${this.#argument++}`)) : '-';
      if (!name || this.assign(name)) continue;
      this.#main = { text: await this.call.text(name), at: 0 };
      memory.set('FILENAME', name);
      memory.set('FNR', 0);
    }
  }

  skipFile(): void {
    this.#main = { text: '', at: 0 };
  }

  /** Undefined at the end, and null if the file cannot be read. */
  async read(name: string, isCommand: boolean): Promise<string | undefined | null> {
    let reader = this.#readers.get(name);
    if (!reader) {
      const text = isCommand
        ? (await this.call.run(name)).output
        : await this.call.text(name).catch(() => null);
      if (text === null) return null;
      reader = { text, at: 0 };
      this.#readers.set(name, reader);
    }
    return this.#record(reader);
  }

  async write(name: string, redirection: string, text: string): Promise<void> {
    const open = this.#writers.get(name);
    const writer = open ?? { text: '', isCommand: redirection === '|' };
    this.#writers.set(name, writer);
    if (writer.isCommand) writer.text += text;
    else await this.call.write(name, text, open !== undefined || redirection === '>>');
  }

  /** A command that was written to runs now. */
  async close(name: string): Promise<number> {
    const writer = this.#writers.get(name);
    this.#writers.delete(name);
    if (writer?.isCommand) return this.call.pass(name, writer.text);
    return this.#readers.delete(name) || writer ? 0 : -1;
  }

  async closeAll(): Promise<void> {
    for (const name of this.#writers.keys()) await this.close(name);
  }

  #record(reader: Reader): string | undefined {
    const separator = this.memory.setting('RS');
    while (separator === '' && reader.text[reader.at] === '\n') reader.at++;
    if (reader.at >= reader.text.length) return undefined;
    const rest = reader.text.slice(reader.at);
    let [start, end] = [rest.indexOf(separator), 0];
    if (separator.length === 1) end = start + 1;
    else
      [{ start, end } = { start: -1, end: 0 }] = this.memory
        .pattern(separator || '\n\n+|\n$')
        .matches(rest);
    reader.at += end || rest.length;
    return end ? rest.slice(0, start) : rest;
  }
}
