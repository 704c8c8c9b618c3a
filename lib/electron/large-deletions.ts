/** Tells whether a command deleted a large part of its project. */
import fs from 'node:fs/promises';
import path from 'node:path';
import type { CheckpointEvent } from '../base/settings-types.js';

/** Fewer deleted entries are never a large part, and as many as `ALWAYS` always are. */
const FEWEST = 5;
const ALWAYS = 1000;
/** Between those two, a quarter is large: the project has at most three times as many left. */
const LEFT_PER_DELETED = 3;

/** Tools fill and empty these in the course of their work, so what is in them does not count. */
const MANAGED = new Set(['.git', 'node_modules', 'site-packages', '__pycache__']);

/** Stops as soon as it has seen `most`, so that its cost does not follow the project's size. */
async function holdsMoreThan(workspace: string, most: number): Promise<boolean> {
  const folders = [workspace];
  let seen = 0;
  for (const folder of folders) {
    for await (const entry of await fs.opendir(folder).catch(() => [])) {
      if (++seen > most) return true;
      if (entry.isDirectory() && !MANAGED.has(entry.name))
        folders.push(path.join(folder, entry.name));
    }
  }
  return false;
}

/** The loss of the repository is large whatever its size. A file that was moved is not lost. */
export async function isLargeDeletion({ workspace, changes }: CheckpointEvent): Promise<boolean> {
  if (!changes.some(({ kind }) => kind === 'deleted')) return false;
  const top = path.join(await fs.realpath(workspace).catch(() => workspace), path.sep);
  const pathsOf = (wanted: string) =>
    changes.filter((it) => it.kind === wanted && it.path.startsWith(top)).map((it) => it.path);
  const created = new Set(pathsOf('created').map((it) => path.basename(it)));
  const deleted = pathsOf('deleted');
  if (deleted.includes(`${top}.git`)) return true;
  const lost = deleted.filter((it) => {
    const names = it.slice(top.length).split(path.sep);
    return !created.has(path.basename(it)) && !names.some((name) => MANAGED.has(name));
  }).length;
  if (lost < FEWEST) return false;
  return lost >= ALWAYS || !(await holdsMoreThan(top, lost * LEFT_PER_DELETED));
}
