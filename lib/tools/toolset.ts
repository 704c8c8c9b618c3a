import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { AbortError, messageOf, SandboxError, SandboxErrorCode } from '../base/errors.js';
import {
  checkBoolean,
  checkName,
  checkObject,
  checkPath,
  optional,
  wrongType,
} from '../base/values.js';
import { QimingSandbox } from '../core/sandbox.js';
import { Editor } from './files/editor.js';
import { Files } from './files/files.js';
import { list, read } from './files/read.js';
import { adviseAfterRefusal, refuseHidden } from './files/refusal.js';
import { glob, grep } from './files/search.js';
import { askServer } from './lsp/operations.js';
import { LanguageServers } from './lsp/servers.js';
import { checkLspEnabled, checkUndoTool, shellOptionsOf } from './options.js';
import {
  OPTIONAL_SCHEMAS,
  type OptionalToolName,
  REMEMBERING_BASH,
  SCHEMAS,
  type ToolArguments,
  type ToolName,
} from './schemas.js';
import { type Call, type Reply, ToolError, ToolSession } from './session.js';
import { Shell } from './shell/shell.js';
import type { CallOptions, ToolDefinition, ToolResult, ToolsOptions } from './types.js';
import { NOT_RECORDED, type Recorder, UndoHistory } from './undo.js';

type AnyToolName = ToolName | OptionalToolName;
type Handlers = {
  [Name in AnyToolName]: (args: ToolArguments<Name>, call: Call) => Promise<Reply>;
};

const OPTIONS = [
  'workspace',
  'sandbox',
  'sessionId',
  'config',
  'env',
  'shell',
  'lsp',
  'format',
  'undo',
];

const ALL_SCHEMAS = { ...SCHEMAS, ...OPTIONAL_SCHEMAS };

const PARSERS = new Map(
  Object.entries(ALL_SCHEMAS).map(([name, { args }]) => [name, z.strictObject(args)]),
);

const ALL_DEFINITIONS: readonly ToolDefinition[] = [...PARSERS].map(([name, parser]) => {
  const { description, readOnly } = ALL_SCHEMAS[name as AnyToolName];
  const { $schema: _, ...schema } = z.toJSONSchema(parser);
  return { name, description, inputSchema: { ...schema, type: 'object' }, readOnly };
});

export const TOOL_DEFINITIONS: readonly ToolDefinition[] = ALL_DEFINITIONS.filter(
  ({ name }) => name in SCHEMAS,
);

/** Carries what `approve` threw past the handling of a tool's own errors. */
class NotApproved extends Error {}

function parseArguments(offered: readonly ToolDefinition[], name: string, args: unknown): unknown {
  const names = offered.map((tool) => tool.name);
  const parser = names.includes(name) && PARSERS.get(name);
  if (!parser) throw new ToolError(`There is no tool "${name}". There are: ${names.join(', ')}.`);
  // Models that must give every key give null for those that they leave out.
  const given = JSON.parse(JSON.stringify(args ?? {}, (_, value) => value ?? undefined));
  const { data, error } = parser.safeParse(given);
  if (!error) return data;
  const keys = Object.keys(parser.shape).join(', ');
  throw new ToolError(`Bad arguments for ${name}, which takes ${keys}:\n${z.prettifyError(error)}`);
}

/** Fourteen coding tools, and on request `undo`, that obey one session's policy. */
export class SandboxTools {
  readonly definitions: readonly ToolDefinition[];
  readonly #session: ToolSession;
  readonly #servers: LanguageServers;
  readonly #handlers: Handlers;
  #closed = false;
  #opened: Promise<void> | undefined;

