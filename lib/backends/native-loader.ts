/** Finds and loads the addon, and tells it where the package and the app are. */
import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import type { Binding, CoreOptions } from '../binding.js';
import { DEFAULT_CONFIG } from '../defaults.js';
import { messageOf, SandboxError, SandboxErrorCode } from '../errors.js';
import {
  PACKAGE_ROOT,
  readPackageJson,
  readPackageText,
  requireAtRunTime,
} from '../package-files.js';
import type { StoreBinding } from '../settings/binding.js';
import type { StatusNote } from '../settings-types.js';
import type { Backend } from './backend.js';
import { NativeBackend } from './native.js';
import { unavailableBackend } from './unavailable.js';

const ADDON = 'qiming_sandbox.node';
const HELPER = `qiming-sandbox-helper${process.platform === 'win32' ? '.exe' : ''}`;
const SYSTEMS = ['linux', 'darwin', 'win32'];
const TARGET = `${process.platform}-${process.arch}`;
const CHECKOUT_PARTS = ['package.json', 'dist', 'build', 'prebuilds', 'config'];
const ARCHIVE = /^.*\.asar(?=[\\/]|$)/;

/** Electron keeps the files that the OS must open beside its archive. */
const ROOT_ON_DISK = PACKAGE_ROOT.replace(ARCHIVE, '$&.unpacked');

/** By helper path. A core lasts as long as its thread, so instances share it. */
const loaded = new Map<string, Backend>();

type Addon = Binding & StoreBinding;

let found: { addon: Addon; folder: string } | undefined;

function findAddon(): NonNullable<typeof found> | StatusNote {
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

function didNotLoad(error: unknown): StatusNote {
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

/** The package's own helper. Throws SANDBOX_UNAVAILABLE. */
export function findHelper(): string {
  return path.join(requireAddon().folder, HELPER);
}

export function loadNativeBackend(customHelper: string | undefined): Backend {
  const place = findAddon();
  if ('problem' in place) return unavailableBackend(place);
  const helperPath = customHelper ?? path.join(place.folder, HELPER);
  try {
    let backend = loaded.get(helperPath);
    if (backend === undefined) {
      backend = new NativeBackend(place.addon, coreOptions(helperPath, customHelper));
      loaded.set(helperPath, backend);
    }
    return backend;
  } catch (error) {
    return unavailableBackend(didNotLoad(error));
  }
}

/** For a container. `arch` is as `process.arch`. */
export function findLinuxHelper(arch: string): string | undefined {
  const built = TARGET === `linux-${arch}` ? ['build/Release'] : [];
  return [...built, `prebuilds/linux-${arch}`]
    .map((folder) => path.join(ROOT_ON_DISK, folder, 'qiming-sandbox-helper'))
    .find((file) => existsSync(file));
}

function howToGetTheAddon(): string {
  return ARCHIVE.test(PACKAGE_ROOT)
    ? `Package the app with the ${TARGET} build of @qiming/sandbox-native, listed in asarUnpack.`
    : 'Build it: "npm rebuild @qiming/sandbox-native", or "npm run build" in a checkout.';
}

function coreOptions(helperPath: string, customHelper: string | undefined): CoreOptions {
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
