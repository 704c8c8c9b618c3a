import { patchHeader } from '../base/patch-header.js';
import type { FileDiff } from '../base/undo-types.js';
import { parse, UsageError } from './arguments.js';
import { chooseCheckpoint, openStore, STORE_OPTIONS, titleOf } from './checkpoints.js';
import { printJson, say } from './report.js';
import { blockText, pathWriter, timeText } from './text.js';

/** Off a terminal the hunks stay exact, so that `patch` can apply them. */
function textOf(change: FileDiff, name: string): string {
  const hunks = change.patch?.slice(patchHeader(change.path, change.path).length) ?? '';
  const summary = `${change.kind} ${name}\n`;
  if (hunks === '') return summary;
  const from = change.kind === 'created' ? '/dev/null' : name;
  const to = change.kind === 'deleted' ? '/dev/null' : name;
  return `${summary}--- ${from}\n+++ ${to}\n${process.stdout.isTTY ? blockText(hunks) : hunks}`;
}

export async function diff(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, STORE_OPTIONS);
  if (positionals.length > 1) throw new UsageError('write it as: qiming-sandbox diff [ID]');
  const sandbox = openStore(values);
  const checkpoint = await chooseCheckpoint(sandbox, positionals[0], values.workspace);
  const changes = await sandbox.diff(checkpoint.id);
  if (values.json) {
    printJson({ id: checkpoint.id, changes });
    return 0;
  }
  say([`checkpoint ${checkpoint.id}, ${timeText(checkpoint.time)}: ${titleOf(checkpoint)}`]);
  const nameOf = pathWriter();
  for (const change of changes) process.stdout.write(textOf(change, nameOf(change.path)));
  return 0;
}
