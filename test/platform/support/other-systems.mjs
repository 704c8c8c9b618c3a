// A copy of the package with another system's binaries, in which the API tests can run.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { crossBuild } from '../../../config/build/cross.mjs';
import { fromRoot } from '../../../config/build/shared.mjs';
import { scratchFolder } from '../../api/support/scratch.mjs';
import { FOR_SECRETS } from './stage.mjs';

export function stageFor(name, target) {
  const folder = scratchFolder();
  assert.ok(crossBuild(name, target, path.join(folder, 'build/Release')), `${name} did not build`);
  for (const part of ['package.json', 'config', 'dist', 'test/api', ...FOR_SECRETS]) {
    fs.cpSync(fromRoot(part), path.join(folder, part), { recursive: true });
  }
  return folder;
}

/** Fails unless a TAP report has no failure, and at least `least` tests that were not skipped. */
export function assertPassed(report, least) {
  const count = (name) => Number(new RegExp(`^# ${name} (\\d+)`, 'm').exec(report)?.[1]);
  assert.ok(count('fail') === 0 && count('cancelled') === 0 && count('pass') >= least, report);
}
