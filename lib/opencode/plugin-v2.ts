/** The plugin for OpenCode 2. If its setup throws, the lock stays and OpenCode's tools are denied. */
import { z } from 'zod';
import { SCHEMAS } from '../tools/schemas.js';
import type { PluginOptions } from './plugin.js';
import { ALL_LOCKS } from './protocol.js';
import type { Agent, Context, ToolContext, ToolEditor } from './v2-types.js';
import { type CallContext, dataUrlOf, TOOLS, Worker } from './worker-client.js';

/** OpenCode 2's names for tools, and for the actions in its permission rules. */
const NAMES: Record<string, string> = { bash: 'shell', apply_patch: 'patch' };
const ACTIONS: Record<string, string> = { bash: 'shell', list: 'read' };
/** A tool is hidden from an agent that is denied its action, which is its name by default. */
const EDITING = ['write', 'multiedit', 'apply_patch'];

/** The names and namespaces of OpenCode's other tools that read or write files. */
const UNCONFINED = /^(experimental_image_generate|browser(\..*)?)$/;
/** The rest of its `opencode` namespace can run commands, or move the session to another folder. */
const HARMLESS = /^(session_rename|models|worktree_list|(list|read)_mcp_resources?)$/;

const isLock = ({ action }: Agent['permissions'][number]) => ALL_LOCKS.includes(action);

function toCallContext(app: Context, call: ToolContext): CallContext {
  const { sessionID, agent, messageID, id, signal } = call;
  return {
    sessionID,
    abort: signal,
    ask: ({ permission, patterns, always, metadata }) =>
      app.permission.assert({
        action: ACTIONS[permission] ?? permission,
        resources: patterns,
        save: always,
        metadata,
        sessionID,
        agent,
        source: { type: 'tool', messageID, id },
      }),
  };
}

function replaceTools(editor: ToolEditor, app: Context, worker: Worker): void {
  for (const { id, name, options } of editor.list()) {
    if (
      options?.namespace === 'opencode'
        ? !HARMLESS.test(name)
        : UNCONFINED.test(options?.namespace ?? name)
    )
      editor.remove(id);
  }
  for (const { name, description, args } of TOOLS) {
    const { $schema: _, ...input } = z.toJSONSchema(z.object(args));
    editor.remove(NAMES[name] ?? name);
    editor.add({
      name: NAMES[name] ?? name,
      description,
      input,
      options: { codemode: false, ...(EDITING.includes(name) && { permission: 'edit' }) },
      async execute(given: unknown, call: ToolContext) {
        const {
          output,
          images = [],
          metadata,
        } = await worker.call(name, given, toCallContext(app, call));
        const files = images.map((it) => ({ type: 'file', mime: it.mimeType, uri: dataUrlOf(it) }));
        return { content: [{ type: 'text', text: output }, ...files], metadata };
      },
    });
  }
}

/**
 * Returns a function that takes the lock out of each agent's rules. Transforms run in the order in
 * which they were added, and OpenCode adds its config's after every plugin's setup.
 */
function unlocker({ agent }: Context): () => Promise<void> {
  let current: Awaited<ReturnType<typeof agent.transform>> | undefined;
  return async () => {
    if (!(await agent.list()).data.some(({ permissions }) => permissions.some(isLock))) return;
    const added = await agent.transform((editor) => {
      for (const { id } of editor.list()) {
        editor.update(id, (it) => {
          it.permissions = it.permissions.filter((rule) => !isLock(rule));
        });
      }
    });
    const earlier = current;
    current = added;
    await earlier?.dispose();
  };
}

async function closeDeletedSessions(app: Context, worker: Worker, signal: AbortSignal) {
  for await (const { type, data } of app.event.subscribe({ types: ['session.deleted'], signal })) {
    if (type === 'session.deleted') await worker.closeSession(data.sessionID);
  }
}

async function setup(app: Context, options: PluginOptions) {
  const version = app.app?.version;
  if (!/^2\./.test(version) || typeof app.permission?.assert !== 'function') {
    throw new Error(
      `qiming-sandbox does not know OpenCode ${version}, so its tools stay denied. Update both, or run "qiming-sandbox opencode uninstall".`,
    );
  }
  const { directory, project } = app.location;
  const worker = new Worker(options.node ?? 'node', { directory, worktree: project.directory });
  await app.tool.transform((editor) => replaceTools(editor, app, worker));
  const unlock = unlocker(app);
  await app.session.hook('prompt', unlock);
  await app.session.hook('context', async ({ system, tools }) => {
    await unlock();
    // OpenCode's own hook has just put in the description of its own shell.
    if (tools.shell) tools.shell.description = SCHEMAS.bash.description;
    const text = `${await worker.describe()}\n- The tool that other texts call bash is named shell.`;
    system.push({ type: 'text', text });
  });
  const ended = new AbortController();
  // Without these events a session's sandbox only lasts longer, until OpenCode ends.
  closeDeletedSessions(app, worker, ended.signal).catch(() => {});
  return () => {
    ended.abort();
    worker.end();
  };
}

export function definePlugin(options: PluginOptions = {}) {
  return { id: 'qiming-sandbox', setup: (app: Context) => setup(app, options) };
}
