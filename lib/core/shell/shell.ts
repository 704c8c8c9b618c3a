/** A shell that remembers. Each run is a command of its own, in a wrapper that carries the state. */
import path from 'node:path';
import { AbortError, invalid, SandboxError, SandboxErrorCode } from '../../base/errors.js';
import { defaultShell } from '../../base/host.js';
import type {
  ExecuteResult,
  SandboxConfig,
  SandboxProcess,
  SandboxShell,
  ShellRunOptions,
} from '../../base/types.js';
import { Command } from '../command.js';
import { makeHint } from '../hints/messages.js';
import type { CheckedCommand } from '../options.js';
import type { Session } from '../session.js';
import { cmd } from './cmd.js';
import type { Dialect } from './dialect.js';
import { JobReports } from './job-reports.js';
import { type CheckedRun, checkOpening, checkRun, optionsOf } from './options.js';
import { portable, posix } from './posix.js';
import { powershell } from './powershell.js';
import { ShellState } from './state.js';

/** What a shell takes from its instance. */
export interface ShellHost {
  backend: string;
  mountPath: string | undefined;
  /** Whether the mode puts this session's commands in the sandbox now. */
  covers(sessionId: string | undefined): boolean;
  /** Starts `command` or fails it, as for `execute`. */
  execute(command: Command, script: string, cwd: string, options: object): void;
  /** As `spawn`. `adopt` gets the command before it starts. */
  spawn(
    adopt: (command: Command) => void,
    script: string,
    cwd: string,
    options: object,
  ): SandboxProcess;
}

/** The processes that outlived one script. */
export interface ScriptJobs {
  /** Gives what happened after the script's end, and the error if they were ended. */
  ended: Promise<{ result: ExecuteResult | undefined; error: unknown }>;
  stop(): void;
}

/** The jobs of each script have limits of their own, so their number has one too. */
const MAX_WITH_JOBS = 32;
const WINDOWS = process.platform === 'win32';

function dialectOf(backend: string, shell: string | undefined, confined: boolean): Dialect {
  if (backend === 'portable' && confined) return portable;
  const name = path.win32
    .basename(shell ?? defaultShell(backend, confined))
    .toLowerCase()
    .replace(/\.exe$/, '');
  if (name === 'cmd') return cmd;
  if (name === 'pwsh' || name === 'powershell') return powershell;
  if (/^(ba|z|da|a|m?k)?sh[-\d.]*$/.test(name)) return posix;
  throw invalid(
    'shell',
    `"${shell}" cannot be made to remember. Use bash, zsh, sh, cmd or PowerShell.`,
  );
}

export class RememberingShell implements SandboxShell {
  readonly #host: ShellHost;
  readonly #opening: CheckedCommand;
  #state = new ShellState();
  readonly #jobs = new JobReports();
  /** The one that is running, and those whose jobs are. Each promise resolves at the very end. */
  readonly #commands = new Map<Command, ScriptJobs['ended']>();
  readonly #outliving = new WeakMap<ExecuteResult, ScriptJobs>();
  #queue: Promise<unknown> = Promise.resolve();
  #cwd: string;
  /** Once it is set, a sandboxed command may have written the state, so it is never cleared. */
  #confined: boolean;
  #closedBy: string | undefined;
  #leaveSession: (() => void) | undefined;

