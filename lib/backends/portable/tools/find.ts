import type { Stats } from 'node:fs';
import path from 'node:path/posix';
import { type Call, childOf, type Tool } from './call.js';
import { format, unescaped } from './format.js';
import { Unsupported } from './options.js';
import { glob, translate } from './pattern.js';

type Entry = {
  name: string;
  root: string;
  depth: number;
  status: Stats;
  call: Call;
  pruned?: boolean;
};
type Test = (entry: Entry) => boolean | Promise<boolean>;

const UNITS: Record<string, number> = { c: 1, w: 2, b: 512, k: 2 ** 10, M: 2 ** 20, G: 2 ** 30 };
const typeOf = (status: Stats) =>
  status.isDirectory() ? 'd' : status.isSymbolicLink() ? 'l' : status.isFile() ? 'f' : 'p';
const baseOf = (name: string) => path.basename(name) || name;

const DIRECTIVES: Record<string, (entry: Entry) => string | number> = {
  p: ({ name }) => name,
  f: ({ name }) => baseOf(name),
  h: ({ name }) => path.dirname(name),
  P: ({ name, root }) => name.slice(root.length).replace(/^\//, ''),
  d: ({ depth }) => depth,
  s: ({ status }) => status.size,
  m: ({ status }) => (status.mode & 0o7777).toString(8),
  y: ({ status }) => typeOf(status),
  l: ({ name, status, call }) =>
    status.isSymbolicLink() ? call.files.disk.readLink(call.path(name)) : '',
  'T@': ({ status }) => (status.mtimeMs / 1000).toFixed(10),
  '%': () => '%',
};

function printing(text: (entry: Entry) => string): Test {
  return (entry) => {
    entry.call.print(text(entry));
    return true;
  };
}

function formatted(source: string): Test {
  const [template, directive] = [unescaped(source, '\\'), /%(-?\d*)(T.|.)/gs];
  for (const [all, , name] of template.matchAll(directive))
    if (!DIRECTIVES[name]) throw new Unsupported(`-printf ${all}`);
  return printing((entry) =>
    template.replace(directive, (_, width, name) =>
      format(`%${width}s`, () => `${DIRECTIVES[name](entry)}`),
    ),
  );
}

/** A test like "+3": more than, fewer than or exactly so many. */
function amount(word: string, measure: (status: Stats) => number): Test {
  const [, sign, digits] = /^([-+]?)(\d+)$/.exec(word) ?? [];
  if (!digits) throw new Unsupported(`the amount ${word}`);
  return ({ status }) => Math.sign(measure(status) - Number(digits)) === Number(sign && `${sign}1`);
}

function permission(word: string): Test {
  const [, how, octal, who, what] = /^([-/]?)(?:([0-7]+)|([ugoa]*)[+=]([rwx]+))$/.exec(word) ?? [];
  if (how === undefined) throw new Unsupported(`-perm ${word}`);
  const bits: Record<string, number> = {
    u: 0o700,
    g: 0o70,
    o: 0o7,
    a: 0o777,
    r: 0o444,
    w: 0o222,
    x: 0o111,
  };
  const union = (letters: string) => [...letters].reduce((all, it) => all | bits[it], 0);
  const wanted = octal ? Number.parseInt(octal, 8) : union(who || 'a') & union(what);
  return ({ status: { mode } }) =>
    how === '/' ? (mode & wanted) !== 0 : (mode & (how ? wanted : 0o7777)) === wanted;
}

class Query {
  readonly test: Test;
  /** The commands of `-exec ... +`, which run at the end. */
  readonly batches: { command: string[]; names: string[] }[] = [];
  least = 0;
  most = Infinity;
  contentsFirst = false;
  quit = false;
  #acts = false;
  #extended = false;

  constructor(readonly words: string[]) {
    const test = words.length > 0 ? this.#either() : () => true;
    if (words.length > 0) throw new Error(`unexpected ${words[0]}`);
    const print = printing(({ name }) => `${name}\n`);
    this.test = this.#acts ? test : async (it) => (await test(it)) && !this.quit && print(it);
  }

  #accept(...wanted: string[]): boolean {
    return wanted.includes(this.words[0]) && this.words.shift() !== undefined;
  }

  #word(): string {
    if (this.words.length === 0) throw new Error('missing argument');
    return this.words.shift() as string;
  }

  #either(): Test {
    const first = this.#both();
    if (!this.#accept('-o', '-or')) return first;
    const second = this.#either();
    return async (it) => (await first(it)) || second(it);
  }

  #both(): Test {
    const first = this.#single();
    if (!this.#accept('-a', '-and') && ['-o', '-or', ')'].includes(this.words[0] ?? ')'))
      return first;
    const second = this.#both();
    return async (it) => (await first(it)) && !this.quit && second(it);
  }

  #exec(): Test {
    const end = this.words.findIndex(
      (it, at) => it === ';' || (it === '+' && this.words[at - 1] === '{}'),
    );
    if (end < 1) throw new Error("missing argument to '-exec'");
    const command = this.words.splice(0, end);
    if (this.#word() === ';')
      return async ({ name, call }) =>
        (await call.pass(command.map((it) => it.split('{}').join(name)))) === 0;
    const names: string[] = [];
    this.batches.push({ command: command.slice(0, -1), names });
    return ({ name }) => names.push(name) > 0;
  }

  #single(): Test {
    const word = this.#word();
    const flags = word.startsWith('-i') ? 'i' : '';
    const age = ({ mtimeMs }: Stats) => (Date.now() - mtimeMs) / 60_000;
    this.#acts ||= /^-(print[0f]?|exec|delete)$/.test(word);
    switch (word) {
      case '!':
      case '-not': {
        const test = this.#single();
        return async (it) => !(await test(it));
      }
      case '(': {
        const test = this.#either();
        if (!this.#accept(')')) throw new Error("missing ')'");
        return test;
      }
      case '-name':
      case '-iname':
      case '-path':
      case '-ipath':
      case '-wholename': {
        const pattern = glob(this.#word(), flags);
        return ({ name }) => pattern.test(/^-i?name$/.test(word) ? baseOf(name) : name);
      }
      case '-regex':
      case '-iregex': {
        // Emacs's syntax, the default, is the basic one with + and ? written as in the extended.
        const source = this.#word();
        const basic = source.replace(
          /\[.+?\]|\\?./gs,
          (it) => ({ '+': '\\+', '?': '\\?', '\\+': '+', '\\?': '?' })[it] ?? it,
        );
        const pattern = RegExp(
          `^(?:${this.#extended ? translate(source, 'extended') : translate(basic, 'basic')})$`,
          `u${flags}`,
        );
        return ({ name }) => pattern.test(name);
      }
      case '-type': {
        const types = this.#word().split(',');
        if (!types.every((it) => /^[bcdflps]$/.test(it))) throw new Error(`unknown type ${types}`);
        return ({ status }) => types.includes(typeOf(status));
      }
      case '-size': {
        const [, count, unit] = /^(.*?)([cwbkMG]?)$/s.exec(this.#word()) ?? [];
        return amount(count, ({ size }) => Math.ceil(size / UNITS[unit || 'b']));
      }
      case '-mtime':
        return amount(this.#word(), (it) => Math.floor(Math.max(age(it), 0) / 1440));
      case '-mmin': {
        const minutes = this.#word();
        return amount(minutes, (it) => (minutes[0] === '-' ? age(it) : Math.ceil(age(it))));
      }
      case '-newer': {
        const other = this.#word();
        return ({ status, call }) =>
          status.mtimeMs > call.files.disk.stat(call.path(other)).mtimeMs;
      }
      case '-perm':
        return permission(this.#word());
      case '-executable':
        return ({ name, call }) => ((call.stat(name)?.mode ?? 0) & 0o100) !== 0;
      case '-empty':
        return ({ name, status, call }) =>
          status.isDirectory()
            ? call.files.disk.list(call.path(name)).length === 0
            : status.isFile() && status.size === 0;
      case '-print':
      case '-print0':
        return printing(({ name }) => name + (word === '-print' ? '\n' : '\0'));
      case '-printf':
        return formatted(this.#word());
      case '-exec':
        return this.#exec();
      case '-delete':
        this.contentsFirst = true;
        return ({ name, status, call }) => {
          if (name !== '.') call.files.disk.remove(call.path(name), status.isDirectory());
          return true;
        };
      case '-prune':
      case '-quit':
        return (entry) => {
          entry.pruned = true;
          this.quit ||= word === '-quit';
          return true;
        };
      case '-false':
        return () => false;
      case '-true':
        break;
      case '-depth':
        this.contentsFirst = true;
        break;
      case '-mindepth':
      case '-maxdepth': {
        const depth = this.#word();
        if (!/^\d+$/.test(depth)) throw new Error(`invalid depth ${depth}`);
        this[word === '-mindepth' ? 'least' : 'most'] = Number(depth);
        break;
      }
      case '-regextype':
        this.#extended = /extended|egrep/.test(this.#word());
        if (!this.#extended) throw new Unsupported('a -regextype other than posix-extended');
        break;
      default:
        throw /^[-,]/.test(word)
          ? new Unsupported(word)
          : new Error(`paths must precede expression: ${word}`);
    }
    return () => true;
  }
}

export const find: Tool = (args) => {
  const first = args.findIndex((it) => /^(-.|[(!]$)/.test(it));
  const roots = first < 0 ? args : args.slice(0, first);
  const query = new Query(args.slice(roots.length));
  if (args.includes('-delete') && args.includes('-prune') && !args.includes('-depth'))
    throw new Error('-delete turns on -depth, with which -prune does nothing');
  return async (call) => {
    const { files } = call;
    async function visit(name: string, root: string, depth: number): Promise<void> {
      if (query.quit) return;
      const status = files.disk.stat(call.path(name), /\/\.?$|^\.$/.test(name));
      const entry: Entry = { name, root, depth, status, call };
      if (!query.contentsFirst && depth >= query.least) await query.test(entry);
      if (status.isDirectory() && depth < query.most && !entry.pruned) {
        const inside = await files.readdir(call.path(name));
        await call.each(inside, (it) => visit(childOf(name, it), root, depth + 1));
      }
      if (query.contentsFirst && depth >= query.least && !query.quit) await query.test(entry);
    }
    await call.each(roots.length > 0 ? roots : ['.'], (root) => visit(root, root, 0));
    for (const { command, names } of query.batches)
      if (names.length > 0 && (await call.pass([...command, ...names])) !== 0) call.exitCode = 1;
  };
};
