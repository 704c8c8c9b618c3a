/** What a request takes from the calling process. Read anew for every call, as are its paths. */
import { realpathSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Env } from './types.js';

/** `null` removes a variable. */
export type EnvChanges = Record<string, string | null>;

const WINDOWS = process.platform === 'win32';

export function homeFolder(): string {
  const home = WINDOWS ? process.env.USERPROFILE : process.env.HOME;
  if (home !== undefined && path.isAbsolute(home)) return home;
  try {
    return os.userInfo().homedir;
  } catch {
    // A user with no entry in the password file, as in many containers, has no home folder.
    return '/nonexistent';
  }
}

/** The language of a script whose call names no shell. */
export function defaultShell(backend: string, confined: boolean): 'cmd' | 'sh' {
  return WINDOWS && (backend === 'native' || !confined) ? 'cmd' : 'sh';
}

/** Windows ignores the case of a name, so there each has one spelling. */
export function variableName(name: string): string {
  return WINDOWS ? name.toUpperCase() : name;
}

/**
 * What the app has put before the system's folders, such as a virtual environment, stays first. The
 * login shell's folders come next, so that the user's own node wins over the system's.
 */
function mergePaths(own: string | undefined, login: string[]): string {
  const folders = own ? own.split(path.delimiter) : [];
  const system = folders.findIndex((folder) => /^(\/usr(\/local)?)?\/s?bin\/?$/.test(folder));
  const first = system < 0 ? folders : folders.slice(0, system);
  return [...new Set([...first, ...login, ...folders])].join(path.delimiter);
}

/** `login` holds the folders that the login shell has on its PATH. */
export function hostEnv(login: string[] = []): Env {
  // Spreading process.env asks the C library twice for each name.
  const env: Env = {};
  for (const name of Object.getOwnPropertyNames(process.env))
    env[variableName(name)] = process.env[name];
  env.HOME = homeFolder();
  if (login.length > 0) env.PATH = mergePaths(env.PATH, login);
  return env;
}

/** Expands a leading `~`, and resolves the rest against the current folder. */
export function absolutePath(given: string): string {
  const inHome = given === '~' || given.startsWith('~/') || given.startsWith(`~${path.sep}`);
  return path.resolve(inHome ? homeFolder() + given.slice(1) : given);
}

/** The part that does not exist stays as it is. */
export function realPath(file: string): string {
  try {
    return realpathSync.native(file);
  } catch {
    const parent = path.dirname(file);
    return parent === file ? file : path.join(realPath(parent), path.basename(file));
  }
}

export function isInside(file: string, folder: string): boolean {
  const [first] = path.relative(folder, file).split(path.sep);
  return first !== '..' && !first.endsWith(':');
}
