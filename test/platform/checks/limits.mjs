import assert from 'node:assert/strict';
import { test } from 'node:test';
import { exists, failureOf } from '../../api/support/fixture.mjs';
import { BE_SEEN, python } from '../../api/support/limits.mjs';
import { ATTEMPT, countsSharedMemory, setUpHere } from './expected.mjs';

test('a command over its memory limit is ended', async (t) => {
  const { run, attempt } = setUpHere(t);
  const error = await failureOf(run([ATTEMPT, 'fill-and-stay', '96'], { memoryLimit: '48m' }));
  assert.equal(error.code, 'RESOURCE_LIMIT');
  assert.equal(await attempt(['fill', 96], { memoryLimit: '256m' }), 'ok');
});

const skip = !countsSharedMemory && 'the status names this gap';
test('what a command leaves in /dev/shm counts as its memory, once', { skip }, async (t) => {
  const { run, succeeds } = setUpHere(t);
  const file = `/dev/shm/qiming-test-${process.pid}`;
  const fill = `head -c 64M /dev/zero >${file}`;
  const error = await failureOf(run(`${fill}; sleep 600`, { memoryLimit: '48m' }));
  assert.ok(await succeeds(`${fill} && sleep 0.3 <>${file}`, { memoryLimit: '100m' }));
  assert.equal(error.code, 'RESOURCE_LIMIT');
  assert.ok(!exists(file));
});

test('a mapped file in /dev/shm counts once, named or not', async (t) => {
  const { output } = setUpHere(t);
  const code = `
name = '/dev/shm/qiming-test-${process.pid}'
fd = os.open(name, os.O_CREAT | os.O_RDWR); fill(fd, 40); kept = mmap.mmap(fd, 0); touch(kept)
${BE_SEEN}
os.unlink(name)
${BE_SEEN}`;
  await output(python(code), { memoryLimit: '64m' });
});

test('a command over its process limit is ended', async (t) => {
  const { run, succeeds } = setUpHere(t);
  const crowd = 'for i in {1..12}; do sleep 600 & done';
  assert.equal(
    (await failureOf(run(`${crowd}; wait`, { processLimit: 8 }))).code,
    'RESOURCE_LIMIT',
  );
  assert.ok(await succeeds(crowd, { processLimit: 32 }));
});
