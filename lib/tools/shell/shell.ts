/** `bash`, and the three tools for its background commands. */
import { once } from 'node:events';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadAddon } from '../../addon/loader.js';
import { messageOf, SandboxErrorCode } from '../../base/errors.js';
import { absolutePath, isInside, realPath } from '../../base/host.js';
import type { ExecuteResult, FileChange, ShellRunOptions } from '../../base/types.js';
import { printable } from '../../base/violation-text.js';
import type { RememberingShell, ScriptJobs } from '../../core/shell/shell.js';
import type { ToolArguments } from '../schemas.js';
import { type Call, type Reply, ToolError, type ToolSession } from '../session.js';
import type { ShellOptions } from '../types.js';
import type { Recorder } from '../undo.js';
import { findings } from './findings.js';
import { Output } from './output.js';
import { askForAccess, CommandWatch } from './questions.js';

const MAX_RUNNING = 16;
const MAX_KEPT = 64;
const GRACE_MS = 2000;
const ON_FILES = /^(cd|rm|cp|mv|mkdir|touch|chmod|chown|cat) /;

const STRAYED =
  'The shell is outside the project, so the next command starts in the project folder.';

/** `own` is for a shell that remembers. */
interface Place {
  cwd: string;
  own: Pick<ShellRunOptions, 'cwd' | 'approved'>;
}

interface Job {
  command: string;
  output: Output;
  /** Ends it, so that `ended` resolves. */
  stop(): Promise<void> | void;
  ended: Promise<void>;
  /** Lines about its end, once it has come. */
  ending?: string[];
}

/** The paths that a script plainly gives to the programs that OpenCode's own shell looks at. */
function placesIn(commands: string[], cwd: string): Set<string> {
  const words = commands.filter((it) => ON_FILES.test(it)).flatMap((it) => it.split(' ').slice(1));
  const paths = words.filter((word) => /^(~$|~?\/|\.\.)/.test(word) && !word.startsWith('/dev/'));
  return new Set(paths.map((it) => (it[0] === '~' ? absolutePath(it) : path.resolve(cwd, it))));
}

/** A limit's message says to raise it, which the model cannot do. */
function describeFailure(error: unknown): string {
  const { code } = Object(error);
  const way = code === SandboxErrorCode.TIMEOUT ? ' It does not hold with background.' : '';
  const limited = way || code === SandboxErrorCode.RESOURCE_LIMIT;
  return messageOf(error) + (limited ? `\nOnly the user can raise that limit.${way}` : '');
}

function describeEnd(error: unknown): string {
  return Object(error).code in SandboxErrorCode ? `Ended: ${messageOf(error)}` : 'Stopped.';
}

function join(output: string, notes: string[]): string {
  return (
    [output.replace(/\n$/, ''), notes.join('\n')].filter(Boolean).join('\n\n') || '(no output)'
  );
}

export class Shell {
  readonly #jobs = new Map<string, Job>();
  #lastId = 0;
  #opened: RememberingShell | undefined;

  constructor(
    readonly session: ToolSession,
    readonly options: Required<ShellOptions>,
    readonly onChanges: (changes: FileChange[]) => void,
    readonly record: Recorder,
  ) {}

  async run(args: ToolArguments<'bash'>, call: Call): Promise<Reply> {
    const { command, description, timeout, background } = args;
    const cwd = await this.#enter(args.workdir ?? this.#folder ?? '.', call);
    // A script that waits its turn follows the `cd` of those before it, unless its folder was approved.
    const follows = args.workdir === undefined && this.#folder !== undefined && !call.asks;
    const place = { cwd, own: { cwd: follows ? undefined : cwd, approved: call.asks } };
    const commands = loadAddon().commandsOf(command)?.split('\0').slice(0, -1);
    if (!commands) throw new ToolError('The command is nested too deeply. Split it up.');
    const patterns = commands.length > 0 ? [...new Set(commands)] : [command];
    if (call.asks)
      for (const named of placesIn(commands, cwd)) await this.session.approveLocation(call, named);
    await call.approve({ permission: 'bash', patterns, metadata: { command, description } });
    if (args.access) await askForAccess(this.session, args.access, call.signal);
    const reply = background
      ? await this.#start(command, place, timeout, call.signal)
      : await this.#wait(command, place, timeout ?? this.options.defaultTimeoutMs, call.signal);
    return { ...reply, title: description ?? command };
  }