  constructor(options: ToolsOptions) {
    checkObject('options', options, OPTIONS);
    const { sandbox = new QimingSandbox(), config, env } = options;
    if (!(sandbox instanceof QimingSandbox)) throw wrongType('sandbox', 'a QimingSandbox', sandbox);
    const sessionId =
      optional('sessionId', options.sessionId, checkName) ?? `tools-${randomUUID()}`;
    const workspace = checkPath('workspace', options.workspace);
    if (env !== process.env) optional('env', env, checkObject);
    const session = new ToolSession(sandbox, sessionId, workspace, config, env);
    const hostPrograms = sandbox.backend !== 'portable';
    const files = new Files(session);
    const servers = new LanguageServers(
      session,
      files,
      checkLspEnabled(options.lsp) ?? hostPrograms,
    );
    const offersUndo = checkUndoTool(options.undo);
    const history = new UndoHistory(session, (changes) => servers.changed(changes));
    const record: Recorder = (...step) => (offersUndo ? history.record(...step) : NOT_RECORDED);
    const editor = new Editor(
      session,
      files,
      servers,
      optional('format', options.format, checkBoolean) ?? hostPrograms,
      record,
    );
    const shell = new Shell(
      session,
      shellOptionsOf(options.shell),
      (changes) => servers.changed(changes),
      record,
    );
    const definitions = offersUndo ? ALL_DEFINITIONS : TOOL_DEFINITIONS;
    this.definitions = shell.options.remember
      ? definitions.map((it) =>
          it.name === 'bash' ? { ...it, description: REMEMBERING_BASH } : it,
        )
      : definitions;
    this.#session = session;
    this.#servers = servers;
    this.#handlers = {
      bash: (args, call) => shell.run(args, call),
      'bash-status': async ({ id }) => shell.status(id),
      'bash-output': async ({ id }) => shell.output(id),
      'bash-stop': ({ id }) => shell.stop(id),
      read: (args, call) => read(session, files, args, call),
      ls: (args, call) => list(session, args, call),
      glob: (args, call) => glob(session, args, call),
      grep: (args, call) => grep(session, args, call),
      write: (args, call) => editor.write(args, call),
      edit: ({ filePath, ...edit }, call) => editor.edit(filePath, [edit], call),
      multiedit: ({ filePath, edits }, call) => editor.edit(filePath, edits, call),
      apply_patch: ({ patchText }, call) => editor.patch(patchText, call),
      lsp: (args, call) => askServer(session, files, servers, args, call),
      undo: (args, call) => history.undo(args, call),
      'get-preview-url': async ({ port }, call) => {
        await call.approve({ permission: 'get-preview-url', patterns: [`${port}`], metadata: {} });
        const url = await sandbox.exposePort(sessionId, port);
        return { title: `port ${port}`, output: url, metadata: { url } };
      },
    };
  }

  get sessionId(): string {
    return this.#session.sessionId;
  }

  /** Optional. Checks the rules and prepares the first command; `call` does it otherwise. */
  open(): Promise<void> {
    if (this.#closed) return Promise.reject(new ToolError('The tools were closed.'));
    this.#opened ??= this.#session.open().catch((error) => {
      this.#opened = undefined;
      throw error;
    });
    return this.#opened;
  }

  /** Resolves whatever goes wrong in the tool. It rejects only for `signal` and `approve`. */
  async call(
    name: string,
    args: unknown,
    { signal, approve }: CallOptions = {},
  ): Promise<ToolResult> {
    const call: Call = {
      signal: signal ?? new AbortController().signal,
      asks: approve !== undefined,
      async approve(approval) {
        try {
          await approve?.(approval);
        } catch (cause) {
          throw new NotApproved('', { cause });
        }
        signal?.throwIfAborted();
      },
    };
    // A command's folder need only be readable.
    const list = () =>
      name === 'bash' || ALL_SCHEMAS[name as AnyToolName].readOnly ? 'read' : 'write';
    let checked: unknown;
    try {
      checked = parseArguments(this.definitions, name, args);
      signal?.throwIfAborted();
      await this.open();
      await refuseHidden(this.#session, list(), Object(checked));
      const reply = await this.#handlers[name as AnyToolName](checked as never, call);
      return { isError: false, metadata: {}, ...reply };
    } catch (error) {
      if (error instanceof NotApproved) throw error.cause;
      if (signal?.aborted) throw new AbortError(signal.reason);
      const code = error instanceof SandboxError ? error.code : undefined;
      let output = messageOf(error);
      // The refusal of a script says what to do itself.
      if (code === SandboxErrorCode.PERMISSION_DENIED && Object(error).field !== 'script')
        output += `\n${await adviseAfterRefusal(this.#session, list(), Object(checked))}`;
      return { isError: true, title: name, output, metadata: { code } };
    }
  }

  /** Ends the session, with its background commands and language servers. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#opened?.catch(() => {});
    await this.#servers.close();
    await this.#session.close();
  }
}

export function createTools(options: ToolsOptions): SandboxTools {
  return new SandboxTools(options);
}
