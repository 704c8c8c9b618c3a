/** The `undo` tool, and the record of the tool calls that it may take back. */
import { existsSync } from 'node:fs';
import { messageOf } from '../base/errors.js';
import type { FileChange } from '../base/types.js';
import type { UndoResult } from '../base/undo-types.js';
import { printable, SKIP_REASONS } from '../base/violation-text.js';
import type { ToolArguments } from './schemas.js';
import { type Call, type Reply, ToolError, type ToolSession } from './session.js';

const MAX_STEPS = 1000;
const MAX_LISTED = 50;
const MAX_NAMED = 20;
const GIT_INDEX = /[\\/]\.git[\\/](.*[\\/])?index$/;
const ONLY_INDEX =
  "Only git's index was restored, which even git diff changes. To take back the call before, undo again.";

/** All that one tool call changed. */
interface Step {
  /** The earliest first. The first gives the step its id. */
  checkpoints: string[];
  undone?: boolean;
  /** For a call of `undo`: the step that it took back. */
  undoes?: Step;
}

/** What a tool adds to its reply about the step that it made. */
export interface Recorded {
  notes: string[];
  metadata: { checkpoint?: string };
}

export type Recorder = (checkpoints: (string | undefined)[], incomplete?: boolean) => Recorded;

export const NOT_RECORDED: Recorded = { notes: [], metadata: {} };

function listed(heading: string, lines: string[]): string[] {
  if (lines.length === 0) return [];
  const more = lines.length > MAX_LISTED ? [`and ${lines.length - MAX_LISTED} more`] : [];
  return [heading, ...[...lines.slice(0, MAX_LISTED), ...more].map((it) => `- ${printable(it)}`)];
}

/**
 * Names folders in place of what is in them, as far up as it takes for the list to be short.
 * Otherwise one large folder, such as node_modules or .git, would crowd out all the rest.
 */
function summarize(paths: string[]): string[] {
  if (paths.length <= MAX_NAMED) return paths;
  const names = paths.map((path) => path.split('/'));
  let lines: string[] = [];
  for (let depth = 1; ; depth++) {
    const inside = new Map<string, number>();
    for (const parts of names) {
      const top = parts.slice(0, depth).join('/');
      inside.set(top, (inside.get(top) ?? 0) + Number(parts.length > depth));
    }
    if (depth > 1 && inside.size > MAX_NAMED) return lines;
    lines = [...inside].map(([top, count]) => (count > 0 ? `${top}/ (${count} in it)` : top));
  }
}

/** It knows only the ids that its own tools were given, and never looks one up in the store. */
export class UndoHistory {
  readonly #steps = new Map<string, Step>();
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    readonly session: ToolSession,
    readonly onChanges: (changes: FileChange[]) => void,
  ) {}

  record(made: (string | undefined)[], incomplete = false, undoes?: Step): Recorded {
    const checkpoints = made.filter((id) => id !== undefined);
    const [checkpoint] = checkpoints;
    if (checkpoint === undefined) return NOT_RECORDED;
    if (this.#steps.size >= MAX_STEPS)
      this.#steps.delete(this.#steps.keys().next().value as string);
    this.#steps.set(checkpoint, { checkpoints, undoes });
    const extent = undoes ? 'this undo' : incomplete ? 'only part of this' : 'this';
    const note = `Checkpoint ${checkpoint}: the undo tool can take back ${extent}.`;
    return { notes: [note], metadata: { checkpoint } };
  }

  /** One at a time, so that two calls at once take back two steps. */
  undo(args: ToolArguments<'undo'>, call: Call): Promise<Reply> {
    const turn = this.#last.then(() => this.#undo(args, call));
    this.#last = turn.catch(() => {});
    return turn;
  }

  async #undo({ checkpoint, paths: named }: ToolArguments<'undo'>, call: Call): Promise<Reply> {
    const step = this.#find(checkpoint);
    const [id] = step.checkpoints;
    const paths = named?.map((it) => this.session.locate(it));
    if (call.asks) await this.#approve(step, paths, call);
    call.signal.throwIfAborted();
    const { restored, skipped, made, failure } = await this.#restore(step, paths);
    if (!paths && skipped.length === 0 && failure === undefined) {
      step.undone = true;
      for (let at = step; at.undoes; at = at.undoes) at.undoes.undone = !at.undone;
    }
    this.onChanges(
      restored.map((path) => ({ path, kind: existsSync(path) ? 'modified' : 'deleted' })),
    );
    const { notes, metadata } = this.record(made, false, step);
    const shown = (path: string) => this.session.shown(path);
    const lines = [
      ...listed(
        `As they were before ${id}, or removed if it made them:`,
        summarize(restored.map(shown)),
      ),
      ...listed(
        'Left as they are. Trying again will not change this, so tell the user:',
        skipped.map(({ path, reason }) => `${shown(path)}: ${SKIP_REASONS[reason]}`),
      ),
      ...(restored.length === 1 && GIT_INDEX.test(restored[0]) ? [ONLY_INDEX] : []),
      ...(failure === undefined ? [] : [printable(failure)]),
      ...notes,
    ];
    return {
      title: id,
      output: lines.join('\n') || `There is nothing to restore${paths ? ' at these paths' : ''}.`,
      isError: failure !== undefined || (restored.length === 0 && skipped.length > 0),
      metadata: { restored, skipped, ...metadata },
    };
  }

  #find(typed: string | undefined): Step {
    const open = [...this.#steps.values()].filter(({ undone, undoes }) => !undone && !undoes);
    const step =
      typed === undefined
        ? open.at(-1)
        : this.#steps.get(typed.normalize('NFKC').trim().toLowerCase());
    if (step) return step;
    if (typed === undefined) throw new ToolError('These tools have no change left to take back.');
    const latest = open.slice(-5).map(({ checkpoints }) => checkpoints[0]);
    throw new ToolError(
      `These tools made no checkpoint "${printable(typed)}", and can undo only their own. ` +
        `The latest are: ${latest.reverse().join(', ') || 'none'}.`,
    );
  }

  /** A dry run cannot see what a step's later checkpoints put back, so every path is asked for. */
  async #approve(step: Step, paths: string[] | undefined, call: Call): Promise<void> {
    const { restored, skipped, failure } = await this.#restore(step, paths, true);
    if (failure !== undefined) throw new ToolError(failure);
    const files = [...restored, ...skipped.map(({ path }) => path)];
    if (files.length === 0) return;
    for (const file of files) await this.session.approveLocation(call, file);
    const patterns = files.map((file) => this.session.shown(file));
    await call.approve({ permission: 'edit', patterns, metadata: { undo: step.checkpoints[0] } });
  }

  /** Goes from the last checkpoint to the first. A failure stops it, and what was done is kept. */
  async #restore(step: Step, paths: string[] | undefined, dryRun = false) {
    const restored = new Set<string>();
    const skipped = new Map<string, UndoResult['skipped'][number]>();
    const made: (string | undefined)[] = [];
    let failure: string | undefined;
    try {
      for (const id of step.checkpoints.toReversed()) {
        const result = await this.session.sandbox.undo(id, { paths, dryRun });
        for (const path of result.restored) restored.add(path);
        for (const entry of result.skipped) skipped.set(entry.path, entry);
        made.push(result.checkpoint);
      }
    } catch (error) {
      failure = messageOf(error);
    }
    for (const path of skipped.keys()) restored.delete(path);
    return { restored: [...restored], skipped: [...skipped.values()], made, failure };
  }
}
