/** Reads the two forms of a patch, and applies a file's hunks. */
import { parsePatch, type StructuredPatch } from 'diff';
import { messageOf } from '../../base/errors.js';
import { ToolError } from '../session.js';
import { occurrences, splitsWord } from './sequences.js';

export interface Hunk {
  /** Each starts with " ", "-" or "+". */
  lines: string[];
  /** Where it is: after these lines, at this index, or at the file's end. */
  anchors: string[];
  index?: number;
  atEnd?: boolean;
  /** Whether the file is to end with a line end, where the hunk says. */
  finalNewline?: boolean;
}

/** Without `from` it adds a file, and without `to` it deletes one. */
export interface FilePatch {
  from?: string;
  to?: string;
  hunks: Hunk[];
  mode?: number;
}

const HEADER = /^\*\*\* (Add File|Delete File|Update File|Move to):(.*)$/;
const RANGES = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/;
const NORMALISERS = [
  (line: string) => line,
  (line: string) => line.trimEnd(),
  (line: string) => line.trim(),
];

function parseEnvelope(lines: string[]): FilePatch[] {
  const patches: FilePatch[] = [];
  const end = lines.findLastIndex((line) => line.trim() === '*** End Patch');
  if (end < 0) throw new ToolError('The patch has no "*** End Patch". It may have been cut short.');
  for (const [index, line] of lines.slice(0, end).entries()) {
    const [, kind, given] = HEADER.exec(line) ?? [];
    const patch = patches.at(-1);
    const name = given?.trim();
    const hunk = () => {
      if (patch?.hunks.length === 0) patch.hunks.push({ lines: [], anchors: [] });
      return patch?.hunks.at(-1) as Hunk;
    };
    if (name && kind !== 'Move to') {
      patches.push({
        from: kind === 'Add File' ? undefined : name,
        to: kind === 'Delete File' ? undefined : name,
        hunks: [],
      });
    } else if (name && patch?.from && patch.to) {
      patch.to = name;
    } else if (patch?.to && line.trim() === '*** End of File') {
      hunk().atEnd = true;
    } else if (patch?.from && patch.to && line.startsWith('@@')) {
      if (hunk().lines.length > 0) patch.hunks.push({ lines: [], anchors: [] });
      const anchor = line.replace(RANGES, '@@').slice(2).trim();
      if (anchor) hunk().anchors.push(anchor);
    } else if (patch?.to && (patch.from ? /^([ +-]|$)/ : /^(\+|$)/).test(line)) {
      // An empty line has lost its sign, unless it only parts this hunk from the next.
      const next = lines.slice(index, index + 100).find(Boolean) ?? '';
      if (line || !/^(\*\*\* |@@)/.test(next)) hunk().lines.push(line || (patch.from ? ' ' : '+'));
    } else if (line.trim()) {
      throw new ToolError(
        `Line ${index + 2} of the patch is neither a header nor part of a hunk: ${line.slice(0, 200)}`,
      );
    }
  }
  return patches;
}

/** A hunk ends at `end`. Changes between there and the next header would be dropped unseen. */
function requireNoStray(lines: string[], end: number): void {
  for (let at = end; at < lines.length; at++) {
    if (RANGES.test(lines[at]) || /^diff /.test(lines[at])) return;
    if (lines[at].startsWith('--- ') && lines[at + 1]?.startsWith('+++ ')) return;
    if (!/^[+-]/.test(lines[at])) continue;
    throw new ToolError(
      `Nothing was changed. This line of a hunk lacks its space, "+" or "-": ${lines[end].slice(0, 200)}`,
    );
  }
}

/** Models often miscount a hunk's lines. */
function recounted(lines: string[]): string[] {
  const startsFile = (at: number) =>
    lines[at].startsWith('--- ') &&
    lines[at + 1]?.startsWith('+++ ') &&
    lines[at + 2]?.startsWith('@@');
  return lines.map((line, at) => {
    const ranges = RANGES.exec(line);
    if (!ranges) return line;
    let end = at + 1;
    while (end < lines.length && /^([ +\\-]|$)/.test(lines[end]) && !startsFile(end)) end++;
    requireNoStray(lines, end);
    while (end > at + 1 && !lines[end - 1]) end--;
    const count = (signs: RegExp) => lines.slice(at + 1, end).filter((it) => signs.test(it)).length;
    return `@@ -${ranges[1]},${count(/^([ -]|$)/)} +${ranges[2]},${count(/^([ +]|$)/)} @@`;
  });
}

