/** Runs a task in just-bash, with this back end's files, network, git and Python. */
import type * as JustBash from 'just-bash';
import type { Ending } from '../../addon/binding.js';
import { messageOf, SandboxErrorCode } from '../../base/errors.js';
import { corrections } from './corrections.js';
import type { Disk } from './disk.js';
import { fetchNow, runtime, tell, write } from './host.js';
import { WORKSPACE } from './messages.js';
import { checkInnerScripts, precheck, scriptCheck } from './precheck.js';
import { OutOfMemory, type Program, type ProgramCall } from './program.js';
import { Remembering } from './remember.js';
import { rewrites } from './rewrites.js';
import { loadFrom } from './runtime.js';
import { ShellFiles } from './shell-files.js';
import { compare, quoted, toResult } from './text.js';
import { tools } from './tools/index.js';
import type { Refuse } from './tools/options.js';

const { Bash, getCommandNames, parse, serialize } = loadFrom<typeof JustBash>(runtime, 'just-bash');

// just-bash's jq and tree sort this way, where the real ones go by code. Only this worker thread is affected.
String.prototype.localeCompare = function (this: string, other: string) {
  return compare(this, other);
};

/** The most that just-bash's parser takes. */
const LONGEST_COMMAND = 1_000_000;
const REFUSED = 2;

const python: Program = async (call) => (await import('./python/python.js')).python(call);
const git: Program = async (call) => (await import('./git/git.js')).git(call);
const OWN_PROGRAMS = { git, python, python3: python };
/** sqlite3 would start a thread of its own, outside the limits. */
const BUNDLED = getCommandNames().filter((name) => name !== 'sqlite3');
const PROGRAMS = new Set([...BUNDLED, 'curl', ...Object.keys(OWN_PROGRAMS)]);
/** To bash these are no programs, so commandPolicy is not about them. */
const BUILT_IN = [
  'echo',
  'printf',
  'pwd',
  'true',
  'false',
  'alias',
  'unalias',
  'history',
  'help',
  'time',
];
/** These limits of just-bash are lifted, since the timeout bounds the work. */
const UNCOUNTED = [
  'maxCommandCount',
  'maxLoopIterations',
  'maxJqIterations',
  'maxWorkUnits',
  'maxExecutionTimeMs',
];
const LIMITS = Object.fromEntries(UNCOUNTED.map((name) => [name, Number.MAX_SAFE_INTEGER]));

const fetch: JustBash.SecureFetch = async (url, options = {}) => {
  const { method = 'GET', body, timeoutMs, followRedirects = true } = options;
  const headers = Object.fromEntries(new Headers(options.headers));
  const bytes = typeof body === 'string' ? Buffer.from(body) : body;
  return fetchNow({ url, method, headers, body: bytes, timeoutMs }, followRedirects);
};

function toCommand(
  name: string,
  program: Program,
  disk: Disk,
  onOutOfMemory: () => void,
): JustBash.Command {
  return {
    name,
    async execute(args, { cwd, stdin, exportedEnv = {} }) {
      const pieces: Record<'stdout' | 'stderr', Buffer[]> = { stdout: [], stderr: [] };
      let held = 0;
      const call: ProgramCall = {
        args,
        cwd,
        disk,
        env: exportedEnv,
        stdin: Buffer.from(stdin as unknown as string, 'latin1'),
        write(stream, content) {
          held += content.length;
          if (held > (disk.task.memoryBytes || Infinity)) throw new OutOfMemory();
          pieces[stream].push(Buffer.from(content));
        },
      };
      const exitCode = await program(call).catch((error) => {
        if (error instanceof OutOfMemory) onOutOfMemory();
        pieces.stderr.push(Buffer.from(`${name}: ${messageOf(error)}\n`));
        return 1;
      });
      const stderr = Buffer.concat(pieces.stderr).toString();
      return toResult(exitCode, Buffer.concat(pieces.stdout), stderr);
    },
  };
}

