/** A shell that remembers. Each run is a command of its own, in a wrapper that carries the state. */
import path from 'node:path';
import type { BackendResult } from '../../backends/backend.js';
import { AbortError, invalid, SandboxError, SandboxErrorCode } from '../../base/errors.js';
import type {
  ExecuteResult,
  SandboxConfig,
  SandboxShell,
  ShellRunOptions,
} from '../../base/types.js';
import { Command } from '../command.js';
import { makeHint } from '../hints/messages.js';
import type { CheckedCommand } from '../options.js';
import { cmd } from './cmd.js';
import type { Dialect } from './dialect.js';
import { JobReports } from './job-reports.js';
import { type CheckedRun, checkOpening, checkRun, optionsOf } from './options.js';
import { portable, posix } from './posix.js';
import { powershell } from './powershell.js';
import type { ShellRun } from './run.js';
import { ShellState } from './state.js';

/** What a shell takes from its instance. */
export interface ShellHost {
  backend: string;
  mountPath: string | undefined;
  /** Whether the mode puts this session's commands in the sandbox now. */
  covers(sessionId: string | undefined): boolean;
  /** Starts `command` or fails it, as for `execute`. */
  execute(command: Command, script: string, cwd: string, options: object): void;
}

const WINDOWS = process.platform === 'win32';

function dialectOf(backend: string, shell: string | undefined, confined: boolean): Dialect {
  if (backend === 'portable') return portable;
  const byDefault = WINDOWS && backend === 'native' ? 'cmd' : 'sh';
  const name = path.win32
    .basename(shell ?? byDefault)
    .toLowerCase()
    .replace(/\.exe$/, '');
  if (name === 'cmd') return cmd;
  if (name === 'pwsh' || name === 'powershell') return powershell;
  if (/^(ba|z|da|a|m?k)?sh[-\d.]*$/.test(name)) return posix(confined);
  throw invalid(
    'shell',
    `"${shell}" cannot be made to remember. Use bash, zsh, sh, cmd or PowerShell.`,
  );
}

export class RememberingShell implements SandboxShell {
  readonly #host: ShellHost;
  readonly #opening: CheckedCommand;
  readonly #state = new ShellState();
  readonly #jobs = new JobReports();
  /** The one that is running, and those whose jobs are. Each promise resolves at the very end. */
  readonly #commands = new Map<Command, Promise<void>>();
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
    dialectOf(host.backend, shell, true);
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

  async #start(run: CheckedRun): Promise<ExecuteResult> {
    if (this.#closedBy) {
      const message = `the shell was closed by ${this.#closedBy}, so nothing was run. Open another with openShell().`;
      throw new SandboxError(SandboxErrorCode.EXECUTION_FAILED, message);
    }
    const options = optionsOf(this.#opening, run, this.#confined);
    let over!: () => void;
    const command: Command = new Command(
      undefined,
      this.#follow(run, () => {
        this.#commands.delete(command);
        over();
      }),
    );
    this.#commands.set(
      command,
      new Promise((resolve) => {
        over = resolve;
      }),
    );
    this.#host.execute(command, run.command as string, this.#opening.cwd, options);
    try {
      const result = await command.result;
      this.#jobs.moveTo(result);
      return result;
    } catch (error) {
      if (Object(error).result) this.#jobs.moveTo(Object(error).result);
      throw error;
    }
  }

  #follow(run: CheckedRun, onEnd: () => void): ShellRun {
    const script = run.command as string;
    let take: ((result: BackendResult, text: string) => void) | undefined;
    return {
      cwd: this.#cwd,
      config: this.#opening.config,
      approvedState: () => this.#state.restoreForApproved(script).mentioned,
      wrap: ({ session, workspace, confined, asked }) => {
        this.#confined ||= confined;
        this.#leaveSession ??= session.onClose(() => {
          this.#closedBy ??= 'cleanup()';
        });
        const approved = asked || run.approved;
        const dialect = dialectOf(this.#host.backend, this.#opening.shell, confined);
        const mark = `qiming-shell-${crypto.randomUUID()}`;
        const withheld = approved && this.#state.hasMoreThanFolder;
        take = (result, text) => {
          const outcome = this.#state.take(text, { dialect, mark, approved });
          this.#cwd = this.#onHost(this.#state.folder, workspace);
          // A script that failed before it could leave anything has said why itself.
          const notable = outcome !== 'kept' && (text !== '' || result.exitCode === 0);
          if (notable) result.hints = [makeHint(`shell/${outcome}`)];
          if (withheld) result.hints = [...(result.hints ?? []), makeHint('shell/approved')];
        };
        const state = approved
          ? this.#state.restoreForApproved(script)
          : this.#state.restore(run.env);
        return { ...dialect.wrap(script, state, mark), stateFile: mark };
      },
      scriptEnded: (result, failed) => {
        const text = result.shellState ?? '';
        delete result.shellState;
        if (!failed) take?.(result, text);
      },
      jobViolated: (violation) => this.#jobs.violated(violation),
      ended: (jobs, error) => {
        if (jobs) this.#jobs.ended(jobs, error);
        onEnd();
      },
    };
  }

  /** A folder of a container's own has no other name. Git Bash calls C:\ "/c". */
  #onHost(folder: string | undefined, workspace: string): string {
    const { mountPath } = this.#host;
    if (folder === undefined) return this.#opening.cwd;
    if (mountPath === undefined)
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
