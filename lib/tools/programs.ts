import { accessSync, constants, statSync } from 'node:fs';
import path from 'node:path';

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** The first program of that name in `before`, or else on `searchPath`. */
export function findProgram(
  name: string,
  searchPath = process.env.PATH ?? '',
  before: string[] = [],
): string | undefined {
  const folders = [...before, ...searchPath.split(path.delimiter)];
  const names = process.platform === 'win32' ? [`${name}.exe`, `${name}.cmd`] : [name];
  return folders
    .filter((folder) => path.isAbsolute(folder))
    .flatMap((folder) => names.map((it) => path.join(folder, it)))
    .find(isProgram);
}
