/**
 * Turns a caller's arguments into checked copies. Policy keys are only copied here: the back end
 * decides what they mean and whether they are valid.
 */
import { constants } from 'node:buffer';
import { posix } from 'node:path';
import { BACKENDS, type BackendChoice } from '../backends/choose.js';
import { checkImage } from '../backends/docker/image.js';
import { invalid } from '../base/errors.js';
import { type EnvChanges, variableName } from '../base/host.js';
import type { AskHandler } from '../base/settings-types.js';
import type { RunOptions, SandboxConfig, TerminalSize } from '../base/types.js';
import {
  checkBoolean,
  checkBytes,
  checkCount,
  checkFunction,
  checkName,
  checkObject,
  checkPath,
  checkText,
  optional,
  snapshot,
  snapshotObject,
  wrongType,
} from '../base/values.js';
import { keepSecrets } from '../secrets/options.js';
import { type SandboxConfigManager, sourceOf } from '../settings/manager.js';

const MAX_COMMAND_BYTES = 8 << 20;
const DEFAULT_MAX_OUTPUT_BYTES = 16 << 20;
const MAX_TERMINAL_CELLS = 65535;
const MAX_PATHS = 10_000;
const DEFAULT_ASK_SECONDS = 120;
const MAX_ASK_SECONDS = 1_000_000;

export interface SandboxOptions {
  config?: SandboxConfig;
  /** The stored mode and rules to follow. Without it every command is sandboxed. */
  settings?: SandboxConfigManager;
  /** Asks the user about a refused write or connection, and before a risky command. */
  onAsk?: AskHandler;
  /** How many seconds a question stays open; 120 by default. No answer is a no. */
  askTimeout?: number;
  /** `'native'` by default. None stands in for another unasked. */
  backend?: 'native' | 'docker' | 'portable';
  /** For Docker. By default `SANDBOX_IMAGE`, else `opencode-sandbox:latest`. */
  image?: string;
  /** For Docker: where commands see the workspace. By default `/home/sandbox/project`. */
  mountPath?: string;
  /** Where `qiming-sandbox-helper` is, if not beside the addon. */
  helperPath?: string;
  /** Adds the PATH of the user's login shell to the app's. On by default in Electron. */
  loginPath?: boolean;
}

export function checkConfig(config: unknown): object {
  if (config === undefined) return {};
  const { secrets, ...rules } = checkObject('config', config);
  const layer = snapshotObject('config', rules);
  if (secrets !== undefined) keepSecrets(layer, secrets);
  return layer;
}

export function checkSandboxOptions(options: unknown) {
  const known = [
    'config',
    'settings',
    'backend',
    'image',
    'mountPath',
    'onAsk',
    'askTimeout',
    'helperPath',
    'loginPath',
  ];
  const given = checkObject('options', options, known);
  return {
    config: checkConfig(given.config),
    choice: checkBackendChoice(given),
    settings: optional('settings', given.settings, checkManager),
    loginPath:
      optional('loginPath', given.loginPath, checkBoolean) ?? 'electron' in process.versions,
    onAsk: optional('onAsk', given.onAsk, checkFunction<AskHandler>),
    askTimeout: optional('askTimeout', given.askTimeout, checkAskTimeout) ?? DEFAULT_ASK_SECONDS,
  };
}

function checkBackendChoice(given: Record<string, unknown>): BackendChoice {
  const name = optional('backend', given.backend, checkText)?.trim().toLowerCase() ?? 'native';
  const backend = BACKENDS.find((it) => it === name);
  if (!backend) throw invalid('backend', `must be one of ${BACKENDS.join(', ')}.`);
  const misplaced = ['image', 'mountPath'].find((key) => given[key] !== undefined);
  if (misplaced && backend !== 'docker') throw invalid(misplaced, "needs backend: 'docker'.");
  return {
    backend,
    helperPath: optional('helperPath', given.helperPath, checkPath),
    image: optional('image', given.image, checkImage),
    mountPath: optional('mountPath', given.mountPath, checkMountPath),
  };
}

function checkMountPath(place: string, value: unknown): string {
  const folder = posix.resolve('/', checkName(place, value));
  if (String(value)[0] === '/' && !/^\/($|tmp$|(proc|sys|dev|\.qiming)(\/|$))/.test(folder))
    return folder;
  throw invalid(place, 'must be an absolute path in the container, such as "/workspace".');
}

function checkManager(place: string, value: unknown): SandboxConfigManager {
  if (sourceOf(value) === undefined) throw wrongType(place, 'a SandboxConfigManager', value);
  return value as SandboxConfigManager;
}

function checkAskTimeout(place: string, value: unknown): number {
  if (typeof value === 'number' && value > 0 && value <= MAX_ASK_SECONDS) return value;
  throw wrongType(place, `a number of seconds above 0, up to ${MAX_ASK_SECONDS}`, value);
}

export type CheckedSession = ReturnType<typeof checkSessionOptions>;

export function checkSessionOptions(options: unknown) {
  const given = checkObject('options', options, ['workspace', 'config', 'env']);
  return {
    workspace: checkPath('workspace', given.workspace),
    config: checkConfig(given.config),
    env: optional('env', given.env, checkEnv),
  };
}

