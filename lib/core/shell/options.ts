/** The arguments of `openShell` and of `run`. */
import { invalid, SandboxError, SandboxErrorCode } from '../../base/errors.js';
import type { EnvChanges } from '../../base/host.js';
import type { Env } from '../../base/types.js';
import { checkBoolean, checkObject, checkPath, checkText, optional } from '../../base/values.js';
import { type CheckedCommand, checkCommandCall } from '../options.js';

const FIXED = ['sessionId', 'workspace', 'shell'] as const;

export function checkOpening(cwd: unknown, config: unknown): CheckedCommand {
  const opening = checkCommandCall('execute', '', cwd, config);
  if (opening.stdin) throw invalid('stdin', 'belongs to one script. Give it to run().');
  return opening;
}

export function checkRun(opening: CheckedCommand, script: unknown, options: unknown = {}) {
  const { approved, cwd, ...rest } = checkObject('options', options);
  const own = checkCommandCall('execute', checkText('script', script), opening.cwd, {
    maxOutputBytes: opening.maxOutputBytes,
    ...Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== undefined)),
  });
  const moved = FIXED.find((key) => own[key] !== undefined && own[key] !== opening[key]);
  if (moved) throw invalid(moved, 'is fixed when a shell is opened. Give it to openShell().');
  return {
    ...own,
    script: own.command as string,
    // A checked config keeps them out of sight, so they do not come along with its keys.
    secrets: rest.secrets,
    folder: optional('cwd', cwd, checkPath),
    approved: optional('approved', approved, checkBoolean) ?? false,
  };
}

export type CheckedRun = ReturnType<typeof checkRun>;

const toEnv = (changes: EnvChanges): Env =>
  Object.fromEntries(Object.entries(changes).map(([name, value]) => [name, value ?? undefined]));

/** The engine checks a grant, so what is no list is passed on as it is. */
function bothGrants(first: unknown, second: unknown): unknown {
  if (typeof second !== 'object' || !second || Array.isArray(second)) return second ?? first;
  const all = { ...Object(first), ...second };
  for (const [key, list] of Object.entries(Object(first)))
    if (Array.isArray(list) && Array.isArray(Object(second)[key]))
      all[key] = [...list, ...all[key]];
  return all;
}

/** The options of the command that a run becomes. The shell's own rules are a layer below them. */
export function optionsOf(opening: CheckedCommand, run: CheckedRun, confined: boolean): object {
  if (confined && run.sandbox === false) {
    const message =
      'sandbox: false is refused, since this shell is sandboxed and what it remembers must stay inside. Use execute().';
    throw new SandboxError(SandboxErrorCode.PERMISSION_DENIED, message, { field: 'sandbox' });
  }
  return {
    ...run.config,
    secrets: run.secrets,
    sessionId: opening.sessionId,
    workspace: opening.workspace,
    shell: opening.shell,
    sandbox: confined || (run.sandbox ?? opening.sandbox),
    env: (opening.env ?? run.env) && toEnv({ ...opening.env, ...run.env }),
    grant: bothGrants(opening.grant, run.grant),
    stdin: run.stdin,
    signal: run.signal,
    onOutput: run.onOutput ?? opening.onOutput,
    maxOutputBytes: run.maxOutputBytes,
    reportReads: run.reportReads ?? opening.reportReads,
  };
}
