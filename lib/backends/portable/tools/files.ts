/** The programs that make, copy, move, describe and remove files. */
import type { Stats } from 'node:fs';
import path from 'node:path/posix';
import { diskError } from '../disk.js';
import { type Call, childOf, type Tool } from './call.js';
import { unescaped } from './format.js';
import { Options, Unsupported } from './options.js';

const TARGETS = 't|target-directory= T|no-target-directory f|force v|verbose';

/** Does the work for each source, with the name that it is to get. */
async function eachPair(
  call: Call,
  options: Options,
  work: (from: string, to: string) => unknown,
  follow = true,
): Promise<void> {
  const sources = [...options.operands];
  const target = options.get('t') ?? sources.pop();
  if (target === undefined || sources.length === 0) throw new Error('missing file operand');
  const isFolder = !options.has('T') && call.stat(target, follow)?.isDirectory();
  if (!isFolder && (sources.length > 1 || options.has('t'))) throw diskError('ENOTDIR', target);
  await call.each(sources, (from) => {
    if (isFolder) return work(from, childOf(target, path.basename(from).replace(/^\.\.$/, '.')));
    if (target.endsWith('/') && !call.stat(from)?.isDirectory()) throw diskError('ENOTDIR', target);
    return work(from, target);
  });
}

/** Whether -n or -u leaves the target as it is. */
function keepsTarget(call: Call, options: Options, from: string, to: string): boolean {
  const old = call.stat(to, false);
  if (!old || old.isDirectory()) return false;
  return (
    options.has('n') || (options.has('u') && old.mtimeMs >= (call.stat(from)?.mtimeMs ?? Infinity))
  );
}

export const cp: Tool = (args) => {
  const options = new Options(
    `${TARGETS} r|R|recursive a|archive p n|no-clobber u|update L|dereference P|d|no-dereference`,
    args,
  );
  const follows = options.has('L') || !options.has('r', 'a', 'P');
  return (call) => {
    const { files } = call;
    const { disk } = files;
    async function copy(from: string, to: string): Promise<void> {
      const [source, target] = [call.path(from), call.path(to)];
      if (source.startsWith('/dev/') || target.startsWith('/dev/'))
        return call.write(to, await call.text(from));
      const status = disk.stat(source, follows || /\/\.?$/.test(from));
      const old = call.stat(to, !status.isSymbolicLink());
      if (keepsTarget(call, options, from, to)) return;
      if (
        old &&
        disk.realPath(source) === disk.realPath(target) &&
        !(status.isSymbolicLink() && old.isSymbolicLink())
      )
        throw new Error(`'${from}' and '${to}' are the same file`);
      if (status.isDirectory() && !options.has('r', 'a'))
        throw new Error(`-r not specified; omitting directory '${from}'`);
      if (status.isDirectory() && target.startsWith(`${source}/`))
        throw new Error(`cannot copy '${from}' into itself`);
      if (old && old.isDirectory() !== status.isDirectory())
        throw diskError(old.isDirectory() ? 'EISDIR' : 'ENOTDIR', to);
      if (options.has('v') && !old?.isDirectory()) call.print(`'${from}' -> '${to}'\n`);
      if (status.isSymbolicLink()) {
        if (old) disk.remove(target, false);
        return disk.symlink(disk.readLink(source), target);
      }
      if (status.isDirectory()) {
        if (!old) disk.makeFolder(target, (status.mode & 0o777) | 0o700);
        await call.each(await files.readdir(source), (it) =>
          copy(childOf(from, it), childOf(to, it)),
        );
      } else disk.write(target, disk.read(source), status.mode & 0o777);
      if (!options.has('p', 'a')) return;
      disk.chmod(target, status.mode & 0o777);
      disk.setTimes(target, status.atime, status.mtime);
    }
    return eachPair(call, options, copy);
  };
};

