import type { StdioOptions } from 'node:child_process';
import { EventEmitter } from 'node:events';
import type { Call, Diagnosis } from '../addon/binding.js';
import type { Backend } from '../backends/backend.js';
import { mountPathOf, reprobeHost } from '../backends/choose.js';
import { invalid, SandboxError, SandboxErrorCode } from '../base/errors.js';
import { hostEnv } from '../base/host.js';
import { guardListeners } from '../base/listeners.js';
import type { SandboxChildProcess, SpawnProcessOptions } from '../base/process-types.js';
import type { AskHandler, Permission, RunningCommand } from '../base/settings-types.js';
import type {
  ExecuteResult,
  Explanation,
  FolderListing,
  Grant,
  Plan,
  PlanOptions,
  RunOptions,
  SandboxConfig,
  SandboxProcess,
  SandboxShell,
  SandboxStatus,
  SessionInfo,
  SessionOptions,
  SetupOptions,
  SpawnOptions,
} from '../base/types.js';
import type {
  Checkpoint,
  CheckpointFilter,
  DiffOptions,
  FileDiff,
  UndoOptions,
  UndoResult,
  UndoUsage,
} from '../base/undo-types.js';
import {
  checkBytes,
  checkCount,
  checkFunction,
  checkName,
  checkObject,
  checkPath,
  checkText,
  optional,
} from '../base/values.js';
import type { SandboxConfigManager } from '../settings/manager.js';
import { requestAccess } from './ask/access.js';
import type { QuestionWatcher } from './ask/queue.js';
import { diffCall, listCall, removeCall, toDiffs, undoCall, wantedPatches } from './checkpoints.js';
import { checkProcessCall } from './child-process/arguments.js';
import { startChildProcess } from './child-process/child.js';
import { Command } from './command.js';
import type { SandboxEvents } from './events.js';
import type { AskRules } from './hints/grants.js';
import { Instance } from './instance.js';
import { loginPath } from './login-path.js';
import { checkExplainOptions, checkPlanOptions, type SandboxOptions } from './options.js';
import { SpawnedProcess } from './process.js';
import { DEFAULT_SESSION_ID } from './session.js';
import { runSetup } from './setup.js';
import { RememberingShell, type ShellHost } from './shell/shell.js';

const MAX_PORT = 65535;

/**
 * Runs commands confined by a policy. Options stack: defaults, stored settings, instance, session,
 * call.
 */
export class QimingSandbox extends EventEmitter<SandboxEvents> {
  readonly #instance: Instance;

  constructor(options: SandboxOptions = {}) {
    super();
    this.#instance = new Instance(this, options);
    guardListeners(this, 'the sandbox');
  }

  /** As given to the constructor. */
  get settings(): SandboxConfigManager | undefined {
    return this.#instance.settings;
  }

  /** As given to the constructor, made absolute. */
  get helperPath(): string | undefined {
    return this.#instance.choice.helperPath;
  }

  get backend(): NonNullable<SandboxOptions['backend']> {
    return this.#instance.choice.backend;
  }

  /** Where commands see their workspace; undefined if at its own path. */
  get mountPath(): string | undefined {
    return mountPathOf(this.#instance.choice);
  }

  /** @internal */
  static withBackend(backend: Backend): QimingSandbox {
    const sandbox = new QimingSandbox();
    sandbox.#instance.loadedBackend = backend;
    return sandbox;
  }

  /**
   * @internal For a program that outlives the making of the settings file. Until `find` gives the
   * settings, it is asked again before each call.
   */
  static following(
    find: () => SandboxConfigManager | undefined,
    options: SandboxOptions,
  ): QimingSandbox {
    const sandbox = new QimingSandbox({ ...options, settings: find() });
    sandbox.#instance.findSettings = find;
    return sandbox;
  }

  /** @internal A sandbox with the same rules on the native back end, for the host's own programs. */
  nativeCopy(): QimingSandbox {
    const copy = QimingSandbox.following(() => this.#instance.settings, {
      helperPath: this.helperPath,
      loginPath: this.#instance.wantsLoginPath,
    });
    copy.#instance.layers.propose(Promise.resolve(this.#instance.layers.latest)).catch(() => {});
    return copy;
  }

