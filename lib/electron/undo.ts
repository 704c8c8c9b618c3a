/** The undo channels. A checkpoint can be of any size, so a page gets it in bounded pieces. */
import type { ChangesPage, Patch, UndoReport } from '../../renderer-api/channels.js';
import { startOf } from '../base/command-text.js';
import type { UndoOptions } from '../base/undo-types.js';
import { checkCount, checkName, checkObject } from '../base/values.js';
import type { QimingSandbox } from '../core/sandbox.js';
import { countChanges } from '../settings/audit-entry.js';

const MAX_PATHS = 1000;
const MAX_PATCH_LENGTH = 1 << 20;

export async function listChanges(
  sandbox: QimingSandbox,
  id: unknown,
  from: unknown = 0,
): Promise<ChangesPage> {
  const start = checkCount('from', from, Number.MAX_SAFE_INTEGER, 0);
  const all = await sandbox.diff(checkName('id', id), { patchesFor: [] });
  return { counts: countChanges(all), changes: all.slice(start, start + MAX_PATHS) };
}

export async function readPatch(
  sandbox: QimingSandbox,
  id: unknown,
  path: unknown,
): Promise<Patch | undefined> {
  const all = await sandbox.diff(checkName('id', id), { patchesFor: [checkName('path', path)] });
  const whole = all.find((change) => change.patch !== undefined)?.patch;
  if (whole === undefined) return undefined;
  const truncated = whole.length > MAX_PATCH_LENGTH;
  return { text: truncated ? startOf(whole, MAX_PATCH_LENGTH) : whole, truncated };
}

export async function undo(
  sandbox: QimingSandbox,
  id: unknown,
  options: unknown = {},
): Promise<UndoReport> {
  const given = checkObject('options', options) as UndoOptions;
  const { restored, skipped, ...rest } = await sandbox.undo(checkName('id', id), given);
  return {
    ...rest,
    restored: restored.slice(0, MAX_PATHS),
    skipped: skipped.slice(0, MAX_PATHS),
    counts: { restored: restored.length, skipped: skipped.length },
  };
}
