/** Finds and loads the addon, and tells it where the package and the app are. */
import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { DEFAULT_CONFIG } from '../base/defaults.js';
import { messageOf, SandboxError, SandboxErrorCode } from '../base/errors.js';
import {
  PACKAGE_ROOT,
  readPackageJson,
  readPackageText,
  requireAtRunTime,
} from '../base/package-files.js';
import type { StatusNote } from '../base/settings-types.js';
import type { Binding, CoreOptions } from './binding.js';
import type { StoreBinding } from './store-binding.js';

const ADDON = 'qiming_sandbox.node';
const HELPER = 'qiming-sandbox-helper';
const PROGRAM_SUFFIX = process.platform === 'win32' ? '.exe' : '';
const SYSTEMS = ['linux', 'darwin', 'win32'];
const TARGET = `${process.platform}-${process.arch}`;
const CHECKOUT_PARTS = ['package.json', 'dist', 'build', 'prebuilds', 'config'];
const ARCHIVE = /^.*\.asar(?=[\\/]|$)/;

/** Electron keeps the files that the OS must open beside its archive. */
const ROOT_ON_DISK = PACKAGE_ROOT.replace(ARCHIVE, '$&.unpacked');

type Addon = Binding & StoreBinding;

let found: { addon: Addon; folder: string } | undefined;

/** Returns the addon and its folder, or a note that says why it cannot be loaded. */
export function findAddon(): NonNullable<typeof found> | StatusNote {
  if (found) return found;
  if (!SYSTEMS.includes(process.platform)) {
    return {
      problem: `There is no sandbox for ${process.platform}.`,
      fix: 'Run on Linux, macOS or Windows.',
    };
  }
  const folders = ['build/Release', `prebuilds/${TARGET}`].map((name) =>
    path.join(ROOT_ON_DISK, name),
  );
  const folder = folders.find((candidate) => existsSync(path.join(candidate, ADDON)));
  if (folder === undefined) {
    return { problem: `${ADDON} is not in ${folders.join(' or ')}.`, fix: howToGetTheAddon() };
  }
  try {
    found = { addon: requireAtRunTime(path.join(folder, ADDON)), folder };
    return found;
  } catch (error) {
    return didNotLoad(error);
  }
}

export function didNotLoad(error: unknown): StatusNote {
  return { problem: `${ADDON} did not load (${messageOf(error)}).`, fix: howToGetTheAddon() };
}

function requireAddon(): NonNullable<typeof found> {
  const place = findAddon();
  if ('addon' in place) return place;
  throw new SandboxError(SandboxErrorCode.SANDBOX_UNAVAILABLE, `${place.problem} ${place.fix}`);
}

/** Throws SANDBOX_UNAVAILABLE. */
export function loadAddon(): Addon {
  return requireAddon().addon;
}

/** Forge unpacks only `*.node` by default, so prebuilds/ has a copy of the helper with that suffix. */
function helperIn(folder: string, suffix: string): string | undefined {
  return [suffix, '.node'].map((it) => path.join(folder, HELPER + it)).find((it) => existsSync(it));
}

/** The package's own helper. Throws SANDBOX_UNAVAILABLE. */
export function findHelper(): string {
  const { folder } = requireAddon();
  return helperIn(folder, PROGRAM_SUFFIX) ?? path.join(folder, HELPER + PROGRAM_SUFFIX);
}

/** For a container. `arch` is as `process.arch`. */
export function findLinuxHelper(arch: string): string | undefined {
  const built = TARGET === `linux-${arch}` ? ['build/Release'] : [];
  return [...built, `prebuilds/linux-${arch}`]
    .map((folder) => helperIn(path.join(ROOT_ON_DISK, folder), ''))
    .find((file) => file !== undefined);
}

function howToGetTheAddon(): string {
  return ARCHIVE.test(PACKAGE_ROOT)
    ? `Package the app with the ${TARGET} build of @qiming/sandbox-native, listed in asarUnpack.`
    : 'Build it: "npm rebuild @qiming/sandbox-native", or "npm run build" in a checkout.';
}

export function coreOptions(helperPath: string, customHelper: string | undefined): CoreOptions {
  return {
    helperPath,
    ownPaths: customHelper === undefined ? ownPaths() : [...ownPaths(), customHelper],
    appPaths: appPaths(),
    tables: {
      defaults: DEFAULT_CONFIG,
      system: readPackageJson('config/system.json'),
      toolchains: readPackageJson('config/toolchains.json'),
      environment: readPackageJson('config/environment.json'),
      caches: readPackageJson('config/caches.json'),
      protected: readPackageJson('config/protected.json'),
      seatbelt: readPackageText('config/seatbelt.sb'),
      ports: readPackageText('config/ports.py'),
    },
  };
}

/** A checkout may itself be a workspace, so there only the parts that get loaded are protected. */
function ownPaths(): string[] {
  const installed = ROOT_ON_DISK.split(path.sep).includes('node_modules');
  const parts = installed
    ? [ROOT_ON_DISK]
    : CHECKOUT_PARTS.map((part) => path.join(ROOT_ON_DISK, part));
  const archive = ARCHIVE.exec(PACKAGE_ROOT)?.[0];
  return archive === undefined ? parts : [...parts, archive];
}

function appPaths(): string[] {
  // An update may have removed the executable of a running app.
  const executable = existsSync(process.execPath)
    ? realpathSync(process.execPath)
    : process.execPath;
  if (process.versions.electron === undefined) return [executable];
  const { resourcesPath } = process as { resourcesPath?: string };
  // On macOS the executable needs the frameworks in the rest of its bundle.
  const folder = /^.*?\.app(?=\/Contents\/)/.exec(executable)?.[0] ?? path.dirname(executable);
  return [executable, folder, ...(resourcesPath ? [resourcesPath] : [])];
}
