// Checkpoints in format 1, spelt out from docs/undo.md. Every later release must go on reading them,
// so a change to the writer is no reason to change these bytes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { failureOf } from './support/fixture.mjs';
import { setUpUndo } from './support/undo.mjs';

const [HEADER, BEFORE, AFTER, REOPEN, MOVE] = [0, 1, 2, 3, 4];
const [UNTOUCHED, NOT_KEPT, KEPT, AS_BEFORE] = [0, 1, 2, 3];
const [MISSING, FILE, FOLDER, LINK] = [0, 1, 2, 3];

const ID = 'hn00000000abcd';
const TIME_US = BigInt(Number.parseInt(ID.slice(0, 10), 36));
const TIME = TIME_US * 1000n;

const bytes = (...parts) => Buffer.concat(parts.map((it) => Buffer.from(it)));
const uint32 = (value) => [0, 8, 16, 24].map((shift) => (value >>> shift) & 255);
function number(given) {
  const value = BigInt(given);
  return value < 128n ? [Number(value)] : [Number(value & 127n) | 128, ...number(value >> 7n)];
}
const text = (value) => bytes(number(Buffer.byteLength(value) + 1), value, [0]);
function record(type, ...fields) {
  const body = bytes(...fields);
  return bytes(uint32(8 + body.length), uint32(type), body);
}

/** A record that ends in a version, and then that version's content. */
function withVersion(kind, fields, [keeping, type, mode = 0, content = '']) {
  const size = Buffer.byteLength(content);
  const kept = keeping === KEPT ? content : '';
  const state = [type, mode, process.getuid(), process.getgid(), size, 1, TIME, TIME];
  const version = [keeping, ...state, Buffer.byteLength(kept)];
  return bytes(record(kind, ...fields, ...version.map(number)), kept);
}

function fileNameFor(workspace) {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(workspace))
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return `${ID}.c.${hash.toString(36).padStart(12, '0').slice(-12)}`;
}

function setUp(t, magic) {
  const files = { '文件.txt': 'new\n', made: 'made\n', script: 'true\n', 'there/x': 'x' };
  const fixture = setUpUndo(t, files);
  const { workspace, store, at } = fixture;
  const origin = '{"instance":"i","sessionId":"s","command":"make","kind":"command"}';
  const rules = `{"workspace":${JSON.stringify(workspace)},"maxMs":604800000,
    "filesystem.allowRead":["."],
    "filesystem.denyRead":[],"filesystem.allowWrite":["."],"filesystem.denyWrite":["*.key"],
    "grant.read":[],"grant.write":[],
    "filesystem.allowGitConfig":false,"filesystem.protectAgentConfig":true}`;
  const before = (name, ...version) => withVersion(BEFORE, [number(TIME), text(at(name))], version);
  const after = (index, ...version) => withVersion(AFTER, [number(TIME), number(index)], version);
  fs.mkdirSync(store, { recursive: true, mode: 0o700 });
  const records = bytes(
    record(HEADER, text(origin), text(rules)),
    withVersion(
      MOVE,
      [number(TIME), text(at('here')), text(at('there'))],
      [UNTOUCHED, FOLDER, 0o755],
    ),
    before('文件.txt', KEPT, FILE, 0o640, '旧\n'),
    after(0, KEPT, FILE, 0o644, 'between\n'),
    record(REOPEN, number(0)),
    before('made', UNTOUCHED, MISSING),
    before('folder', UNTOUCHED, FOLDER, 0o750),
    before('folder/link', KEPT, LINK, 0o777, '../script'),
    before('script', KEPT, FILE, 0o755, 'true\n'),
    before('huge', NOT_KEPT, FILE, 0o644, 'lost'),
    before('long', KEPT, FILE, 0o644, `${'x'.repeat(300)}\n`),
    after(0, KEPT, FILE, 0o644, 'new\n'),
    after(1, KEPT, FILE, 0o644, 'made\n'),
    ...[2, 3, 5, 6].map((index) => after(index, NOT_KEPT, MISSING)),
    after(4, AS_BEFORE, FILE, 0o644, 'true\n'),
  );
  const summary = bytes(magic, ...[9, 24 + records.length, 1, 1].map(uint32));
  fs.writeFileSync(path.join(store, fileNameFor(workspace)), bytes(summary, records));
  return fixture;
}

test('a checkpoint in format 1 is listed, shown and undone', async (t) => {
  const { sandbox, workspace, diff, undo, tree } = setUp(t, 'QSUNDO1\n');
  assert.deepEqual(await sandbox.listCheckpoints({ workspace }), [
    {
      ...{ id: ID, time: Number(TIME_US / 1000n), workspace, sessionId: 's' },
      ...{ kind: 'command', command: 'make', files: 9, complete: false },
    },
  ]);
  const shown = await diff(ID);
  assert.deepEqual(
    [shown['文件.txt'], shown.made, shown.huge],
    [['modified', '-旧', '+new'], ['created', '+made'], ['deleted']],
  );
  const skipped = Object.entries(await undo(ID)).filter(([, outcome]) => outcome !== 'restored');
  assert.deepEqual(skipped, [['huge', 'not-kept']]);
  assert.deepEqual(tree(), {
    folder: 'folder 750',
    'folder/link': 'link ../script',
    here: 'folder 755',
    'here/x': 'file 644 x',
    long: `file 644 ${'x'.repeat(300)}\n`,
    script: 'file 755 true\n',
    '文件.txt': `file 640 ${Buffer.from('旧\n').toString('latin1')}`,
  });
});

test('one of a later format is left unread', async (t) => {
  const { sandbox, listed, tree } = setUp(t, 'QSUNDO9\n');
  const before = tree();
  assert.deepEqual(await listed(), []);
  assert.match((await failureOf(sandbox.undo(ID))).message, /later release/);
  assert.deepEqual(tree(), before);
});
