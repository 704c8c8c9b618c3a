import { lstatSync } from 'node:fs';
import { absolutePath } from '../base/host.js';
import type { UndoResult } from '../base/undo-types.js';
import { SKIP_REASONS } from '../base/violation-text.js';
import type { QimingSandbox } from '../core/sandbox.js';
import { FLAG, parse } from './arguments.js';
import { chooseCheckpoint, openStore, STORE_OPTIONS, titleOf } from './checkpoints.js';
import { printJson } from './report.js';
import { countText, lineText, pathWriter, printLines, timeText } from './text.js';

const OPTIONS = { ...STORE_OPTIONS, force: FLAG, 'dry-run': FLAG } as const;

type PathTest = (path: string) => boolean;

function isGone(path: string): boolean {
  try {
    return !lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    return Object(error).code === 'ENOTDIR';
  }
}

/** Tells the paths that did not exist before the checkpoint, by the first change of each. */
async function createdBy(sandbox: QimingSandbox, id: string): Promise<PathTest> {
  const first = new Map((await sandbox.diff(id)).reverse().map(({ path, kind }) => [path, kind]));
  return (path) => first.get(path) === 'created';
}

/** What was skipped comes last, where a long list does not hide it. */
function outcomeLines(
  { restored, skipped }: UndoResult,
  removes: PathTest,
  dryRun: boolean,
): string[] {
  const nameOf = pathWriter();
  const [restore, remove, skip] = dryRun
    ? ['would restore', 'would remove ', 'would skip   ']
    : ['restored', 'removed ', 'skipped '];
  const total = countText(restored.length, 'path');
  const rest = skipped.length > 0 ? ` and ${skip.trim()} ${skipped.length}` : '';
  return [
    ...restored.map((path) => `  ${removes(path) ? remove : restore}  ${nameOf(path)}`),
    ...skipped.map(({ path, reason }) => `  ${skip}  ${nameOf(path)}: ${SKIP_REASONS[reason]}`),
    dryRun ? `Nothing was changed. It would restore ${total}${rest}.` : `Restored ${total}${rest}.`,
  ];
}

export async function undo(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, OPTIONS);
  const [typed, ...named] = positionals;
  // By the time of a second call, the latest checkpoint may be another.
  const dryRun = typed === undefined || (values['dry-run'] ?? false);
  const paths = named.length > 0 ? named.map(absolutePath) : undefined;
  const sandbox = openStore(values);
  const checkpoint = await chooseCheckpoint(sandbox, typed, values.workspace);
  const { id, time, workspace, complete } = checkpoint;
  const result = await sandbox.undo(id, { paths, force: values.force, dryRun });
  const { restored, skipped } = result;
  const idle = restored.length + skipped.length === 0;
  const code = skipped.length > 0 || (paths ? idle : !complete) ? 1 : 0;
  if (values.json) {
    printJson({ id, dryRun, complete, ...result });
    return code;
  }
  const lines = [
    `Checkpoint ${id}, ${timeText(time)}, in ${lineText(workspace) || 'no workspace'}`,
    `  ${titleOf(checkpoint)}`,
    '',
  ];
  const advice: string[] = [];
  if (idle) {
    const where = paths ? ` at these paths. "qiming-sandbox diff ${id}" lists its own` : '';
    advice.push(`There is nothing to restore${where}.`);
  }
  if (!complete)
    advice.push('This checkpoint lacks some old versions, so it is not wholly undone.');
  if (skipped.some(({ reason }) => reason === 'changed-since')) {
    advice.push('To restore also what has changed since, add --force.');
  }
  if (dryRun && restored.length > 0) {
    const same = typed === undefined && (values.settings !== undefined || values['no-settings']);
    const command = `qiming-sandbox undo ${id}${values.force ? ' --force' : ''}`;
    advice.push(
      typed === undefined
        ? `To go on${same ? ', with the same settings' : ''}: ${command}`
        : 'To go on, leave out --dry-run.',
    );
  }
  if (result.checkpoint) advice.push(`To undo this undo: qiming-sandbox undo ${result.checkpoint}`);
  if (typed === undefined && checkpoint.kind === 'undo') {
    advice.push('This checkpoint is itself an undo. "qiming-sandbox history" lists earlier ones.');
  }
  const removes = dryRun ? await createdBy(sandbox, id) : isGone;
  printLines([...lines, ...(idle ? [] : outcomeLines(result, removes, dryRun)), ...advice]);
  return code;
}
