import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { needs } from './support/files.mjs';
import { failureOf, makeFolder, setUp } from './support/fixture.mjs';
import { packageRoot, runOnHost, startOnHost, until } from './support/processes.mjs';
import { openSettings, withManager } from './support/settings.mjs';

const SQLITE = needs('sqlite3');
const MAIN = { sessionId: 'main' };
const sql = (file, text) =>
  execFileSync('sqlite3', ['-cmd', '.timeout 5000', file, text], { encoding: 'utf8' });
const storeRow = (file, key, text) =>
  sql(file, `REPLACE INTO settings VALUES ('${key}', '${text}')`);
const saysModeLost = (notes) => notes.some(({ problem }) => problem.includes('stored mode'));

function storedFile(t, update) {
  const settings = openSettings(t);
  settings.updateConfig(update);
  settings.close();
  return settings.path;
}

/** Another process runs `statements` and keeps its lock. Resolves to a function that ends it. */
async function lock(t, file, statements) {
  const holder = spawn('sqlite3', [file]);
  t.after(() => holder.kill());
  holder.stdin.write(`.timeout 5000\n${statements}; SELECT 1;\n`);
  await once(holder.stdout, 'data');
  return async () => {
    holder.stdin.end();
    await once(holder, 'exit');
  };
}

test('bad values and entries are dropped, and the good ones stay', SQLITE, async (t) => {
  const path = storedFile(t, { mode: 'all', timeout: 7 });
  storeRow(path, 'resources.memory', '"lots"');
  storeRow(path, 'resources.cpu', '{');
  storeRow(path, 'filesystem.denyWrite', '["*.secret", 7, "", "*.bak"]');
  storeRow(path, 'filesystem.denyRead', '[7]');
  storeRow(path, 'network.deniedDomains', '["a b", "İstanbul.example"]');
  const expected = openSettings(t).updateConfig({
    mode: 'all',
    timeout: 7,
    denyWrite: ['*.secret', '*.bak'],
    deniedDomains: ['xn--istanbul-o0e.example'],
  });
  assert.deepEqual(openSettings(t, { path }).getConfig(), expected);
  const settings = openSettings(t, { path });
  assert.deepEqual(settings.getConfig(), expected);
  assert.deepEqual(
    settings.notes.map(({ problem }) => problem.includes('damaged')),
    [true],
  );
  const { run } = setUp(t, { settings });
  assert.equal((await run('touch a.secret', MAIN)).exitCode, 1);
  assert.equal((await run('touch a.txt', MAIN)).exitCode, 0);
});

test('a Unicode name in the file is no damage', SQLITE, (t) => {
  const path = storedFile(t, {});
  storeRow(path, 'network.allowedDomains', '["*.中国.test"]');
  const settings = openSettings(t, { path });
  assert.deepEqual(settings.getConfig().network.allowedDomains, ['*.xn--fiqs8s.test']);
  assert.deepEqual(settings.notes, []);
});

test('losing all of allowedDomains does not open the whole network', SQLITE, (t) => {
  for (const [text, enabled] of [
    ['["a b"]', false],
    ['["a.te', false],
    ['["a b", "a.test"]', true],
  ]) {
    const path = storedFile(t, { networkEnabled: true });
    storeRow(path, 'network.allowedDomains', text);
    assert.equal(openSettings(t, { path }).getConfig().network.enabled, enabled, text);
  }
});

test('losing the mode of commandPolicy does not allow every program', SQLITE, (t) => {
  for (const [text, list] of [
    ['"whitelist"', ['git']],
    ['"whitel', []],
    ['"white"', []],
  ]) {
    const path = storedFile(t, { commandPolicy: { mode: 'whitelist', list: ['git'] } });
    storeRow(path, 'commandPolicy.mode', text);
    const { commandPolicy } = openSettings(t, { path }).getConfig();
    assert.deepEqual(commandPolicy, { mode: 'whitelist', list }, text);
  }
});

for (const [kind, damage] of Object.entries({
  emptied: (file) => fs.truncateSync(file, 0),
  'cut to one byte': (file) => fs.truncateSync(file, 1),
  'cut short': (file) => fs.truncateSync(file, 5000),
  'wiped after its header': (file) => fs.writeFileSync(file, fs.readFileSync(file).fill(0, 4096)),
  'robbed of its table': (file) => sql(file, 'DROP TABLE settings'),
  'given a bad mode': (file) => storeRow(file, 'mode', '"al"'),
  'set aside by a process that then died': (file) => fs.renameSync(file, `${file}.damaged-1`),
})) {
  test(`with a file that was ${kind}, all is sandboxed until a mode is set`, SQLITE, async (t) => {
    const path = storedFile(t, { mode: 'all' });
    const follower = openSettings(t, { path });
    damage(path);
    openSettings(t, { path }).close();
    fs.rmSync(`${path}.damaged-1`);

    const settings = openSettings(t, { path });
    assert.deepEqual(settings.getConfig(), openSettings(t).getConfig());
    settings.reset();
    settings.updateConfig({ platform: { [process.platform]: { enabled: false } } });
    const { run, sandbox } = setUp(t, { settings: follower });
    assert.equal((await run('true', MAIN)).sandboxed, true);
    assert.equal((await failureOf(run('true', { sandbox: false }))).code, 'PERMISSION_DENIED');
    assert(saysModeLost(sandbox.getStatus().notes));

    settings.setMode('non-main');
    assert.equal((await run('true', MAIN)).sandboxed, false);
    assert.deepEqual(follower.notes, []);
  });
}

