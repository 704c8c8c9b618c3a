import type { StdioOptions } from 'node:child_process';
import { EventEmitter } from 'node:events';
import type { Call, CallRequest, Origin, PolicyRequest } from '../addon/binding.js';
import type { Backend, CallAnswer } from '../backends/backend.js';
import { type BackendChoice, loadBackend, mountPathOf, reprobeHost } from '../backends/choose.js';
import { AbortError, invalid, SandboxError, SandboxErrorCode } from '../base/errors.js';
import { absolutePath, hostEnv } from '../base/host.js';
import { guardListeners } from '../base/listeners.js';
import type { SandboxChildProcess, SpawnProcessOptions } from '../base/process-types.js';
import type {
  AskHandler,
  CheckpointEvent,
  JobsEvent,
  Permission,
  RunningCommand,
  ViolationEvent,
} from '../base/settings-types.js';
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
  checkName,
  checkObject,
  checkPath,
  checkText,
  optional,
} from '../base/values.js';
import { type SandboxConfigManager, type SettingsSource, sourceOf } from '../settings/manager.js';
import { requestAccess } from './ask/access.js';
import { QuestionQueue, type QuestionWatcher } from './ask/queue.js';
import {
  diffCall,
  listCall,
  originOf,
  removeCall,
  toDiffs,
  undoCall,
  wantedPatches,
} from './checkpoints.js';
import { checkProcessCall } from './child-process/arguments.js';
import { startChildProcess } from './child-process/child.js';
import { Command } from './command.js';
import { Launch } from './launch.js';
import { loginPath } from './login-path.js';
import {
  type CheckedCommand,
  type CheckedSession,
  checkAskHandler,
  checkCommandCall,
  checkConfig,
  checkExplainOptions,
  checkPlanOptions,
  checkSandboxOptions,
  checkSessionOptions,
  type SandboxOptions,
} from './options.js';
import { SpawnedProcess } from './process.js';
import { DEFAULT_SESSION_ID, Session } from './session.js';
import { SessionTable } from './session-table.js';
import { runSetup } from './setup.js';
import { RememberingShell, type ShellHost } from './shell/shell.js';
import { withSettings } from './stored-rules.js';
import { ValidatedValue } from './validated-value.js';

const MAX_PORT = 65535;

const collected = new FinalizationRegistry<SessionTable>((sessions) => sessions.abandon());

interface SandboxEvents {
  /** A command was refused something. */
  violation: [violation: ViolationEvent];
  checkpoint: [event: CheckpointEvent];
  /** The jobs that a shell's script left running have ended. */
  jobs: [event: JobsEvent];
  /** What `listPermissions` gives has changed. */
  permissions: [];
  /** A command of `listCommands` has become outdated, or an outdated one has ended or is so no longer. */
  commands: [];
}

/** A session outlives its instance, and so must not keep it alive. */
const tellOfPermissions = (sandbox: WeakRef<QimingSandbox>) => (): void => {
  sandbox.deref()?.emit('permissions');
};

/**
 * Runs commands confined by a policy. Options stack: defaults, stored settings, instance, session,
 * call.
 */
export class QimingSandbox extends EventEmitter<SandboxEvents> {
  readonly #choice: BackendChoice;
  #knownSettings: SandboxConfigManager | undefined;
  #findSettings: (() => SandboxConfigManager | undefined) | undefined;
  readonly #wantsLoginPath: boolean;
  #loginFolders: string[] | undefined;
  readonly #questions: QuestionQueue;
  readonly #constructorConfig: object;
  /** The constructor's config, then that of the last `initialize`. */
  readonly #layers: ValidatedValue<object[]>;
  readonly #sessions = new SessionTable();
  /** See `Origin.instance`. */
  readonly #instance = Math.random().toString(36).slice(2);
  #loadedBackend: Backend | undefined;

