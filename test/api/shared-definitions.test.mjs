// Names, numbers and limits that both C and TypeScript hold. The C is their definition.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { OUTSIDE_WRITE, reasonText } from '../../dist/addon/reason.js';

function find(file, pattern) {
  const text = fs.readFileSync(new URL(`../../${file}`, import.meta.url), 'utf8');
  const found = pattern.exec(text.replace(/\/\*.*?\*\/|\/\/ .*?$/gms, ''));
  assert.ok(found, `${file} has nothing like ${pattern}`);
  return found[1];
}

const plain = (name) => name.replaceAll('_', '').toLowerCase();
const quoted = (text) => [...text.matchAll(/["'](\w+)["']/g)].map(([, word]) => word);
const cStrings = (file, name) => quoted(find(file, new RegExp(`${name}\\[\\] = \\{([^}]*)`)));
const tsEnum = (file, name) =>
  find(file, new RegExp(`enum ${name} \\{([^}]*)`))
    .match(/\w+/g)
    .map(plain);
const cEnum = (file, name, prefix) =>
  find(file, new RegExp(`enum \\{([^}]*)\\} ${name};`))
    .match(/\w+/g)
    .map((member) => plain(member.slice(prefix.length)));

/** Reads a string, or a number that may be shifted. */
function constant(file, name) {
  const text = find(file, new RegExp(`\\b${name}(?: =)? (["'].*?["']|\\d[\\d_]*(?: << \\d+)?)`));
  if (/^["']/.test(text)) return text.slice(1, -1);
  const [number, shift = 0] = text.replaceAll('_', '').split(' << ').map(Number);
  return number * 2 ** shift;
}

const BINDING = 'lib/addon/binding.ts';

test("the core's events and the tunnel's messages have the same numbers on both sides", () => {
  assert.deepEqual(
    tsEnum(BINDING, 'CoreEvent'),
    cEnum('native/run/core.h', 'qs_event_kind', 'QS_EVENT_'),
  );
  assert.deepEqual(
    tsEnum('lib/backends/docker/tunnel.ts', 'Message'),
    cEnum('native/helper/linux/container/channels.h', 'qs_tunnel_message', 'QS_TUNNEL_'),
  );
});

test('file operations have the same names on both sides', () => {
  const kinds = cEnum('native/guard/file_op.h', 'qs_file_op_kind', 'QS_FILE_OP_');
  assert.deepEqual(cStrings('native/run/check_file_op.c', 'names'), kinds);
  assert.deepEqual(quoted(find(BINDING, /type FileOp =([^;]*)/)), [...kinds, 'exec']);
});

test('violations and changes have the names that the public types give', () => {
  for (const [type, member, name, prefix] of [
    ['Violation', 'operation', 'qs_operation', 'QS_OP_'],
    ['FileChange', 'kind', 'qs_change', 'QS_'],
  ]) {
    const names = cStrings('native/ipc/protocol.c', `${name}_names`);
    const members = cEnum('native/ipc/protocol.h', name, prefix);
    assert.deepEqual(names, members.slice(-1 - names.length, -1));
    const union = find(
      'lib/base/types.ts',
      new RegExp(`interface ${type} .*?${member}:([^;]*)`, 's'),
    );
    assert.deepEqual(quoted(union).sort(), names.sort());
  }
});

test('the core serves exactly the calls that the binding describes', () => {
  const served = ['calls.c', 'undo_calls.c'].flatMap((file) =>
    quoted(find(`native/run/${file}`, /calls\[\] = ([^;]*)/)),
  );
  const described = quoted(find(BINDING, /type Call =(.*?)\nexport/s));
  assert.deepEqual(described.sort(), served.sort());
});

test('a packed reason has the same fields on both sides', () => {
  const file = 'native/base/reason.h';
  const fields = find(file, /define QS_REASON\((.*?)\)/).split(', ');
  assert.equal(reasonText(fields.join('\x1f')), 'text');
  const outside = find(file, /define QS_OUTSIDE\(list\) QS_REASON\((.*?)\)/).split(', ');
  const expand = (field) => field.replace(/ ?list/, 'allowWrite').replaceAll('"', '');
  assert.equal(OUTSIDE_WRITE, outside.map(expand).join('\x1f'));
});

test('constants that are repeated are equal', () => {
  for (const [module, name, header, definition] of [
    ['addon/reason', 'SEPARATOR', 'base/reason', 'QS_REASON_SEPARATOR'],
    ['backends/docker/wire', 'HEADER', 'ipc/wire', 'QS_FRAME_HEADER'],
    ['backends/docker/wire', 'FRAME_LIMIT', 'ipc/wire', 'QS_FRAME_LIMIT'],
    ['backends/docker/tunnel', 'WINDOW', 'helper/linux/container/channels', 'QS_WINDOW'],
    ['backends/docker/tunnel', 'ID_STEP', 'helper/linux/container/channels', 'QS_ID_STEP'],
    ['backends/docker/container', 'OWN_FOLDER', 'policy/view', 'QS_VIEW_FOLDER'],
    ['backends/docker/container', 'HAS_FILTERS', 'ipc/linux_spec', 'QS_HAS_FILTERS'],
    ['backends/docker/container', 'HAS_BROKER', 'ipc/linux_spec', 'QS_HAS_BROKER'],
    ['backends/docker/runner', 'MAX_EXPOSURES', 'backends/backend', 'QS_MOST_EXPOSURES'],
    ['backends/external/network', 'PROXY_USER', 'protocols/handshake', 'QS_HANDSHAKE_USER'],
    ['base/limits', 'MAX_CHANGES', 'ipc/protocol', 'QS_MOST_CHANGES'],
    ['base/limits', 'MAX_VIOLATIONS', 'ipc/protocol', 'QS_MOST_VIOLATIONS'],
  ])
    assert.equal(
      constant(`lib/${module}.ts`, name),
      constant(`native/${header}.h`, definition),
      name,
    );
});
