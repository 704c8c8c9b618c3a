import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { exists, read, writeFiles } from '../../api/support/fixture.mjs';
import { host, isolated, setUpHere, strengths } from './expected.mjs';

const needsBroker = { skip: !host.broker && 'it needs seccomp notification' };
const needsPatterns = { skip: strengths.patterns === 'none' && "patterns are rated 'none'" };

test('a folder outside the rules is neither read nor changed until it is granted', async (t) => {
  const { outside, succeeds, attempt } = setUpHere(t);
  const note = `${outside}/note`;
  const readable = { grant: { read: [outside] } };
  const writable = { grant: { write: [outside] } };
  assert.ok(!(await succeeds(`cat ${note}`)));
  assert.ok(await succeeds(`cat ${note}`, readable));
  const changes = [`echo more >>${note}`, `mkdir ${outside}/new`, `mv ${note} ${outside}/moved`];
  for (const change of changes) assert.ok(!(await succeeds(change, readable)), change);
  assert.notEqual(await attempt(['truncate', note], readable), 'ok');
  assert.notEqual(await attempt(['read-truncating', note], readable), 'ok');
  assert.deepEqual([fs.readdirSync(outside), read(note)], [['note'], 'private\n']);
  assert.ok(await succeeds([...changes, `: >${outside}/moved`].join(' && '), writable));
});

const modes = { skip: !host.broker && !isolated && 'the status names this gap' };
test("a file's mode changes only where it may be written", modes, async (t) => {
  const { outside, succeeds } = setUpHere(t);
  assert.ok(!(await succeeds(`chmod 600 ${outside}/note`, { grant: { read: [outside] } })));
  assert.ok(await succeeds(`chmod 600 ${outside}/note`, { grant: { write: [outside] } }));
});

test('denied files in the workspace stay as they are', needsPatterns, async (t) => {
  const { workspace, succeeds, output } = setUpHere(t);
  writeFiles(workspace, { '.env': 'old', 'deep/a.key': 'old', 'hidden/note': 'private' });
  for (const change of ['echo new >.env', 'rm deep/a.key', 'touch b && mv b .env']) {
    assert.ok(!(await succeeds(change)), change);
  }
  assert.deepEqual([read(workspace, '.env'), read(workspace, 'deep/a.key')], ['old', 'old']);
  assert.ok(!(await succeeds('cat hidden/note', { denyRead: ['./hidden'] })));
  assert.equal(await output('cat hidden/note'), 'private');
  assert.ok(await succeeds('echo new >.env && rm deep/a.key', { denyWrite: [] }));
});

test('a pattern holds for a new file, and the refusal is listed', needsBroker, async (t) => {
  const { workspace, run, succeeds } = setUpHere(t);
  const { violations, changes } = await run('touch new.pem plain');
  assert.ok(!exists(workspace, 'new.pem'));
  assert.equal(violations[0].target, `${workspace}/new.pem`);
  assert.deepEqual(changes, [{ path: `${workspace}/plain`, kind: 'created' }]);
  assert.ok(await succeeds('touch new.pem', { denyWrite: [] }));
});

const moves = { skip: host.abi === 1 && !host.broker && 'the status names this gap' };
test('a file is renamed and linked from one folder to another', moves, async (t) => {
  const { workspace, outside, attempt } = setUpHere(t);
  writeFiles(workspace, { 'from/file': 'text', 'to/other': '' });
  assert.equal(await attempt(['link', 'from/file', 'to/linked']), 'ok');
  assert.equal(await attempt(['rename', 'from/file', 'to/file']), 'ok');
  assert.notEqual(await attempt(['rename', 'to/file', `${outside}/file`]), 'ok');
  assert.equal(read(workspace, 'to/file'), 'text');
});

test("one session does not reach another's TMPDIR", async (t) => {
  const { output, succeeds } = setUpHere(t);
  const file = (await output('echo text >$TMPDIR/file && echo $TMPDIR/file')).trim();
  assert.ok(!(await succeeds(`cat ${file}`, { sessionId: 'other' })));
  assert.ok(await succeeds(`cat ${file}`));
});
