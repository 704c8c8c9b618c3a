/** The refusal of a call by the rules, and what the model is told to do next. */
import { SandboxError, SandboxErrorCode } from '../../base/errors.js';
import { printable } from '../../base/violation-text.js';
import { grantFor } from '../../core/hints/grants.js';
import type { ToolSession } from '../session.js';
import { MAX_OFFERED } from '../shell/findings.js';
import { namesIn, parse } from './patch.js';

const NO_RETRY = "This is the sandbox's policy: trying again or another way will fail too.";

type List = 'read' | 'write';

/** Those of a call's checked arguments that name paths. */
interface Arguments {
  filePath?: string;
  path?: string;
  patchText?: string;
  workdir?: string;
}

function pathsIn(
  session: ToolSession,
  { filePath, path, patchText, workdir }: Arguments,
): string[] {
  const names = patchText ? namesIn(parse(patchText)) : [filePath ?? path ?? workdir ?? []].flat();
  return names.map((name) => session.locate(name));
}

/** Comes before the tool follows any symlink, which would tell what a hidden folder holds. */
export async function refuseHidden(
  session: ToolSession,
  list: List,
  args: Arguments,
): Promise<void> {
  const place = await session.firstHidden(pathsIn(session, args));
  if (!place) return;
  const message = `${list} refused: ${place.path} (${place[list].rule})`;
  throw new SandboxError(SandboxErrorCode.PERMISSION_DENIED, message);
}

async function pathsToAskFor(session: ToolSession, list: List, args: Arguments) {
  const { sandbox, sessionId } = session;
  const paths = pathsIn(session, args);
  if (!sandbox.onAsk || paths.length === 0) return undefined;
  return (await grantFor(sandbox.rulesOf(sessionId), list, paths))?.[list];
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