  /** @internal The PATH on which a native command finds the host's programs. */
  async searchPath(): Promise<string | undefined> {
    return hostEnv(this.#instance.wantsLoginPath ? await loginPath() : []).PATH;
  }

  /** @internal Returns the function that ends the watch. */
  watchQuestions(watcher: QuestionWatcher): () => void {
    this.#instance.questions.watchers.add(watcher);
    return () => this.#instance.questions.watchers.delete(watcher);
  }

  /** @internal Lets each command have a question open, for a handler that may never hear back. */
  overlapQuestions(): void {
    this.#instance.questions.overlapping = true;
  }

  get onAsk(): AskHandler | undefined {
    return this.#instance.questions.handler;
  }

  /** A command that started while there was no handler asks nothing. */
  set onAsk(handler: AskHandler | undefined) {
    this.#instance.questions.handler = optional('onAsk', handler, checkFunction<AskHandler>);
  }

  /** Optional. Lays `config` over the constructor's, and checks that this host can enforce it. */
  async initialize(config?: SandboxConfig): Promise<void> {
    await this.#instance.initialize(config);
  }

  /** Optional. Sets the options of a session's later commands, and prepares the first of them. */
  async openSession(id: string, options: SessionOptions): Promise<void> {
    await this.#instance.openSession(checkName('id', id), options);
  }

  listSessions(): SessionInfo[] {
    return this.#instance.sessions.list();
  }

  /** The commands that are running now. */
  listCommands(): RunningCommand[] {
    return this.#instance.sessions.commands().flatMap((command) => command.describe() ?? []);
  }

  /** Ends a command of `listCommands`, whose call rejects with an AbortError. It may have ended. */
  stopCommand(id: string): void {
    checkName('id', id);
    for (const command of this.#instance.sessions.commands())
      if (command.describe()?.id === id) command.stop();
  }

  /**
   * Asks the user once to add `grant` to the session's rules, until it ends. It gives false with no
   * question if there is no `onAsk`, or if no yes could open all of it.
   */
  requestAccess(sessionId: string, grant: Grant, reason?: string): Promise<boolean> {
    return this.requestAccessUntil(undefined, sessionId, grant, reason);
  }

  /** @internal `signal` withdraws the question. */
  async requestAccessUntil(
    signal: AbortSignal | undefined,
    sessionId: string,
    grant: Grant,
    reason?: string,
  ): Promise<boolean> {
    const context = {
      signal,
      sessionId,
      session: await this.#instance.openedSession(sessionId),
      questions: this.#instance.questions,
      store: this.#instance.source?.store,
      call: (call: Call, more?: Grant) =>
        this.#instance.callInSession(sessionId, call, undefined, more),
    };
    return requestAccess(context, grant, reason);
  }

  /** Every yes that lasts for a session, and still holds. */
  listPermissions(): Permission[] {
    if (this.#instance.source?.store.closed === false) this.#instance.source.store.current();
    return this.#instance.sessions.permissions();
  }

  /** Takes one back from the session's later commands. It may be gone already. */
  revokePermission(id: string): void {
    this.#instance.sessions.revoke(checkName('id', id));
  }

  /** Runs a shell script, or an argument vector with no shell. Resolves whatever the exit code. */
  execute(
    command: string | string[],
    cwd: string,
    config?: SandboxConfig & RunOptions,
  ): Promise<ExecuteResult> {
    return this.#instance.execute(new Command(), command, cwd, config);
  }

  /** A shell whose folder, exported variables and functions last from one script to the next. */
  openShell(cwd: string, config?: SandboxConfig & RunOptions): SandboxShell {
    const host: ShellHost = {
      backend: this.backend,
      mountPath: this.mountPath,
      covers: (id) =>
        this.#instance.source?.covers(this.#instance.source.store.current(), id) ?? true,
      execute: (...args) => this.#instance.execute(...args),
      spawn: (adopt, ...args) =>
        new SpawnedProcess((run) => {
          adopt(run);
          return this.#instance.launch(run, 'spawn', ...args);
        }),
    };
    return new RememberingShell(host, cwd, config);
  }

  /** As `execute`, with streams. It has no timeout but the one in its own `config`. */
  spawn(
    command: string | string[],
    cwd: string,
    config?: SandboxConfig & SpawnOptions,
  ): SandboxProcess {
    return new SpawnedProcess((run) => this.#instance.launch(run, 'spawn', command, cwd, config));
  }

  /**
   * Stands in for `child_process.spawn`, for libraries that take a spawn function. The program and
   * its package are readable, and it has no timeout but the one in its own options.
   */
  spawnProcess<const Stdio extends StdioOptions = 'pipe'>(
    file: string,
    args?: readonly string[],
    options?: SpawnProcessOptions<Stdio>,
  ): SandboxChildProcess<Stdio>;
  spawnProcess<const Stdio extends StdioOptions = 'pipe'>(
    file: string,
    options: SpawnProcessOptions<Stdio>,
  ): SandboxChildProcess<Stdio>;
  spawnProcess(file: string, args?: unknown, options?: unknown): SandboxChildProcess {
    const workspaceOf = (id = DEFAULT_SESSION_ID) =>
      this.#instance.sessions.get(id)?.options.accepted?.workspace;
    const call = checkProcessCall(file, args, options, workspaceOf);
    return startChildProcess(call, () => this.spawnProgram(call.command, call.cwd, call.config));
  }

  /** @internal As `spawn`, with the program and its package readable. */
  spawnProgram(command: string | string[], cwd: string, config: object): SpawnedProcess {
    return new SpawnedProcess((run) => this.#instance.launch(run, 'program', command, cwd, config));
  }

  /** Reads under the session's rules. A relative path starts at its workspace. */
  readFile(sessionId: string, path: string, encoding?: BufferEncoding): Promise<string>;
  readFile(sessionId: string, path: string, encoding: null): Promise<Buffer>;
  async readFile(
    sessionId: string,
    path: string,
    encoding: BufferEncoding | null = 'utf8',
  ): Promise<string | Buffer> {
    if (encoding !== null && !Buffer.isEncoding(checkText('encoding', encoding))) {
      throw invalid('encoding', `"${encoding}" is not an encoding. Use "utf8", or null for bytes.`);
    }
    const { data = Buffer.alloc(0) } = await this.#instance.callInSession(sessionId, {
      call: 'readFile',
      path: checkName('path', path),
    });
    try {
      return encoding === null ? data : data.toString(encoding);
    } catch (cause) {
      const message = `${path} is too large for a string. Pass null as the encoding for a Buffer.`;
      throw new SandboxError(SandboxErrorCode.EXECUTION_FAILED, message, { cause });
    }
  }

  /** Writes under the session's rules, and makes the parent folders. A file keeps its mode. */
  async writeFile(
    sessionId: string,
    path: string,
    content: string | Uint8Array,
    options: { mode?: number } = {},
  ): Promise<void> {
    const data = checkBytes('content', content);
    const { mode } = checkObject('options', options, ['mode']);
    const checked = optional('mode', mode, (place, value) => checkCount(place, value, 0o777));
    await this.changeFile(sessionId, path, data, checked);
  }

  /** Removes a file, a symlink itself or an empty folder, under the session's rules. */
  async removeFile(sessionId: string, path: string): Promise<void> {
    await this.changeFile(sessionId, path, undefined);
  }

  /** @internal Writes a file, or with no `data` removes it. Gives the checkpoint, if one was made. */
  async changeFile(
    sessionId: string,
    path: string,
    data: Uint8Array | undefined,
    mode?: number,
  ): Promise<string | undefined> {
    const call = data ? 'writeFile' : 'removeFile';
    checkName('path', path);
    const origin = this.#instance.origin(sessionId, `${call} ${path}`);
    const { value } = await this.#instance.callInSession(
      sessionId,
      { call, path, mode, origin },
      data,
    );
    return typeof value === 'string' ? value : undefined;
  }

  /** What the session's rules let it read in a folder, by name. */
  async listFolder(sessionId: string, path: string): Promise<FolderListing> {
    const { value } = await this.#instance.callInSession(sessionId, {
      call: 'listFolder',
      path: checkName('path', path),
    });
    const { names, truncated } = value as { names: string[]; truncated: boolean };
    const entries = names.sort().map((marked) => {
      const [name, mark] = marked.split('/');
      return { name, type: mark === undefined ? 'file' : mark ? 'symlink' : 'folder' } as const;
    });
    return { entries, truncated };
  }

