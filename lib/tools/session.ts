/** What all tools work with: the session, its paths, and the call at hand. */
import { type Stats, statSync } from 'node:fs';
import path from 'node:path';
import { absolutePath, isInside, realPath, variableName } from '../base/host.js';
import type {
  Env,
  ExecuteResult,
  Explanation,
  RunOptions,
  SandboxConfig,
  SandboxProcess,
} from '../base/types.js';
import { checkText } from '../base/values.js';
import type { QimingSandbox } from '../core/sandbox.js';
import type { Approval, ToolResult } from './types.js';

const GIT_VARIABLES = {
  // `git status` would save the index. That would make it the latest change to undo, and would keep
  // the undo of an earlier commit from restoring the index.
  GIT_OPTIONAL_LOCKS: '0',
  // Nobody can type in an editor, so `git rebase --continue` would wait until its timeout.
  GIT_EDITOR: 'true',
};

/** Its message is for the model, and says what to do instead. */
export class ToolError extends Error {}

export type Reply = Pick<ToolResult, 'output' | 'title'> & Partial<ToolResult>;

export interface Call {
  signal: AbortSignal;
  /** Whether `approve` asks anybody. */
  asks: boolean;
  approve(approval: Approval): Promise<void>;
}

export function errnoOf(error: unknown): unknown {
  return Object(Object(error).cause).code;
}

/** Undefined whatever the error, which could tell what a denied folder holds. */
export function statusOf(file: string): Stats | undefined {
  try {
    return statSync(file);
  } catch {
    return undefined;
  }
}

export class ToolSession {
  /** Real. */
  readonly workspace: string;
  #native: ToolSession | undefined;

  constructor(
    readonly sandbox: QimingSandbox,
    readonly sessionId: string,
    /** As the app spelt it, so that the policy sees a symlink that a command has planted. */
    readonly namedWorkspace: string,
    readonly config: SandboxConfig | undefined,
    readonly env: Env | undefined,
  ) {
    this.workspace = realPath(namedWorkspace);
  }

  open(): Promise<void> {
    const { namedWorkspace: workspace, config } = this;
    const env = { ...GIT_VARIABLES, ...this.env };
    return this.sandbox.openSession(this.sessionId, { workspace, config, env });
  }

  /** Where the user's formatters and language servers are looked for. */
  async searchPath(): Promise<string | undefined> {
    const own = Object.entries(this.env ?? {}).find(([name]) => variableName(name) === 'PATH');
    return own?.[1] ?? this.sandbox.searchPath();
  }

  /** Makes a path that a model gave absolute. */
  locate(given: string): string {
    checkText('path', given);
    const { mountPath } = this.sandbox;
    const shown =
      mountPath && `${given}/`.startsWith(`${mountPath}/`) && !isInside(given, this.workspace);
    if (shown) return path.join(this.workspace, given.slice(mountPath.length));
    return /^~($|[\\/])/.test(given) ? absolutePath(given) : path.resolve(this.workspace, given);
  }

  /** From the project's folder, if it is in there. */
  shown(file: string): string {
    if (!isInside(file, this.workspace)) return file;
    return path.relative(this.workspace, file).replaceAll(path.sep, '/') || '.';
  }

  /** The first of `files` that must be refused as a command sees it, with no symlink followed. */
  async firstHidden(files: string[]): Promise<Explanation | undefined> {
    if (files.length === 0) return undefined;
    const { paths } = await this.sandbox.rulesOf(this.sessionId)(files, []);
    return paths.find((place) => place?.hidden) ?? undefined;
  }

  /** Returns the real path. A rule of the user's on a name also holds for a symlink to it. */
  async approvePath(call: Call, permission: Approval['permission'], file: string, metadata = {}) {
    const real = await this.approveLocation(call, file);
    const patterns = [...new Set([this.shown(real), this.shown(file)])];
    await call.approve({ permission, patterns, metadata: { filepath: real, ...metadata } });
    return real;
  }

  async approveLocation(call: Call, file: string): Promise<string> {
    const real = realPath(file);
    if (isInside(real, this.workspace)) return real;
    const folder = statusOf(real)?.isDirectory() ? real : path.dirname(real);
    const patterns = [path.join(folder, '*')];
    await call.approve({
      permission: 'external_directory',
      patterns,
      metadata: { filepath: real },
    });
    return real;
  }

  get runOptions(): RunOptions {
    return { sessionId: this.sessionId, sandbox: true };
  }

  run(
    command: string | string[],
    cwd: string,
    options: SandboxConfig & RunOptions,
  ): Promise<ExecuteResult> {
    return this.sandbox.execute(command, cwd, { ...options, ...this.runOptions });
  }

  /** For the host's own programs, which the other back ends do not have. */
  get native(): ToolSession {
    if (this.sandbox.backend === 'native') return this;
    if (!this.#native) {
      const { sessionId, namedWorkspace, config, env } = this;
      const copy = this.sandbox.nativeCopy();
      this.#native = new ToolSession(copy, sessionId, namedWorkspace, config, env);
      // Each command waits for this, and a failure comes again with each.
      this.#native.open().catch(() => {
        this.#native = undefined;
      });
    }
    return this.#native;
  }

  spawn(command: string[], options: RunOptions): SandboxProcess {
    return this.sandbox.spawn(command, this.workspace, { ...options, ...this.runOptions });
  }

  async close(): Promise<void> {
    await Promise.all([this.sandbox.cleanup(this.sessionId), this.#native?.close()]);
  }
}
