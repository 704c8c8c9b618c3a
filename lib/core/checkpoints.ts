/** The arguments and answers of the undo methods. native/undo/ does the work. */

import type { Call, KeptChange, Origin } from '../addon/binding.js';
import type { CallAnswer } from '../backends/backend.js';
import { startOf } from '../base/command-text.js';
import { invalid } from '../base/errors.js';
import { patchHeader } from '../base/patch-header.js';
import type { FileDiff } from '../base/undo-types.js';
import {
  checkBoolean,
  checkCount,
  checkName,
  checkObject,
  checkPath,
  checkText,
  optional,
} from '../base/values.js';
import { checkPaths } from './options.js';

const DEFAULT_LISTED = 1000;
const MAX_LISTED = 10_000;
/** Keeps an origin within QS_MOST_ORIGIN_BYTES, even if each character is escaped. */
const MAX_ORIGIN_TEXT = 2000;
/** For one file's patch, and for all of them. */
const FILE_DIFF_MS = 1000;
const WHOLE_DIFF_MS = 10_000;

const checkId = (place: string, id: unknown): string =>
  checkName(place, id).normalize('NFKC').trim().toLowerCase();

/** Ids sort by time, so any will do, also one whose checkpoint has gone. */
function checkPlaceInList(place: string, given: unknown): string {
  const id = checkId(place, given);
  if (/^[0-9a-z]{14}$/.test(id)) return id;
  throw invalid(place, 'must be the id of a checkpoint, as listCheckpoints() gives it.');
}

export function originOf(
  instance: string,
  sessionId: string,
  key: 'command' | 'label',
  text: string | undefined,
): Origin {
  return {
    instance,
    sessionId: startOf(sessionId, MAX_ORIGIN_TEXT),
    [key]: text && startOf(text, MAX_ORIGIN_TEXT),
  };
}

export function listCall(filter: unknown = {}): Call {
  const given = checkObject('filter', filter, ['workspace', 'sessionId', 'limit', 'before']);
  return {
    call: 'listCheckpoints',
    folder: optional('workspace', given.workspace, checkPath),
    sessionId: optional('sessionId', given.sessionId, (place, id) =>
      startOf(checkText(place, id), MAX_ORIGIN_TEXT),
    ),
    limit: checkCount('limit', given.limit ?? DEFAULT_LISTED, MAX_LISTED),
    before: optional('before', given.before, checkPlaceInList),
  };
}

export function removeCall(filter: unknown = {}): Call {
  const { workspace } = checkObject('filter', filter, ['workspace']);
  return { call: 'removeCheckpoints', folder: optional('workspace', workspace, checkPath) };
}

export function diffCall(id: unknown): Call {
  return { call: 'diff', id: checkId('id', id) };
}

/** Undefined stands for all. */
export function wantedPatches(options: unknown = {}): Set<string> | undefined {
  const { patchesFor } = checkObject('options', options, ['patchesFor']);
  return optional('patchesFor', patchesFor, (place, paths) => new Set(checkPaths(place, paths)));
}

export function undoCall(id: unknown, options: unknown = {}): Call {
  const given = checkObject('options', options, ['paths', 'force', 'dryRun']);
  return {
    call: 'undo',
    id: checkId('id', id),
    paths: optional('paths', given.paths, checkPaths),
    force: optional('force', given.force, checkBoolean),
    dryRun: optional('dryRun', given.dryRun, checkBoolean),
  };
}

/** Resolves to undefined if the patch takes too long to work out. */
function patchOf(path: string, before: string, after: string): Promise<string | undefined> {
  const { createPatch, OMIT_HEADERS }: typeof import('diff') = require('diff');
  return new Promise((resolve) =>
    createPatch('', before, after, undefined, undefined, {
      headerOptions: OMIT_HEADERS,
      timeout: FILE_DIFF_MS,
      callback: (hunks?: string) =>
        resolve(hunks === undefined ? undefined : patchHeader(path, path) + hunks.trimStart()),
    }),
  );
}

/** Turns the answer to a `diff` call into patches, without holding up the event loop. */
export async function toDiffs(
  { value, data = Buffer.alloc(0) }: CallAnswer,
  wanted?: Set<string>,
): Promise<FileDiff[]> {
  const deadline = performance.now() + WHOLE_DIFF_MS;
  const diffs: FileDiff[] = [];
  for (const { path, kind, texts } of value as KeptChange[]) {
    const patch =
      texts && wanted?.has(path) !== false && performance.now() < deadline
        ? await patchOf(
            path,
            data.toString('utf8', texts[0], texts[1]),
            data.toString('utf8', texts[1], texts[2]),
          )
        : undefined;
    diffs.push(patch === undefined ? { path, kind } : { path, kind, patch });
  }
  return diffs;
}
