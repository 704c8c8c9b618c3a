// An app in trouble: `host.mjs TROUBLE WORKSPACE MARK`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { QimingSandbox, SandboxConfigManager, SandboxError } from '@qiming/sandbox-native';
import { countDescriptors } from '../../api/support/leftovers.mjs';
import { makeLoad } from './load.mjs';

const [trouble, workspace, mark] = process.argv.slice(2);
const settings = new SandboxConfigManager();
const sandbox = new QimingSandbox({ settings });
const { step, works } = await makeLoad(sandbox, workspace, mark);
const stored = (manager = settings) => manager.getConfig().resources.processes;
let saved = stored();

function save() {
  settings.updateConfig({ processLimit: saved + 1 });
  saved++;
}

/** Works with less and less of something. `take(left)` returns the function that gives it back. */
async function starve(most, take) {
  const errors = new Set();
  for (let left = most; left >= 0; left--) {
    if (left % 2) await sandbox.cleanup();
    const giveBack = take(left);
    for (const error of await Promise.all([0, 1, 2, 3].map(step))) errors.add(error?.message);
    try {
      save();
    } catch (error) {
      assert.ok(error instanceof SandboxError, error);
      errors.add(error.message);
    }
    giveBack();
  }
  await works();
  const reopened = new SandboxConfigManager();
  assert.deepEqual([stored(), stored(reopened)], [saved, saved]);
  reopened.close();
  await sandbox.cleanup();
  errors.delete(undefined);
  console.log([...errors].join('\n'));
}

/** Repeats `action` until it fails with `code`. */
function exhaust(code, action) {
  assert.throws(
    () => {
      for (;;) action();
    },
    { code },
  );
}

const TROUBLES = {
  async 'be killed'() {
    sandbox.spawn(`setsid sleep ${mark} & sleep ${mark}`, workspace);
    for (let turn = 0; ; turn += 4) {
      const running = Promise.all([0, 1, 2, 3].map((i) => step(turn + i)));
      save();
      fs.writeSync(1, `${saved}\n`);
      await running;
    }
  },

  async 'full disk'() {
    // The first command makes the user's lock file, and a failed probe stands for two seconds.
    await works();
    await sandbox.cleanup();
    await starve(24, (pages) => {
      const file = `${process.env.HOME}/filler`;
      exhaust('ENOSPC', () => fs.appendFileSync(file, Buffer.alloc(1 << 16)));
      fs.truncateSync(file, Math.max(0, fs.statSync(file).size - pages * 4096));
      return () => fs.rmSync(file);
    });
  },

  async 'no descriptors'() {
    await works();
    await sandbox.cleanup();
    await sleep(300);
    const before = countDescriptors();
    await starve(48, (left) => {
      const held = [];
      exhaust('EMFILE', () => held.push(fs.openSync('/dev/null')));
      const close = (fds) => fds.forEach((fd) => void fs.closeSync(fd));
      close(held.splice(0, left));
      return () => close(held);
    });
    for (let tries = 0; tries < 100 && countDescriptors() > before; tries++) await sleep(50);
    assert.ok(countDescriptors() <= before, `${countDescriptors()} descriptors, from ${before}`);
  },
};

await TROUBLES[trouble]();
