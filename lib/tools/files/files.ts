/** The session's files under its policy, and which of them the model has seen. */
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, statSync } from 'node:fs';
import path from 'node:path';
import { messageOf, SandboxError, SandboxErrorCode } from '../../base/errors.js';
import { realPath } from '../../base/host.js';
import { errnoOf, ToolError, type ToolSession } from '../session.js';
import { BINARY, decode, type TextFile } from './text.js';

const MAX_BYTES = 32 << 20;
const MAX_SEEN = 100_000;

/** A file as it is and as it is to be. Undefined is no file. */
export interface Change {
  path: string;
  before: Buffer | undefined;
  after: Buffer | undefined;
  mode?: number;
}

const digestOf = (bytes: Buffer) => createHash('sha256').update(bytes).digest('base64');

export const modeOf = (file: string) => statSync(file).mode & 0o777 || undefined;

function missingFolders(file: string): string[] {
  const parent = path.dirname(file);
  return parent === file || existsSync(parent) ? [] : [parent, ...missingFolders(parent)];
}

export class Files {
  readonly #seen = new Map<string, string>();

  constructor(readonly session: ToolSession) {}

  /** Undefined if there is no such file. */
  async bytesOf(file: string): Promise<Buffer | undefined> {
    let bytes: Buffer;
    try {
      bytes = await this.session.sandbox.readFile(this.session.sessionId, file, null);
    } catch (error) {
      if (errnoOf(error) === 'ENOENT') return undefined;
      throw error;
    }
    if (bytes.length <= MAX_BYTES) return bytes;
    throw new ToolError(
      `${this.session.shown(file)} is over ${MAX_BYTES >> 20} MiB. Use grep, or sed in bash.`,
    );
  }

  /** For those who would only do without: undefined unless it is text that may be read. */
  async textOf(file: string): Promise<string | undefined> {
    const bytes = await this.bytesOf(file).catch(() => undefined);
    return bytes && decode(bytes)?.text;
  }

  decode(file: string, bytes: Buffer): TextFile {
    const decoded = decode(bytes);
    if (decoded) return decoded;
    throw new ToolError(`${this.session.shown(file)} ${BINARY}, of ${bytes.length} bytes.`);
  }

  markSeen(file: string, bytes: Buffer): void {
    if (this.#seen.size >= MAX_SEEN) this.#seen.delete(this.#seen.keys().next().value as string);
    this.#seen.set(realPath(file), digestOf(bytes));
  }

  /** The error names every file that has to be read, so that one more try is enough. */
  requireSeen(changes: Change[]): void {
    const problems = changes.flatMap(({ path: file, before }) => {
      const seen = this.#seen.get(realPath(file));
      if (!before || seen === digestOf(before)) return [];
      const problem = seen
        ? 'has changed since it was read. Read it again'
        : 'has not been read. Read it first';
      return `${this.session.shown(file)} ${problem}.`;
    });
    if (problems.length > 0) throw new ToolError(problems.join('\n'));
  }

  async requireWritable(files: string[]): Promise<void> {
    for (const { path, write } of await this.session.sandbox.explainAll(
      this.session.sessionId,
      files,
    )) {
      if (write.allowed) continue;
      throw new SandboxError(
        SandboxErrorCode.PERMISSION_DENIED,
        `write refused: ${path} (${write.rule})`,
      );
    }
  }

  /** Makes all of the changes, or takes back those that it made. Gives their checkpoints, in order. */
  async commit(changes: Change[]): Promise<(string | undefined)[]> {
    const { sandbox, sessionId } = this.session;
    const put = (file: string, bytes: Buffer | undefined, mode?: number) =>
      sandbox.changeFile(sessionId, file, bytes, mode);
    const checkpoints: (string | undefined)[] = [];
    const undo: (() => Promise<unknown>)[] = [];
    try {
      // Removals come last, since they are what a failed undoing would lose.
      for (const { path: file, before, after, mode } of changes.toSorted(
        (a, b) => +!a.after - +!b.after,
      )) {
        const old = before && !after ? modeOf(file) : undefined;
        for (const folder of missingFolders(file).reverse()) {
          undo.push(() => (existsSync(folder) ? put(folder, undefined) : Promise.resolve()));
        }
        const link = !after && lstatSync(file).isSymbolicLink();
        checkpoints.push(await put(file, after, mode));
        if (!link) undo.push(() => put(file, before, old));
      }
    } catch (error) {
      const left: string[] = [];
      for (const step of undo.reverse()) await step().catch((it) => left.push(messageOf(it)));
      if (left.length === 0) throw error;
      throw new ToolError(`${messageOf(error)}\nNot all could be taken back:\n${left.join('\n')}`);
    }
    for (const { path: file, after } of changes) if (after) this.markSeen(file, after);
    return checkpoints;
  }
}
