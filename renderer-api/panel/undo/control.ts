/** The Undo button, and the report of what it restored and what it skipped. */
import type { UndoReport } from '../../channels.js';
import { button, type Child, fill, h, literal } from '../dom.js';
import { longList } from '../long-list.js';
import { Problem } from '../problem.js';
import { pathFrom, type UndoSubject } from './subject.js';

const STEPS: [number, number] = [5, 200];

function describe({ text, folder }: UndoSubject, report: UndoReport, redone: boolean): Child[] {
  const { restored, skipped, counts } = report;
  const name = (path: string) => literal(pathFrom(folder, path));
  const lead = (redone ? text.undo.redone : text.undo.restored)(counts.restored);
  return [
    h('p', { role: 'status' }, h('strong', {}, counts.restored > 0 ? lead : text.undo.nothing)),
    counts.restored > 0 &&
      longList(text, {
        class: 'restored',
        items: restored,
        total: counts.restored,
        row: (path) => h('li', {}, name(path)),
        steps: STEPS,
      }),
    counts.skipped > 0 && h('p', {}, h('strong', {}, text.undo.skipped(counts.skipped))),
    counts.skipped > 0 &&
      longList(text, {
        class: 'skipped',
        items: skipped,
        total: counts.skipped,
        row: ({ path, reason }) =>
          h('li', {}, name(path), ' ', h('span', { class: 'hint' }, text.undo.reasons[reason])),
        steps: STEPS,
      }),
  ];
}

/** `start` and `outcome` go to different places of a row or a notice. */
export function undoControl(subject: UndoSubject): { start: HTMLElement; outcome: HTMLElement } {
  const { bridge, text, checkpoint } = subject;
  const problem = new Problem(text);
  const report = h('div', { class: 'field undone', tabindex: '-1', hidden: true });
  /** The checkpoints that take back the undos so far, oldest first. */
  const undos: string[] = [];
  let busy = false;

  function action(label: string, work: () => Promise<void>): HTMLElement {
    const click = async () => {
      if (busy) return;
      busy = true;
      element.setAttribute('aria-disabled', 'true');
      if (await problem.watch(work())) report.focus({ preventScroll: true });
      element.removeAttribute('aria-disabled');
      busy = false;
    };
    const element = button(label, click, { class: 'small' });
    return element;
  }

  function show(result: UndoReport, redone: boolean): void {
    const edited = !redone && result.skipped.some(({ reason }) => reason === 'changed-since');
    const next = h(
      'div',
      { class: 'marks' },
      undos.length > 0 && action(text.undo.redo, redo),
      edited && action(text.undo.force, () => undo(true)),
    );
    fill(report, ...describe(subject, result, redone), next.hasChildNodes() && next);
    report.hidden = false;
    start.hidden = undos.length > 0;
  }

  async function undo(force: boolean): Promise<void> {
    const result = await bridge.invoke('sandbox:undo', checkpoint, { force });
    if (result.checkpoint) undos.push(result.checkpoint);
    show(result, false);
  }

  async function redo(): Promise<void> {
    const all: UndoReport = { restored: [], skipped: [], counts: { restored: 0, skipped: 0 } };
    for (const id of undos.toReversed()) {
      const { restored, skipped, counts } = await bridge.invoke('sandbox:undo', id);
      undos.pop();
      all.restored.push(...restored);
      all.skipped.push(...skipped);
      all.counts.restored += counts.restored;
      all.counts.skipped += counts.skipped;
    }
    show(all, true);
  }

  const start = action(text.undo.button, () => undo(false));
  return { start, outcome: h('div', { class: 'outcome' }, report, problem.element) };
}
