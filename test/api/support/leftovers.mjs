// Finds what a command or a host has left behind.
import { randomInt } from 'node:crypto';
import fs from 'node:fs';

function readOrEmpty(file) {
  try {
    return fs.readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

/** Every process that this user can see, zombies included. */
function listProcesses() {
  return fs
    .readdirSync('/proc')
    .map(Number)
    .filter(Boolean)
    .flatMap((pid) => {
      const stat = readOrEmpty(`/proc/${pid}/stat`);
      const [, state, parent] = stat.slice(stat.lastIndexOf(')')).split(' ');
      const words = readOrEmpty(`/proc/${pid}/cmdline`).split('\0');
      return stat ? [{ pid, state, parent: Number(parent), words }] : [];
    });
}

export function descendants(root = process.pid, all = listProcesses()) {
  return all.filter((p) => p.parent === root).flatMap((p) => [p, ...descendants(p.pid, all)]);
}

/** A time for `sleep` that no other process has in its arguments, and those that do. */
export function makeMark() {
  const mark = `600.${randomInt(1e11, 1e12)}`;
  return { mark, marked: () => listProcesses().filter((p) => p.words.join().includes(mark)) };
}

export const countDescriptors = () => fs.readdirSync('/proc/self/fd').length;
