// Runs a part of checks/ in a QEMU guest: kernel 6.1, Landlock ABI 2, systemd and cgroup v2.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { before, describe, test } from 'node:test';
import { runInGuest, skip } from './support/guest.mjs';

/** By their names in guest/run.sh. */
const PARTS = {
  'scope-bubblewrap': "an ordinary user's limits are enforced in a systemd scope",
  'scope-landlock': 'they are with Landlock alone, too',
  'no-bus': 'they are watched where there is no user bus',
  root: "root's limits are enforced in cgroups that it makes itself",
  'root-container': "they are under a container's seccomp filter, too",
  'no-namespaces': "Debian's switch for user namespaces leaves Landlock, and is named",
  'no-cpu': 'a controller that systemd keeps is watched, and the fix is named',
  setup: 'setup loads an AppArmor profile for bubblewrap, and takes it back',
  yama: "Yama's strict mode leaves no broker, even to root, and is named",
};

describe('on kernel 6.1 with cgroup v2', { skip }, () => {
  let share;
  before(() => {
    share = runInGuest('run.sh');
  });

  for (const [name, behaviour] of Object.entries(PARTS)) {
    test(behaviour, () => {
      const log = fs.readFileSync(`${share}/${name}.log`, 'utf8');
      assert.ok(fs.existsSync(`${share}/${name}.passed`), log);
    });
  }
});
