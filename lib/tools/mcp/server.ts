/** A toolset as an MCP server, for the protocol's revisions with a handshake and those without. */
import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type McpRequestContext,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { readPackageJson } from '../../base/package-files.js';
import type { AskHandler, AskRequest } from '../../base/settings-types.js';
import type { QimingSandbox } from '../../core/sandbox.js';
import type { SandboxTools } from '../toolset.js';
import type { ToolResult } from '../types.js';
import { answerOf, formOf } from './form.js';
import { Rounds, type Work } from './rounds.js';

export interface ServerOptions {
  era: McpRequestContext['era'];
  tools: SandboxTools;
  /** The tools' own. The server sets its `onAsk`. */
  sandbox: QimingSandbox;
  instructions: string;
  /** Is awaited before each call. */
  refresh(): Promise<void>;
}

interface Asker {
  args: Record<string, unknown>;
  ask: AskHandler;
  /** Its latest question. A call has one open at a time. */
  latest?: AskRequest;
}

/** The question's own signal ends the wait, so the SDK's limit must not come first. */
const NO_TIMEOUT = 2 ** 31 - 1;

/** An empty `elicitation` means forms. */
function showsForms({ elicitation }: ClientCapabilities = {}): boolean {
  return elicitation !== undefined && (elicitation.form !== undefined || !elicitation.url);
}

function caused({ args, latest }: Asker, { operation, command, explanation }: AskRequest): boolean {
  if (latest?.signal.aborted === false) return false;
  return operation === 'access'
    ? Object(args.access).reason === explanation
    : args.command === command;
}

function askByRequest({ mcpReq }: ServerContext): AskHandler {
  return async (request) => {
    const question = { method: 'elicitation/create' as const, params: formOf(request) };
    const options = { signal: request.signal, timeout: NO_TIMEOUT };
    return answerOf(request, await mcpReq.send(question, options));
  };
}

function toCallResult({ output, images = [], isError }: ToolResult): CallToolResult {
  const pictures = images.map((image) => ({ type: 'image' as const, ...image }));
  return { content: [{ type: 'text', text: output }, ...pictures], isError };
}

export function createServer({ era, tools, sandbox, instructions, refresh }: ServerOptions) {
  const { version } = readPackageJson('package.json') as { version: string };
  const server = new Server(
    { name: 'qiming-sandbox', version },
    { capabilities: { tools: {} }, instructions },
  );
  const rounds = new Rounds();
  if (era === 'modern') sandbox.overlapQuestions();
  const askers = new Set<Asker>();
  // The protocol has questions only within a call, so a background command's later ones are refused.
  const onAsk: AskHandler = (request) => {
    const asker = [...askers].find((it) => caused(it, request));
    if (!asker) throw new Error('No call is open for this question.');
    asker.latest = request;
    return asker.ask(request);
  };

  server.setRequestHandler('tools/list', () => ({
    tools: tools.definitions.map(({ readOnly, ...tool }) => ({
      ...tool,
      annotations: { readOnlyHint: readOnly },
    })),
  }));
  server.setRequestHandler('tools/call', ({ params: { name, arguments: args = {} } }, context) => {
    const names = tools.definitions.map((tool) => tool.name);
    if (!names.includes(name)) {
      const message = `There is no tool "${name}". There are: ${names.join(', ')}.`;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
    }
    const canAsk = showsForms(
      era === 'modern'
        ? Object(context.mcpReq.envelope)[CLIENT_CAPABILITIES_META_KEY]
        : server.getClientCapabilities(),
    );
    const work: Work = async (signal, ask) => {
      await refresh();
      const asker = { args, ask };
      if (canAsk) askers.add(asker);
      sandbox.onAsk = askers.size > 0 ? onAsk : undefined;
      try {
        return toCallResult(await tools.call(name, args, { signal }));
      } finally {
        askers.delete(asker);
      }
    };
    return era === 'modern'
      ? rounds.serve([name, args], context, work)
      : work(context.mcpReq.signal, askByRequest(context));
  });
  return server;
}
