/** Where the settings are kept, and which paths no command may write because of that. */
import { realpathSync } from 'node:fs';
import path from 'node:path';
import { SandboxError, SandboxErrorCode } from '../base/errors.js';
import { absolutePath } from '../base/host.js';
import { requireAtRunTime } from '../base/package-files.js';

export const IN_MEMORY = ':memory:';

const FOLDER = 'qiming-sandbox';
const FILE = 'settings.db';
/** SQLite plays each of these into a database if it finds one, whoever put it there. */
const JOURNALS = ['-journal', '-wal', '-shm'];
/**
 * Lists the app's `userData` folders, one a line. The value may be out of date or come from another
 * app, so it adds folders to protect, and never chooses the settings to open.
 */
const USER_DATA = 'QIMING_SANDBOX_USER_DATA';

function configFolder(): string {
  if (process.platform === 'darwin') return absolutePath('~/Library/Application Support');
  const windows = process.platform === 'win32';
  const named = process.env[windows ? 'APPDATA' : 'XDG_CONFIG_HOME'];
  if (named !== undefined && path.isAbsolute(named)) return named;
  return absolutePath(windows ? '~/AppData/Roaming' : '~/.config');
}

/** What Electron adds to `process`. A worker thread and ELECTRON_RUN_AS_NODE have no `type`. */
interface ElectronProcess {
  type?: string;
  _linkedBinding(name: string): { getSwitchValue(name: string): string };
}

const electron = process as unknown as ElectronProcess;
const inMainProcess = () => electron.type === 'browser';

/** The app's `userData`, where Electron can tell it. */
function userDataFolder(): string | undefined {
  if (electron.type === undefined) return undefined;
  if (inMainProcess()) {
    const { app } = requireAtRunTime('electron') as { app: { getPath(name: string): string } };
    return app.getPath('userData');
  }
  // The main process puts it on each child's real command line, which no public API shows.
  try {
    const commandLine = electron._linkedBinding('electron_common_command_line');
    return commandLine.getSwitchValue('user-data-dir') || undefined;
  } catch {
    return undefined;
  }
}

let usedFolders: string[] | undefined;

/**
 * Each `userData` that the app has had while it used this package, since settings that were opened
 * stay where they are. Threads and processes that start from now on inherit the list.
 */
function userDataFolders(current = userDataFolder()): string[] {
  usedFolders ??= inMainProcess()
    ? []
    : (process.env[USER_DATA]?.split('\n').filter(path.isAbsolute) ?? []);
  if (current !== undefined && !usedFolders.includes(current)) {
    usedFolders.push(current);
    process.env[USER_DATA] = usedFolders.join('\n');
  }
  return usedFolders;
}

/** The settings of the command line and the OpenCode plugin, whichever program runs them. */
export function userSettingsPath(): string {
  return path.join(configFolder(), FOLDER, FILE);
}

/** Throws INVALID_CONFIG in the parts of an Electron app that cannot tell where its settings are. */
export function defaultSettingsPath(): string {
  if (process.versions.electron === undefined) return userSettingsPath();
  const folder = userDataFolder();
  const moved = userDataFolders(folder).length > 1 && !inMainProcess();
  if (folder !== undefined && !moved) return path.join(folder, FOLDER, FILE);
  const cause =
    folder === undefined
      ? "Electron does not tell this thread or process where the app's settings are."
      : "The app's userData has changed since the main process first used the sandbox.";
  throw new SandboxError(
    SandboxErrorCode.INVALID_CONFIG,
    `path: ${cause} Send settings.path from the main process, and call new SandboxConfigManager({ path }).`,
    { field: 'path' },
  );
}

/** The app's default folders, and last that of the command line. */
export function defaultSettingsFolders(): string[] {
  return [...userDataFolders(), configFolder()].map((base) => path.join(base, FOLDER));
}

/** The journals lie beside the file itself, not beside a symlink to it. */
export function realFile(file: string): string {
  try {
    return file === IN_MEMORY ? file : realpathSync(file);
  } catch {
    return file;
  }
}

export function auditLogPath(file: string): string {
  return file === IN_MEMORY ? file : `${file}-audit`;
}

/** All that belongs to the database at `given`, where the default folders do not cover it. */
export function databaseFiles(given: string): string[] {
  if (given === IN_MEMORY) return [];
  const file = realFile(given);
  if (file === given && defaultSettingsFolders().includes(path.dirname(file))) return [];
  const all = [file, auditLogPath(file)].flatMap((name) => [
    name,
    `${name}.damaged-1`,
    ...JOURNALS.map((journal) => name + journal),
  ]);
  return file === given ? all : [given, ...all];
}
