import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { cleanArguments, findPlaces, type Layer } from '../addon/cache-layers.js';
import { findHelper } from '../addon/loader.js';
import { messageOf, SandboxError, SandboxErrorCode } from '../base/errors.js';
import { printable } from '../base/violation-text.js';
import { FLAG, parse, UsageError } from './arguments.js';
import { printJson, say } from './report.js';

const UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

function sizeText(bytes: number): string {
  let unit = 0;
  while (unit < UNITS.length - 1 && bytes / 1000 ** unit >= 999.5) unit++;
  return `${Number((bytes / 1000 ** unit).toPrecision(3))} ${UNITS[unit]}`;
}

/** Marks that reorder or break a line could make a path seem to be another. */
function pathText(text: string): string {
  const escaped = (mark: string) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return printable(text).replace(/[\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, escaped);
}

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
      // Swedish writes a local time as ISO 8601 does.
      layer.lastUsed > 0 ? new Date(layer.lastUsed).toLocaleString('sv').slice(0, 16) : 'unknown',
      layer.inUse ? 'in use' : unused,
      pathText(layer.workspace ?? `unknown (${folderOf(layer)})`),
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

export async function clean(args: string[]): Promise<number> {
  const { values, positionals } = parse(args, { 'dry-run': FLAG, json: FLAG });
  if (positionals.length > 0) throw new UsageError('clean takes only options.');
  const dryRun = values['dry-run'] ?? false;
  const layers = await cleanLayers(dryRun);
  const unused = layers.filter((layer) => !layer.inUse);
  const stuck = dryRun ? [] : unused.filter((layer) => !layer.removed);
  const freedBytes = sum(unused.filter((layer) => layer.removed));
  if (values.json) {
    printJson({ layers, unusedBytes: sum(unused), freedBytes });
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
          `could not remove all of ${pathText(name)} in ${pathText(root)}. ` +
          'Check that its files are yours, and that no program has them open.',
      ),
    );
  }
  return stuck.length > 0 ? 1 : 0;
}
