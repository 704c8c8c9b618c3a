/** Small corrections to programs of just-bash that tools/ leaves in place. */
import type { Command, ExecResult } from 'just-bash';
import type { ShellFiles } from './shell-files.js';
import { repairUtf8 } from './text.js';

/** Follows each `read`, which leaves bytes in its variables. Its argument is that one's exit code. */
export const AFTER_READ = '__decode_variables';
const YES_LINES = 100_000;

/** Splits "-so" into "-s" and "-o". */
const splitFlags = (word: string) =>
  /^-[sSfLiIvOo]{2,}$/.test(word) ? [...word.slice(1)].map((it) => `-${it}`) : word;

const done = (exitCode: number, stdout = ''): ExecResult => ({ stdout, stderr: '', exitCode });

export function corrections(files: ShellFiles): Command[] {
  const chmod: Command['execute'] = async (args, { origCommand }) => {
    files.trueModes = true;
    return (await origCommand?.(args).finally(() => {
      files.trueModes = false;
    })) as ExecResult;
  };
  const curl: Command['execute'] = async (args, { origCommand }) =>
    (await origCommand?.(args.flatMap(splitFlags))) as ExecResult;
  const afterRead: Command['execute'] = async ([exitCode], { env }) => {
    for (const [name, value] of env)
      if (repairUtf8(value) !== value) env.set(name, repairUtf8(value));
    return done(Number(exitCode));
  };
  // A pipe's parts run in turn, so an endless one would never be read.
  const yes: Command['execute'] = async (args) =>
    done(0, `${args.join(' ') || 'y'}\n`.repeat(YES_LINES));
  const programs = { chmod, curl, yes, [AFTER_READ]: afterRead };
  return Object.entries(programs).map(([name, execute]) => ({ name, execute }));
}
