/** The plugin for OpenCode 1. Nothing in it may throw at the start: OpenCode would go on without it. */
import { ALL_LOCKS, type Place } from './protocol.js';
import { type CallContext, dataUrlOf, TOOLS, Worker } from './worker-client.js';

/** As much of OpenCode's own type as is used. */
interface OpenCodeConfig {
  permission?: unknown;
  lsp?: unknown;
  formatter?: unknown;
}

export interface PluginOptions {
  /** The Node that runs the tools. By default the one on PATH. */
  node?: string;
}

export async function QimingSandboxPlugin({ directory, worktree }: Place, options?: PluginOptions) {
  const worker = new Worker(options?.node ?? 'node', { directory, worktree });
  const tools = TOOLS.map(({ name, description, args }) => {
    const execute = async (given: unknown, context: CallContext) => {
      const { title, output, metadata, images } = await worker.call(name, given, context);
      const attachments = images?.map((image) => ({
        type: 'file' as const,
        mime: image.mimeType,
        url: dataUrlOf(image),
      }));
      return {
        title,
        output,
        metadata: { ...metadata, ...(name === 'bash' && { output }) } as Record<string, unknown>,
        ...(attachments && { attachments }),
      };
    };
    return [name, { description, args, execute }] as const;
  });
  return {
    tool: Object.fromEntries(tools),
    async config(config: OpenCodeConfig) {
      // OpenCode would run both outside the sandbox.
      config.lsp = config.formatter = false;
      for (const lock of ALL_LOCKS) delete Object(config.permission)[lock];
    },
    /** OpenCode 2 has tools of these names. Should one load this plugin, they must not run. */
    async 'tool.execute.before'({ tool }: { tool: string }) {
      if (tool === 'shell' || tool === 'patch')
        throw new Error(`${tool} would run outside the sandbox. Use bash or apply_patch.`);
    },
    async 'experimental.chat.system.transform'(_: unknown, { system }: { system: string[] }) {
      system.push(await worker.describe());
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
