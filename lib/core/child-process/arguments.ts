/** Turns the arguments of `child_process.spawn` into those of a command. */
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';
import { DEFAULT_CONFIG } from '../../base/defaults.js';
import { invalid } from '../../base/errors.js';
import { homeFolder, isInside, realPath } from '../../base/host.js';
import { MAX_TIMEOUT_MS } from '../../base/limits.js';
import type { Env } from '../../base/types.js';
import { checkName, checkObject, checkText, optional, wrongType } from '../../base/values.js';
import { checkAbortSignal } from '../options.js';
import { checkStdio } from './stdio.js';

/** The streams carry all the output, so the result keeps only its two ends. */
const KEPT_OUTPUT_BYTES = 64 << 10;

/** Node ignores options that it does not know, but a rule must not be lost that way. */
const RULES = [
  ...Object.keys(DEFAULT_CONFIG).filter((key) => key !== 'timeout'),
  ...['network', 'filesystem', 'resources', 'sessionId', 'workspace', 'grant', 'secrets'],
];

/** The sandbox has its own values for these: the login shell's PATH, and the way to its gateway. */
const SANDBOX_VARIABLES = /^(path|(https?|all|no)_proxy)$/i;

export type ProcessCall = ReturnType<typeof checkProcessCall>;

export function checkProcessCall(
  file: unknown,
  args: unknown,
  options: unknown,
  workspaceOf: (sessionId: string | undefined) => string | undefined,
) {
  if (typeof args === 'object' && args !== null && !Array.isArray(args))
    [args, options] = [[], args];
  args ??= [];
  if (!Array.isArray(args)) throw wrongType('args', 'an array', args);
  const given = checkObject('options', options ?? {});
  refuseUnsupported(given);
  const own = checkObject('sandbox', given.sandbox ?? {});
  if (own.pty !== undefined) throw invalid('pty', 'works only with spawn().');
  const words = [
    checkName('file', file),
    ...Array.from(args, (word, index) => checkText(`args[${index}]`, String(word))),
  ];
  const cwd = given.cwd instanceof URL ? fileURLToPath(given.cwd) : given.cwd;
  return {
    words,
    command: given.shell ? words.join(' ') : words,
    cwd: checkName(
      'cwd',
      cwd || own.workspace || workspaceOf(own.sessionId as string | undefined) || currentFolder(),
    ),
    config: {
      maxOutputBytes: KEPT_OUTPUT_BYTES,
      ...own,
      ...(typeof given.shell === 'string' && given.shell !== '' && { shell: given.shell }),
      env: { ...toEnv('env', given.env), ...toEnv('sandbox.env', own.env) },
    },
    stdio: checkStdio(given.stdio),
    signal: optional('signal', given.signal, checkAbortSignal),
    timeoutMs: optional('timeout', given.timeout ?? undefined, checkTimeout),
    killSignal: toSignal(given.killSignal ?? 'SIGTERM'),
  };
}

function refuseUnsupported(given: Record<string, unknown>): void {
  const rule = RULES.find((key) => given[key] !== undefined);
  if (rule) throw invalid(rule, `belongs inside the option "sandbox": { sandbox: { ${rule} } }.`);
  const unsupported = ['uid', 'gid', 'argv0'].find((key) => (given[key] ?? null) !== null);
  if (unsupported) throw invalid(unsupported, 'cannot be set in a sandbox. Leave it out.');
  if (given.windowsVerbatimArguments && !given.shell && process.platform === 'win32') {
    throw invalid('windowsVerbatimArguments', 'cannot be set in a sandbox. Use shell: true.');
  }
}

/** It becomes the workspace, and a desktop app often starts in `/` or the home folder. */
function currentFolder(): string {
  const folder = process.cwd();
  if (!isInside(realPath(homeFolder()), realPath(folder))) return folder;
  throw invalid('cwd', `is missing, and all of ${folder} would be writable. Name the project.`);
}

/** Libraries pass a copy of `process.env`, whose PATH and proxies the caller did not choose. */
function toEnv(place: string, given: unknown): Env {
  const env: Env = Object.create(null);
  if (given === undefined || given === null) return env;
  if (typeof given !== 'object' || Array.isArray(given)) throw wrongType(place, 'an object', given);
  // Node also takes inherited names, and values that are not text.
  for (const name in given) {
    const value: unknown = (given as Env)[name];
    if (SANDBOX_VARIABLES.test(name) && value !== undefined && value === process.env[name])
      continue;
    env[name] = value === undefined ? undefined : String(value);
  }
  return env;
}

function checkTimeout(place: string, value: unknown): number {
  if (typeof value === 'number' && value >= 0 && value <= MAX_TIMEOUT_MS) return value;
  throw wrongType(place, `a number of milliseconds up to ${MAX_TIMEOUT_MS}`, value);
}

/** Takes a name in any case or a number, and throws Node's own error for anything else. */
export function toSignal(signal: unknown): NodeJS.Signals {
  const wanted = typeof signal === 'string' ? signal.toUpperCase() : signal;
  const found = Object.entries(constants.signals).find((known) => known.includes(wanted as string));
  if (found) return found[0] as NodeJS.Signals;
  const error = new TypeError(`Unknown signal: ${String(signal)}`);
  throw Object.assign(error, { code: 'ERR_UNKNOWN_SIGNAL' });
}
