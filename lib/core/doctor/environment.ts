/** The variables of a user who has this user's tools, and none of their settings or caches. */
import fs from 'node:fs';
import path from 'node:path';
import { isInside } from '../../base/host.js';
import { readPackageJson } from '../../base/package-files.js';
import type { Env } from '../../base/types.js';
import { hasDeveloperTools, holdsStoreAliases, thisMachine } from './tools.js';

/** What the system needs, and what says where a tool is installed. */
const KEPT =
  /^(LANG|LC_\w+|TMPDIR|QIMING_SANDBOX_(?!USER_DATA)\w+|JAVA_HOME|GOROOT|DEVELOPER_DIR|SDKROOT|PYENV_VERSION|RUSTUP_TOOLCHAIN|SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|(COMMON)?PROGRAM(DATA|FILES.*|W6432)|PROCESSOR_\w+|OS)$/;

/** Version managers find what they have installed below the home folder, unless a variable says. */
const INSTALLED_IN = {
  RUSTUP_HOME: '.rustup',
  PYENV_ROOT: '.pyenv',
  VOLTA_HOME: '.volta',
  ASDF_DATA_DIR: '.asdf',
};

/** For every job, inside and outside. Most keep a tool from downloading or reporting anything. */
export const JOB_VARIABLES = {
  COREPACK_ENABLE_NETWORK: '0',
  RUSTUP_AUTO_INSTALL: '0',
  GOTOOLCHAIN: 'local',
  GOPROXY: 'off',
  GOFLAGS: '-buildvcs=false',
  CGO_ENABLED: '0',
  UV_PYTHON_DOWNLOADS: 'never',
  MISE_OFFLINE: '1',
  DO_NOT_TRACK: '1',
  npm_config_update_notifier: 'false',
  // Without it, Yarn 1 run by root takes /usr/local/share for its home folder.
  FAKEROOTKEY: '1',
  GIT_AUTHOR_NAME: 'doctor',
  GIT_AUTHOR_EMAIL: 'doctor@example.test',
  GIT_COMMITTER_NAME: 'doctor',
  GIT_COMMITTER_EMAIL: 'doctor@example.test',
};

/** Makes the folders of a new home in `scratch`. `user` is as `hostEnv` gives it. */
export function scratchEnvironment(user: Env, scratch: string): Env {
  const env = Object.fromEntries(Object.entries(user).filter(([name]) => KEPT.test(name)));
  for (const [name, below] of Object.entries(INSTALLED_IN)) {
    const folder = user[name] ?? path.join(user.HOME as string, below);
    if (fs.existsSync(folder)) env[name] = folder;
  }
  env.PATH = [...(user.PATH ?? '').split(path.delimiter), path.dirname(process.execPath)]
    .filter((folder) => path.isAbsolute(folder) && !holdsStoreAliases(folder))
    .join(path.delimiter);
  // A stub that another tool starts then fails, and opens no installer.
  if (process.platform === 'darwin' && !hasDeveloperTools(thisMachine()))
    env.DEVELOPER_DIR = path.join(scratch, 'absent');

  const folders: Env = { HOME: '' };
  if (process.platform === 'win32') {
    const local = 'AppData/Local';
    const temp = `${local}/Temp`;
    Object.assign(folders, { USERPROFILE: '', APPDATA: 'AppData/Roaming', LOCALAPPDATA: local });
    Object.assign(folders, { TEMP: temp, TMP: temp });
  }
  for (const [name, below = ''] of Object.entries(folders)) {
    env[name] = path.join(scratch, 'home', below);
    fs.mkdirSync(env[name], { recursive: true });
  }
  // Else the sandbox would keep its caches and undo history with those in /var/tmp.
  if (process.platform === 'darwin')
    fs.mkdirSync(path.join(scratch, 'home/Library/Caches'), { recursive: true });
  return env;
}

/**
 * The folders that the sandbox opens for the version managers on this user's PATH. It finds them
 * from the home folder, so under a scratch one they must be granted.
 */
export function toolchainFolders(user: Env): string[] {
  const table = readPackageJson('config/toolchains.json') as {
    managers: { onPath: string; read: string[] }[];
  };
  const expand = (entry: string) => {
    const [first, ...rest] = entry.split('/');
    const base = first === '~' ? user.HOME : first[0] === '$' ? user[first.slice(1)] : `${first}/`;
    return base ? [path.join(base, ...rest)] : [];
  };
  const folders = (user.PATH ?? '').split(path.delimiter).filter(path.isAbsolute);
  return table.managers
    .filter(({ onPath }) => expand(onPath).some((root) => folders.some((it) => isInside(it, root))))
    .flatMap(({ read }) => read.flatMap(expand))
    .filter((folder) => fs.existsSync(folder));
}

/** Makes `env` the whole environment of this process. */
export function replaceEnvironment(env: Env): void {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
}
