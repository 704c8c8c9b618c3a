/** What the model is told to do after the rules have refused a call. */
import { printable } from '../../base/violation-text.js';
import type { ToolSession } from '../session.js';
import { MAX_OFFERED } from '../shell/findings.js';
import { namesIn, parse } from './patch.js';

const NO_RETRY = "This is the sandbox's policy: trying again or another way will fail too.";

type List = 'read' | 'write';

/** A call's checked arguments. Only those of a file tool name any paths. */
interface Arguments {
  filePath?: string;
  path?: string;
  patchText?: string;
}

async function pathsToAskFor(session: ToolSession, list: List, args: Arguments) {
  const { sandbox, sessionId } = session;
  const names = args.patchText
    ? namesIn(parse(args.patchText))
    : [args.filePath ?? args.path ?? []].flat();
  if (!sandbox.onAsk || names.length === 0) return undefined;
  const paths = names.map((name) => session.locate(name));
  return (await sandbox.grantFor(sessionId, list, paths))?.[list];
}

export async function adviseAfterRefusal(
  session: ToolSession,
  list: List,
  args: Arguments,
): Promise<string> {
  const opened = await pathsToAskFor(session, list, args).catch(() => undefined);
  if (!opened) return NO_RETRY;
  const access = { [list]: opened.slice(0, MAX_OFFERED), reason: 'why you need it' };
  return printable(
    `If the work needs it, ask the user: call bash with ${JSON.stringify({ command: 'exit 0', access })}. After a yes, make this call again.`,
  );
}
