// The QEMU guest, built once and kept among the user's caches.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fromRoot } from '../../../config/build/shared.mjs';
import { skipUnless } from '../../api/support/machine.mjs';
import { stage } from './stage.mjs';

const script = (name) => fromRoot('test/platform/guest', name);
const key = createHash('sha256')
  .update(fs.readFileSync(script('build')))
  .digest('hex');
const caches = process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache');
const guest = path.join(caches, 'qiming-sandbox-guest', key.slice(0, 16));
const built = fs.existsSync(path.join(guest, 'root.img'));

function run(...command) {
  const { status, stdout, stderr } = spawnSync(command[0], command.slice(1), { encoding: 'utf8' });
  assert.ok(status === 0, `${command} failed:\n${stdout.slice(-4000)}${stderr.slice(-4000)}`);
}

export const skip =
  (process.arch !== 'x64' && 'the guest is x86-64') ||
  skipUnless(built || process.getuid() === 0, 'building the guest needs root');

/** Does nothing if it is there. Several processes may come here at once. */
export function buildGuest() {
  fs.mkdirSync(guest, { recursive: true });
  run('flock', guest, 'sh', '-c', '[ -e "$1/root.img" ] || "$0" "$1"', script('build'), guest);
}

/** Runs a script of guest/ beside a copy of the package with `more` in it. Returns that folder. */
export function runInGuest(name, more) {
  buildGuest();
  const share = stage(more);
  // The guest takes one file much faster than thousands.
  run('tar', '-C', share, '-cf', `${share}/package.tar`, ...fs.readdirSync(share));
  fs.copyFileSync(script(name), `${share}/run.sh`);
  run(script('boot'), guest, share);
  return share;
}
