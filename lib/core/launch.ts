/** Takes a checked call to its start and its end: the mode, the questions and the audit log. */

import type { CommandRequest, PolicyRequest, Question } from '../addon/binding.js';
import { loadAddon } from '../addon/loader.js';
import type { CommandControl } from '../backends/backend.js';
import { commandText } from '../base/command-text.js';
import { SandboxError, SandboxErrorCode } from '../base/errors.js';
import { defaultShell, type EnvChanges } from '../base/host.js';
import type {
  AuditAnswer,
  CheckpointEvent,
  JobsEvent,
  RunningCommand,
  ViolationEvent,
} from '../base/settings-types.js';
import type {
  Env,
  ExecuteResult,
  SandboxConfig,
  SandboxSettings,
  Violation,
} from '../base/types.js';
import type { CommandSecrets } from '../secrets/command-secrets.js';
import { secretsOf } from '../secrets/options.js';
import { countChanges, toAuditEntry, withoutValues } from '../settings/audit-entry.js';
import { modeHere, type SettingsSource } from '../settings/manager.js';
import { END_UNKNOWN, type NewAuditEntry, type OpenEntry } from '../settings/store.js';
import { CommandQuestions, isYes } from './ask/command-questions.js';
import type { QuestionQueue } from './ask/queue.js';
import { originOf } from './checkpoints.js';
import type { Command, CommandWatcher } from './command.js';
import { offerGrants } from './hints/diagnose.js';
import { LiveViolations } from './live-violations.js';
import type { CheckedCommand, CheckedSession } from './options.js';
import { DEFAULT_SESSION_ID, type Session, type SessionCommand } from './session.js';
import { withSettings } from './stored-rules.js';
import { holdSecrets, openSecrets, reportSecrets } from './with-secrets.js';

/** What a launch takes from its instance. */
export interface LaunchContext {
  instance: string;
  backend: string;
  source: SettingsSource | undefined;
  questions: QuestionQueue;
  hostEnv(): Env;
  onViolation(violation: ViolationEvent): void;
  onCheckpoint(event: CheckpointEvent): void;
  onJobs(event: JobsEvent): void;
  /** The command has become outdated, or is so no longer. */
  onOutdated(): void;
  onEnd(): void;
}

/** How far into a program's arguments its script is looked for. */
const PROGRAM_WORDS = 64;

const REFUSALS: Partial<Record<AuditAnswer['by'], string>> = {
  user: 'the user said no',
  timeout: 'the user did not answer in time',
};

function refuseOutside(cause: string): SandboxError {
  const message = `sandbox: false is refused, since ${cause}. Use grant to allow more.`;
  return new SandboxError(SandboxErrorCode.PERMISSION_DENIED, message, { field: 'sandbox' });
}

/** The settings that hold for a command as they were at its start. */
const fixedPart = ({ filesystem, resources, commandPolicy, network }: SandboxSettings): string =>
  JSON.stringify([filesystem, resources, commandPolicy, network.allowUnixSockets]);

export class Launch implements CommandWatcher, SessionCommand {
  readonly #context: LaunchContext;
  readonly #run: Command;
  readonly #call: CheckedCommand;
  readonly #session: Session;
  readonly #sessionId: string;
  #instanceLayers: object[] = [];
  #options: CheckedSession | undefined;
  #confined = true;
  #commandQuestions: CommandQuestions | undefined;
  #log: OpenEntry | undefined;
  #started:
    | { time: number; request: CommandRequest; settings?: SandboxSettings; permissions: string[] }
    | undefined;
  #secrets: CommandSecrets | undefined;
  #id: string | undefined;
  #violations: LiveViolations | undefined;
  #network = { state: '', reached: true };
  #outdated = false;
  #asked = false;
  /** Set while a shell's jobs outlive their script: how many answers its own entry has. */
  #answersLogged: number | undefined;
  #ended = false;

  constructor(context: LaunchContext, run: Command, call: CheckedCommand, session: Session) {
    this.#context = context;
    this.#run = run;
    this.#call = call;
    this.#session = session;
    this.#sessionId = call.sessionId ?? DEFAULT_SESSION_ID;
  }