function refusedPrograms(disk: Disk): JustBash.Command[] {
  return [...(disk.task.limitsPrograms ? PROGRAMS : [])].flatMap((name) => {
    const refuse = BUILT_IN.includes(name) ? undefined : disk.programRefusal(name);
    const execute = async () => ({
      stdout: '',
      stderr: `bash: ${name}: Permission denied (${refuse?.()})\n`,
      exitCode: 126,
    });
    return refuse ? [{ name, execute }] : [];
  });
}

/** An array's program is refused before the start, as on the other back ends. */
function startFailure([program]: string[], disk: Disk): Ending['failure'] {
  const name = program.replace(/^(\/usr)?\/bin\//, '');
  if (!PROGRAMS.has(name) && !name.includes('/'))
    return {
      code: SandboxErrorCode.EXECUTION_FAILED,
      message: `could not start ${program}: the portable back end has no such program.`,
    };
  const rule = disk.programRefusal(name)?.();
  return rule
    ? { code: SandboxErrorCode.PERMISSION_DENIED, message: `${program} may not be run (${rule}).` }
    : undefined;
}

export async function runShell(disk: Disk): Promise<Ending> {
  const { command, cwd, environment, stdin, wrapper } = disk.task;
  const remembering = wrapper && new Remembering(wrapper, { parse, serialize });
  const failure = Array.isArray(command) ? startFailure(command, disk) : undefined;
  if (failure) return { failure };
  const script = Array.isArray(command) ? command.map(quoted).join(' ') : command;
  if (script.length > LONGEST_COMMAND) {
    const message = `the command has ${script.length} characters, and the portable back end takes at most ${LONGEST_COMMAND}. Pass long text on stdin or in a file.`;
    return { failure: { code: SandboxErrorCode.EXECUTION_FAILED, message } };
  }
  const files = new ShellFiles(disk, PROGRAMS);
  // A refusal ends the script. Otherwise a pipe would hide it, and later commands would use wrong data.
  const refusal = new AbortController();
  const refuse: Refuse = (program, { message }) => {
    if (!refusal.signal.aborted) write('stderr', Buffer.from(`${program}: ${message}.\n`));
    refusal.abort();
    files.muted = true;
  };
  const variables = environment.map((entry) => entry.split(/=(.*)/s).slice(0, 2));
  const outOfMemory = () => tell({ kind: 'ended', outOfMemory: 'certain' });
  const own = Object.entries(OWN_PROGRAMS).map(([name, it]) =>
    toCommand(name, it, disk, outOfMemory),
  );
  const shell = new Bash({
    fs: files,
    cwd,
    fetch,
    executionLimits: LIMITS,
    commands: BUNDLED as JustBash.CommandName[],
    env: { HOME: WORKSPACE, LANG: 'C.UTF-8', ...Object.fromEntries(variables) },
    customCommands: [
      ...corrections(files),
      ...tools(files, refuse),
      scriptCheck(parse, refuse),
      ...own,
      ...(remembering ? [remembering.command] : []),
      ...refusedPrograms(disk),
    ],
  });
  if (remembering) shell.registerTransformPlugin(remembering.plugin);
  shell.registerTransformPlugin({
    name: 'precheck',
    transform({ ast }) {
      precheck(ast, refuse);
      checkInnerScripts(ast, parse);
      return { ast };
    },
  });
  shell.registerTransformPlugin(rewrites(files, parse, refuse));
  const options = {
    rawScript: true,
    signal: refusal.signal,
    stdin: Buffer.from(stdin).toString('latin1'),
    stdinKind: 'bytes',
  } as const;
  tell({ kind: 'started' });
  const { stdout, stderr, exitCode } = await shell
    .exec(remembering && !script.trim() ? ':' : script, options)
    .catch((error) => ({ stdout: '', stderr: `bash: ${messageOf(error)}\n`, exitCode: 1 }));
  if (refusal.signal.aborted) return { exitCode: REFUSED };
  write('stdout', files.toBytes(stdout));
  write('stderr', files.toBytes(stderr));
  return { exitCode, shellState: remembering?.state };
}
