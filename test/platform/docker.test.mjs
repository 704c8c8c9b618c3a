// Runs checks/docker.mjs against the real engine, in the QEMU guest.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { readJson } from '../../config/build/shared.mjs';
import { runInGuest, skip } from './support/guest.mjs';
import { dependencies } from './support/stage.mjs';

test('the Docker back end passes the table and its own checks', { skip }, (t) => {
  const loaded = ['dockerode', ...Object.keys(readJson('package.json').dependencies)];
  const log = fs.readFileSync(
    `${runInGuest('docker.sh', ['docs/docker.md', ...dependencies(loaded)])}/docker.log`,
    'utf8',
  );
  for (const [line] of log.matchAll(/(?<=^ *)(ok \d+ - |# against).*/gm)) t.diagnostic(line);
  assert.ok(
    /^# pass [1-9]/m.test(log) && /^# fail 0\n# cancelled 0$/m.test(log),
    log.replace(/^ *stack: \|-\n.*?\.\.\.$/gms, ''),
  );
});