  /** @internal As `explain`, under the session's rules. */
  async explainAll(sessionId: string, paths: string[]): Promise<Explanation[]> {
    return (await this.#instance.callInSession(sessionId, { call: 'explainAll', paths }))
      .value as Explanation[];
  }

  /** @internal Judges paths and destinations as the session's commands see them. */
  rulesOf(sessionId: string): AskRules {
    return async (paths, destinations, grant) => {
      const call = { call: 'diagnose', paths, destinations } as const;
      return (await this.#instance.callInSession(sessionId, call, undefined, grant))
        .value as Diagnosis;
    };
  }

  /** Sets a mark, which stands for all that the session changes from now on. Returns its id. */
  async checkpoint(sessionId: string, label?: string): Promise<string> {
    const origin = this.#instance.origin(sessionId, optional('label', label, checkText));
    const folder = this.#instance.sessions.get(sessionId)?.workspace;
    const { value } = await this.#instance.callStore({ call: 'mark', origin, folder });
    await this.#instance.sessions.cut(sessionId);
    return value as string;
  }

  /** The checkpoints of all this user's apps, newest first. */
  async listCheckpoints(filter?: CheckpointFilter): Promise<Checkpoint[]> {
    return (await this.#instance.callStore(listCall(filter))).value as Checkpoint[];
  }

  /** What a checkpoint's command changed, or a mark's session since. */
  async diff(id: string, options?: DiffOptions): Promise<FileDiff[]> {
    const call = diffCall(id);
    const wanted = wantedPatches(options);
    await this.#instance.sessions.cut();
    return toDiffs(await this.#instance.callStore(call), wanted);
  }

  /** Puts back what a checkpoint changed, but for what someone else has changed since. */
  async undo(id: string, options?: UndoOptions): Promise<UndoResult> {
    const call = undoCall(id, options);
    await this.#instance.sessions.cut();
    return (await this.#instance.callStore(call)).value as UndoResult;
  }

  /** How much the undo store holds. */
  async getUndoUsage(): Promise<UndoUsage> {
    return (await this.#instance.callStore({ call: 'undoUsage' })).value as UndoUsage;
  }

  /** Deletes the checkpoints of one workspace or of all, but for those of running commands. */
  async removeCheckpoints(filter?: { workspace?: string }): Promise<void> {
    await this.#instance.callStore(removeCall(filter));
  }

  /** Opens a port of the session's localhost on the host's loopback, until the session ends. */
  async exposePort(sessionId: string, port: number): Promise<string> {
    checkCount('port', port, MAX_PORT);
    const { value } = await this.#instance.callInSession(sessionId, { call: 'exposePort', port });
    return `http://127.0.0.1:${value}`;
  }

  /** Says whether a command in `workspace` may read and write `path`, and by which rule. */
  async explain(
    path: string,
    workspace: string,
    config?: SandboxConfig & Pick<RunOptions, 'grant'>,
  ): Promise<Explanation> {
    const own = checkExplainOptions(config);
    const { value } = await this.#instance.callOutsideSessions({
      call: 'explain',
      path: checkName('path', path),
      workspace: checkPath('workspace', workspace),
      grant: own.grant,
      ...(await this.#instance.rulesWith(own.config)),
    });
    return value as Explanation;
  }

  /** What `platform`, by default this one, would apply for a command in `workspace`. Runs nothing. */
  async plan(workspace: string, config?: SandboxConfig & PlanOptions): Promise<Plan> {
    const { config: own, ...options } = checkPlanOptions(config);
    const { value } = await this.#instance.callOutsideSessions({
      call: 'plan',
      workspace: checkPath('workspace', workspace),
      ...options,
      ...(await this.#instance.rulesWith(own)),
    });
    return value as Plan;
  }

  /** The first call of this or `getStatus` blocks while it probes the host. */
  isAvailable(): boolean {
    return this.#instance.backend.status().available;
  }

  getStatus(): SandboxStatus {
    const { notes, ...host } = this.#instance.backend.status();
    const settings = this.#instance.source?.store.current();
    return {
      enabled: this.#instance.settings?.isEnabled() ?? true,
      mode: settings?.mode ?? 'all',
      platform: process.platform,
      ...host,
      notes: [...notes, ...(this.#instance.settings?.notes ?? [])],
    };
  }

  /**
   * Does the one-time set-up that needs an administrator, with one prompt of the system's. Sessions
   * that are open keep the sandbox that they have.
   */
  async setup(options: SetupOptions = {}): Promise<SandboxStatus> {
    if (await runSetup(options, this.helperPath)) reprobeHost();
    return this.getStatus();
  }

  /** Ends one session or all, with their commands and folders. The instance stays usable. */
  async cleanup(sessionId?: string): Promise<void> {
    await this.#instance.sessions.close(optional('sessionId', sessionId, checkText));
  }
}
