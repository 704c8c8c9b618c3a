// Runs a part of checks/ in a QEMU guest: kernel 6.1, Landlock ABI 2, systemd and cgroup v2.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import { fromRoot } from '../../config/build/shared.mjs';
import { stage } from './support/stage.mjs';

/** By their names in guest/run.sh. */
const PARTS = {
  'scope-bubblewrap': "an ordinary user's limits are enforced in a systemd scope",
  'scope-landlock': 'they are with Landlock alone, too',
  'no-bus': 'they are watched where there is no user bus',
  root: "root's limits are enforced in cgroups that it makes itself",
  'root-container': "they are under a container's seccomp filter, too",
  'no-namespaces': "Debian's switch for user namespaces leaves Landlock, and is named",
  'no-cpu': 'a controller that systemd keeps is watched, and the fix is named',
  yama: "Yama's strict mode leaves no broker, even to root, and is named",
};

const script = (name) => fromRoot('test/platform/guest', name);
const key = createHash('sha256')
  .update(fs.readFileSync(script('build')))
  .digest('hex');
const caches = process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache');
const guest = path.join(caches, 'qiming-sandbox-guest', key.slice(0, 16));
const built = fs.existsSync(path.join(guest, 'root.img'));

function run(name, ...args) {
  const { status, stdout, stderr } = spawnSync(script(name), args, { encoding: 'utf8' });
  assert.ok(status === 0, `guest/${name} failed:\n${stdout.slice(-4000)}${stderr.slice(-4000)}`);
}

const skip =
  (process.arch !== 'x64' && 'the guest is x86-64') ||
  (!built && process.getuid() !== 0 && 'building the guest needs root');

describe('on kernel 6.1 with cgroup v2', { skip }, () => {
  let share;
  before(() => {
    if (!built) run('build', guest);
    share = stage();
    fs.copyFileSync(script('run.sh'), `${share}/run.sh`);
    run('boot', guest, share);
  });

  for (const [name, behaviour] of Object.entries(PARTS)) {
    test(behaviour, () => {
      const log = fs.readFileSync(`${share}/${name}.log`, 'utf8');
      assert.ok(fs.existsSync(`${share}/${name}.passed`), log);
    });
  }
});
