/** What `history`, `diff` and `undo` share: which checkpoint is meant, and how it is named. */
import { statSync } from 'node:fs';
import path from 'node:path';
import { startOf } from '../base/command-text.js';
import { SandboxError, SandboxErrorCode } from '../base/errors.js';
import { absolutePath, realPath } from '../base/host.js';
import type { Checkpoint } from '../base/undo-types.js';
import { QimingSandbox } from '../core/sandbox.js';
import { FLAG, TEXT } from './arguments.js';
import { findSettings } from './stored.js';
import { lineText } from './text.js';

export const STORE_OPTIONS = {
  workspace: TEXT,
  settings: TEXT,
  'no-settings': FLAG,
  json: FLAG,
} as const;

const SHORTEST_PREFIX = 4;
const PAGE = 100;
const MAX_TITLE = 200;

const notFound = (message: string) => new SandboxError(SandboxErrorCode.INVALID_CONFIG, message);

export function openStore(choice: Parameters<typeof findSettings>[0]): QimingSandbox {
  return new QimingSandbox({ settings: findSettings(choice) });
}

/** The named workspace, or else the nearest folder from the current one up that has checkpoints. */
export async function currentWorkspace(sandbox: QimingSandbox, named?: string): Promise<string> {
  if (named !== undefined) return absolutePath(named);
  const here = realPath(process.cwd());
  for (let workspace = here; ; workspace = path.dirname(workspace)) {
    if ((await sandbox.listCheckpoints({ workspace, limit: 1 })).length > 0) return workspace;
    if (workspace === path.dirname(workspace)) return here;
  }
}

/** Newest first. */
async function* checkpointsOf(sandbox: QimingSandbox, workspace?: string) {
  let page: Checkpoint[] = [];
  do {
    page = await sandbox.listCheckpoints({ workspace, limit: PAGE, before: page.at(-1)?.id });
    yield* page;
  } while (page.length === PAGE);
}

/** `typed` is an id or the start of one, from any workspace. */
export async function findById(sandbox: QimingSandbox, typed: string): Promise<Checkpoint> {
  const start = typed.normalize('NFKC').trim().toLowerCase();
  const found: Checkpoint[] = [];
  for await (const checkpoint of start.length < SHORTEST_PREFIX ? [] : checkpointsOf(sandbox)) {
    if (checkpoint.id === start) return checkpoint;
    if (checkpoint.id.startsWith(start) && found.push(checkpoint) > 1) {
      const ids = found.map(({ id }) => id).join(' and ');
      throw notFound(`"${typed}" is the start of ${ids}. Give more of the id.`);
    }
  }
  if (found.length === 1) return found[0];
  const advice = statSync(typed, { throwIfNoEntry: false })
    ? 'The id comes first, before any path.'
    : start.length < SHORTEST_PREFIX
      ? `Give at least ${SHORTEST_PREFIX} characters of an id.`
      : 'It may have been removed for its age or for the size of the store.';
  const list = '"qiming-sandbox history" lists those that are kept.';
  throw notFound(`there is no checkpoint "${typed}". ${advice} ${list}`);
}

export function noneKeptIn(workspace: string): string {
  return `there is no checkpoint for ${lineText(workspace)}. "qiming-sandbox history --all" lists those of every workspace.`;
}

/** The checkpoint with this id, or with none the workspace's latest that is not a mark. */
export async function chooseCheckpoint(
  sandbox: QimingSandbox,
  id: string | undefined,
  named: string | undefined,
): Promise<Checkpoint> {
  if (id !== undefined) return findById(sandbox, id);
  const workspace = await currentWorkspace(sandbox, named);
  for await (const checkpoint of checkpointsOf(sandbox, workspace)) {
    if (checkpoint.kind !== 'mark') return checkpoint;
  }
  throw notFound(noneKeptIn(workspace));
}

/** What made the checkpoint, on one line. */
export function titleOf({ kind, command, label }: Checkpoint): string {
  const whole = command ?? `[${kind === 'mark' ? `mark ${label ?? ''}`.trim() : label}]`;
  const start = startOf(whole, MAX_TITLE);
  return lineText(start === whole ? whole : `${start}...`);
}
