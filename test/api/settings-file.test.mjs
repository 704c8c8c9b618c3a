import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { needs } from './support/files.mjs';
import { makeFolder, read, setUp } from './support/fixture.mjs';
import { packageRoot, runOnHost, startOnHost, until } from './support/processes.mjs';
import { openSettings, withManager } from './support/settings.mjs';

const sql = (file, text) => execFileSync('sqlite3', [file, text], { encoding: 'utf8' });

test('two processes update at once and lose nothing, and a third hears of it', async (t) => {
  const settings = openSettings(t);
  let heard;
  settings.on('change', ({ resources }) => {
    heard = resources;
  });
  const count = (key) => `for (let n = 1; n <= 60; n++) {
    const { resources } = settings.updateConfig({ resources: { ${key}: 1000 + n } });
    if (settings.getConfig().resources.${key} !== 1000 + n) process.exit(1);
  }`;
  const runs = ['timeout', 'processes'].map((key) =>
    runOnHost(withManager(settings.path, count(key))),
  );
  for (const { code, stderr } of await Promise.all(runs)) assert.equal(code, 0, stderr);
  await until(() => heard?.timeout === 1060 && heard.processes === 1060);
  assert.equal((await settings.getAudit({ limit: 1000 })).entries.length, 120);
});

test('SIGKILL in mid-write leaves the old settings or the new', async (t) => {
  const { path } = openSettings(t);
  const endless = `for (let n = 1; ; n++) {
    settings.updateConfig({ timeout: n, denyWrite: Array.from({ length: 500 }, (_, i) => n + '-' + i) });
    if (n === 1) require('fs').writeSync(1, 'up');
  }`;
  for (let round = 0; round < 8; round++) {
    const writer = startOnHost(withManager(path, endless), { cwd: packageRoot });
    await once(writer.stdout, 'data');
    await sleep(round * 3);
    writer.kill('SIGKILL');
    await once(writer, 'exit');
    const reader = openSettings(t, { path });
    const { resources, filesystem } = reader.getConfig();
    assert.equal(filesystem.denyWrite.at(-1), `${resources.timeout}-499`);
    assert.deepEqual(reader.notes, []);
  }
});

const inOwnMounts = ['unshare', '--user', '--map-root-user', '--mount', 'sh', '-c'];

test(
  'a full disk is a clear error, and the settings stay',
  needs('user namespaces', 'unshare -Urm true'),
  async () => {
    const folder = makeFolder();
    const program = withManager(
      `${folder}/settings.db`,
      `const fs = require('fs');
    settings.setMode('all');
    try { fs.writeFileSync('${folder}/filler', Buffer.alloc(1 << 20)); } catch {}
    try { settings.setMode('off'); } catch (error) { console.log(error.message); }
    console.log(settings.getConfig().mode);
    fs.rmSync('${folder}/filler');
    console.log(settings.setMode('off').mode);`,
    );
    const mount = `mount -t tmpfs -o size=256k disk ${folder} && exec "$@"`;
    const { stdout, stderr } = await runOnHost([...inOwnMounts, mount, 'sh', ...program]);
    assert.match(stdout, /the disk is full.*\nall\noff\n$/, stderr);
  },
);

for (const [kind, damage] of Object.entries({
  overwritten: (file) => fs.writeFileSync(file, 'no database at all'.repeat(100)),
  'cut short': (file) => fs.truncateSync(file, 5000),
  'given a bad value': (file) => sql(file, `UPDATE settings SET value = '"sometimes"'`),
})) {
  test(`a file that was ${kind} is set aside, and the status says so`, needs('sqlite3'), (t) => {
    const first = openSettings(t);
    const defaults = first.getConfig();
    first.setMode('off');
    first.close();
    damage(first.path);
    const damaged = read(first.path);

    const settings = openSettings(t, { path: first.path });
    assert.deepEqual(settings.getConfig(), defaults);
    assert.equal(read(`${first.path}.damaged-1`), damaged);
    const { notes } = setUp(t, { settings }).sandbox.getStatus();
    assert(notes.some(({ problem }) => problem.includes('damaged')));
    assert.equal(settings.setMode('all').mode, 'all');
  });
}

test("a newer version's file is read and not altered", needs('sqlite3'), (t) => {
  const first = openSettings(t);
  first.setMode('all');
  first.close();
  sql(first.path, "PRAGMA user_version = 99; INSERT INTO settings VALUES ('later', '1')");
  const before = fs.readFileSync(first.path);
  const settings = openSettings(t, { path: first.path });
  assert.equal(settings.getConfig().mode, 'all');
  assert.throws(() => settings.reset(), /newer version/);
  assert.match(settings.notes[0].problem, /newer version/);
  settings.close();
  assert.deepEqual(fs.readFileSync(first.path), before);
});

test("another program's database is refused and left alone", needs('sqlite3'), (t) => {
  const path = `${makeFolder()}/app.db`;
  sql(path, 'CREATE TABLE notes (text)');
  const before = fs.readFileSync(path);
  assert.throws(() => openSettings(t, { path }), { code: 'INVALID_CONFIG', field: 'path' });
  assert.deepEqual(fs.readFileSync(path), before);
});

test('files of format 1 open whole', needs('sqlite3'), async (t) => {
  const path = `${makeFolder()}/settings.db`;
  sql(
    path,
    `PRAGMA application_id = ${0x51535331}; PRAGMA user_version = 1;
    CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    INSERT INTO settings VALUES ('mode', '"all"'), ('filesystem.denyRead', '["~/机密"]')`,
  );
  const entry = { kind: 'settings', action: 'reset', changes: [] };
  sql(
    `${path}-audit`,
    `PRAGMA application_id = ${0x51534131}; PRAGMA user_version = 1;
    CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL,
      session TEXT, entry TEXT NOT NULL);
    CREATE INDEX entries_by_session ON entries (session);
    INSERT INTO entries VALUES (7, 1000, NULL, '${JSON.stringify(entry)}')`,
  );
  const settings = openSettings(t, { path });
  const { mode, filesystem } = settings.getConfig();
  assert.deepEqual([mode, filesystem.denyRead], ['all', ['~/机密']]);
  assert.deepEqual(await settings.getAudit(), { entries: [{ ...entry, id: 7, time: 1000 }] });
});