  constructor(host: ShellHost, cwd: unknown, config: unknown) {
    this.#host = host;
    this.#opening = checkOpening(cwd, config);
    const { shell, sandbox, sessionId, signal } = this.#opening;
    this.#cwd = this.#opening.cwd;
    this.#confined = sandbox ?? host.covers(sessionId);
    dialectOf(host.backend, shell, this.#confined);
    if (signal?.aborted) this.#onAbort();
    else signal?.addEventListener('abort', this.#onAbort);
  }

  get cwd(): string {
    return this.#cwd;
  }

  async run(script: string, options?: SandboxConfig & ShellRunOptions): Promise<ExecuteResult> {
    const run = checkRun(this.#opening, script, options);
    const earlier = this.#queue;
    const result = untilAborted(earlier, run.signal).then(() => this.#start(run));
    this.#queue = Promise.allSettled([earlier, result]).then(() => {});
    return result;
  }

  async close(): Promise<void> {
    this.#stop('close()');
    await Promise.all(this.#commands.values());
  }

  readonly #onAbort = (): void => this.#stop('its signal');

  #stop(by: string): void {
    this.#closedBy ??= by;
    this.#leaveSession?.();
    this.#opening.signal?.removeEventListener('abort', this.#onAbort);
    for (const command of this.#commands.keys()) command.stop(new Error('The shell was closed.'));
  }

  /** @internal Starts a script at once, with the state as it is, and keeps nothing of it. */
  spawn(script: string, options?: SandboxConfig & ShellRunOptions): SandboxProcess {
    const run = checkRun(this.#opening, script, options);
    const checked = this.#optionsOf(run);
    return this.#host.spawn(
      (command) => this.#adopt(command, run, false),
      script,
      this.#opening.cwd,
      checked,
    );
  }

  /** @internal Resolves when the scripts given so far have ended. */
  get idle(): Promise<unknown> {
    return this.#queue;
  }

  /** @internal What the script with this result left running, if anything. */
  jobsOf(result: ExecuteResult): ScriptJobs | undefined {
    return this.#outliving.get(result);
  }

  /** @internal Goes back to the folder that the shell was opened in. */
  goBack(): void {
    this.#state.folder = undefined;
    this.#cwd = this.#opening.cwd;
  }

  #optionsOf(run: CheckedRun): object {
    if (this.#closedBy === undefined) return optionsOf(this.#opening, run, this.#confined);
    const message = `the shell was closed by ${this.#closedBy}, so nothing was run. Open another with openShell().`;
    throw new SandboxError(SandboxErrorCode.EXECUTION_FAILED, message);
  }

  async #start(run: CheckedRun): Promise<ExecuteResult> {
    const options = this.#optionsOf(run);
    const command = new Command();
    this.#adopt(command, run, true);
    this.#host.execute(command, run.script, this.#opening.cwd, options);
    try {
      const result = await command.result;
      this.#jobs.moveTo(result);
      const ended = this.#commands.get(command);
      const stop = () => command.stop(new Error('The jobs were stopped.'));
      if (ended) this.#outliving.set(result, { ended, stop });
      return result;
    } catch (error) {
      if (Object(error).result) this.#jobs.moveTo(Object(error).result);
      throw error;
    }
  }

  /** Makes `command` a run of this shell. Without `remembers` it only borrows the state. */
  #adopt(command: Command, run: CheckedRun, remembers: boolean): void {
    let take: ((result: ExecuteResult, text: string) => void) | undefined;
    let over: (ending: Awaited<ScriptJobs['ended']>) => void;
    this.#commands.set(
      command,
      new Promise((resolve) => {
        over = resolve;
      }),
    );
    // While the user is asked about one script, another can run and change the state.
    const [original, atCall] = [this.#state, this.#state.copy()];
    command.shellRun = {
      cwd: run.folder ?? this.#cwd,
      config: this.#opening.config,
      approvedState: () => atCall.mentionedIn(run.script, posix),
      wrap: ({ session, workspace, confined, asked, hide }) => {
        this.#enter(session, confined);
        const from = confined && this.#state !== original ? this.#state : atCall;
        const approved = asked || run.approved;
        const dialect = dialectOf(this.#host.backend, this.#opening.shell, confined);
        const mark = `qiming-shell-${crypto.randomUUID()}`;
        const withheld = approved && from.hasMoreThanFolder;
        take = (result, text) => {
          const outcome = remembers
            ? this.#state.take(text, { dialect, mark, approved, restored: state })
            : 'kept';
          if (remembers) this.#cwd = this.#onHost(this.#state.folder, workspace);
          // A script that failed before it could leave anything has said why itself.
          const notable = outcome !== 'kept' && (text !== '' || result.exitCode === 0);
          if (notable) result.hints = [makeHint(`shell/${outcome}`)];
          if (withheld) result.hints = [...(result.hints ?? []), makeHint('shell/approved')];
        };
        const state = approved
          ? from.restoreForApproved(run.script, dialect)
          : from.restore(run.env);
        if (run.folder !== undefined) state.folder = undefined;
        const cwd = run.folder ?? this.#opening.cwd;
        return {
          ...dialect.wrap(hide(run.script), state, mark),
          cwd,
          stateFile: mark,
          keepsJobs: remembers && this.#commands.size <= MAX_WITH_JOBS,
        };
      },
      scriptEnded: (result, failed) => {
        const text = result.shellState ?? '';
        delete result.shellState;
        if (!failed) take?.(result, text);
      },
      jobViolated: (violation) => this.#jobs.violated(violation),
      ended: (jobs, error) => {
        if (jobs) this.#jobs.ended(jobs, error);
        this.#commands.delete(command);
        over({ result: jobs, error });
      },
    };
  }

  #enter(session: Session, confined: boolean): void {
    // What was set on the host means nothing in a container, or in the portable back end.
    if (confined && !this.#confined && this.#host.backend !== 'native')
      this.#state = new ShellState();
    this.#confined ||= confined;
    // A later run would find a new session, without the rules that this one was opened with.
    this.#leaveSession ??= session.onClose(() => {
      this.#closedBy ??= 'cleanup()';
      this.#opening.signal?.removeEventListener('abort', this.#onAbort);
    });
  }

  /** A folder of a container's own has no other name. Git Bash calls C:\ "/c". */
  #onHost(folder: string | undefined, workspace: string): string {
    const { mountPath } = this.#host;
    if (folder === undefined) return this.#opening.cwd;
    if (mountPath === undefined || !this.#confined)
      return WINDOWS ? path.resolve(folder.replace(/^\/(\w)(\/|$)/, '$1:/')) : folder;
    const inside = path.posix.relative(mountPath, folder);
    return inside.split('/')[0] === '..' ? folder : path.join(workspace, inside);
  }
}

/** Waits for `turn`, but rejects as soon as `signal` fires. */
function untilAborted(turn: Promise<unknown>, signal: AbortSignal | undefined): Promise<unknown> {
  if (signal === undefined) return turn;
  return new Promise((resolve, reject) => {
    const abort = () => reject(new AbortError(signal.reason));
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    turn.then(resolve).finally(() => signal.removeEventListener('abort', abort));
  });
}
