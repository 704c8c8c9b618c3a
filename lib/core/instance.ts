import type { EventEmitter } from 'node:events';
import type { Call, CallRequest, Origin, PolicyRequest } from '../addon/binding.js';
import type { Backend, CallAnswer } from '../backends/backend.js';
import { type BackendChoice, loadBackend } from '../backends/choose.js';
import { AbortError, invalid, type SandboxError, SandboxErrorCode } from '../base/errors.js';
import { absolutePath, hostEnv } from '../base/host.js';
import type { CheckpointEvent, JobsEvent, ViolationEvent } from '../base/settings-types.js';
import type { ExecuteResult, Grant } from '../base/types.js';
import { checkText } from '../base/values.js';
import { type SandboxConfigManager, type SettingsSource, sourceOf } from '../settings/manager.js';
import { QuestionQueue } from './ask/queue.js';
import { originOf } from './checkpoints.js';
import type { Command } from './command.js';
import type { SandboxEvents } from './events.js';
import { Launch } from './launch.js';
import { loginPath } from './login-path.js';
import {
  type CheckedCommand,
  type CheckedSession,
  checkCommandCall,
  checkConfig,
  checkSandboxOptions,
  checkSessionOptions,
} from './options.js';
import { DEFAULT_SESSION_ID, Session } from './session.js';
import { SessionTable } from './session-table.js';
import { withSettings } from './stored-rules.js';
import { ValidatedValue } from './validated-value.js';

const collected = new FinalizationRegistry<SessionTable>((sessions) => sessions.abandon());

/** A session outlives its instance, and so must not keep it alive. */
const tellOfPermissions = (sandbox: WeakRef<EventEmitter<SandboxEvents>>) => (): void => {
  sandbox.deref()?.emit('permissions');
};

/** What a `QimingSandbox` holds, and how its calls reach the back end under the right rules. */
export class Instance {
  readonly choice: BackendChoice;
  readonly wantsLoginPath: boolean;
  readonly questions: QuestionQueue;
  /** The constructor's config, then that of the last `initialize`. */
  readonly layers: ValidatedValue<object[]>;
  readonly sessions = new SessionTable();
  findSettings: (() => SandboxConfigManager | undefined) | undefined;
  loadedBackend: Backend | undefined;
  readonly #events: EventEmitter<SandboxEvents>;
  /** See `Origin.instance`. */
  readonly #id = Math.random().toString(36).slice(2);
  readonly #constructorConfig: object;
  #knownSettings: SandboxConfigManager | undefined;
  #loginFolders: string[] | undefined;

  constructor(events: EventEmitter<SandboxEvents>, options: unknown) {
    const { config, choice, settings, onAsk, askTimeout, loginPath } = checkSandboxOptions(options);
    this.#events = events;
    this.choice = choice;
    this.#knownSettings = settings;
    this.wantsLoginPath = loginPath;
    this.questions = new QuestionQueue(onAsk, askTimeout);
    this.#constructorConfig = config;
    this.layers = new ValidatedValue([config]);
    collected.register(this, this.sessions);
  }

  get backend(): Backend {
    this.loadedBackend ??= loadBackend(this.choice);
    return this.loadedBackend;
  }

  get settings(): SandboxConfigManager | undefined {
    this.#knownSettings ??= this.findSettings?.();
    return this.#knownSettings;
  }

  get source(): SettingsSource | undefined {
    return sourceOf(this.settings);
  }

  /** The instance's layers, once they are checked and the login shell has answered. */
  get #readyLayers(): object[] | Promise<object[]> {
    const layers = this.layers.latest;
    if (!this.wantsLoginPath || this.#loginFolders || this.choice.backend !== 'native')
      return layers;
    return Promise.all([layers, loginPath()]).then(([ready, folders]) => {
      this.#loginFolders = folders;
      return ready;
    });
  }