export function checkExplainOptions(options: unknown = {}) {
  const { grant, ...config } = checkObject('config', options);
  return { config: checkConfig(config), grant: optional('grant', grant, snapshot) };
}

export function checkPlanOptions(options: unknown = {}) {
  const { platform = process.platform, shell, paths, ...rest } = checkObject('config', options);
  return {
    ...checkExplainOptions(rest),
    platform: checkText('platform', platform).trim().toLowerCase(),
    shell: optional('shell', shell, checkName),
    paths: optional('paths', paths, checkPaths),
  };
}

export function checkPaths(place: string, value: unknown): string[] {
  if (!Array.isArray(value) || value.length > MAX_PATHS) {
    throw wrongType(place, `an array of up to ${MAX_PATHS} paths`, value);
  }
  return Array.from(value, (path, index) => checkName(`${place}[${index}]`, path));
}

export type CheckedCommand = ReturnType<typeof checkCommandCall>;

export function checkCommandCall(
  method: 'execute' | 'spawn' | 'program',
  command: unknown,
  cwd: unknown,
  options: unknown = {},
) {
  const {
    sessionId,
    workspace,
    env,
    stdin,
    shell,
    grant,
    sandbox,
    signal,
    onOutput,
    maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES,
    reportReads,
    pty,
    ...config
  } = checkObject('config', options);
  if (pty !== undefined && method === 'execute') throw invalid('pty', 'works only with spawn().');
  if (shell !== undefined && Array.isArray(command)) {
    throw invalid('shell', 'an array runs with no shell. Give the command as a string.');
  }
  return {
    spawned: method !== 'execute',
    /** Whether the program and its package are to be readable. */
    program: method === 'program',
    sandbox: optional('sandbox', sandbox, checkBoolean),
    command: checkCommand(command),
    cwd: checkPath('cwd', cwd),
    config: checkConfig(config),
    sessionId: optional('sessionId', sessionId, checkName),
    workspace: optional('workspace', workspace, checkPath),
    env: optional('env', env, checkEnv),
    stdin: optional('stdin', stdin, checkBytes),
    shell: optional('shell', shell, checkName),
    grant: optional('grant', grant, snapshot),
    signal: optional('signal', signal, checkAbortSignal),
    onOutput: optional('onOutput', onOutput, checkFunction<RunOptions['onOutput']>),
    maxOutputBytes: checkCount('maxOutputBytes', maxOutputBytes, constants.MAX_STRING_LENGTH),
    reportReads: optional('reportReads', reportReads, checkBoolean),
    pty: optional('pty', pty, checkPty),
  };
}

export function checkTerminalSize(cols: unknown, rows: unknown, prefix = ''): TerminalSize {
  return {
    cols: checkCount(`${prefix}cols`, cols, MAX_TERMINAL_CELLS),
    rows: checkCount(`${prefix}rows`, rows, MAX_TERMINAL_CELLS),
  };
}

function checkPty(place: string, value: unknown): TerminalSize {
  const { cols, rows } = checkObject(place, value, ['cols', 'rows'], `${place}.`);
  return checkTerminalSize(cols, rows, `${place}.`);
}

function checkCommand(command: unknown): string | string[] {
  if (typeof command === 'string') {
    checkCommandSize(Buffer.byteLength(command));
    return checkText('command', command);
  }
  if (!Array.isArray(command)) throw wrongType('command', 'a string or an array', command);
  if (command.length === 0) throw invalid('command', 'is an empty array. Name a program.');
  const words = Array.from(command, (word, index) => checkText(`command[${index}]`, word));
  checkName('command[0]', words[0]);
  checkCommandSize(words.reduce((bytes, word) => bytes + Buffer.byteLength(word) + 1, -1));
  return words;
}

function checkCommandSize(bytes: number): void {
  if (bytes <= MAX_COMMAND_BYTES) return;
  const limit = `${MAX_COMMAND_BYTES >> 20} MiB`;
  throw invalid('command', `is ${bytes} bytes, over the limit of ${limit}. Pass data in stdin.`);
}

function checkEnv(place: string, value: unknown): EnvChanges {
  const given = value === process.env ? process.env : checkObject(place, value);
  const changes: EnvChanges = Object.create(null);
  for (const [name, text] of Object.entries(given)) {
    if (checkText(place, name) === '') throw invalid(place, 'a variable has an empty name.');
    if (name.includes('=')) throw invalid(place, `the name "${name}" must not hold "=".`);
    changes[variableName(name)] = optional(`${place}.${name}`, text, checkText) ?? null;
  }
  return changes;
}

/** Goes by shape, as Node does, so that a signal from another realm works. */
export function checkAbortSignal(place: string, value: unknown): AbortSignal {
  const signal = value as Partial<AbortSignal> | null;
  if (
    typeof signal?.aborted !== 'boolean' ||
    typeof signal.addEventListener !== 'function' ||
    typeof signal.removeEventListener !== 'function'
  ) {
    throw wrongType(place, 'an AbortSignal', value);
  }
  return signal as AbortSignal;
}
