/** Starts each language server on first use, and keeps it told of the project's files. */
import path from 'node:path';
import type { Diagnostic } from 'vscode-languageserver-protocol';
import { messageOf } from '../../base/errors.js';
import { realPath } from '../../base/host.js';
import { readPackageJson } from '../../base/package-files.js';
import type { FileChange } from '../../base/types.js';
import type { Files } from '../files/files.js';
import { shortened } from '../files/read.js';
import { findProgram } from '../programs.js';
import { statusOf, ToolError, type ToolSession } from '../session.js';
import { Server, type ServerKind } from './server.js';

const KINDS = readPackageJson('config/language-servers.json') as ServerKind[];
const MAX_STARTS = 3;
const MAX_DIAGNOSTICS = 30;
const SEVERITIES = ['error', 'error', 'warning'];

const kindOf = (file: string) =>
  KINDS.find(({ languages }) => Object.hasOwn(languages, path.extname(file)));

export class LanguageServers {
  readonly #running = new Map<ServerKind, { server: Server; starts: number }>();
  readonly #noted = new Set<string>();
  readonly #closing = new AbortController();

  constructor(
    readonly session: ToolSession,
    readonly files: Files,
    readonly enabled: boolean,
  ) {}

  /** The server for a file, which then knows it as `text`, and its other files as they are now. */
  async serverFor(file: string, text: string): Promise<Server> {
    const kind = kindOf(file);
    if (!this.enabled) throw new ToolError('Language servers are turned off.');
    if (!kind) throw new ToolError(`There is no language server for ${path.basename(file)}.`);
    const server = this.#start(kind, await this.session.searchPath());
    await server.ready;
    for (const other of [...server.open.keys()]) {
      if (other !== file) server.sync(other, await this.files.textOf(other));
    }
    server.sync(file, text);
    return server;
  }

  /** Errors and then warnings, a line each, so that old warnings cannot crowd out a new error. */
  describe(file: string, diagnostics: Diagnostic[]): string[] {
    const serious = diagnostics
      .filter(({ severity = 1 }) => severity <= 2)
      .sort((a, b) => (a.severity ?? 1) - (b.severity ?? 1));
    const lines = serious
      .slice(0, MAX_DIAGNOSTICS)
      .map(({ range: { start }, severity = 1, message }) => {
        const text = shortened(typeof message === 'string' ? message : message.value, 500);
        return `${this.session.shown(file)}:${start.line + 1}:${start.character + 1} ${SEVERITIES[severity]}: ${text}`;
      });
    return serious.length > MAX_DIAGNOSTICS
      ? [...lines, `and ${serious.length - MAX_DIAGNOSTICS} more`]
      : lines;
  }

  /** What to tell the model after a write. It never fails, and names each hindrance once. */
  async check(given: string, text: string, signal: AbortSignal): Promise<string> {
    if (!this.enabled || !kindOf(given)) return '';
    const file = realPath(given);
    try {
      const lines = this.describe(
        file,
        await (await this.serverFor(file, text)).diagnostics(file, signal),
      );
      return lines.length > 0 ? `Diagnostics:\n${lines.join('\n')}` : '';
    } catch (error) {
      const note = `No diagnostics: ${messageOf(error)}`;
      if (this.#noted.has(note)) return '';
      this.#noted.add(note);
      return note;
    }
  }

  changed(changes: FileChange[]): void {
    for (const { server } of changes.length > 0 ? this.#running.values() : [])
      server.changed(changes);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled([...this.#running.values()].map(({ server }) => server.child.result));
  }

  #start(kind: ServerKind, searchPath: string | undefined): Server {
    const { server: last, starts = 0 } = this.#running.get(kind) ?? {};
    if (last && !last.ending) return last;
    if (starts >= MAX_STARTS) throw new ToolError(`${last?.ending}\nIt will not be started again.`);
    const [name, ...args] = kind.command;
    const program = findProgram(name, searchPath);
    if (!program)
      throw new ToolError(`${name} is not on PATH. The user can install it: ${kind.install}`);
    // One that npm installed needs the packages beside it.
    const packages = /^.*?[\\/]node_modules(?=[\\/])/.exec(realPath(program))?.[0];
    const outside = packages && !program.startsWith(this.session.workspace + path.sep);
    const venv = path.join(this.session.workspace, '.venv');
    const child = this.session.native.spawn([program, ...args], {
      env: statusOf(venv) && { VIRTUAL_ENV: this.session.env?.VIRTUAL_ENV ?? venv },
      grant: outside ? { read: [packages] } : undefined,
      signal: this.#closing.signal,
      maxOutputBytes: 4096,
    });
    const server = new Server(kind, child, this.session.workspace);
    this.#running.set(kind, { server, starts: starts + 1 });
    return server;
  }
}
