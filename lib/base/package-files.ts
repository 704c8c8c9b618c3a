/** Finds the package on disk, also when a bundler has moved this code into a file of the app's. */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { SandboxError, SandboxErrorCode } from './errors.js';

const NAME = '@qiming/sandbox-native';

/** A bundler may put the build machine's path in `__filename`, where a command could plant files. */
function runningFile(): string {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const set = (values: object) => {
    for (const [key, value] of Object.entries(values)) Reflect.set(Error, key, value);
  };
  const topFile = (_: Error, calls: NodeJS.CallSite[]) => calls[0]?.getFileName();
  set({ prepareStackTrace: topFile, stackTraceLimit: 1 });
  const file = String(new Error().stack);
  set({ prepareStackTrace, stackTraceLimit });
  if (file.startsWith('file:')) return fileURLToPath(file);
  return path.isAbsolute(file) ? file : __filename;
}

function findRoot(): string {
  const file = runningFile();
  if (file.endsWith(path.join('dist', 'base', 'package-files.js')))
    return path.resolve(file, '../../..');
  try {
    return path.dirname(createRequire(file).resolve(`${NAME}/package.json`));
  } catch {
    throw new SandboxError(
      SandboxErrorCode.SANDBOX_UNAVAILABLE,
      `${NAME} is bundled into ${file}, and its folder is in no node_modules above that. Ship the folder with the app: it holds the binaries and the rules' tables.`,
    );
  }
}

export const PACKAGE_ROOT = findRoot();

/** `name` is relative to the package's folder. */
export const packageFile = (name: string): string => path.join(PACKAGE_ROOT, name);

/** A `require` that bundlers leave alone. */
export const requireAtRunTime = createRequire(packageFile('package.json'));

export function readPackageText(name: string): string {
  return readFileSync(packageFile(name), 'utf8');
}

export function readPackageJson(name: string): unknown {
  return JSON.parse(readPackageText(name));
}
