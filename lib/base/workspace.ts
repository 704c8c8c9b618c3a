import fs from 'node:fs';
import path from 'node:path';
import { homeFolder, isInside, realPath } from './host.js';
import { checkPath } from './values.js';

const MAX_POINTER_BYTES = 8192;
const STICKY_AND_WRITABLE_BY_ALL = 0o1002;

/** A linked worktree and a submodule have a `.git` file that points to their repository. */
function isRepositoryTop(folder: string): boolean {
  const git = path.join(folder, '.git');
  try {
    const status = fs.statSync(git, { throwIfNoEntry: false });
    if (status === undefined) return false;
    // Anybody, and any command, can put a `.git` in a folder such as /tmp.
    const { mode } = fs.statSync(folder);
    if ((mode & STICKY_AND_WRITABLE_BY_ALL) === STICKY_AND_WRITABLE_BY_ALL) return false;
    if (status.isDirectory()) return fs.existsSync(path.join(git, 'HEAD'));
    if (!status.isFile() || status.size > MAX_POINTER_BYTES) return false;
    return fs.readFileSync(git, 'utf8').startsWith('gitdir:');
  } catch {
    return false;
  }
}

/**
 * The top of the repository, worktree or submodule that holds `folder`, but never the home folder
 * or one above it. Where there is none, it gives `folder` as an absolute path.
 *
 * The top is always `folder` or a folder on the way to it, spelt as the caller spelt it. A symlink
 * on that way may have been planted by a command, and only the policy can tell, so it must stay in
 * the path. A repository that only the far side of a symlink leads up to is therefore not found.
 */
export function findWorkspace(folder: string): string {
  const given = checkPath('folder', folder);
  const home = realPath(homeFolder());
  let top = realPath(given);
  for (; !isRepositoryTop(top); top = path.dirname(top)) {
    if (top === path.dirname(top)) return given;
  }
  if (isInside(home, top) || top === path.dirname(top)) return given;
  for (let spelt = given; spelt !== path.dirname(spelt); spelt = path.dirname(spelt)) {
    if (realPath(spelt) === top) return spelt;
  }
  return given;
}