function fromUnified({ oldFileName, newFileName, hunks, ...git }: StructuredPatch): FilePatch {
  if (git.isBinary || git.isCopy)
    throw new ToolError('A binary patch or a copy cannot be applied. Use bash.');
  if (!oldFileName || !newFileName)
    throw new ToolError('The patch names no file. Give a unified diff, or "*** Begin Patch".');
  const names = [
    git.isCreate ? '/dev/null' : oldFileName,
    git.isDelete ? '/dev/null' : newFileName,
  ];
  const prefixed = names.every(
    (name, i) => name === '/dev/null' || name.startsWith(i ? 'b/' : 'a/'),
  );
  const [from, to] = names.map((name) =>
    name === '/dev/null' ? undefined : name.slice(prefixed ? 2 : 0),
  );
  const toHunk = ({ lines, oldStart }: StructuredPatch['hunks'][number]): Hunk => {
    const signs = lines.flatMap((line, i) => (line.startsWith('\\') ? [lines[i - 1]?.[0]] : []));
    return {
      lines: lines.filter((line) => !line.startsWith('\\')).map((line) => line || ' '),
      anchors: [],
      index: Math.max(0, oldStart - 1),
      finalNewline: signs.length > 0 ? signs.every((sign) => sign === '-') : undefined,
    };
  };
  // `diff -u old new` names two files and moves neither.
  const same = from && to && !prefixed && !git.isRename ? to : undefined;
  const mode = Number.parseInt(git.newMode ?? '', 8) & 0o777 || undefined;
  return { from: same ?? from, to, hunks: hunks.map(toHunk), mode };
}

function parseUnified(lines: string[]): FilePatch[] {
  let parsed: StructuredPatch[];
  try {
    parsed = parsePatch(`${recounted(lines).join('\n')}\n`);
  } catch (error) {
    throw new ToolError(`The patch is not a unified diff: ${messageOf(error)}`);
  }
  return parsed.map(fromUnified);
}

export function parse(text: string): FilePatch[] {
  const lines = text.replace(/^\uFEFF/, '').split(/\r?\n/);
  const begin = lines.findIndex((line) => line.trimEnd() === '*** Begin Patch');
  const patches =
    begin >= 0
      ? parseEnvelope(lines.slice(begin + 1))
      : parseUnified(lines.filter((line) => !line.startsWith('```')));
  if (patches.length === 0) throw new ToolError('The patch changes no file.');
  return patches;
}

export function namesIn(patches: FilePatch[]): string[] {
  return [...new Set(patches.flatMap(({ from, to }) => [from ?? [], to ?? []].flat()))];
}

/** The whole line, or else one that starts with the anchor's whole words. */
function findAnchor(lines: string[], anchor: string, from: number): number {
  const exact = lines.indexOf(anchor, from);
  const starts = (line: string) => line.startsWith(anchor) && !splitsWord(line, anchor.length);
  return exact >= 0 ? exact : lines.findIndex((line, at) => at >= from && starts(line));
}

/** The index at which the hunk's old lines start, at or after `cursor`. */
function locate(views: string[][], hunk: Hunk, cursor: number, drift: number): number {
  const old = hunk.lines.filter((line) => line[0] !== '+').map((line) => line.slice(1));
  const length = views[0].length;
  let from = cursor;
  for (const anchor of hunk.anchors) {
    from = findAnchor(views[2], anchor, from);
    if (from < 0) throw new ToolError(`there is no line "${anchor}"`);
  }
  const stated = hunk.index === undefined ? undefined : hunk.index + drift;
  if (old.length === 0)
    return Math.max(
      cursor,
      Math.min(length, stated ?? (hunk.anchors.length > 0 ? from + 1 : length)),
    );
  for (const [way, normalise] of NORMALISERS.entries()) {
    const all = occurrences(views[way], old.map(normalise));
    const starts = all.filter((at) => at >= from && (!hunk.atEnd || at + old.length === length));
    if (stated !== undefined && starts.includes(stated)) return stated;
    if (starts.length === 1 || (starts.length > 1 && hunk.anchors.length > 0)) return starts[0];
    if (starts.length === 0) continue;
    const places = starts.slice(0, 5).map((at) => at + 1);
    throw new ToolError(
      `its lines are in several places (lines ${places.join(', ')}). Give more context`,
    );
  }
  throw new ToolError(`these lines are not in the file:\n${old.slice(0, 10).join('\n')}`);
}

/** A line of context stays as the file has it. */
export function applyHunks(text: string, hunks: Hunk[], name: string): string {
  const lines = text === '' ? [] : text.replace(/\n$/, '').split('\n');
  const views = NORMALISERS.map((normalise) => lines.map(normalise));
  const result: string[] = [];
  let finalNewline = text === '' || text.endsWith('\n');
  let [cursor, drift] = [0, 0];
  for (const [number, hunk] of hunks.entries()) {
    let start: number;
    try {
      start = locate(views, hunk, cursor, drift);
    } catch (error) {
      throw new ToolError(
        `Nothing was changed. Hunk ${number + 1} of ${name} does not fit: ${messageOf(error)}`,
      );
    }
    drift = start - (hunk.index ?? start);
    while (cursor < start) result.push(lines[cursor++]);
    for (const line of hunk.lines) {
      if (line[0] !== '-') result.push(line[0] === '+' ? line.slice(1) : lines[cursor]);
      if (line[0] !== '+') cursor++;
    }
    finalNewline = hunk.finalNewline ?? finalNewline;
  }
  const whole = result.concat(lines.slice(cursor));
  return whole.join('\n') + (finalNewline && whole.length > 0 ? '\n' : '');
}