  constructor(options: SandboxOptions = {}) {
    super();
    const { config, choice, settings, onAsk, askTimeout, loginPath } = checkSandboxOptions(options);
    this.#choice = choice;
    this.#knownSettings = settings;
    this.#wantsLoginPath = loginPath;
    this.#questions = new QuestionQueue(onAsk, askTimeout);
    this.#constructorConfig = config;
    this.#layers = new ValidatedValue([config]);
    guardListeners(this, 'the sandbox');
    collected.register(this, this.#sessions);
  }

  /** As given to the constructor. */
  get settings(): SandboxConfigManager | undefined {
    return this.#settings;
  }

  /** As given to the constructor, made absolute. */
  get helperPath(): string | undefined {
    return this.#choice.helperPath;
  }

  get backend(): NonNullable<SandboxOptions['backend']> {
    return this.#choice.backend;
  }

  /** Where commands see their workspace; undefined if at its own path. */
  get mountPath(): string | undefined {
    return mountPathOf(this.#choice);
  }

  /** @internal */
  static withBackend(backend: Backend): QimingSandbox {
    const sandbox = new QimingSandbox();
    sandbox.#loadedBackend = backend;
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
    sandbox.#findSettings = find;
    return sandbox;
  }

  /** @internal A sandbox with the same rules on the native back end, for the host's own programs. */
  nativeCopy(): QimingSandbox {
    const copy = QimingSandbox.following(() => this.#settings, {
      helperPath: this.helperPath,
      loginPath: this.#wantsLoginPath,
    });
    copy.#layers.propose(Promise.resolve(this.#layers.latest)).catch(() => {});
    return copy;
  }

  /** @internal Returns the function that ends the watch. */
  watchQuestions(watcher: QuestionWatcher): () => void {
    this.#questions.watchers.add(watcher);
    return () => this.#questions.watchers.delete(watcher);
  }

  /** @internal Lets each command have a question open, for a handler that may never hear back. */
  overlapQuestions(): void {
    this.#questions.overlapping = true;
  }

  get onAsk(): AskHandler | undefined {
    return this.#questions.handler;
  }

  /** A command that started while there was no handler asks nothing. */
  set onAsk(handler: AskHandler | undefined) {
    this.#questions.handler = optional('onAsk', handler, checkAskHandler);
  }

  /** Optional. Lays `config` over the constructor's, and checks that this host can enforce it. */
  async initialize(config?: SandboxConfig): Promise<void> {
    await this.#layers.propose(this.#checkLayers(config));
  }

  /** Optional. Sets the options of a session's later commands, and prepares the first of them. */
  async openSession(id: string, options: SessionOptions): Promise<void> {
    checkName('id', id);
    const session = this.#sessions.get(id) ?? this.#addSession(id);
    this.#sessions.hold();
    try {
      await session.options.propose(this.#warm(id, session, options));
    } catch (error) {
      const unused = session.workspace === undefined && session.options.latest === undefined;
      if (unused && this.#sessions.get(id) === session) await this.#sessions.close(id);
      throw error;
    } finally {
      this.#sessions.release();
    }
  }

  listSessions(): SessionInfo[] {
    return this.#sessions.list();
  }

  /** The commands that are running now. */
  listCommands(): RunningCommand[] {
    return this.#sessions.commands().flatMap((command) => command.describe() ?? []);
  }

  /** Ends a command of `listCommands`, whose call rejects with an AbortError. It may have ended. */
  stopCommand(id: string): void {
    checkName('id', id);
    for (const command of this.#sessions.commands())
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
      session: await this.#openedSession(sessionId),
      questions: this.#questions,
      store: this.#source?.store,
      call: (call: Call, more?: Grant) => this.#callInSession(sessionId, call, undefined, more),
    };
    return requestAccess(context, grant, reason);
  }

  /** Every yes that lasts for a session, and still holds. */
  listPermissions(): Permission[] {
    if (this.#source?.store.closed === false) this.#source.store.current();
    return this.#sessions.permissions();
  }

  /** Takes one back from the session's later commands. It may be gone already. */
  revokePermission(id: string): void {
    this.#sessions.revoke(checkName('id', id));
  }

  /** Runs a shell script, or an argument vector with no shell. Resolves whatever the exit code. */
  execute(
    command: string | string[],
    cwd: string,
    config?: SandboxConfig & RunOptions,
  ): Promise<ExecuteResult> {
    return this.#execute(new Command(), command, cwd, config);
  }

  /** A shell whose folder, exported variables and functions last from one script to the next. */
  openShell(cwd: string, config?: SandboxConfig & RunOptions): SandboxShell {
    const host: ShellHost = {
      backend: this.backend,
      mountPath: this.mountPath,
      covers: (id) => this.#source?.covers(this.#source.store.current(), id) ?? true,
      execute: (...args) => this.#execute(...args),
      spawn: (adopt, ...args) =>
        new SpawnedProcess((run) => {
          adopt(run);
          return this.#launch(run, 'spawn', ...args);
        }),
    };
    return new RememberingShell(host, cwd, config);
  }

  #execute(run: Command, command: unknown, cwd: unknown, config: unknown): Promise<ExecuteResult> {
    const stdin = this.#launch(run, 'execute', command, cwd, config)?.stdin;
    if (stdin) {
      run.control((control) => {
        control.write(stdin);
        control.endInput();
      });
    }
    return run.result;
  }

  /** As `execute`, with streams. It has no timeout but the one in its own `config`. */
  spawn(
    command: string | string[],
    cwd: string,
    config?: SandboxConfig & SpawnOptions,
  ): SandboxProcess {
    return new SpawnedProcess((run) => this.#launch(run, 'spawn', command, cwd, config));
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
      this.#sessions.get(id)?.options.accepted?.workspace;
    const call = checkProcessCall(file, args, options, workspaceOf);
    return startChildProcess(call, () => this.spawnProgram(call.command, call.cwd, call.config));
  }

  /** @internal As `spawn`, with the program and its package readable. */
  spawnProgram(command: string | string[], cwd: string, config: object): SpawnedProcess {
    return new SpawnedProcess((run) => this.#launch(run, 'program', command, cwd, config));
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
    const { data = Buffer.alloc(0) } = await this.#callInSession(sessionId, {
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
    const origin = this.#origin(sessionId, `${call} ${path}`);
    const { value } = await this.#callInSession(sessionId, { call, path, mode, origin }, data);
    return typeof value === 'string' ? value : undefined;
  }

  /** What the session's rules let it read in a folder, by name. */
  async listFolder(sessionId: string, path: string): Promise<FolderListing> {
    const { value } = await this.#callInSession(sessionId, {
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
    return (await this.#callInSession(sessionId, { call: 'explainAll', paths }))
      .value as Explanation[];
  }

  /** Sets a mark, which stands for all that the session changes from now on. Returns its id. */
  async checkpoint(sessionId: string, label?: string): Promise<string> {
    const origin = this.#origin(sessionId, optional('label', label, checkText));
    const folder = this.#sessions.get(sessionId)?.workspace;
    const { value } = await this.#callStore({ call: 'mark', origin, folder });
    await this.#sessions.cut(sessionId);
    return value as string;
  }

  /** The checkpoints of all this user's apps, newest first. */
  async listCheckpoints(filter?: CheckpointFilter): Promise<Checkpoint[]> {
    return (await this.#callStore(listCall(filter))).value as Checkpoint[];
  }

  /** What a checkpoint's command changed, or a mark's session since. */
  async diff(id: string, options?: DiffOptions): Promise<FileDiff[]> {
    const call = diffCall(id);
    const wanted = wantedPatches(options);
    await this.#sessions.cut();
    return toDiffs(await this.#callStore(call), wanted);
  }

  /** Puts back what a checkpoint changed, but for what someone else has changed since. */
  async undo(id: string, options?: UndoOptions): Promise<UndoResult> {
    const call = undoCall(id, options);
    await this.#sessions.cut();
    return (await this.#callStore(call)).value as UndoResult;
  }

  /** How much the undo store holds. */
  async getUndoUsage(): Promise<UndoUsage> {
    return (await this.#callStore({ call: 'undoUsage' })).value as UndoUsage;
  }

  /** Deletes the checkpoints of one workspace or of all, but for those of running commands. */
  async removeCheckpoints(filter?: { workspace?: string }): Promise<void> {
    await this.#callStore(removeCall(filter));
  }

  /** Opens a port of the session's localhost on the host's loopback, until the session ends. */
  async exposePort(sessionId: string, port: number): Promise<string> {
    checkCount('port', port, MAX_PORT);
    const { value } = await this.#callInSession(sessionId, { call: 'exposePort', port });
    return `http://127.0.0.1:${value}`;
  }

  /** Says whether a command in `workspace` may read and write `path`, and by which rule. */
  async explain(
    path: string,
    workspace: string,
    config?: SandboxConfig & Pick<RunOptions, 'grant'>,
  ): Promise<Explanation> {
    const own = checkExplainOptions(config);
    const { value } = await this.#callOutsideSessions({
      call: 'explain',
      path: checkName('path', path),
      workspace: checkPath('workspace', workspace),
      grant: own.grant,
      ...this.#rules([...(await this.#readyLayers), own.config]),
    });
    return value as Explanation;
  }

  /** What `platform`, by default this one, would apply for a command in `workspace`. Runs nothing. */
  async plan(workspace: string, config?: SandboxConfig & PlanOptions): Promise<Plan> {
    const { config: own, ...options } = checkPlanOptions(config);
    const { value } = await this.#callOutsideSessions({
      call: 'plan',
      workspace: checkPath('workspace', workspace),
      ...options,
      ...this.#rules([...(await this.#readyLayers), own]),
    });
    return value as Plan;
  }

  /** The first call of this or `getStatus` blocks while it probes the host. */
  isAvailable(): boolean {
    return this.#backend.status().available;
  }

  getStatus(): SandboxStatus {
    const { notes, ...host } = this.#backend.status();
    const settings = this.#source?.store.current();
    return {
      enabled: this.#settings?.isEnabled() ?? true,
      mode: settings?.mode ?? 'all',
      platform: process.platform,
      ...host,
      notes: [...notes, ...(this.#settings?.notes ?? [])],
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
    await this.#sessions.close(optional('sessionId', sessionId, checkText));
  }

  get #backend(): Backend {
    this.#loadedBackend ??= loadBackend(this.#choice);
    return this.#loadedBackend;
  }

  get #settings(): SandboxConfigManager | undefined {
    this.#knownSettings ??= this.#findSettings?.();
    return this.#knownSettings;
  }

  get #source(): SettingsSource | undefined {
    return sourceOf(this.#settings);
  }

  /** The instance's layers, once they are checked and the login shell has answered. */
  get #readyLayers(): object[] | Promise<object[]> {
    const layers = this.#layers.latest;
    if (!this.#wantsLoginPath || this.#loginFolders || this.backend !== 'native') return layers;
    return Promise.all([layers, loginPath()]).then(([ready, folders]) => {
      this.#loginFolders = folders;
      return ready;
    });
  }

  #addSession(id: string, firstWorkspace?: string): Session {
    const onPermissions = tellOfPermissions(new WeakRef(this));
    const session = new Session(this.#backend.openSession(), onPermissions, firstWorkspace);
    return this.#sessions.add(id, session);
  }

  async #checkLayers(config: unknown): Promise<object[]> {
    const layers =
      config === undefined
        ? await this.#layers.latest
        : [this.#constructorConfig, checkConfig(config)];
    const workspace = absolutePath('.');
    await this.#callOutsideSessions({ call: 'check', workspace, ...this.#rules(layers) }).catch(
      (error) => this.#unlessLeftOut(undefined, error),
    );
    return layers;
  }

  async #warm(id: string, session: Session, options: unknown): Promise<CheckedSession> {
    const checked = checkSessionOptions(options);
    const { workspace, config, env } = checked;
    const layers = [...(await this.#readyLayers), config];
    const call = this.#settings?.isEnabled(id) === false ? 'check' : 'warm';
    await session.backend
      .call({ call, workspace, env, ...this.#rules(layers) })
      .catch((error) => this.#unlessLeftOut(id, error));
    return checked;
  }

  /** Throws `error`, unless it is the lack of a sandbox that this session does not use. */
  #unlessLeftOut(sessionId: string | undefined, error: SandboxError): void {
    const leftOut = this.#settings?.isEnabled(sessionId) === false;
    if (!leftOut || error.code !== SandboxErrorCode.SANDBOX_UNAVAILABLE) throw error;
  }

  #rules(layers: object[]): Pick<PolicyRequest, 'layers' | 'protect' | 'hide' | 'hostEnv'> {
    this.#source?.store.current();
    return { ...withSettings(this.#source, layers), hostEnv: hostEnv(this.#loginFolders) };
  }

  async #callOutsideSessions(request: CallRequest): Promise<CallAnswer> {
    const session = this.#backend.openSession();
    try {
      return await session.call(request);
    } finally {
      await session.close();
    }
  }

  #origin(sessionId: string, label: string | undefined): Origin {
    return originOf(this.#instance, checkText('sessionId', sessionId), 'label', label);
  }

  /** The store belongs to no workspace. */
  async #callStore(call: Call): Promise<CallAnswer> {
    const rules = this.#rules(await this.#layers.latest);
    return this.#callOutsideSessions({ ...call, workspace: absolutePath('/'), ...rules });
  }

  async #openedSession(id: string): Promise<Session> {
    const session = this.#sessions.get(checkText('sessionId', id));
    if (session) return session;
    // With no back end no session can be open, and that is the cause to report.
    await this.#backend.openSession().close();
    throw invalid('sessionId', `no session "${id}" is open. Call openSession() first.`);
  }

  async #callInSession(
    id: string,
    call: Call,
    content?: Uint8Array,
    more?: Grant,
  ): Promise<CallAnswer> {
    const session = this.#sessions.get(id) ?? (await this.#openedSession(id));
    this.#sessions.hold();
    try {
      const [instance, options] = await Promise.all([this.#readyLayers, session.options.latest]);
      const workspace = options?.workspace ?? (session.firstWorkspace as string);
      const layers = options ? [...instance, options.config] : instance;
      session.follow(this.#source);
      const granted = session.permissions.widen(more);
      const request = { ...call, workspace, ...granted, env: options?.env, ...this.#rules(layers) };
      return await session.backend.call(request, content);
    } finally {
      this.#sessions.release();
    }
  }

  /** Starts `run` or fails it, and never throws. Returns the call unless it was refused at once. */
  #launch(run: Command, ...args: Parameters<typeof checkCommandCall>): CheckedCommand | undefined {
    try {
      const call = checkCommandCall(...args);
      if (call.signal?.aborted) throw new AbortError(call.signal.reason);
      const id = call.sessionId ?? DEFAULT_SESSION_ID;
      const session = this.#sessions.get(id) ?? this.#addSession(id, call.workspace ?? call.cwd);
      const source = this.#source;
      this.#sessions.hold();
      const context = {
        instance: this.#instance,
        backend: this.backend,
        source,
        hostEnv: () => hostEnv(this.#loginFolders),
        questions: this.#questions,
        onViolation: (violation: ViolationEvent) => this.emit('violation', violation),
        onCheckpoint: (event: CheckpointEvent) => this.emit('checkpoint', event),
        onJobs: (event: JobsEvent) => this.emit('jobs', event),
        onOutdated: () => this.emit('commands'),
        onEnd: () => {
          session.commands.delete(launch);
          this.#sessions.release();
        },
      };
      const launch: Launch = new Launch(context, run, call, session);
      session.commands.add(launch);
      run.prepare(call, launch);

      const instance = this.#readyLayers;
      const options = session.options.latest;
      if (instance instanceof Promise || options instanceof Promise) {
        Promise.all([instance, options])
          .then((rules) => launch.begin(...rules))
          .catch((error) => run.fail(error));
      } else {
        launch.begin(instance, options);
      }
      return call;
    } catch (error) {
      run.fail(error);
      return undefined;
    }
  }
}
