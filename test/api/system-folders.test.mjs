import assert from 'node:assert/strict';
import { test } from 'node:test';
import { onHost } from './support/files.mjs';
import { setUp } from './support/fixture.mjs';
import { works } from './support/machine.mjs';

const HUGE_PAGES = 'cat /sys/kernel/mm/transparent_hugepage/hpage_pmd_size';
const QUESTIONS = [
  ["apt's list of packages", 'LC_ALL=C apt-cache policy bash', 'ls /var/lib/apt/lists/*Packages*'],
  ['the size of a huge page', HUGE_PAGES, HUGE_PAGES],
];

for (const [what, command, check] of QUESTIONS) {
  const skip = !works(check) && `this system does not have ${what}`;
  test(`${what} is the same as outside`, { skip }, async (t) => {
    assert.equal(await setUp(t).output(command), onHost(command));
  });
}