export const mv: Tool = (args) => {
  const options = new Options(`${TARGETS} n|no-clobber u|update`, args);
  return (call) =>
    eachPair(call, options, async (from, to) => {
      if (/(^|\/)\.\.?\/*$/.test(from)) throw diskError('EBUSY', from);
      if (keepsTarget(call, options, from, to)) return;
      if (call.path(from) === call.path(to))
        throw new Error(`'${from}' and '${to}' are the same file`);
      await call.files.mv(call.path(from), call.path(to));
      if (options.has('v')) call.print(`renamed '${from}' -> '${to}'\n`);
    });
};

export const ln: Tool = (args) => {
  const options = new Options(`${TARGETS} s|symbolic n|no-dereference`, args);
  if (!options.has('s')) throw new Unsupported('a hard link');
  if (options.operands.length === 1 && !options.has('t')) options.operands.push('.');
  return (call) => {
    const { disk } = call.files;
    const link = (from: string, to: string) => {
      const old = options.has('f') ? call.stat(to, false) : undefined;
      if (old?.isFile() && call.path(from) === call.path(to))
        throw new Error(`'${from}' and '${to}' are the same file`);
      if (old) disk.remove(call.path(to), false);
      disk.symlink(from, call.path(to));
      if (options.has('v')) call.print(`'${to}' -> '${from}'\n`);
    };
    return eachPair(call, options, link, !options.has('n'));
  };
};

export const rm: Tool = (args) => {
  const options = new Options('r|R|recursive f|force d|dir v|verbose', args);
  if (options.operands.length === 0 && !options.has('f')) throw new Error('missing operand');
  return (call) => {
    const { disk } = call.files;
    async function remove(name: string): Promise<void> {
      if (/(^|\/)\.\.?\/*$|^\/+$/.test(name)) throw new Error(`refusing to remove '${name}'`);
      let isFolder: boolean;
      try {
        isFolder = disk.stat(call.path(name), name.endsWith('/')).isDirectory();
        if (!isFolder && name.endsWith('/')) throw diskError('ENOTDIR', name);
      } catch (error) {
        if (options.has('f') && ['ENOENT', 'ENOTDIR'].includes(Object(error).code)) return;
        throw error;
      }
      if (isFolder && !options.has('r', 'd')) throw diskError('EISDIR', name);
      if (isFolder && options.has('r'))
        await call.each(disk.list(call.path(name)), (it) => remove(childOf(name, it)));
      disk.remove(call.path(name), isFolder);
      if (options.has('v')) call.print(`removed ${isFolder ? 'directory ' : ''}'${name}'\n`);
    }
    return call.each(options.operands, remove);
  };
};

export const mkdir: Tool = (args) => {
  const options = new Options('p|parents v|verbose m|mode=', args);
  const mode = options.get('m');
  if (mode && !/^0?[0-7]{3}$/.test(mode)) throw new Unsupported(`the mode ${mode}`);
  if (options.operands.length === 0) throw new Error('missing operand');
  return (call) => {
    function make(name: string, isLast = false): void {
      if (options.has('p') && call.stat(name)?.isDirectory()) return;
      if (options.has('p') && path.dirname(name) !== name) make(path.dirname(name));
      call.files.disk.makeFolder(call.path(name));
      if (mode && isLast) call.files.disk.chmod(call.path(name), Number.parseInt(mode, 8));
      if (options.has('v')) call.print(`mkdir: created directory '${name}'\n`);
    }
    return call.each(options.operands, (it) => make(it, true));
  };
};

export const tee: Tool = (args) => {
  const options = new Options('a|append', args);
  return async (call) => {
    const text = await call.text('-');
    call.print(text);
    await call.each(options.operands, (it) => call.write(it, text, options.has('a')));
  };
};

const FACTS: Record<string, (status: Stats, name: string) => string | number> = {
  n: (_, name) => name,
  s: ({ size }) => size,
  a: ({ mode }) => (mode & 0o7777).toString(8),
  A: (it) =>
    (it.isDirectory() ? 'd' : it.isSymbolicLink() ? 'l' : '-') +
    'rwxrwxrwx'.replace(/./g, (bit, at) => (it.mode & (0o400 >> at) ? bit : '-')),
  F: (it) =>
    it.isDirectory()
      ? 'directory'
      : it.isSymbolicLink()
        ? 'symbolic link'
        : `regular ${it.size ? '' : 'empty '}file`,
  Y: ({ mtimeMs }) => Math.floor(mtimeMs / 1000),
  '%': () => '%',
};

export const stat: Tool = (args) => {
  const options = new Options('c|format= printf= L|dereference', args);
  if (!options.has('c', 'printf')) return (call) => call.bundled(args);
  const template = options.has('c')
    ? `${options.get('c')}\n`
    : unescaped(options.get('printf') ?? '');
  for (const [all, letter] of template.matchAll(/%(.)/g))
    if (!FACTS[letter]) throw new Unsupported(`the format ${all}`);
  return (call) =>
    call.each(options.operands, (name) => {
      const status = call.files.disk.stat(call.path(name), options.has('L'));
      call.print(template.replace(/%(.)/g, (_, letter) => `${FACTS[letter](status, name)}`));
    });
};
