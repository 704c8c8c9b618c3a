/** The net effect of a command on the workspace. */
import { type BigIntStats, lstatSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { MAX_CHANGES } from '../../base/limits.js';
import type { ExecuteResult, FileChange } from '../../base/types.js';

const MAX_NOTED = 100_000;

function stateOf(file: string): BigIntStats | undefined {
  try {
    return lstatSync(file, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export class Changes {
  readonly #before = new Map<string, BigIntStats | undefined>();
  #truncated = false;

  /** Call it before a change. */
  note(file: string): void {
    if (this.#before.has(file)) return;
    if (this.#before.size < MAX_NOTED) this.#before.set(file, stateOf(file));
    else this.#truncated = true;
  }

  noteMove(from: string, to: string): void {
    this.note(from);
    this.note(to);
    if (this.#truncated || !stateOf(from)?.isDirectory()) return;
    for (const name of readdirSync(from)) this.noteMove(path.join(from, name), path.join(to, name));
  }

  summary(): Pick<ExecuteResult, 'changes' | 'changesTruncated'> {
    const changes = [...this.#before].flatMap(([file, before]): FileChange[] => {
      const after = stateOf(file);
      if (!before && !after) return [];
      if (before?.isDirectory() && before.mode === after?.mode) return [];
      return [{ path: file, kind: !before ? 'created' : after ? 'modified' : 'deleted' }];
    });
    const changesTruncated = this.#truncated || changes.length > MAX_CHANGES;
    return { changes: changes.slice(0, MAX_CHANGES), changesTruncated };
  }
}
