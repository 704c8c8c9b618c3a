/** The files that a checkpoint changed, and their diffs. Each is read when it is first opened. */
import type { ChangeCounts, FileChange } from '@qiming/sandbox-native';
import type { Patch } from '../../channels.js';
import { badge, type Child, fill, h, literal, type Tone } from '../dom.js';
import { longList } from '../long-list.js';
import { Problem } from '../problem.js';
import type { Text } from '../text/index.js';
import { pathFrom, type UndoSubject } from './subject.js';

const MAX_LINE_LENGTH = 500;

const KIND_TONES: Record<FileChange['kind'], Tone> = {
  created: 'good',
  modified: 'plain',
  deleted: 'bad',
};
const LINE_TONES: Partial<Record<string, Tone>> = { '+': 'good', '-': 'bad', '@': 'plain' };

/** If `load` fails, it is tried again at the next opening. */
function disclosure(text: Text, summary: HTMLElement, load: () => Promise<Child>): HTMLElement {
  const body = h('div');
  const problem = new Problem(text);
  const details = h('details', {}, summary, body, problem.element);
  details.addEventListener('toggle', async () => {
    if (!details.open || body.hasChildNodes()) return;
    fill(body, h('p', { class: 'hint' }, text.loading));
    if (!(await problem.watch(load().then((content) => fill(body, content))))) fill(body);
  });
  return details;
}

function patchLine(line: string): HTMLElement {
  const shown = line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line;
  return h('li', { class: LINE_TONES[line[0]] }, literal(shown));
}

function patchView(text: Text, patch: Patch | undefined): HTMLElement {
  if (patch === undefined) return h('p', { class: 'hint' }, text.undo.noPatch);
  const lines = patch.text.replace(/\n$/, '').split(/\r?\n/);
  const start = lines.findIndex((line) => line.startsWith('@@ '));
  if (start < 0) return h('p', { class: 'hint' }, text.undo.sameText);
  const items = lines.slice(start);
  const view = longList(text, { class: 'patch', items, row: patchLine, steps: [200, 500] });
  if (patch.truncated) view.append(h('p', { class: 'hint' }, text.undo.patchCut));
  return view;
}

export function changedFiles(subject: UndoSubject, counts: ChangeCounts | undefined): HTMLElement {
  const { bridge, text, checkpoint, folder } = subject;
  const summary = h('summary', {}, counts ? text.undo.counts(counts) : text.undo.changedFiles);
  const read = (from: number) => bridge.invoke('sandbox:get-changes', checkpoint, from);

  function row({ path, kind }: FileChange): HTMLElement {
    const mark = badge(KIND_TONES[kind], text.undo.kinds[kind]);
    const title = h('summary', {}, mark, ' ', literal(pathFrom(folder, path)));
    const load = async () =>
      patchView(text, await bridge.invoke('sandbox:get-patch', checkpoint, path));
    return h('li', {}, disclosure(text, title, load));
  }

  return disclosure(text, summary, async () => {
    const { changes, counts } = await read(0);
    // The log's own counts include what undo leaves out.
    fill(summary, text.undo.counts(counts));
    return longList(text, {
      class: 'changes',
      items: changes,
      row,
      steps: [20, 200],
      total: counts.created + counts.modified + counts.deleted,
      load: async (from) => (await read(from)).changes,
    });
  });
}
