/** Where the settings are kept, and which paths no command may write because of that. */
import { realpathSync } from 'node:fs';
import path from 'node:path';
import { absolutePath } from '../base/host.js';
import { requireAtRunTime } from '../base/package-files.js';

export const IN_MEMORY = ':memory:';

const FOLDER = 'qiming-sandbox';
const FILE = 'settings.db';
/** SQLite plays each of these into a database if it finds one, whoever put it there. */
const JOURNALS = ['-journal', '-wal', '-shm'];

function configFolder(): string {
  if (process.platform === 'darwin') return absolutePath('~/Library/Application Support');
  const windows = process.platform === 'win32';
  const named = process.env[windows ? 'APPDATA' : 'XDG_CONFIG_HOME'];
  if (named !== undefined && path.isAbsolute(named)) return named;
  return absolutePath(windows ? '~/AppData/Roaming' : '~/.config');
}

/** Only Electron's main process can tell. */
function userDataFolder(): string | undefined {
  if ((process as { type?: string }).type !== 'browser') return undefined;
  const { app } = requireAtRunTime('electron') as { app: { getPath(name: string): string } };
  return app.getPath('userData');
}

export function defaultSettingsPath(): string {
  return path.join(userDataFolder() ?? configFolder(), FOLDER, FILE);
}

/** The app's default folder, and that of the command line. */
export function defaultSettingsFolders(): string[] {
  return [userDataFolder(), configFolder()].flatMap((base) =>
    base ? [path.join(base, FOLDER)] : [],
  );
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
  if (file === given && file === defaultSettingsPath()) return [];
  const all = [file, auditLogPath(file)].flatMap((name) => [
    name,
    `${name}.damaged-1`,
    ...JOURNALS.map((journal) => name + journal),
  ]);
  return file === given ? all : [given, ...all];
}
