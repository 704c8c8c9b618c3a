import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { refused } from './support/files.mjs';
import { exists, failureOf, read, setUp, writeFiles } from './support/fixture.mjs';
import { setUpWithSettings } from './support/settings.mjs';

/** Those of `names` that a command can write. */
async function written({ run }, config, ...names) {
  const script = 'for f; do mkdir -p "$(dirname "$f")" && echo x > "$f" && echo "$f"; done';
  const { stdout } = await run(['sh', '-c', script, 'sh', ...names], config);
  return stdout.split('\n').filter(Boolean);
}

const cases = [
  [
    ['*.pem', '!test/**'],
    ['test/a.pem', 'test/deep/a.pem'],
    ['a.pem', 'src/test/a.pem'],
  ],
  [['*.pem', '!test/**', 'real.pem'], ['test/a.pem'], ['test/real.pem']],
  [['!test/**', '*.pem'], ['a'], ['test/a.pem']],
  [['.env*', ' !  .env.example\r\n'], ['.env.example', 'a/.env.example'], ['.env.local']],
  [['./data', '!data'], ['data/a'], []],
  [['**/*.pem', '!**/fixtures/**'], ['a/fixtures/a.pem'], ['a/a.pem']],
  [['**/*.pem', '!**/home/**'], ['home/a.pem'], ['a.pem']],
  [
    ['\\!a*', '!\\!ab'],
    ['a', '!ab'],
    ['!a', 'sub/!ac'],
  ],
];
for (const [denyWrite, open, closed] of cases) {
  test(`denyWrite ${JSON.stringify(denyWrite)} leaves ${open} open`, async (t) => {
    assert.deepEqual(await written(setUp(t), { denyWrite }, ...open, ...closed), open);
  });
}

test('an exception opens a part of a denied folder, in its own list alone', async (t) => {
  const fixture = setUp(t);
  writeFiles(fixture.workspace, { 'data/open': 'open\n', 'data/closed': 'closed\n' });
  const cat = async (config) => (await fixture.run('cat data/open data/closed', config)).stdout;
  assert.equal(await cat({ denyRead: ['./data', '!data/open'] }), 'open\n');
  const across = { denyRead: ['data'], denyWrite: ['*', '!data/**'] };
  assert.equal(await cat(across), '');
  assert.deepEqual(await written(fixture, across, 'data/open'), []);
});

test('a denied file cannot be moved or linked to an excepted path', async (t) => {
  const { run, workspace } = setUp(t);
  writeFiles(workspace, { 'src/a.pem': 'one', 'test/b.pem': 'two' });
  const script = 'mv src/a.pem test; ln src/a.pem test; mv src test; mv test/b.pem test/c.pem';
  await run(script, { denyWrite: ['*.pem', '!test/**'] });
  assert.deepEqual(fs.readdirSync(path.join(workspace, 'test')), ['c.pem']);
});

test('a symlink at an excepted path lifts nothing elsewhere', async (t) => {
  const fixture = setUp(t);
  writeFiles(fixture.workspace, { 'src/a.pem': 'one' });
  const config = { denyWrite: ['*.pem', '!test/**', '!ok.pem', '!./fine'] };
  await fixture.output('ln -s src test; ln -s src/a.pem ok.pem; ln -s . fine', config);
  assert.deepEqual(await written(fixture, config, 'src/a.pem', 'test/a.pem', 'ok.pem'), []);
  assert.equal(read(fixture.workspace, 'src/a.pem'), 'one');
});

test('each layer keeps its own exceptions', async (t) => {
  const denyWrite = ['*.pem', '!test/**', '*.pem', '!docs/**', '*.key'];
  const fixture = setUpWithSettings(t, { mode: 'all', denyWrite });
  assert.deepEqual(fixture.settings.getConfig().filesystem.denyWrite, denyWrite);
  const names = ['test/a.pem', 'docs/a.pem', 'docs/a.key', 'docs/a.txt'];
  const under = (own) => written(fixture, { denyWrite: own }, ...names);
  assert.deepEqual(await under(undefined), ['docs/a.pem', 'docs/a.txt']);
  assert.deepEqual(await under(['*.key', '!**']), ['docs/a.pem', 'docs/a.txt']);
  assert.deepEqual(await under(['*.txt']), ['docs/a.pem']);
  assert.deepEqual(await under(['*.pem']), ['docs/a.txt']);
});

test('what only looks like an exception gets a message', async (t) => {
  const { run, settings } = setUpWithSettings(t, { mode: 'all' });
  for (const [config, message] of [
    [{ denyWrite: ['*.pem', '! '] }, /names nothing/],
    [{ denyWrite: ['*.pem', '![a'] }, /starts no set/],
    [{ denyRead: ['*.pem', '！test/**'] }, /full-width/],
    [{ denyWrite: ['*.pem, !test/**'] }, /several entries/],
    [{ allowWrite: ['.', '!src'] }, /only the deny lists/],
  ]) {
    assert.match((await failureOf(run('true', config))).message, message);
    assert.throws(() => settings.updateConfig(config), message);
  }
  const whole = await failureOf(run('true', { denyWrite: ['.', '!out'] }));
  assert.match(whole.message, /takes no exception/);
});

test('the portable back end has the same exceptions', async (t) => {
  const { run, workspace } = setUp(t, { backend: 'portable' });
  const script = 'mkdir test; echo > test/a.pem; echo > b.pem';
  const result = await run(script, { denyWrite: ['*.pem', '!test/**'] });
  assert.deepEqual(refused(result, workspace), ['write b.pem']);
  assert.ok(exists(workspace, 'test/a.pem'));
});
