import type { Checkpoint } from '../base/undo-types.js';
import { FLAG, parse, parseNumber, TEXT, UsageError } from './arguments.js';
import {
  currentWorkspace,
  findById,
  noneKeptIn,
  openStore,
  STORE_OPTIONS,
  titleOf,
} from './checkpoints.js';
import { printJson, say } from './report.js';
import { lineText, printLines, timeText } from './text.js';

const OPTIONS = { ...STORE_OPTIONS, all: FLAG, session: TEXT, limit: TEXT, before: TEXT } as const;
const DEFAULT_LIMIT = 50;

/** A line names the workspace wherever it changes. */
function printTable(checkpoints: Checkpoint[]): void {
  const row = (id: string, time: string, paths: string, title: string) =>
    `${id.padEnd(checkpoints[0].id.length)}  ${time.padEnd(19)}  ${paths.padStart(6)}  ${title}`;
  const rows = checkpoints.flatMap((checkpoint, index) => {
    const { id, time, files, complete, workspace } = checkpoint;
    const line = row(id, timeText(time), `${complete ? '' : '*'}${files}`, titleOf(checkpoint));
    if (workspace === checkpoints[index - 1]?.workspace) return [line];
    return [`In ${lineText(workspace) || 'no workspace'}:`, line];
  });
  printLines([row('ID', 'TIME', 'PATHS', 'COMMAND'), ...rows]);
  if (checkpoints.some(({ complete }) => !complete)) {
    printLines(['* Some old versions were not kept, so it cannot be wholly undone.']);
  }
}

export async function history(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, OPTIONS);
  if (positionals.length > 0) throw new UsageError('history takes only options.');
  if (values.all && values.workspace !== undefined) {
    throw new UsageError('give --workspace or --all, not both.');
  }
  const sandbox = openStore(values);
  const workspace = values.all ? undefined : await currentWorkspace(sandbox, values.workspace);
  const filter = { workspace, sessionId: values.session };
  const limit = parseNumber('limit', values.limit) ?? DEFAULT_LIMIT;
  const before = values.before && (await findById(sandbox, values.before)).id;
  const checkpoints = await sandbox.listCheckpoints({ ...filter, limit, before });
  const last = checkpoints[limit - 1]?.id;
  const older = last ? await sandbox.listCheckpoints({ ...filter, limit: 1, before: last }) : [];
  const next = older.length > 0 ? last : undefined;
  if (values.json) {
    printJson({ checkpoints, next });
    return 0;
  }
  if (checkpoints.length > 0) printTable(checkpoints);
  else if (workspace && !before && values.session === undefined) say([noneKeptIn(workspace)]);
  else say(['no checkpoints.']);
  if (next) say([`for older checkpoints, add --before ${next}`]);
  if (sandbox.settings?.getConfig().undo?.enabled === false) {
    say(['undo is off. Turn it on with: qiming-sandbox config set undo.enabled on']);
  }
  return 0;
}
