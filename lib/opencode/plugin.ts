/** The OpenCode plugin. Nothing in it may throw at the start: OpenCode would go on without it. */
import { type ChildProcess, spawn } from 'node:child_process';
import path from 'node:path';
import {
  CancellationTokenSource,
  createMessageConnection,
  type MessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-languageserver-protocol/node';
import { messageOf } from '../base/errors.js';
import { SCHEMAS } from '../tools/schemas.js';
import type { Approval } from '../tools/types.js';
import { APPROVE, CALL, CLOSE, DESCRIBE, LOCKS, type Place } from './protocol.js';

/** As much of OpenCode's own types as is used. */
interface ToolContext {
  sessionID: string;
  abort: AbortSignal;
  ask(request: Approval & { always: string[] }): Promise<void>;
}

interface OpenCodeConfig {
  permission?: unknown;
  lsp?: unknown;
  formatter?: unknown;
}

export interface PluginOptions {
  /** The Node that runs the tools. By default the one on PATH. */
  node?: string;
}

/** What "always" allows: a command with the same first two words, or any use of another tool. */
function alwaysFor({ permission, patterns }: Approval): string[] {
  if (permission === 'external_directory') return patterns;
  if (permission !== 'bash') return ['*'];
  return patterns.map((command) => `${command.split(' ').slice(0, 2).join(' ')} *`);
}

class Worker {
  readonly #calls = new Map<number, { context: ToolContext; refusal?: unknown }>();
  #running: { child: ChildProcess; connection: MessageConnection; complaint: string } | undefined;
  #lastId = 0;

  constructor(
    readonly node: string,
    readonly place: Place,
  ) {}

  describe(): Promise<string> {
    return this.#ask((connection) => connection.sendRequest(DESCRIBE, {}));
  }

  async call(name: string, args: unknown, context: ToolContext) {
    const id = ++this.#lastId;
    const call: { context: ToolContext; refusal?: unknown } = { context };
    const cancelling = new CancellationTokenSource();
    const cancel = () => cancelling.cancel();
    context.abort.throwIfAborted();
    context.abort.addEventListener('abort', cancel);
    this.#calls.set(id, call);
    try {
      const request = { id, sessionId: context.sessionID, name, args };
      const { isError, ...result } = await this.#ask((it) =>
        it.sendRequest(CALL, request, cancelling.token),
      );
      if (isError) throw new Error(result.output);
      return {
        ...result,
        metadata: { ...result.metadata, ...(name === 'bash' && { output: result.output }) },
      };
    } catch (error) {
      // OpenCode knows its own refusal by its class.
      throw call.refusal ?? error;
    } finally {
      context.abort.removeEventListener('abort', cancel);
      this.#calls.delete(id);
    }
  }

  async closeSession(sessionId: string): Promise<void> {
    await this.#running?.connection.sendRequest(CLOSE, { sessionId }).catch(() => {});
  }

  /** It clears up and ends when its input does. */
  end(): void {
    this.#running?.child.stdin?.end();
  }

  async #ask<Answer>(send: (connection: MessageConnection) => Promise<Answer>): Promise<Answer> {
    const running = this.#running ?? this.#start();
    try {
      return await send(running.connection);
    } catch (error) {
      if (this.#running === running) throw error;
      const cause = running.complaint.trim() || messageOf(error);
      throw new Error(
        `The sandbox's worker has ended: ${cause}\nRun "qiming-sandbox opencode doctor".`,
      );
    }
  }

  #start() {
    const args = [path.join(__dirname, 'worker.js'), JSON.stringify(this.place)];
    // Not in the project, whose files could choose which Node a version manager starts.
    const child = spawn(this.node, args, { cwd: __dirname, windowsHide: true });
    const connection = createMessageConnection(
      new StreamMessageReader(child.stdout),
      new StreamMessageWriter(child.stdin),
    );
    const running = { child, connection, complaint: '' };
    const ended = (cause?: unknown) => {
      if (cause instanceof Error) running.complaint += cause.message;
      if (this.#running === running) this.#running = undefined;
      connection.dispose();
    };
    child.stderr.on('data', (bytes) => {
      running.complaint = (running.complaint + bytes).slice(-2000);
    });
    child
      .on('error', ended)
      .on('close', ended)
      .stdin.on('error', () => {});
    connection.onRequest(APPROVE, async ({ id, approval }) => {
      const call = this.#calls.get(id);
      if (!call) throw new Error('the call has ended');
      await call.context.ask({ ...approval, always: alwaysFor(approval) }).catch((refusal) => {
        call.refusal = refusal;
        throw new Error('refused');
      });
    });
    connection.listen();
    this.#running = running;
    return running;
  }
}

export async function QimingSandboxPlugin({ directory, worktree }: Place, options?: PluginOptions) {
  const worker = new Worker(options?.node ?? 'node', { directory, worktree });
  const tools = Object.entries(SCHEMAS).map(([name, { description, args }]) => {
    const execute = (given: unknown, context: ToolContext) => worker.call(name, given, context);
    // Nobody can be asked here: OpenCode's default rule would answer yes for the user.
    const { access: _, ...offered } = args as Record<string, unknown>;
    return [name, { description, args: offered, execute }] as const;
  });
  return {
    tool: Object.fromEntries(tools),
    async config(config: OpenCodeConfig) {
      // OpenCode would run both outside the sandbox.
      config.lsp = config.formatter = false;
      for (const lock of LOCKS) delete Object(config.permission)[lock];
    },
    async 'experimental.chat.system.transform'(_: unknown, { system }: { system: string[] }) {
      const failed = (error: unknown) =>
        `Your tools do not work. Tell the user: ${messageOf(error)}`;
      system.push(await worker.describe().catch(failed));
    },
    async event({ event }: { event: { type: string; properties?: unknown } }) {
      if (event.type === 'session.deleted')
        await worker.closeSession(Object(event.properties).info?.id);
    },
    async dispose() {
      worker.end();
    },
  };
}

export default QimingSandboxPlugin;
