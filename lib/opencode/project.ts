/** The rules and the options for a project that OpenCode works on. */
import { existsSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { checkImage } from '../backends/docker/image.js';
import { DEFAULT_CONFIG } from '../base/defaults.js';
import { invalid, messageOf } from '../base/errors.js';
import { absolutePath, isInside, realPath } from '../base/host.js';
import { checkObject, optional } from '../base/values.js';
import { QimingSandbox } from '../core/sandbox.js';
import { userSettingsPath } from '../settings/location.js';
import { SandboxConfigManager } from '../settings/manager.js';
import { checkLspEnabled, checkShellOptions } from '../tools/options.js';
import { describeSandbox } from '../tools/prompt.js';
import type { ShellOptions, ToolsOptions } from '../tools/types.js';
import { decodeJsonc, parseJsonc } from './jsonc.js';
import type { Place } from './protocol.js';

const MAX_FILE_BYTES = 1 << 20;
const OPENCODE_NAMES = ['.opencode', 'opencode.json', 'opencode.jsonc'];

interface SandboxFile {
  image?: string;
  shell: ShellOptions;
  lsp?: boolean;
}

/** OpenCode follows XDG on every system. */
export function openCodeFolder(kind: 'CONFIG' | 'DATA' | 'CACHE' | 'STATE'): string {
  const usual = { CONFIG: '.config', DATA: '.local/share', CACHE: '.cache', STATE: '.local/state' };
  return path.join(absolutePath(process.env[`XDG_${kind}_HOME`] || `~/${usual[kind]}`), 'opencode');
}

function readSandboxFile(file: string): SandboxFile {
  try {
    const status = statSync(file, { throwIfNoEntry: false });
    if (!status) return { shell: {} };
    if (!status.isFile() || status.size > MAX_FILE_BYTES)
      throw new Error('it must be a file of 1 MiB at most.');
    const value = parseJsonc(decodeJsonc(readFileSync(file))) ?? {};
    const given = checkObject('the file', value, ['image', 'shell', 'lsp', '$schema']);
    return {
      image: optional('image', given.image, checkImage),
      shell: checkShellOptions(given.shell),
      lsp: checkLspEnabled(given.lsp),
    };
  } catch (error) {
    const advice = /unknown option/.test(messageOf(error))
      ? ' Rules are set with "qiming-sandbox config".'
      : '';
    throw invalid(file, messageOf(error) + advice);
  }
}

function upFrom(folder: string): string[] {
  return [folder, ...(path.dirname(folder) === folder ? [] : upFrom(path.dirname(folder)))];
}

/** All that OpenCode would later load or run, outside the sandbox. */
function openCodeFiles(directory: string): string[] {
  const named = ['OPENCODE_CONFIG', 'OPENCODE_CONFIG_DIR'].flatMap(
    (name) => process.env[name] || [],
  );
  return [
    ...OPENCODE_NAMES,
    ...upFrom(directory).flatMap((folder) => OPENCODE_NAMES.map((name) => path.join(folder, name))),
    ...named.map((file) => path.resolve(directory, file)),
    openCodeFolder('CONFIG'),
    openCodeFolder('DATA'),
    openCodeFolder('CACHE'),
    openCodeFolder('STATE'),
    absolutePath('~/.opencode'),
  ];
}

export function openProject({ directory, worktree }: Place): {
  options: ToolsOptions;
  prompt(): string;
} {
  const home = realPath(absolutePath('~'));
  // Outside a repository OpenCode names the root, and some people keep their home folder in one.
  const workspace = isInside(home, realPath(worktree)) ? directory : worktree;
  const user = readSandboxFile(path.join(openCodeFolder('CONFIG'), 'sandbox.json'));
  const candidates = [directory, workspace].map((it) => path.join(it, '.opencode', 'sandbox.json'));
  const project = readSandboxFile(candidates.find(existsSync) ?? candidates[0]);
  const shell = { ...user.shell, ...project.shell };
  if (!user.shell.allowWorkdirOutsideProject) shell.allowWorkdirOutsideProject = false;

  const image = project.image ?? user.image ?? (process.env.SANDBOX_IMAGE?.trim() || undefined);
  const sandbox = QimingSandbox.following(
    () =>
      existsSync(userSettingsPath())
        ? new SandboxConfigManager({ path: userSettingsPath() })
        : undefined,
    { image, backend: image ? 'docker' : 'native' },
  );
  // The stored lists hold beside these.
  const base = sandbox.settings ? { denyRead: [], denyWrite: [] } : DEFAULT_CONFIG;
  // OpenCode 2 has its keys in its database, and its server's password in service.json and its state.
  const keys = ['auth.json', 'mcp-auth.json', 'opencode.db', 'opencode.db-wal'].map((name) =>
    path.join(openCodeFolder('DATA'), name),
  );
  const config = {
    denyRead: [
      ...base.denyRead,
      ...keys,
      openCodeFolder('STATE'),
      path.join(openCodeFolder('CONFIG'), 'service.json'),
    ],
    denyWrite: [...base.denyWrite, ...openCodeFiles(directory)],
  };
  const lsp = { enabled: user.lsp !== false && project.lsp !== false };
  const prompt = () => {
    const stored = sandbox.settings?.getConfig();
    const denyWrite = [...(stored?.filesystem ?? DEFAULT_CONFIG).denyWrite, ...OPENCODE_NAMES];
    return describeSandbox(realPath(workspace), { denyWrite }, stored, sandbox.mountPath);
  };
  return { options: { workspace, sandbox, config, shell, lsp }, prompt };
}
