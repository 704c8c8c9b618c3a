/** What a program of this folder works with: its input, output and files. */
import type { Stats } from 'node:fs';
import type { ExecResult, ResolvedCommandContext } from 'just-bash';
import { messageOf } from '../../../base/errors.js';
import { diskError } from '../disk.js';
import type { ShellFiles } from '../shell-files.js';
import { decode, encode, quoted, toResult } from '../text.js';
import { Unsupported } from './options.js';

/**
 * Reads the arguments, and gives the function that does the work. The first step touches nothing,
 * so it can be tried before the script starts.
 */
export type Tool = (args: string[]) => (call: Call) => void | Promise<void>;

/** The records of a text, without what ends them. */
export function linesOf(text: string, end = '\n'): string[] {
  const lines = text.split(end);
  if (lines.at(-1) === '') lines.pop();
  return lines;
}

/** Joins without normalising, since programs print a path as it was given. */
export const childOf = (folder: string, name: string) => folder.replace(/\/?$/, '/') + name;

export class Call {
  exitCode = 0;
  #stdout = '';
  #stderr = '';
  #readStdin = false;
  #bundledResult?: ExecResult;

  constructor(
    readonly name: string,
    readonly context: ResolvedCommandContext,
    readonly files: ShellFiles,
  ) {}

  print(text: string): void {
    this.#stdout += text;
    if (this.#stdout.length > this.context.limits.maxOutputSize)
      throw new Unsupported(`more than ${this.context.limits.maxOutputSize} bytes of output`);
  }

  /** Reports a problem, and lets the program go on. `exitCode` 0 makes it a warning. */
  fail(problem: unknown, exitCode = 1): void {
    if (problem instanceof Unsupported) throw problem;
    const message = messageOf(problem).replace(
      /^E[A-Z]+: (.)(.*?), '(.*)'$/s,
      (_, first, rest, file) =>
        `${file.replace(`${this.context.cwd}/`, '')}: ${first.toUpperCase()}${rest}`,
    );
    this.#stderr += `${this.name}: ${message}\n`;
    this.exitCode = exitCode || this.exitCode;
  }

  /** Does the work for each item, and reports those for which it fails. */
  async each<Item>(items: Item[], work: (item: Item) => unknown, exitCode = 1): Promise<void> {
    for (const item of items) {
      try {
        await work(item);
      } catch (error) {
        this.fail(error, exitCode);
      }
    }
  }

  path(name: string): string {
    if (name === '') throw diskError('ENOENT', name);
    return this.files.resolvePath(this.context.cwd, name);
  }

  /** Undefined if there is no such file. */
  stat(name: string, follow = true): Stats | undefined {
    try {
      return this.files.disk.stat(this.path(name), follow);
    } catch {
      return undefined;
    }
  }

  async bytes(name: string): Promise<Buffer> {
    if (name !== '-' && name !== '/dev/stdin') return this.files.readFileBuffer(this.path(name));
    const unread = this.#readStdin ? '' : (this.context.stdin as unknown as string);
    this.#readStdin = true;
    return Buffer.from(unread, 'latin1');
  }

  async text(name: string): Promise<string> {
    return decode(await this.bytes(name));
  }

  /** Hands over each named file, or the standard input if none is named. */
  inputs(names: string[], use: (text: string, name: string) => void): Promise<void> {
    return this.each(names.length ? names : ['-'], async (it) => use(await this.text(it), it));
  }

  async write(name: string, text: string, append = false): Promise<void> {
    if (name === '/dev/stdout') this.print(text);
    else if (name === '/dev/stderr') this.#stderr += text;
    else if (append) await this.files.appendFile(this.path(name), encode(text));
    else await this.files.writeFile(this.path(name), encode(text));
  }

  /** Runs a script, or a program with its arguments. What it prints on stderr is passed on. */
  async run(command: string | string[], input = ''): Promise<{ exitCode: number; output: string }> {
    const { exec, cwd, exportedEnv = {} } = this.context;
    const exports = Object.entries(exportedEnv).map(([name, it]) => quoted(`${name}=${it}`));
    const script = Array.isArray(command) ? command.map(quoted).join(' ') : command;
    const result = (await exec?.(`export ${exports.join(' ')} PWD; ${script}`, {
      cwd,
      stdin: encode(input).toString('latin1'),
      stdinKind: 'bytes',
    })) as ExecResult;
    return { exitCode: result.exitCode, output: this.#outputOf(result) };
  }

  /** Runs a command whose output is this program's own, and gives its exit code. */
  async pass(command: string | string[], input = ''): Promise<number> {
    const { exitCode, output } = await this.run(command, input);
    this.print(output);
    return exitCode;
  }

  /** Leaves the work to just-bash's program of the same name. */
  async bundled(args: string[]): Promise<void> {
    const result = (await this.context.origCommand?.(args)) as ExecResult;
    const unknown = /(?:invalid|unrecognized|unknown) (option|date) (?:-- )?(.+)/.exec(
      result.stderr,
    );
    if (unknown && result.exitCode !== 0) throw new Unsupported(`the ${unknown[1]} ${unknown[2]}`);
    this.#bundledResult = result;
  }

  result(): ExecResult {
    if (this.#bundledResult) return this.#bundledResult;
    const result = toResult(this.exitCode, encode(this.#stdout), this.#stderr);
    if (result.stdoutKind === 'bytes') this.files.lastBytes = result.stdout;
    const consumed = this.#readStdin ? (this.context.stdin as unknown as string).length : 0;
    return { ...result, internalStdinConsumed: consumed };
  }

  #outputOf({ stdout, stderr, stdoutKind, stdoutEncoding }: ExecResult): string {
    this.#stderr += stderr;
    const isBytes = stdoutKind === 'bytes' || stdoutEncoding === 'binary';
    return decode(Buffer.from(this.files.toBytes(stdout, isBytes ? 'latin1' : 'utf8')));
  }
}
