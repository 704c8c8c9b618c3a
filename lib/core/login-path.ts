/** The PATH of the user's login shell, which an app that was started from a desktop icon lacks. */
import { spawn } from 'node:child_process';
import os from 'node:os';
import path from 'node:path';
import { homeFolder } from '../base/host.js';

const TIMEOUT_MS = 5000;
const MAX_OUTPUT = 256 << 10;
/** /bin/sh does the printing, so that the line means the same to bash, zsh, fish and csh. */
const REPORT = `/bin/sh -c 'printf "<qiming-%s>%s</qiming-%s>" path "$PATH" path'`;
const REPORTED = /<qiming-path>([^\0\n]*?)<\/qiming-path>/;

/** By shell and home folder, so that all instances share one answer. */
const known = new Map<string, Promise<string[]>>();

function userShell(): string {
  try {
    return process.env.SHELL || os.userInfo().shell || '/bin/sh';
  } catch {
    return '/bin/sh';
  }
}

/** Gives no folders if the shell fails, or has not answered in time. */
function askShell(shell: string, flags: string[]): Promise<string[]> {
  return new Promise<string[]>((resolve) => {
    // With a session of its own, an interactive shell cannot take over the app's terminal.
    const child = spawn(shell, [...flags, '-c', REPORT], {
      cwd: homeFolder(),
      detached: true,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    let output = '';
    const finish = (folders: string[]) => {
      clearTimeout(timer);
      child.stdout?.destroy();
      child.unref();
      resolve(folders);
    };
    const timer = setTimeout(() => {
      try {
        if (child.pid) process.kill(-child.pid, 'SIGKILL');
      } catch {
        // It has just ended.
      }
      finish([]);
    }, TIMEOUT_MS);
    child.on('error', () => finish([])).on('close', () => finish([]));
    // The answer counts when it comes, since a daemon that the profile started keeps the pipe open.
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-MAX_OUTPUT);
      const answer = REPORTED.exec(output)?.[1];
      // A relative folder would lie in whatever workspace a command runs in.
      if (answer !== undefined) finish(answer.split(':').filter((it) => path.isAbsolute(it)));
    });
  }).catch(() => []);
}

/**
 * Version managers set themselves up in files that only an interactive shell reads. A login bash
 * reads .bashrc only if the profile says so, and csh takes `-l` only on its own.
 */
async function readLoginPath(shell: string): Promise<string[]> {
  const name = path.basename(shell);
  const [interactive, login] = await Promise.all([
    /^(bash|t?csh)$/.test(name) ? askShell(shell, ['-i']) : [],
    askShell(shell, ['-i', '-l']).then((found) => (found.length ? found : askShell(shell, ['-l']))),
  ]);
  return [...interactive.filter((folder) => !login.includes(folder)), ...login];
}

/** Never rejects. */
export async function loginPath(): Promise<string[]> {
  if (process.platform === 'win32') return [];
  const shell = userShell();
  const key = `${shell}\0${homeFolder()}`;
  const folders = known.get(key) ?? readLoginPath(shell);
  known.set(key, folders);
  return folders;
}
