/** External sessions have no helper process to remove their folders, so that is done here. */
import { readlinkSync, rmSync, writeFileSync } from 'node:fs';
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';

const OWNER_FILE = 'owner';

/** For each folder, whether a command is running that could swap a name under the removal. */
const claimed = new Map<string, () => boolean>();
let swept = false;

/** Names this process, and where its number has that meaning. */
export function ownerName(): string {
  let space = '';
  try {
    space = readlinkSync('/proc/self/ns/pid');
  } catch {
    // Only Linux has several.
  }
  return `${os.hostname()} ${space} ${process.pid}`;
}

export function hasCrashed(owner: string): boolean {
  const [, place, pid] = /^(.* )(\d+)$/.exec(owner) ?? [];
  try {
    if (`${place}${process.pid}` === ownerName()) process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return Object(error).code === 'ESRCH';
  }
}

async function unlock(folder: string): Promise<void> {
  await fs.chmod(folder, 0o700);
  for (const entry of await fs.readdir(folder, { withFileTypes: true }))
    if (entry.isDirectory()) await unlock(path.join(folder, entry.name));
}

/** Also what a command made read-only. What is left is for a later sweep. */
export async function removeFolder(folder: string): Promise<void> {
  const remove = () => fs.rm(folder, { recursive: true, force: true });
  claimed.delete(folder);
  await remove()
    .catch(() => unlock(folder).then(remove))
    .catch(() => {});
}

async function sweep(root: string): Promise<void> {
  for (const name of await fs.readdir(root)) {
    const owner = await fs.readFile(path.join(root, name, OWNER_FILE), 'utf8').catch(() => '');
    if (hasCrashed(owner)) await removeFolder(path.join(root, name));
  }
}

function removeAtExit(): void {
  for (const [folder, isBusy] of claimed) {
    try {
      if (!isBusy()) rmSync(folder, { recursive: true, force: true });
    } catch {
      // The next start sweeps it.
    }
  }
}

export function claimFolder(folder: string, isBusy: () => boolean): void {
  writeFileSync(path.join(folder, OWNER_FILE), ownerName());
  claimed.set(folder, isBusy);
  if (swept) return;
  swept = true;
  process.once('exit', removeAtExit);
  sweep(path.dirname(folder)).catch(() => {});
}
