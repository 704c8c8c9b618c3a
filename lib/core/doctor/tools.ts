/** Finds the tools that jobs need, without starting a stub that would offer to install one. */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

const WINDOWS = process.platform === 'win32';

interface ToolRow {
  /** By default the tool's own name. */
  names?: string[];
  /** By default `--version`. */
  version?: string;
}

const ROWS = {
  git: {},
  node: {},
  npm: {},
  pnpm: {},
  yarn: {},
  bun: {},
  python: { names: WINDOWS ? ['python', 'python3'] : ['python3', 'python'] },
  uv: {},
  curl: {},
  ssh: { version: '-V' },
  cc: { names: ['cc', 'gcc', 'clang'] },
  cargo: {},
  go: { version: 'version' },
  java: { version: '-version' },
  javac: { version: '-version' },
  gradle: {},
  swift: {},
  initdb: {},
} satisfies Record<string, ToolRow>;

export type Tool = keyof typeof ROWS;

export interface FoundTool {
  name: string;
  versionCommand: string;
}

/** What a tool is looked for in. */
export interface Machine {
  platform: NodeJS.Platform;
  folders: string[];
  isProgram(file: string): boolean;
  succeeds(program: string, ...args: string[]): boolean;
}

/** In /usr/bin on macOS these only pass the call on, or else open an installer. */
const DEVELOPER_STUBS = ['git', 'python3', 'cc', 'gcc', 'clang', 'swift'];
const JAVA_STUBS = ['java', 'javac'];

/** Windows keeps aliases there, and that for Python opens the Store. */
export const holdsStoreAliases = (folder: string): boolean =>
  /[\\/]Microsoft[\\/]WindowsApps[\\/]?$/i.test(folder);

export function thisMachine(): Machine {
  return {
    platform: process.platform,
    folders: (process.env.PATH ?? '').split(path.delimiter),
    isProgram(file) {
      try {
        fs.accessSync(file, fs.constants.X_OK);
        return fs.statSync(file).isFile();
      } catch {
        return false;
      }
    },
    succeeds: (program, ...args) =>
      spawnSync(program, args, { stdio: 'ignore', timeout: 10_000 }).status === 0,
  };
}

/** Asks macOS in a way that opens no installer. */
export const hasDeveloperTools = (machine: Machine): boolean =>
  machine.succeeds('/usr/bin/xcode-select', '-p');

function isEmptyStub(machine: Machine, folder: string, name: string): boolean {
  if (machine.platform !== 'darwin' || path.posix.join(folder, '.') !== '/usr/bin') return false;
  if (JAVA_STUBS.includes(name)) return !machine.succeeds('/usr/libexec/java_home');
  return DEVELOPER_STUBS.includes(name) && !hasDeveloperTools(machine);
}

/** A name counts only if the first program on `PATH` that has it is the real thing. */
export function findTool(tool: Tool, machine: Machine): FoundTool | undefined {
  const { names = [tool], version = '--version' }: ToolRow = ROWS[tool];
  const endings = machine.platform === 'win32' ? ['.exe', '.cmd', '.bat'] : [''];
  const name = names.find((it) => {
    const folder = machine.folders.find((candidate) =>
      endings.some((ending) => machine.isProgram(path.join(candidate, it + ending))),
    );
    return folder !== undefined && !holdsStoreAliases(folder) && !isEmptyStub(machine, folder, it);
  });
  return name === undefined ? undefined : { name, versionCommand: `${name} ${version}` };
}
