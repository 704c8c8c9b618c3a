/** What the model is told to do after the rules have refused a call. */
import { printable } from '../../base/violation-text.js';
import type { ToolSession } from '../session.js';
import { MAX_OFFERED } from '../shell/findings.js';
import { namesIn, parse } from './patch.js';

const NO_RETRY = "This is the sandbox's policy: trying again or another way will fail too.";

/** `args` are the call's checked arguments. Only a file tool's name any paths. */
export async function adviseAfterRefusal(
  session: ToolSession,
  list: 'read' | 'write',
  args: { filePath?: string; path?: string; patchText?: string },
): Promise<string> {
  const { sandbox, sessionId } = session;
  const names = args.patchText
    ? namesIn(parse(args.patchText))
    : [args.filePath ?? args.path ?? []].flat();
  if (!sandbox.onAsk || names.length === 0) return NO_RETRY;
  const paths = names.map((name) => session.locate(name));
  const opened = (await sandbox.grantFor(sessionId, list, paths).catch(() => undefined))?.[list];
  if (!opened) return NO_RETRY;
  const access = { [list]: opened.slice(0, MAX_OFFERED), reason: 'why you need it' };
  return printable(
    `If the work needs it, ask the user: call bash with ${JSON.stringify({ command: 'exit 0', access })}. After a yes, make this call again.`,
  );
}
