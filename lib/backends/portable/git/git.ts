/** A small git command line. It runs no hook and no other program. */
import path from 'node:path/posix';
import { messageOf } from '../../../base/errors.js';
import type { ProgramCall } from '../program.js';
import { branch, checkout, switchTo } from './branches.js';
import { diff, status } from './compare.js';
import { add, commit, log, revParse, rm } from './history.js';
import { FLAG, http, library, Repository, text } from './repository.js';

const FATAL = 128;
const USAGE = 129;

/** isomorphic-git gives every new repository the settings that suit a Windows disk. */
async function correctSettings({ at }: Repository): Promise<void> {
  if (process.platform === 'win32') return;
  await library.setConfig({ ...at, path: 'core.filemode', value: true });
  await library.setConfig({ ...at, path: 'core.symlinks', value: undefined });
  if (process.platform === 'linux')
    await library.setConfig({ ...at, path: 'core.ignorecase', value: undefined });
}

async function init(repository: Repository): Promise<void> {
  const { values, words } = repository.parse({ 'initial-branch': text('b') });
  const { at, call, settings } = repository;
  at.dir = path.resolve(call.cwd, words[0] ?? '.');
  const defaultBranch = values['initial-branch'] ?? settings.get('init.defaultbranch') ?? 'master';
  if (await repository.setting('core.bare'))
    return repository.print(`${at.dir}/.git/ exists already`);
  await library.init({ ...at, defaultBranch });
  await correctSettings(repository);
  if (!values.quiet) repository.print(`Initialized empty Git repository in ${at.dir}/.git/`);
}

async function clone(repository: Repository): Promise<void> {
  const { values, words } = repository.parse({
    branch: text('b'),
    depth: { type: 'string' },
    'single-branch': FLAG,
  });
  const { at, call } = repository;
  const [url = '', folder = path.basename(url, '.git')] = words;
  if (!/^https?:\/\//.test(url)) throw new Error('only http:// and https:// can be cloned here');
  at.dir = path.resolve(call.cwd, folder);
  const present: string[] = await at.fs.promises.readdir(at.dir).catch(() => []);
  if (present.length > 0)
    throw new Error(`destination path '${folder}' already exists and is not empty`);
  // So that a refusal leaves no folder behind.
  await library.getRemoteInfo2({ http, url });
  const depth = values.depth ? Number(values.depth) : undefined;
  const singleBranch = values['single-branch'] || depth !== undefined;
  if (!values.quiet) call.write('stderr', `Cloning into '${folder}'...\n`);
  await library.clone({ ...at, http, url, ref: values.branch, depth, singleBranch });
  await correctSettings(repository);
}

async function config(repository: Repository): Promise<number> {
  const { values, words } = repository.parse({ get: FLAG, local: FLAG, global: FLAG });
  const [key, value] = words;
  if (values.global || !key)
    throw new Error("only this repository's settings exist here: git config KEY [VALUE]");
  if (value !== undefined) await library.setConfig({ ...repository.at, path: key, value });
  const now = await repository.setting(key);
  if (value === undefined && now !== undefined) repository.print(now);
  return +(now === undefined);
}

const COMMANDS = new Map<string, (repository: Repository) => Promise<unknown>>(
  Object.entries({
    clone,
    init,
    add,
    rm,
    commit,
    status,
    log,
    diff,
    branch,
    checkout,
    config,
    switch: switchTo,
    'rev-parse': revParse,
  }),
);

export async function git(given: ProgramCall): Promise<number> {
  const call = { ...given, args: [...given.args] };
  const settings = new Map<string, string>();
  while (['-C', '-c', '--no-pager'].includes(call.args[0])) {
    const [option, value = ''] = call.args.splice(0, call.args[0].length === 2 ? 2 : 1);
    const [key, setting] = value.split(/=(.*)/s);
    if (option === '-C') call.cwd = path.resolve(call.cwd, value);
    if (option === '-c') settings.set(key.toLowerCase(), setting);
  }
  const name = call.args.shift() ?? '';
  const command = COMMANDS.get(name);
  if (name === '--version')
    call.write('stdout', `git version 2 (isomorphic-git ${library.version()})\n`);
  else if (!command)
    call.write(
      'stderr',
      `git: the portable back end has only ${[...COMMANDS.keys()].join(', ')}.\n`,
    );
  if (!command) return +(name !== '--version');
  try {
    const repository = new Repository(call, settings);
    if (command !== init && command !== clone) await repository.find();
    return Number((await command(repository)) ?? 0);
  } catch (error) {
    const usage = String(Object(error).code).startsWith('ERR_PARSE_ARGS');
    call.write(
      'stderr',
      `fatal: ${messageOf(Object(error).errors?.[0] ?? error).replace(/ To specify a positional.*/s, '')}\n`,
    );
    return usage ? USAGE : FATAL;
  }
}
