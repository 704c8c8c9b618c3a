/** The plugin's end of the worker. It starts the worker on first use, and again after it has ended. */
import { type ChildProcess, spawn } from 'node:child_process';
import path from 'node:path';
import {
  CancellationTokenSource,
  createMessageConnection,
  type MessageConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-languageserver-protocol/node';
import type { ZodRawShape } from 'zod';
import { messageOf } from '../base/errors.js';
import { SCHEMAS } from '../tools/schemas.js';
import type { Approval, ToolImage } from '../tools/types.js';
import { APPROVE, CALL, CLOSE, DESCRIBE, type Place } from './protocol.js';

/** As much of OpenCode 1's context of a call as is used. */
export interface CallContext {
  sessionID: string;
  abort: AbortSignal;
  ask(request: Approval & { always: string[] }): Promise<void>;
}

/** The tools without `access`, because OpenCode's default rule would say yes for the user. */
export const TOOLS = Object.entries(SCHEMAS).map(([name, { description, args }]) => {
  const { access: _, ...offered } = args as ZodRawShape;
  return { name, description, args: offered };
});

export const dataUrlOf = ({ mimeType, data }: ToolImage) => `data:${mimeType};base64,${data}`;

/** What "always" allows: a command with the same first two words, or any use of another tool. */
function alwaysFor({ permission, patterns }: Approval): string[] {
  if (permission === 'external_directory') return patterns;
  if (permission !== 'bash') return ['*'];
  return patterns.map((command) => `${command.split(' ').slice(0, 2).join(' ')} *`);
}

export class Worker {
  readonly #calls = new Map<number, { context: CallContext; refusal?: unknown }>();
  #running: { child: ChildProcess; connection: MessageConnection; stderr: string } | undefined;
  #lastId = 0;

  constructor(
    readonly node: string,
    readonly place: Place,
  ) {}

  /** Gives the text for the system prompt, or why the tools do not work. */
  describe(): Promise<string> {
    return this.#ask((connection) => connection.sendRequest(DESCRIBE, {})).catch(
      (error) => `Your tools do not work. Tell the user: ${messageOf(error)}`,
    );
  }

  async call(name: string, args: unknown, context: CallContext) {
    const id = ++this.#lastId;
    const call: { context: CallContext; refusal?: unknown } = { context };
    const cancelling = new CancellationTokenSource();
    const cancel = () => cancelling.cancel();
    context.abort.throwIfAborted();
    context.abort.addEventListener('abort', cancel);
    this.#calls.set(id, call);
    try {
      const request = { id, sessionId: context.sessionID, name, args };
      const result = await this.#ask((it) => it.sendRequest(CALL, request, cancelling.token));
      if (result.isError) throw new Error(result.output);
      return result;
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
      const cause = running.stderr.trim() || messageOf(error);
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
    const running = { child, connection, stderr: '' };
    const ended = (cause?: unknown) => {
      if (cause instanceof Error) running.stderr += cause.message;
      if (this.#running === running) this.#running = undefined;
      connection.dispose();
    };
    child.stderr.on('data', (bytes) => {
      running.stderr = (running.stderr + bytes).slice(-2000);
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
