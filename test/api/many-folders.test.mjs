// Where many folders are allowed, the launcher mounts them in bubblewrap's place.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { attempts, lines } from './support/files.mjs';
import { makeFolder, read, setUp } from './support/fixture.mjs';

test('each of a thousand allowed folders has its rights, and nothing beside them shows', async (t) => {
  const { output } = setUp(t);
  const names = (kind) => Array.from({ length: 500 }, (_, i) => `${kind}${i}`);
  const all = [...names('r'), ...names('w'), 'closed', 'r1/inner'];
  const top = makeFolder(Object.fromEntries(all.map((name) => [`${name}/f`, 'SECRET'])));
  const paths = (list) => list.map((name) => path.join(top, name));
  const config = {
    allowRead: ['.', ...paths(names('r'))],
    allowWrite: ['.', ...paths([...names('w'), 'r1/inner'])],
  };
  const open = (name, mode) => `open("${top}/${name}/f", "${mode}").close()`;
  const calls = [
    open('r499', 'r'),
    open('w499', 'w'),
    open('r1/inner', 'w'),
    open('r499', 'w'),
    open('r1', 'w'),
  ];
  assert.deepEqual(lines(await output(attempts(...calls), config)), [
    'ok',
    'ok',
    'ok',
    'EACCES',
    'EACCES',
  ]);
  assert.deepEqual([read(top, 'w499/f'), read(top, 'r499/f')], ['', 'SECRET']);
  assert.equal(
    await output(`cat ${top}/closed/f; find /.qiming-stage -mindepth 1; true`, config),
    '',
  );
});
