import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { cleanArguments, findPlaces, type Layer } from '../addon/cache-layers.js';
import { findHelper } from '../addon/loader.js';
import { messageOf, SandboxError, SandboxErrorCode } from '../base/errors.js';
import { QimingSandbox } from '../core/sandbox.js';
import { FLAG, parse, TEXT, UsageError } from './arguments.js';
import { printJson, say } from './report.js';
import { countText, lineText, printLines, sizeText, timeText } from './text.js';

const OPTIONS = { 'dry-run': FLAG, checkpoints: FLAG, workspace: TEXT, json: FLAG } as const;

const folderOf = ({ root, name }: Layer): string => path.join(root, name);
const sum = (layers: Layer[]): number => layers.reduce((total, { bytes }) => total + bytes, 0);

function printLayers(layers: Layer[], dryRun: boolean): void {
  const row = (size: string, time: string, state: string, workspace: string) =>
    process.stdout.write(
      `${size.padStart(9)}  ${time.padEnd(16)}  ${state.padEnd(9)}  ${workspace}\n`,
    );
  row('SIZE', 'LAST USED', 'STATE', 'WORKSPACE');
  for (const layer of layers) {
    const unused = dryRun ? 'unused' : layer.removed ? 'freed' : 'not freed';
    row(
      `${layer.partlyMeasured ? '>' : ''}${sizeText(layer.bytes)}`,
      layer.lastUsed > 0 ? timeText(layer.lastUsed).slice(0, 16) : 'unknown',
      layer.inUse ? 'in use' : unused,
      lineText(layer.workspace ?? `unknown (${folderOf(layer)})`),
    );
  }
}

/** Newest first. */
async function cleanLayers(dryRun: boolean): Promise<Layer[]> {
  const helper = findHelper();
  const args = cleanArguments({ ...findPlaces(), unusedSeconds: 0, totalBytes: 0, dryRun });
  try {
    const options = { maxBuffer: Number.POSITIVE_INFINITY, windowsHide: true };
    const { stdout } = await promisify(execFile)(helper, args, options);
    return (JSON.parse(stdout) as Layer[]).reverse();
  } catch (cause) {
    const detail = (cause as { stderr?: string }).stderr?.trim() || messageOf(cause);
    const message = `the cache layers could not be listed: ${detail}`;
    throw new SandboxError(SandboxErrorCode.EXECUTION_FAILED, message, { cause });
  }
}

/** Deletes checkpoints, and no cache. */
async function cleanCheckpoints(workspace: string | undefined, dryRun: boolean, json = false) {
  const sandbox = new QimingSandbox();
  const before = await sandbox.getUndoUsage();
  if (!dryRun) await sandbox.removeCheckpoints({ workspace });
  const undo = await sandbox.getUndoUsage();
  const freedBytes = Math.max(0, before.bytes - undo.bytes);
  const chosen =
    workspace === undefined
      ? undo.checkpoints
      : (await sandbox.listCheckpoints({ workspace, limit: 10_000 })).length;
  const gone = countText(Math.max(0, before.checkpoints - undo.checkpoints), 'checkpoint');
  const kept = chosen > 0 ? ` ${chosen} could not go, as when a command is still running.` : '';
  if (json) printJson({ undo, freedBytes });
  else if (dryRun) printLines([`Would delete ${countText(chosen, 'checkpoint')}.`]);
  else printLines([`Deleted ${gone} and freed ${sizeText(freedBytes)}.${kept}`]);
}

export async function clean(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, OPTIONS);
  if (positionals.length > 0) throw new UsageError('clean takes only options.');
  const dryRun = values['dry-run'] ?? false;
  if (values.checkpoints) {
    await cleanCheckpoints(values.workspace, dryRun, values.json);
    return 0;
  }
  if (values.workspace !== undefined) throw new UsageError('--workspace needs --checkpoints.');
  const layers = await cleanLayers(dryRun);
  const unused = layers.filter((layer) => !layer.inUse);
  const stuck = dryRun ? [] : unused.filter((layer) => !layer.removed);
  const freedBytes = sum(unused.filter((layer) => layer.removed));
  const undo = await new QimingSandbox().getUndoUsage().catch((error) => {
    say([`the undo store could not be measured: ${lineText(messageOf(error))}`]);
    return undefined;
  });
  if (values.json) {
    printJson({ layers, unusedBytes: sum(unused), freedBytes, undo });
  } else if (layers.length === 0) {
    process.stdout.write('There are no cache layers.\n');
  } else {
    printLayers(layers, dryRun);
    const total = dryRun ? `Would free ${sizeText(sum(unused))}` : `Freed ${sizeText(freedBytes)}`;
    const kept =
      unused.length < layers.length ? ' A layer in use stays until its session ends.' : '';
    process.stdout.write(`${total}.${kept}\n`);
    say(
      stuck.map(
        ({ root, name }) =>
          `could not remove all of ${lineText(name)} in ${lineText(root)}. ` +
          'Check that its files are yours, and that no program has them open.',
      ),
    );
  }
  if (!values.json && undo && undo.bytes > 0) {
    const held = `${countText(undo.checkpoints, 'checkpoint')} in ${sizeText(undo.bytes)}`;
    printLines([`Undo keeps ${held}. To delete them: qiming-sandbox clean --checkpoints`]);
  }
  return stuck.length > 0 ? 1 : 0;
}
