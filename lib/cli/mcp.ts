/** The agent tools as an MCP server on stdio. */
import { Server } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { absolutePath, isInside, realPath } from '../base/host.js';
import { readPackageJson } from '../base/package-files.js';
import { QimingSandbox } from '../core/sandbox.js';
import { describeSandbox } from '../tools/prompt.js';
import { createTools, type SandboxTools } from '../tools/toolset.js';
import {
  BACKEND_OPTIONS,
  FLAG,
  POLICY_OPTIONS,
  parse,
  toBackend,
  toConfig,
  toWorkspace,
  UsageError,
} from './arguments.js';
import { findSettings } from './stored.js';

function serve(tools: SandboxTools, instructions: string, refresh: () => Promise<void>): Server {
  const { version } = readPackageJson('package.json') as { version: string };
  const server = new Server(
    { name: 'qiming-sandbox', version },
    { capabilities: { tools: {} }, instructions },
  );
  server.setRequestHandler('tools/list', () => ({
    tools: tools.definitions.map(({ readOnly, ...tool }) => ({
      ...tool,
      annotations: { readOnlyHint: readOnly },
    })),
  }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq: { signal } }) => {
    await refresh();
    const { output, isError } = await tools.call(params.name, params.arguments, { signal });
    return { content: [{ type: 'text', text: output }], isError };
  });
  return server;
}

export async function mcp(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, {
    ...POLICY_OPTIONS,
    ...BACKEND_OPTIONS,
    undo: FLAG,
    'no-lsp': FLAG,
    'no-format': FLAG,
    'no-login-path': FLAG,
  });
  if (positionals.length > 0) throw new UsageError('mcp takes only options.');
  const named = absolutePath(toWorkspace(values) ?? '.');
  const workspace = realPath(named);
  // Some clients start their servers in the root or the home folder.
  if (values.workspace === undefined && isInside(realPath(absolutePath('~')), workspace)) {
    throw new UsageError(
      `${workspace} holds the whole home folder. Name the project with --workspace.`,
    );
  }
  const sandbox = QimingSandbox.following(() => findSettings(values), {
    ...toBackend(values),
    loginPath: !values['no-login-path'],
  });
  // An option adds to a stored list, so its list is made again when the stored one changes.
  const currentConfig = () => toConfig(values, sandbox.settings?.getConfig());
  let applied: string | undefined;
  const refresh = async () => {
    const config = currentConfig();
    if (JSON.stringify(config) === applied) return;
    await sandbox.initialize(config);
    applied = JSON.stringify(config);
  };
  const tools = createTools({
    workspace: named,
    sandbox,
    undo: values.undo,
    lsp: { enabled: values['no-lsp'] ? false : undefined },
    format: values['no-format'] ? false : undefined,
  });
  await refresh();
  await tools.open();
  const server = serve(
    tools,
    describeSandbox(workspace, currentConfig(), sandbox.settings?.getConfig(), sandbox.mountPath),
    refresh,
  );
  await server.connect(new StdioServerTransport());
  await new Promise((resolve) => {
    process.stdin.once('close', resolve).once('end', resolve);
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, resolve);
  });
  await Promise.all([server.close(), tools.close()]);
  return 0;
}
