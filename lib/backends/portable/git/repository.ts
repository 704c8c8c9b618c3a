/** isomorphic-git, on the command's disk and network. */
import path from 'node:path/posix';
import { type ParseArgsConfig, parseArgs } from 'node:util';
import type * as IsomorphicGit from 'isomorphic-git';
import type { Disk } from '../disk.js';
import { fetchNow, runtime } from '../host.js';
import type { ProgramCall } from '../program.js';
import { loadFrom } from '../runtime.js';

type Options = NonNullable<ParseArgsConfig['options']>;

interface Arguments<Given extends Options> {
  values: ReturnType<typeof parseArgs<{ options: Given }>>['values'] & { quiet?: boolean };
  words: string[];
  paths: string[];
}

export const library = loadFrom<typeof IsomorphicGit>(runtime, 'isomorphic-git');

export const FLAG = { type: 'boolean' } as const;
export const flag = (short: string) => ({ type: 'boolean', short }) as const;
export const text = (short: string) => ({ type: 'string', short }) as const;

export const http: IsomorphicGit.HttpClient = {
  async request({ url, method = 'GET', headers = {}, body }) {
    const pieces: Uint8Array[] = [];
    for await (const piece of body ?? []) pieces.push(piece);
    const answer = fetchNow({ url, method, headers, body: body && Buffer.concat(pieces) }, true);
    const content = (async function* () {
      yield answer.body;
    })();
    return {
      ...answer,
      statusCode: answer.status,
      statusMessage: answer.statusText,
      body: content,
    };
  },
};

function filesOn(disk: Disk): IsomorphicGit.PromiseFsClient {
  type Options = BufferEncoding | { encoding?: BufferEncoding; mode?: number } | undefined;
  const promises = {
    async readFile(file = '', options: Options) {
      const encoding = typeof options === 'string' ? options : options?.encoding;
      return encoding ? disk.read(file).toString(encoding) : disk.read(file);
    },
    writeFile: async (file: string, content: string | Uint8Array, options: Options) =>
      disk.write(file, Buffer.from(content), Object(options).mode),
    unlink: async (file: string) => disk.remove(file, false),
    rmdir: async (folder: string) => disk.remove(folder, true),
    readdir: async (folder: string) => disk.list(folder),
    mkdir: async (folder: string) => disk.makeFolder(folder),
    stat: async (file: string) => disk.stat(file),
    lstat: async (file: string) => disk.stat(file, false),
    readlink: async (file: string) => Buffer.from(disk.readLink(file)),
    symlink: async (target: string, file: string) => disk.symlink(target, file),
    chmod: async (file: string, mode: number) => disk.chmod(file, mode),
  };
  return { promises };
}

/** One call of git. `at` is what isomorphic-git takes to name the repository. */
export class Repository {
  readonly at: { fs: IsomorphicGit.PromiseFsClient; dir: string; cache: object };

  constructor(
    readonly call: ProgramCall,
    /** From `git -c`, in lower case. */
    readonly settings: Map<string, string>,
  ) {
    this.at = { fs: filesOn(call.disk), dir: call.cwd, cache: {} };
  }

  async find(): Promise<void> {
    this.at.dir = await library.findRoot({ ...this.at, filepath: this.call.cwd }).catch(() => {
      throw new Error('not a git repository (or any of the parent directories): .git');
    });
  }

  /** `words` come before any "--", and `paths` after it, from the repository's top. */
  parse<Given extends Options>(options: Given): Arguments<Given> {
    const { args } = this.call;
    const split = args.includes('--') ? args.indexOf('--') : args.length;
    const all = { quiet: flag('q'), 'no-color': FLAG, ...options };
    const { values, positionals } = parseArgs({
      args: args.slice(0, split),
      options: all,
      allowPositionals: true,
    });
    return {
      values: values as never,
      words: positionals,
      paths: args.slice(split + 1).map((it) => this.relative(it)),
    };
  }

  /** Returns the path from the repository's top. */
  relative(given: string): string {
    const file = path.relative(this.at.dir, path.resolve(this.call.cwd, given));
    if (file.split('/')[0] === '..') throw new Error(`'${given}' is outside the repository`);
    return file || '.';
  }

  print(...lines: string[]): void {
    this.call.write('stdout', lines.map((line) => `${line}\n`).join(''));
  }

  async setting(key: string): Promise<string | undefined> {
    const value = this.settings.get(key) ?? (await library.getConfig({ ...this.at, path: key }));
    return value === undefined ? undefined : String(value);
  }

  async branch(): Promise<string | undefined> {
    return (await library.currentBranch(this.at)) || undefined;
  }

  /** Takes a name or the start of a hash, with any "~N" and "^" after it. */
  async resolve(revision: string): Promise<string | undefined> {
    const [name, ...steps] = revision.split(/(?=[~^])/);
    if (!steps.every((step) => /^.\d*$/.test(step))) return undefined;
    try {
      let oid = await library
        .resolveRef({ ...this.at, ref: name })
        .catch(() => library.expandOid({ ...this.at, oid: name }));
      for (const step of steps) {
        const count = Number(step.slice(1) || 1);
        for (let left = step[0] === '~' ? count : 1; left > 0; left--)
          oid = (await library.readCommit({ ...this.at, oid })).commit.parent[
            step[0] === '~' ? 0 : count - 1
          ];
      }
      return (await library.readCommit({ ...this.at, oid })).oid;
    } catch {
      return undefined;
    }
  }

  /** Tells commits, also the two of "A..B", from the paths that exist. */
  async splitRevisions(words: string[]): Promise<{ commits: string[]; files: string[] }> {
    const [commits, files]: string[][] = [[], []];
    for (const word of words) {
      const found = await Promise.all(word.split('..').map((it) => this.resolve(it || 'HEAD')));
      if (word !== '..' && found.every(Boolean)) commits.push(...(found as string[]));
      else if (
        await this.at.fs.promises.lstat(path.resolve(this.call.cwd, word)).catch(() => false)
      )
        files.push(this.relative(word));
      else throw new Error(`'${word}' is neither a revision nor a path in the working tree`);
    }
    return { commits, files };
  }

  async require(revision: string): Promise<string> {
    const oid = await this.resolve(revision);
    if (oid) return oid;
    throw new Error(`unknown revision '${revision}'`);
  }
}