  /** Starts the command, or asks first. What it throws is the command's failure. */
  begin(instanceLayers: object[], options: CheckedSession | undefined): void {
    if (this.#ended) return;
    this.#instanceLayers = instanceLayers;
    this.#options = options;
    const secrets = secretsOf(this.#layers);
    this.#secrets = secrets && holdSecrets(secrets);
    this.#session.follow(this.#context.source);
    const store = this.#context.source?.store;
    if (store?.known.preferences.auditLogging) {
      const began = performance.now();
      this.#log = store.beginEntry(() => ({
        ...this.#entry(undefined, SandboxErrorCode.EXECUTION_FAILED),
        duration: Math.round(performance.now() - began),
      }));
    }
    this.#confined = this.#mustConfine();
    const risk = this.#risk();
    if (risk === undefined) this.#start();
    else this.#askFirst(risk).catch((error) => this.#run.fail(error));
  }

  get allowedPaths(): string[] {
    const answers = this.#commandQuestions?.answers ?? [];
    return answers
      .filter((it) => it.operation === 'write' && isYes(it.answer))
      .map((it) => it.target);
  }

  asked(question: Question): void {
    this.#questions.aboutRefusal(question, (reply) =>
      this.#run.control((control) => control.answer(question.id, reply)),
    );
  }

  violated(violations: Violation[]): void {
    const request = this.#started?.request as CommandRequest;
    this.#live.add(violations, () => offerGrants(this.#session, request, violations));
  }

  cut(): Promise<void> {
    return this.#run.cut();
  }

  describe(): RunningCommand | undefined {
    if (this.#started === undefined) return undefined;
    this.#id ??= crypto.randomUUID();
    return {
      id: this.#id,
      sessionId: this.#sessionId,
      command: withoutValues(commandText(this.#call.command), this.#call.cwd, this.#unlogged),
      started: this.#started.time,
      sandboxed: this.#confined,
      outdated: this.#outdated,
    };
  }

  followRules(): void {
    if (this.#started === undefined || this.#ended) return;
    const { settings, permissions } = this.#started;
    const { source } = this.#context;
    let outdated = false;
    if (this.#confined) {
      this.#run.control((control) => this.#followNetwork(control));
      outdated = !this.#network.reached;
      const relied = [...permissions, ...(this.#commandQuestions?.relied ?? [])];
      outdated ||= relied.some((key) => !this.#session.permissions.has(key));
      if (source && settings) outdated ||= fixedPart(settings) !== fixedPart(source.store.known);
    } else if (source) {
      const { known } = source.store;
      const { sandbox, sessionId } = this.#call;
      outdated = sandbox === false ? modeHere(known) === 'all' : source.covers(known, sessionId);
    }
    if (outdated === this.#outdated) return;
    this.#outdated = outdated;
    this.#context.onOutdated();
  }

  stop(): void {
    this.#run.stop(new Error('stopCommand() ended the command.'));
  }

  scriptEnded(result: ExecuteResult): void {
    if (this.#secrets) reportSecrets(this.#secrets, result);
    this.#log?.ended(this.#entry(result, undefined));
    this.#live.tell(result.violations);
    this.#answersLogged = this.#commandQuestions?.answers.length ?? 0;
    this.#tellOfCheckpoint(result);
  }

  ended(result: ExecuteResult | undefined, error: unknown): void {
    this.#ended = true;
    this.#commandQuestions?.end();
    this.#secrets?.close();
    if (this.#secrets && result) reportSecrets(this.#secrets, result);
    const { code = SandboxErrorCode.EXECUTION_FAILED } = Object(error);
    const entry = () => this.#entry(result, error === undefined ? undefined : code);
    if (this.#answersLogged === undefined) this.#log?.ended(entry());
    else if (this.#log) this.#logJobs(entry(), result);
    this.#context.onEnd();
    if (this.#outdated) this.#context.onOutdated();
    if (result?.violations.length || this.#violations) this.#live.end(result?.violations ?? []);
    if (this.#answersLogged === undefined || result?.changes?.length)
      this.#tellOfCheckpoint(result);
    if (this.#answersLogged === undefined || !result) return;
    this.#context.onJobs({
      ...this.#from,
      result,
      ...(error instanceof SandboxError && { error }),
    });
  }

  /** Jobs get an entry of their own, if there is anything to say of them. */
  #logJobs(entry: NewAuditEntry, result: ExecuteResult | undefined): void {
    const store = this.#context.source?.store;
    const count = [
      entry.violations,
      entry.answers,
      entry.secretsUsed ?? [],
      result?.changes ?? [],
    ].flat().length;
    if (store?.closed === false && (count > 0 || entry.error === SandboxErrorCode.RESOURCE_LIMIT))
      store.beginEntry(() => entry).ended(entry);
  }

  #tellOfCheckpoint(result: ExecuteResult | undefined): void {
    if (!result?.checkpoint) return;
    const { checkpoint, changes = [] } = result;
    this.#context.onCheckpoint({ checkpoint, ...this.#from, workspace: this.#workspace, changes });
  }

  /** New rules close what the user allowed under an external back end, so they must be new. */
  #followNetwork(control: CommandControl): void {
    const state = this.#networkState;
    if (state !== this.#network.state)
      this.#network = { state, reached: control.setNetwork(this.#rules) };
  }

  get #networkState(): string {
    const { network, unenforced } = this.#context.source?.store.known ?? {};
    const sites = this.#session.permissions.all.flatMap((held) => held.grant?.domains ?? []);
    return JSON.stringify([network, unenforced, sites]);
  }

  get #from(): { sessionId: string; command: string } {
    const command = commandText(this.#call.command);
    return { sessionId: this.#sessionId, command: this.#secrets?.hide(command) ?? command };
  }

  get #live(): LiveViolations {
    this.#violations ??= new LiveViolations((violation) => {
      if (this.#answersLogged !== undefined) this.#run.shellRun?.jobViolated(violation);
      this.#context.onViolation({ ...violation, ...this.#from });
    });
    return this.#violations;
  }

  get #questions(): CommandQuestions {
    this.#commandQuestions ??= new CommandQuestions(
      this.#context.questions,
      this.#session.permissions,
      { ...this.#from, cwd: this.#cwd },
    );
    return this.#commandQuestions;
  }

  get #cwd(): string {
    return this.#run.shellRun?.cwd ?? this.#call.cwd;
  }

  get #workspace(): string {
    return this.#call.workspace ?? this.#options?.workspace ?? this.#call.cwd;
  }

  get #layers(): SandboxConfig[] {
    const session = this.#options ? [this.#options.config] : [];
    const shell = this.#run.shellRun ? [this.#run.shellRun.config] : [];
    return [...this.#instanceLayers, ...session, ...shell, this.#call.config];
  }

  get #env(): EnvChanges | undefined {
    const session = this.#options?.env;
    return session ? { ...session, ...this.#call.env } : this.#call.env;
  }

  /** The variables whose values no log may show. */
  get #unlogged(): EnvChanges | undefined {
    return this.#secrets ? { ...this.#env, ...this.#secrets.values } : this.#env;
  }

  get #rules(): PolicyRequest {
    const { grant, pty } = this.#call;
    return {
      workspace: this.#workspace,
      ...withSettings(this.#context.source, this.#layers),
      ...(this.#confined ? this.#session.permissions.widen(grant) : { grant }),
      hostEnv: this.#context.hostEnv(),
      // The host's own TERM, if it has one, says nothing of what shows this terminal.
      env: pty ? { TERM: 'xterm-256color', ...this.#env } : this.#env,
    };
  }

  #mustConfine(): boolean {
    const { source } = this.#context;
    const { sandbox, sessionId } = this.#call;
    if (sandbox !== false) return sandbox ?? source?.covers(source.store.known, sessionId) ?? true;
    if (source === undefined) throw refuseOutside('an instance without settings always sandboxes');
    if (!source.store.modeIsKnown) throw refuseOutside('the stored mode cannot be read');
    if (modeHere(source.store.known) === 'all') throw refuseOutside('the mode is "all"');
    return false;
  }

  #risk(): string | undefined {
    if (this.#context.questions.handler === undefined) return undefined;
    const settings = this.#context.source?.store.known;
    if (settings && modeHere(settings) === 'off' && !this.#confined) return undefined;
    const wanted = this.#layers.reduce(
      (earlier, layer) => layer.preferences?.askForDangerousOps ?? earlier,
      settings?.preferences.askForDangerousOps ?? true,
    );
    const { command, shell = defaultShell(this.#context.backend, this.#confined) } = this.#call;
    return wanted ? loadAddon().riskOf(command, this.#workspace, shell) : undefined;
  }

  async #askFirst(risk: string): Promise<void> {
    const forget = this.#session.onClose(() => this.#questions.end());
    const { answer, by } = await this.#questions.aboutCommand(
      risk,
      this.#confined,
      this.#run.shellRun?.approvedState(),
    );
    this.#asked = true;
    forget();
    if (this.#ended) return;
    if (answer === 'deny' && by !== 'ended') {
      const cause = REFUSALS[by] ?? 'the user could not be asked';
      const message = `command refused: ${cause} (${risk}). Nothing was run.`;
      throw new SandboxError(SandboxErrorCode.PERMISSION_DENIED, message);
    }
    // The settings may have changed meanwhile. That never frees what was shown as confined.
    this.#context.source?.store.current();
    this.#confined ||= answer === 'sandbox' || this.#mustConfine();
    this.#start();
  }

  #start(): void {
    if (this.#secrets) this.#sendWith(this.#secrets).catch((error) => this.#run.fail(error));
    else this.#send(this.#request());
  }

  /** The rules are read again, since they may change while a value is fetched. */
  async #sendWith(secrets: CommandSecrets): Promise<void> {
    const changes = await openSecrets(secrets, this.#session, {
      ...this.#rules,
      command: this.#call.command,
      direct: !this.#confined,
    });
    if (!this.#ended) this.#send({ ...this.#request(), ...changes });
  }

  #send(request: CommandRequest): void {
    this.#log?.started(this.#entry(undefined, END_UNKNOWN));
    this.#network.state = this.#networkState;
    this.#run.start(this.#session, request);
    this.#started = {
      time: Date.now(),
      request,
      settings: this.#context.source?.store.known,
      permissions: this.#session.permissions.fileKeys(),
    };
  }

  #request(): CommandRequest {
    const call = this.#call;
    const confined = this.#confined;
    const shown = withoutValues(commandText(call.command), call.cwd, this.#unlogged);
    const start = {
      session: this.#session,
      workspace: this.#workspace,
      confined,
      asked: this.#asked,
      hide: (script: string) => this.#secrets?.hide(script) ?? script,
    };
    return {
      command: call.command,
      cwd: this.#cwd,
      wrapper: this.#run.shellRun?.wrap(start),
      origin: originOf(this.#context.instance, this.#sessionId, 'command', shown),
      ...this.#rules,
      shell: call.shell,
      pty: call.pty,
      maxOutputBytes: call.maxOutputBytes,
      reportReads: call.reportReads,
      stream: call.spawned || call.onOutput !== undefined,
      input: call.spawned || call.stdin !== undefined,
      program:
        call.program && Array.isArray(call.command)
          ? { words: call.command.slice(0, PROGRAM_WORDS), cwd: call.cwd }
          : undefined,
      ownTimeoutOnly: call.spawned,
      ask: (confined && this.#context.questions.handler !== undefined) || undefined,
      followsSettings: this.#context.source !== undefined || undefined,
      direct: !confined || undefined,
    };
  }

  #entry(result: ExecuteResult | undefined, error: string | undefined): NewAuditEntry {
    const entry: NewAuditEntry = {
      kind: 'command',
      sessionId: this.#sessionId,
      command: commandText(this.#call.command),
      cwd: this.#cwd,
      sandboxed: result?.sandboxed ?? this.#confined,
      exitCode: result?.exitCode ?? null,
      duration: result?.duration ?? 0,
      error,
      violations: result?.violations ?? [],
      hints: result?.hints,
      answers: this.#commandQuestions?.answers.slice(this.#answersLogged) ?? [],
      secretsUsed: result?.secretsUsed,
      checkpoint: result?.checkpoint,
      changed: result?.checkpoint && result.changes ? countChanges(result.changes) : undefined,
      truncated: result?.violationsTruncated || undefined,
    };
    return toAuditEntry(entry, this.#unlogged);
  }
}
