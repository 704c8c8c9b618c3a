import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { python } from './support/files.mjs';
import { setUp, writeFiles } from './support/fixture.mjs';

async function changesOf(t, script) {
  const { run, workspace } = setUp(t);
  writeFiles(workspace, { a: 'one', b: 'two', 'dir/f': 'f' });
  const { changes, changesTruncated, stderr } = await run(script);
  await run('chmod -R u+rwx .');
  assert.equal(stderr, '');
  assert.equal(changesTruncated, false);
  return changes.map((change) => `${change.kind} ${path.relative(workspace, change.path)}`).sort();
}

const effects = {
  'making, editing and deleting': ['echo > c; echo >> a; rm b', 'created c, deleted b, modified a'],
  'an edit of the same size': ['printf eno > a', 'modified a'],
  'an edit whose time is put back': [
    'touch -r a $TMPDIR/t; printf eno > a; touch -r $TMPDIR/t a',
    'modified a',
  ],
  'a new mode': ['chmod +x a', 'modified a'],
  'a file that came and went': ['mkdir t; echo > t/x; rm -r t', ''],
  'a move there and back': ['mv dir d; mv d dir; mv a c; mv c a', ''],
  'an open that writes nothing': [': >> a', ''],
  "the session's own folders": ['echo > $TMPDIR/x; echo > /dev/null', ''],
  'a moved folder': ['mv dir d', 'created d, created d/f, deleted dir, deleted dir/f'],
  'a folder that became a symlink': [
    'mv dir d; ln -s d dir',
    'created d, created d/f, deleted dir/f, modified dir',
  ],
  'a write through a symlink': ['ln -s a l; echo >> l; rm l', 'modified a'],
  'a folder that was locked afterwards': [
    'echo > dir/f; echo > dir/g; chmod 0 dir',
    'created dir/g, modified dir, modified dir/f',
  ],
};

for (const [name, [script, expected]] of Object.entries(effects)) {
  test(`changes are the net effect of ${name}`, async (t) => {
    assert.equal((await changesOf(t, script)).join(', '), expected);
  });
}

test('each violation is listed once, with its real path and its rule', async (t) => {
  const { run, workspace, outside } = setUp(t);
  const script = `ln -s . here; echo > .env; echo > here/.env; touch a.key; echo > ${outside}/note`;
  const result = await run(script);
  assert.deepEqual(result.violations, [
    {
      operation: 'write',
      target: `${workspace}/.env`,
      rule: 'denyWrite ".env"',
      reason: { kind: 'listed', list: 'denyWrite', entry: '.env' },
    },
    {
      operation: 'write',
      target: `${workspace}/a.key`,
      rule: 'denyWrite "*.key"',
      reason: { kind: 'listed', list: 'denyWrite', entry: '*.key' },
    },
    {
      operation: 'write',
      target: `${outside}/note`,
      rule: 'outside allowWrite',
      reason: { kind: 'outside', list: 'allowWrite' },
      grant: { write: [`${outside}/note`] },
    },
  ]);
  assert.equal(result.violationsTruncated, false);
  assert.deepEqual(result.changes, [{ path: `${workspace}/here`, kind: 'created' }]);
});

test('a call that would fail anyway is no violation', async (t) => {
  const { run, workspace } = setUp(t);
  const result = await run(`mkdir -p ${workspace}/a/b; rm -f .env; echo > missing/a.key`);
  assert.deepEqual(result.violations, []);
});

test('violations stop at 1000, and say so only past that', async (t) => {
  const { run } = setUp(t);
  for (const count of [1000, 1001]) {
    const result = await run(`for n in {1..${count}} 1; do echo > $n.key; done 2>/dev/null`);
    assert.equal(result.violations.length, 1000);
    assert.equal(result.violationsTruncated, count > 1000);
  }
});

test('changes stop at 10000, and say so only past that', async (t) => {
  const { run } = setUp(t);
  const full = await run(python('os.mkdir("d"); [os.mknod("d/%d" % n) for n in range(9999)]'));
  assert.deepEqual([full.changes.length, full.changesTruncated], [10000, false]);
  const over = await run('rm -r d; echo > one-more');
  assert.deepEqual([over.changes.length, over.changesTruncated], [10000, true]);
});