test("a bad value in a newer version's file does not lose the others", SQLITE, (t) => {
  const path = storedFile(t, { mode: 'off', timeout: 7 });
  sql(path, `PRAGMA user_version = 99; UPDATE settings SET value = '"new"' WHERE key = 'mode'`);
  const settings = openSettings(t, { path });
  assert.deepEqual([settings.getConfig().resources.timeout, settings.isEnabled('main')], [7, true]);
});

test('processes that create the file at once find no damage', async () => {
  const path = `${makeFolder()}/settings.db`;
  const program = `for (let n = 0; n < 20; n++) {
    const next = new SandboxConfigManager({ path: settings.path + n });
    if (next.notes.some(({ problem }) => /damaged|stored mode/.test(problem))) process.exit(1);
  }`;
  const runs = [1, 2, 3, 4].map(() => runOnHost(withManager(path, program)));
  for (const { code, stderr } of await Promise.all(runs)) assert.equal(code, 0, stderr);
});

test('an empty file that another process is filling is no damage', SQLITE, async (t) => {
  const path = `${makeFolder()}/settings.db`;
  const creator = spawn('sqlite3', [path]);
  t.after(() => creator.kill());
  creator.stdin.write(`BEGIN IMMEDIATE; PRAGMA application_id = ${0x51535331}; PRAGMA user_version = 1;
    CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID; SELECT 1;\n`);
  await once(creator.stdout, 'data');
  const settings = openSettings(t, { path });
  creator.stdin.end('COMMIT;\n');
  await once(creator, 'exit');
  assert.deepEqual([settings.notes, settings.isEnabled('main')], [[], false]);
});

test(
  'under a lock the last known settings apply, and the stored ones after it',
  SQLITE,
  async (t) => {
    const settings = openSettings(t, { path: storedFile(t, { denyWrite: ['*.secret'] }) });
    const { run, sandbox } = setUp(t, { settings });
    storeRow(settings.path, 'mode', '"all"');
    const release = await lock(t, settings.path, 'BEGIN EXCLUSIVE');
    assert.equal((await run('touch a.secret')).exitCode, 1);
    assert(sandbox.getStatus().notes.some(({ fix }) => fix.includes('locked')));
    await release();
    assert.equal((await run('true', MAIN)).sandboxed, true);
    assert.deepEqual(settings.notes, []);
  },
);

test('nothing runs until settings that were locked from the start are read', SQLITE, async (t) => {
  const path = storedFile(t, { mode: 'off' });
  const release = await lock(t, path, 'BEGIN EXCLUSIVE');
  const settings = openSettings(t, { path });
  const { run, sandbox } = setUp(t, { settings });
  assert.match((await failureOf(run('true', MAIN))).message, /locked/);
  assert.throws(() => settings.getConfig(), /locked/);
  assert(sandbox.getStatus().notes.some(({ problem }) => problem.includes('not been read')));
  await release();
  assert.equal((await run('true', MAIN)).sandboxed, false);
});

test('close() leaves a locked log to be written once the lock is gone', SQLITE, async (t) => {
  const settings = openSettings(t, { path: storedFile(t, { mode: 'all' }) });
  const log = `${settings.path}-audit`;
  const release = await lock(t, log, 'BEGIN; SELECT * FROM entries WHERE id = 0');
  settings.setMode('off');
  settings.close();
  await release();
  await until(() => sql(log, 'SELECT count(*) FROM entries') === '2\n');
});

test('a command that was running when its app was killed is in the log', SQLITE, async (t) => {
  const settings = openSettings(t, { path: storedFile(t, { mode: 'all' }) });
  const app = `new QimingSandbox({ settings }).execute('sleep 600 # hunter2', ${JSON.stringify(makeFolder())},
    { sessionId: 's', env: { TOKEN: 'hunter2' } })`;
  const child = startOnHost(withManager(settings.path, app), { cwd: packageRoot });
  t.after(() => child.kill('SIGKILL'));
  await until(() => sql(`${settings.path}-audit`, 'SELECT count(*) FROM entries') === '2\n');
  child.kill('SIGKILL');
  await once(child, 'exit');
  const [{ command, exitCode, error, sandboxed }] = (await settings.getAudit()).entries;
  assert.deepEqual([exitCode, error, sandboxed], [null, 'END_UNKNOWN', true]);
  assert.match(command, /^sleep 600 # \$\{TOKEN}$/);
});

test("a command's end takes the place of its start", async (t) => {
  const settings = openSettings(t);
  const other = openSettings(t, { path: settings.path });
  const { sandbox, workspace } = setUp(t, { settings });
  const outcomes = async (reader) =>
    (await reader.getAudit()).entries.map(({ error, exitCode }) => error ?? exitCode);
  const children = [1, 2].map(() => sandbox.spawn('cat', workspace));
  await Promise.all(children.map((child) => once(child, 'spawn')));
  assert.deepEqual(await outcomes(settings), []);
  assert.deepEqual(await outcomes(other), ['END_UNKNOWN', 'END_UNKNOWN']);
  for (const child of children) child.stdin.end();
  await Promise.all(children.map((child) => child.result));
  assert.deepEqual(
    [await outcomes(settings), await outcomes(other)],
    [
      [0, 0],
      [0, 0],
    ],
  );
});