  status(id: string | undefined): Reply {
    const lines = (id === undefined ? [...this.#jobs.keys()] : [id]).map((it) => {
      const { command, ending } = this.#find(it);
      return `${it}: ${printable(command.slice(0, 200))}\n  ${ending?.[0] ?? 'Running.'}`;
    });
    const running = id === undefined ? undefined : this.#find(id).ending === undefined;
    return {
      title: id ?? 'all',
      output: lines.join('\n') || 'There is no background command.',
      metadata: { running },
    };
  }

  output(id: string): Reply {
    const { output, ending } = this.#find(id);
    const text = join(output.take() || '(nothing new)', ending ?? ['Running.']);
    return { title: id, output: text, metadata: { running: ending === undefined } };
  }

  async stop(id: string): Promise<Reply> {
    const job = this.#find(id);
    await job.stop();
    await job.ended;
    return this.output(id);
  }

  /** It ends with the session. */
  get #shell(): RememberingShell | undefined {
    const { sandbox, workspace, runOptions } = this.session;
    if (this.options.remember)
      this.#opened ??= sandbox.openShell(workspace, runOptions) as RememberingShell;
    return this.#opened;
  }

  /** Where a shell that remembers is, unless a command may not start there. */
  get #folder(): string | undefined {
    const cwd = this.#shell?.cwd;
    const allowed =
      cwd &&
      (this.options.allowWorkdirOutsideProject || isInside(realPath(cwd), this.session.workspace));
    return allowed ? cwd : undefined;
  }

  async #enter(workdir: string, call: Call): Promise<string> {
    const cwd = realPath(this.session.locate(workdir));
    if (!this.options.allowWorkdirOutsideProject && !isInside(cwd, this.session.workspace)) {
      throw new ToolError(
        `workdir ${cwd} is outside the project. Use a folder in ${this.session.workspace}.`,
      );
    }
    return this.session.approveLocation(call, cwd);
  }

  #newOutput(): Output {
    return new Output(this.options.maxOutputBytes, this.options.maxOutputLines);
  }

  /** The time is kept here, not by `timeout`, which would replace the policy's own. */
  async #wait(command: string, { cwd, own }: Place, timeout: number, signal: AbortSignal) {
    const output = this.#newOutput();
    const stop = new AbortController();
    const abort = () => stop.abort();
    const watch = new CommandWatch(this.session, command);
    // A script's time starts with its turn.
    Promise.resolve(this.#shell?.idle).then(() => watch.limit(timeout, abort));
    signal.addEventListener('abort', abort);
    const options = {
      signal: stop.signal,
      maxOutputBytes: 1,
      onOutput: (text: string) => output.add(text),
    };
    let result: ExecuteResult;
    let failure: string | undefined;
    try {
      result = await (this.#shell?.run(command, { ...options, ...own }) ??
        this.session.run(command, cwd, options));
    } catch (error) {
      const late = `The command was ended after ${timeout} ms. Give a longer timeout, or use background.`;
      failure = stop.signal.aborted ? late : describeFailure(error);
      result = Object(error).result;
      // The call has no reply, but its changes are still the latest to take back.
      if (signal.aborted) this.record([result?.checkpoint]);
      if (signal.aborted || !result) throw stop.signal.aborted ? new ToolError(late) : error;
    } finally {
      watch.end();
      signal.removeEventListener('abort', abort);
    }
    this.onChanges(result.changes ?? []);
    const text = output.take();
    const ending = failure ?? (result.exitCode !== 0 && `Exit code ${result.exitCode}.`);
    const strayed = this.#shell !== undefined && this.#folder === undefined;
    if (strayed) this.#shell?.goBack();
    const jobs = this.#shell?.jobsOf(result);
    const { exitCode: exit, violations, hints, unenforced } = result;
    const { notes, metadata } = this.record([result.checkpoint], result.checkpointIncomplete);
    return {
      output: join(text, [
        ...(ending ? [ending] : []),
        ...findings(result, watch),
        ...(strayed ? [STRAYED] : []),
        ...(jobs ? [this.#adopt(command, result, jobs)] : []),
        ...notes,
      ]),
      isError: failure !== undefined,
      metadata: { exit, violations, ...(hints && { hints }), unenforced, ...metadata },
    };
  }

  async #start(
    command: string,
    { cwd, own }: Place,
    timeout: number | undefined,
    signal: AbortSignal,
  ) {
    if ([...this.#jobs.values()].filter((job) => !job.ending).length >= MAX_RUNNING) {
      throw new ToolError(
        `${MAX_RUNNING} background commands are running. End one with bash-stop.`,
      );
    }
    const output = this.#newOutput();
    const stop = new AbortController();
    const options = {
      timeout: timeout && timeout / 1000,
      signal: stop.signal,
      maxOutputBytes: 1,
      onOutput: (text: string) => output.add(text),
    };
    const child =
      this.#shell?.spawn(command, { ...options, ...own }) ??
      this.session.sandbox.spawn(command, cwd, { ...this.session.runOptions, ...options });
    const watch = new CommandWatch(this.session, command);
    child.stdout.resume();
    child.stderr.resume();
    const end = (how: string, result?: ExecuteResult) => {
      watch.end();
      const { notes } = this.record([result?.checkpoint], result?.checkpointIncomplete);
      job.ending = [how, ...(result ? findings(result, watch) : []), ...notes];
      this.onChanges(result?.changes ?? []);
    };
    const ended = child.result.then(
      (result) => end(`Ended with exit code ${result.exitCode}.`, result),
      (error) => end(describeEnd(error), error.result),
    );
    const job: Job = {
      command,
      output,
      ended,
      stop: async () => {
        child.kill();
        await Promise.race([ended, sleep(GRACE_MS, undefined, { ref: false })]);
        stop.abort();
      },
    };
    const id = this.#add(job);
    // A risky command waits here for the user's answer.
    await Promise.race([once(child, 'spawn', { signal }), child.result]).catch((error) => {
      stop.abort();
      this.#jobs.delete(id);
      throw error;
    });
    return { output: `Started in the background as ${id}.`, metadata: { id } };
  }

  /** No later script can signal what one left running, so it becomes a background command. */
  #adopt(command: string, script: ExecuteResult, { ended, stop }: ScriptJobs): string {
    const job: Job = {
      command,
      output: this.#newOutput(),
      stop,
      // The shell's next result has their violations and changes.
      ended: ended.then(({ result, error }) => {
        if (result) job.output.add(result.stdout + result.stderr);
        const made = result?.checkpoint === script.checkpoint ? undefined : result?.checkpoint;
        const { notes } = this.record([made], result?.checkpointIncomplete);
        job.ending = [error === undefined ? 'Ended.' : describeEnd(error), ...notes];
      }),
    };
    return `What it left running goes on as ${this.#add(job)}. End that with bash-stop, since kill and ps in a later call cannot reach it.`;
  }

  #add(job: Job): string {
    if (this.#jobs.size >= MAX_KEPT)
      this.#jobs.delete([...this.#jobs].find(([, it]) => it.ending)?.[0] ?? '');
    const id = `bash-${++this.#lastId}`;
    this.#jobs.set(id, job);
    return id;
  }

  #find(id: string): Job {
    const job = this.#jobs.get(id.trim());
    if (job) return job;
    const known = [...this.#jobs.keys()].join(', ') || 'none';
    throw new ToolError(`There is no background command "${id}". There are: ${known}.`);
  }
}
