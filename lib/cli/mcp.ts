/** The agent tools as an MCP server on stdio. */
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { absolutePath, isInside, realPath } from '../base/host.js';
import { QimingSandbox } from '../core/sandbox.js';
import { createServer } from '../tools/mcp/server.js';
import { describeSandbox } from '../tools/prompt.js';
import { createTools } from '../tools/toolset.js';
import {
  BACKEND_OPTIONS,
  FLAG,
  LIST,
  POLICY_OPTIONS,
  parse,
  toBackend,
  toConfig,
  toWorkspace,
  UsageError,
} from './arguments.js';
import { toSecrets } from './secrets.js';
import { findSettings } from './stored.js';

export async function mcp(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, {
    ...POLICY_OPTIONS,
    ...BACKEND_OPTIONS,
    secret: LIST,
    undo: FLAG,
    remember: FLAG,
    'no-lsp': FLAG,
    'no-format': FLAG,
    'no-login-path': FLAG,
  });
  if (positionals.length > 0) throw new UsageError('mcp takes only options.');
  const secrets = toSecrets(values.secret);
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
    await sandbox.initialize({ ...config, secrets });
    applied = JSON.stringify(config);
  };
  const tools = createTools({
    workspace: named,
    sandbox,
    undo: values.undo,
    shell: { remember: values.remember },
    lsp: { enabled: values['no-lsp'] ? false : undefined },
    format: values['no-format'] ? false : undefined,
  });
  await refresh();
  await tools.open();
  const describe = () =>
    describeSandbox(
      workspace,
      { ...currentConfig(), secrets },
      sandbox.settings?.getConfig(),
      sandbox.mountPath,
    );
  const server = serveStdio(({ era }) =>
    createServer({ era, tools, sandbox, instructions: describe(), refresh }),
  );
  await new Promise((resolve) => {
    process.stdin.once('close', resolve).once('end', resolve);
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, resolve);
  });
  await Promise.all([server.close(), tools.close()]);
  return 0;
}
