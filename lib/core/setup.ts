/** The one step that needs an administrator: Windows' accounts, or Ubuntu's AppArmor profile. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { findHelper } from '../addon/loader.js';
import { SandboxError, SandboxErrorCode } from '../base/errors.js';
import { readPackageText } from '../base/package-files.js';
import type { SetupOptions } from '../base/types.js';
import { checkBoolean, checkObject, optional } from '../base/values.js';

/** config/apparmor.sh and native/backends/linux/fixes.c name these too. */
const PROFILE = '/etc/apparmor.d/qiming-sandbox-bwrap';
const RESTRICTION = '/proc/sys/kernel/apparmor_restrict_unprivileged_userns';

/** Programs are never taken from PATH, which may lead into a workspace. */
const [SH, SUDO, PKEXEC] = ['/bin/sh', '/usr/bin/sudo', '/usr/bin/pkexec'];

/** Windows' ERROR_CANCELLED, and pkexec's code for a dialog that was dismissed. */
const DECLINED = process.platform === 'win32' ? 1223 : 126;

/** The script is passed as text, so that root reads no file which the user could swap. */
function linuxCommand({ remove, silent }: SetupOptions): string[] | undefined {
  const restricted = existsSync(RESTRICTION) && readFileSync(RESTRICTION, 'utf8').trim() === '1';
  if (remove ? !existsSync(PROFILE) : !restricted) return undefined;
  const script = [SH, '-c', readPackageText('config/apparmor.sh'), 'sh', remove ? 'remove' : 'add'];
  if (process.getuid?.() === 0) return script;
  if (silent) return [SUDO, '-n', ...script];
  return [process.stdin.isTTY || !existsSync(PKEXEC) ? SUDO : PKEXEC, ...script];
}

function commandFor(options: SetupOptions, helper: string | undefined): string[] | undefined {
  if (process.platform === 'linux') return linuxCommand(options);
  if (process.platform !== 'win32') return undefined;
  const flags = (['remove', 'silent'] as const).filter((flag) => options[flag]);
  return [helper ?? findHelper(), 'setup', ...flags];
}

/** Resolves to whether this system had anything to run. */
export async function runSetup(options: unknown, helper: string | undefined): Promise<boolean> {
  const given = checkObject('options', options, ['remove', 'silent']);
  const remove = optional('remove', given.remove, checkBoolean);
  const silent = optional('silent', given.silent, checkBoolean);
  const [program, ...args] = commandFor({ remove, silent }, helper) ?? [];
  if (program === undefined) return false;

  const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'], windowsHide: true });
  const [said, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]).catch(
    (cause: Error) => [cause.message, [null]] as const,
  );
  if (code === 0) return true;
  if (code === DECLINED)
    throw new SandboxError(
      SandboxErrorCode.PERMISSION_DENIED,
      'The set-up was declined, and nothing was changed.',
    );
  throw new SandboxError(
    SandboxErrorCode.EXECUTION_FAILED,
    `The set-up failed: ${said.trim() || `exit code ${code}`}`,
  );
}
