/** One language server, inside the sandbox. What it sends is not trusted. */
import { EventEmitter, once } from 'node:events';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import {
  createMessageConnection,
  type Diagnostic,
  type DiagnosticSeverity,
  type InitializeResult,
  type MessageConnection,
  type PublishDiagnosticsParams,
  type ServerCapabilities,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-languageserver-protocol/node';
import { messageOf } from '../../base/errors.js';
import type { FileChange, SandboxProcess } from '../../base/types.js';
import { ToolError } from '../session.js';

export interface ServerKind {
  command: string[];
  install: string;
  /** By a file's extension. */
  languages: Record<string, string>;
  options?: unknown;
}

const REQUEST_MS = 30_000;
const PUBLISH_MS = 5000;
const MAX_OPEN = 30;
const MAX_UNANSWERED = 1000;
const MAX_MESSAGE_BYTES = 64 << 20;
const TSSERVER = 'typescript.tsserverRequest';
const CHANGE_TYPES = { created: 1, modified: 2, deleted: 3 };
const CAPABILITIES = {
  textDocument: {
    publishDiagnostics: { versionSupport: true },
    diagnostic: {},
    documentSymbol: { hierarchicalDocumentSymbolSupport: true },
    hover: { contentFormat: ['markdown', 'plaintext'] },
    callHierarchy: {},
  },
};

interface TsserverDiagnostic {
  start: { line: number; offset: number };
  text: string;
  category: string;
}

export const uriOf = (file: string) => pathToFileURL(file).href;

export function fileOf(uri: string): string {
  try {
    return fileURLToPath(uri);
  } catch {
    return uri;
  }
}

export class Server {
  /** Why it has ended, once it has. */
  ending: string | undefined;
  readonly name: string;
  readonly ready: Promise<void>;
  /** The text and the version that it knows, by file, the longest unused first. */
  readonly open = new Map<string, { text: string; version: number; published?: Diagnostic[] }>();
  readonly #connection: MessageConnection;
  readonly #events = new EventEmitter().setMaxListeners(0);
  #capabilities: ServerCapabilities = {};
  #unanswered = 0;

  constructor(
    readonly kind: ServerKind,
    readonly child: SandboxProcess,
    workspace: string,
  ) {
    this.name = kind.command[0];
    this.#connection = createMessageConnection(this.#reader(), this.#writer());
    this.#connection.onRequest((method, params) =>
      method === 'workspace/configuration' ? Object(params).items.map(() => null) : null,
    );
    this.#connection.onNotification('textDocument/publishDiagnostics', (params) =>
      this.#published(params),
    );
    this.#connection.listen();
    child.stderr.resume();
    child.result
      .then(
        ({ exitCode, stderr }) => `exit code ${exitCode}. ${stderr.trim().slice(-500)}`,
        messageOf,
      )
      .then((ending) => {
        this.ending = `${this.name} has ended: ${ending}`;
        this.#connection.dispose();
      });
    this.ready = this.#initialize(workspace);
  }

  async request<Answer>(method: string, params: object, signal?: AbortSignal): Promise<Answer> {
    const done = new AbortController();
    const abort = () => done.abort();
    signal?.addEventListener('abort', abort);
    const late = sleep(REQUEST_MS, undefined, { signal: done.signal }).then(() => {
      this.child.kill('SIGKILL');
      throw new ToolError(`it did not answer in ${REQUEST_MS / 1000} s`);
    });
    try {
      return await Promise.race([
        late,
        (async () => this.#connection.sendRequest<Answer>(method, params))(),
      ]);
    } catch (error) {
      throw new ToolError(this.ending ?? `${this.name}: ${messageOf(error)}`);
    } finally {
      signal?.removeEventListener('abort', abort);
      abort();
    }
  }

  /** Tells it what a file holds now, or with undefined that it is gone. */
  sync(file: string, text: string | undefined): void {
    const [known, uri] = [this.open.get(file), uriOf(file)];
    this.open.delete(file);
    if (text === undefined) {
      if (known) this.#notify('textDocument/didClose', { textDocument: { uri } });
      return;
    }
    const version = (known?.version ?? 0) + 1;
    this.open.set(file, known?.text === text ? known : { text, version });
    if (!known) {
      const languageId = this.kind.languages[path.extname(file)];
      this.#notify('textDocument/didOpen', { textDocument: { uri, languageId, version, text } });
    } else if (known.text !== text) {
      this.#notify('textDocument/didChange', {
        textDocument: { uri, version },
        contentChanges: [{ text }],
      });
    }
    if (this.open.size > MAX_OPEN) this.sync(this.open.keys().next().value as string, undefined);
  }

  changed(changes: FileChange[]): void {
    const events = changes.map(({ path, kind }) => ({
      uri: uriOf(path),
      type: CHANGE_TYPES[kind],
    }));
    this.#notify('workspace/didChangeWatchedFiles', { changes: events });
  }

  /** Of an open file. They are asked for where that can be done, since a push may never come. */
  async diagnostics(file: string, signal: AbortSignal): Promise<Diagnostic[]> {
    if (this.#capabilities.executeCommandProvider?.commands.includes(TSSERVER))
      return this.#askTsserver(file, signal);
    if (this.#capabilities.diagnosticProvider) {
      const textDocument = { uri: uriOf(file) };
      return (
        (
          await this.request<{ items?: Diagnostic[] }>(
            'textDocument/diagnostic',
            { textDocument },
            signal,
          )
        ).items ?? []
      );
    }
    if (!this.open.get(file)?.published) {
      await once(this.#events, file, { signal: AbortSignal.timeout(PUBLISH_MS) }).catch(() => {
        throw new ToolError(
          this.ending ?? `${this.name} gave no diagnostics in ${PUBLISH_MS / 1000} s.`,
        );
      });
    }
    return this.open.get(file)?.published ?? [];
  }

  async #askTsserver(file: string, signal: AbortSignal): Promise<Diagnostic[]> {
    const ask = async (kind: string) => {
      const params = {
        command: TSSERVER,
        arguments: [`${kind}DiagnosticsSync`, { file: uriOf(file) }],
      };
      return (
        (
          await this.request<{ body?: TsserverDiagnostic[] }>(
            'workspace/executeCommand',
            params,
            signal,
          )
        )?.body ?? []
      );
    };
    return [...(await ask('syntactic')), ...(await ask('semantic'))].map(
      ({ start, text, category }) => {
        const position = { line: start.line - 1, character: start.offset - 1 };
        const severity: DiagnosticSeverity = category === 'error' ? 1 : 2;
        return { range: { start: position, end: position }, message: text, severity };
      },
    );
  }

  #reader(): StreamMessageReader {
    const reader = new StreamMessageReader(this.child.stdout);
    const listen = reader.listen.bind(reader);
    let waiting = 0;
    this.child.stdout.on('data', (bytes: Buffer) => {
      waiting += bytes.length;
      if (waiting > MAX_MESSAGE_BYTES) this.child.kill('SIGKILL');
    });
    // Its timer for half a message would go on for ever.
    reader.partialMessageTimeout = 0;
    reader.listen = (take) =>
      listen((message) => {
        waiting = 0;
        // Each request of its own costs memory until the answer has been read.
        if ('method' in message && 'id' in message && ++this.#unanswered > MAX_UNANSWERED)
          this.child.kill('SIGKILL');
        else take(message);
      });
    return reader;
  }

  #writer(): StreamMessageWriter {
    const writer = new StreamMessageWriter(this.child.stdin);
    const write = writer.write.bind(writer);
    writer.write = async (message) => {
      await write(message);
      if (!('method' in message)) this.#unanswered--;
    };
    return writer;
  }

  async #initialize(workspace: string): Promise<void> {
    const uri = uriOf(workspace);
    const { capabilities } = await this.request<InitializeResult>('initialize', {
      // It cannot see the host's process, and would take that for its end.
      processId: null,
      rootUri: uri,
      workspaceFolders: [{ uri, name: path.basename(workspace) }],
      capabilities: CAPABILITIES,
      initializationOptions: this.kind.options,
    });
    this.#capabilities = capabilities;
    this.#notify('initialized', {});
  }

  #notify(method: string, params: object): void {
    // Its end shows in the next request.
    (async () => this.#connection.sendNotification(method, params))().catch(() => {});
  }

  #published({ uri, version, diagnostics }: PublishDiagnosticsParams): void {
    const file = fileOf(uri);
    const known = this.open.get(file);
    if (!known || (version ?? known.version) !== known.version) return;
    known.published = diagnostics;
    this.#events.emit(file);
  }
}
