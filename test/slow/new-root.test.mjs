// The README's two commands in a new Debian root. `npm test` includes the installs from the packed
// package and from a git URL.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fromRoot } from '../../config/build/shared.mjs';
import { skipUnless } from '../api/support/machine.mjs';
import { scratchFolder } from '../api/support/scratch.mjs';

const skip = skipUnless(process.getuid() === 0, 'debootstrap needs root');

test('npm start and npm test work with only Node installed', { skip }, (t) => {
  const script = fromRoot('test/slow/new-root.sh');
  const options = { encoding: 'utf8', maxBuffer: 1 << 28 };
  const { status, stdout, stderr } = spawnSync(script, [scratchFolder()], options);
  assert.equal(status, 0, stdout.slice(-8000) + stderr.slice(-4000));
  for (const line of stdout.match(/^ℹ (pass|skipped) .*/gm)) t.diagnostic(line);
});