  #addSession(id: string, firstWorkspace?: string): Session {
    const onPermissions = tellOfPermissions(new WeakRef(this.#events));
    const session = new Session(this.backend.openSession(), onPermissions, firstWorkspace);
    return this.sessions.add(id, session);
  }

  async initialize(config: unknown): Promise<void> {
    await this.layers.propose(this.#checkLayers(config));
  }

  async #checkLayers(config: unknown): Promise<object[]> {
    const layers =
      config === undefined
        ? await this.layers.latest
        : [this.#constructorConfig, checkConfig(config)];
    const workspace = absolutePath('.');
    await this.callOutsideSessions({ call: 'check', workspace, ...this.#rules(layers) }).catch(
      (error) => this.#unlessLeftOut(undefined, error),
    );
    return layers;
  }

  async openSession(id: string, options: unknown): Promise<void> {
    const session = this.sessions.get(id) ?? this.#addSession(id);
    this.sessions.hold();
    try {
      await session.options.propose(this.#warm(id, session, options));
    } catch (error) {
      const unused = session.workspace === undefined && session.options.latest === undefined;
      if (unused && this.sessions.get(id) === session) await this.sessions.close(id);
      throw error;
    } finally {
      this.sessions.release();
    }
  }

  async #warm(id: string, session: Session, options: unknown): Promise<CheckedSession> {
    const checked = checkSessionOptions(options);
    const { workspace, config, env } = checked;
    const layers = [...(await this.#readyLayers), config];
    const call = this.settings?.isEnabled(id) === false ? 'check' : 'warm';
    await session.backend
      .call({ call, workspace, env, ...this.#rules(layers) })
      .catch((error) => this.#unlessLeftOut(id, error));
    return checked;
  }

  /** Throws `error`, unless it is the lack of a sandbox that this session does not use. */
  #unlessLeftOut(sessionId: string | undefined, error: SandboxError): void {
    const leftOut = this.settings?.isEnabled(sessionId) === false;
    if (!leftOut || error.code !== SandboxErrorCode.SANDBOX_UNAVAILABLE) throw error;
  }

  #rules(layers: object[]): Pick<PolicyRequest, 'layers' | 'protect' | 'hide' | 'hostEnv'> {
    this.source?.store.current();
    return { ...withSettings(this.source, layers), hostEnv: hostEnv(this.#loginFolders) };
  }

  /** The instance's rules, with one call's `config` on top. */
  async rulesWith(config: object) {
    return this.#rules([...(await this.#readyLayers), config]);
  }

  async callOutsideSessions(request: CallRequest): Promise<CallAnswer> {
    const session = this.backend.openSession();
    try {
      return await session.call(request);
    } finally {
      await session.close();
    }
  }

  origin(sessionId: string, label: string | undefined): Origin {
    return originOf(this.#id, checkText('sessionId', sessionId), 'label', label);
  }

  /** The store belongs to no workspace. */
  async callStore(call: Call): Promise<CallAnswer> {
    const rules = this.#rules(await this.layers.latest);
    return this.callOutsideSessions({ ...call, workspace: absolutePath('/'), ...rules });
  }

  async openedSession(id: string): Promise<Session> {
    const session = this.sessions.get(checkText('sessionId', id));
    if (session) return session;
    // With no back end no session can be open, and that is the cause to report.
    await this.backend.openSession().close();
    throw invalid('sessionId', `no session "${id}" is open. Call openSession() first.`);
  }

  async callInSession(
    id: string,
    call: Call,
    content?: Uint8Array,
    more?: Grant,
  ): Promise<CallAnswer> {
    const session = this.sessions.get(id) ?? (await this.openedSession(id));
    this.sessions.hold();
    try {
      const [instance, options] = await Promise.all([this.#readyLayers, session.options.latest]);
      const workspace = options?.workspace ?? (session.firstWorkspace as string);
      const layers = options ? [...instance, options.config] : instance;
      session.follow(this.source);
      const granted = session.permissions.widen(more);
      const request = { ...call, workspace, ...granted, env: options?.env, ...this.#rules(layers) };
      return await session.backend.call(request, content);
    } finally {
      this.sessions.release();
    }
  }

  execute(run: Command, command: unknown, cwd: unknown, config: unknown): Promise<ExecuteResult> {
    const stdin = this.launch(run, 'execute', command, cwd, config)?.stdin;
    if (stdin) {
      run.control((control) => {
        control.write(stdin);
        control.endInput();
      });
    }
    return run.result;
  }

  /** Starts `run` or fails it, and never throws. Returns the call unless it was refused at once. */
  launch(run: Command, ...args: Parameters<typeof checkCommandCall>): CheckedCommand | undefined {
    try {
      const call = checkCommandCall(...args);
      if (call.signal?.aborted) throw new AbortError(call.signal.reason);
      const id = call.sessionId ?? DEFAULT_SESSION_ID;
      const session = this.sessions.get(id) ?? this.#addSession(id, call.workspace ?? call.cwd);
      const source = this.source;
      this.sessions.hold();
      const context = {
        instance: this.#id,
        backend: this.choice.backend,
        source,
        hostEnv: () => hostEnv(this.#loginFolders),
        questions: this.questions,
        onViolation: (violation: ViolationEvent) => this.#events.emit('violation', violation),
        onCheckpoint: (event: CheckpointEvent) => this.#events.emit('checkpoint', event),
        onJobs: (event: JobsEvent) => this.#events.emit('jobs', event),
        onOutdated: () => this.#events.emit('commands'),
        onEnd: () => {
          session.commands.delete(launch);
          this.sessions.release();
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
