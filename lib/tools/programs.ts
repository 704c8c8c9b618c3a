import { accessSync, constants, statSync } from 'node:fs';
import path from 'node:path';
import { variableName } from '../base/host.js';
import type { Env } from '../base/types.js';

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** The first program of that name in `before`, or else on the PATH of `env` or of this process. */
export function findProgram(
  name: string,
  env: Env = {},
  before: string[] = [],
): string | undefined {
  const own = Object.entries(env).find(([key]) => variableName(key) === 'PATH');
  const folders = [...before, ...(own?.[1] ?? process.env.PATH ?? '').split(path.delimiter)];
  const names = process.platform === 'win32' ? [`${name}.exe`, `${name}.cmd`] : [name];
  return folders
    .filter((folder) => path.isAbsolute(folder))
    .flatMap((folder) => names.map((it) => path.join(folder, it)))
    .find(isProgram);
}
