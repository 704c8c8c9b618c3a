import { finished } from 'node:stream/promises';
import { isatty } from 'node:tty';
import { DEFAULT_CONFIG } from '../base/defaults.js';
import { messageOf } from '../base/errors.js';
import type { Env, SandboxProcess, TerminalSize } from '../base/types.js';
import { QimingSandbox } from '../core/sandbox.js';
import {
  BACKEND_OPTIONS,
  FLAG,
  LIST,
  POLICY_OPTIONS,
  parse,
  parseNumber,
  TEXT,
  toBackend,
  toConfig,
  toWorkspace,
  UsageError,
} from './arguments.js';
import { ExitCode } from './exit-codes.js';
import { printFindings, printJson } from './report.js';
import { toSecrets } from './secrets.js';
import { findSettings } from './stored.js';

const OPTIONS = {
  ...POLICY_OPTIONS,
  ...BACKEND_OPTIONS,
  cwd: TEXT,
  env: LIST,
  secret: LIST,
  shell: TEXT,
  program: FLAG,
  'no-undo': FLAG,
  'report-reads': FLAG,
  'max-output': TEXT,
  json: FLAG,
} as const;

const PASSED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;

function readArguments(args: string[]) {
  const split = args.includes('--') ? args.indexOf('--') : args.length;
  const { values, positionals } = parse(args.slice(0, split), OPTIONS);
  const words = args.slice(split + 1);
  if (positionals.length > 0 || words.length === 0) {
    throw new UsageError('put the command after "--", as in: qiming-sandbox run -- npm test');
  }
  if (values['max-output'] !== undefined && !values.json) {
    throw new UsageError('--max-output needs --json. Streamed output is never cut.');
  }
  return { values, command: words.length === 1 && !values.program ? words[0] : words };
}

/** `NAME=VALUE` sets a variable, and `NAME` passes on this process's own. */
function toEnv(entries: string[]): Env {
  return Object.fromEntries(
    entries.map((entry) => {
      const at = entry.indexOf('=');
      return at < 0 ? [entry, process.env[entry]] : [entry.slice(0, at), entry.slice(at + 1)];
    }),
  );
}

function terminalSize(): TerminalSize {
  return { cols: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
}

/** Joins this process's input and output to the command's, until the command has ended. */
async function attach(child: SandboxProcess, mode: 'json' | 'terminal' | 'pipes') {
  const resize = () => child.resize(terminalSize().cols, terminalSize().rows);
  if (mode === 'terminal') {
    process.stdin.setRawMode(true);
    process.stdout.on('resize', resize);
  }
  process.stdin.on('error', () => child.stdin.end()).pipe(child.stdin);
  for (const name of ['stdout', 'stderr'] as const) {
    if (mode === 'json') {
      child[name].resume();
    } else {
      child[name].pipe(process[name]);
      process[name].once('error', () => child[name].destroy());
    }
  }
  await Promise.allSettled([child.result, finished(child.stdout), finished(child.stderr)]);
  if (mode === 'terminal') {
    process.stdout.off('resize', resize);
    process.stdin.setRawMode(false);
  }
  process.stdin.destroy();
}

export async function run(args: string[]): Promise<number> {
  const { values, command } = readArguments(args);
  const settings = findSettings(values);
  const stored = settings?.getConfig();
  const config = { ...toConfig(values, stored), secrets: toSecrets(values.secret) };
  const interactive = !values.json && values.backend !== 'portable' && isatty(0) && isatty(1);
  if (config.timeout === undefined && !interactive && !values.program) {
    config.timeout = (stored?.resources ?? DEFAULT_CONFIG).timeout;
  }

  const lostOutput = new AbortController();
  process.stdout.once('error', (error) => lostOutput.abort(error));
  process.stderr.once('error', (error) => lostOutput.abort(error));

  const sandbox = new QimingSandbox({ settings, ...toBackend(values) });
  const child = sandbox[values.program ? 'spawnProgram' : 'spawn'](command, values.cwd ?? '.', {
    ...config,
    // The stored mode is about an app's sessions. Whoever types this command wants the sandbox.
    sandbox: true,
    workspace: toWorkspace(values, values.cwd),
    // The command's terminal is shown on this process's own.
    env: toEnv([...(interactive && process.env.TERM ? ['TERM'] : []), ...(values.env ?? [])]),
    shell: values.shell,
    undo: values['no-undo'] ? { enabled: false } : undefined,
    reportReads: values['report-reads'],
    // Streamed output need not be kept as well.
    maxOutputBytes: values.json ? parseNumber('max-output', values['max-output']) : 1,
    pty: interactive ? terminalSize() : undefined,
    signal: lostOutput.signal,
  });
  const passOn = (signal: string) => child.kill(signal);
  for (const signal of PASSED_SIGNALS) process.on(signal, passOn);
  // From the command's end on, a signal is meant for this process, which may wait for a reader.
  child.once('exit', () => {
    for (const signal of PASSED_SIGNALS) process.off(signal, passOn);
  });

  try {
    await attach(child, values.json ? 'json' : interactive ? 'terminal' : 'pipes');
  } finally {
    await sandbox.cleanup();
  }
  if (lostOutput.signal.aborted) {
    const { reason } = lostOutput.signal;
    if (reason.code === 'EPIPE') return ExitCode.BrokenPipe;
    throw new Error(`the command's output could not be written: ${messageOf(reason)}`);
  }
  const result = await child.result;
  if (values.json) printJson(result);
  else printFindings(result);
  return result.exitCode;
}
