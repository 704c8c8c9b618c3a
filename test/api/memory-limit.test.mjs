import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { failureOf, setUp } from './support/fixture.mjs';
import { BE_SEEN, breachOf, MIB, python } from './support/limits.mjs';
import { skipUnless, works } from './support/machine.mjs';

const TIGHT = { memoryLimit: '64m' };
const HOLD = 'time.sleep(600)';
const TMPFS = 0x01021994;

const bwrap = process.env.QIMING_SANDBOX_BWRAP ?? 'bwrap';
const noNamespaces = skipUnless(
  works(`'${bwrap}' --unshare-all --dev-bind / / --proc /proc true`),
  'bubblewrap does not work',
);

/** Each takes 96 MiB in all. */
const COUNTED = {
  'the heap': 'kept = take(96)',
  'the sum of small processes': `
ready, tell = os.pipe()
for _ in range(6):
    if os.fork() == 0:
        os.setsid(); kept = take(16); os.write(tell, b'.'); ${HOLD}
for _ in range(6): os.read(ready, 1)`,
  'a shared anonymous mapping': 'kept = mmap.mmap(-1, 96 * MIB); touch(kept)',
  'a closed file in /dev/shm': `
fd = os.open('/dev/shm/f', os.O_CREAT | os.O_WRONLY); fill(fd, 96); os.close(fd)`,
  'a memfd that is not mapped': "fill(os.memfd_create('m'), 96)",
  'a detached System V segment': `
libc = ctypes.CDLL(None); libc.shmat.restype = ctypes.c_void_p
for _ in range(6):
    at = ctypes.c_void_p(libc.shmat(libc.shmget(0, 16 * MIB, 0o1600), None, 0))
    ctypes.memset(at, 1, 16 * MIB); libc.shmdt(at)`,
  'the heap of a process whose first thread has exited': `
def rest():
    time.sleep(0.1); kept = take(96); go_on()
    os._exit(0)
threading.Thread(target=rest).start(); ctypes.CDLL(None).pthread_exit(None)`,
};

for (const [name, code] of Object.entries(COUNTED)) {
  test(`${name} counts`, async (t) => {
    const { run } = setUp(t);
    if (/shm/.test(code) && noNamespaces) {
      return t.skip('only a command with namespaces has its own /dev/shm and System V segments');
    }
    const then = (rest) => python(`def go_on():\n    ${rest}\n${code}\ngo_on()`);
    await breachOf('memoryLimit', run(then(HOLD), TIGHT));
    assert.equal((await run(then(BE_SEEN), { memoryLimit: '160m' })).exitCode, 0);
  });
}

const inFourProcesses = (each) => `
for _ in range(3):
    if os.fork() == 0: break
${each}
${BE_SEEN}
try:
    while True: os.wait()
except ChildProcessError: pass`;
const mapped = (fd) => `fd = ${fd}; fill(fd, 36); kept = mmap.mmap(fd, 0)`;

/** Each uses under 64 MiB, and would seem to use more if it were counted carelessly. */
const NOT_COUNTED = {
  'copy-on-write pages count once': `kept = take(32)${inFourProcesses('')}`,
  'shared pages count once': `kept = mmap.mmap(-1, 32 * MIB)${inFourProcesses('touch(kept)')}`,
  'a mapped memfd counts once': mapped("os.memfd_create('m')") + inFourProcesses('touch(kept)'),
  'a mapped file in /dev/shm counts once':
    mapped("os.open('/dev/shm/qiming-test', os.O_CREAT | os.O_RDWR)") +
    `; os.unlink('/dev/shm/qiming-test')${inFourProcesses('touch(kept)')}`,
  'hundreds of inherited memfds count once': `
for _ in range(800): os.write(os.memfd_create('m'), b'x' * 32768)${inFourProcesses('')}`,
  'reserved address space does not count': `
kept = mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE, 0)
${BE_SEEN}`,
};

for (const [name, code] of Object.entries(NOT_COUNTED)) {
  test(name, async (t) => {
    await setUp(t).output(python(code), TIGHT);
  });
}

test('page cache and mapped files do not count', async (t) => {
  const { workspace, output } = setUp(t);
  if (fs.statfsSync(workspace).type === TMPFS) return t.skip('the workspace is itself in memory');
  const code = `
fd = os.open('large', os.O_CREAT | os.O_RDWR); fill(fd, 128)
kept = mmap.mmap(fd, 0, prot=mmap.PROT_READ)
print(sum(kept[at] == ord('x') for at in range(0, len(kept), 4096)))
${BE_SEEN}`;
  assert.equal(await output(python(code), TIGHT), '32768\n');
  fs.rmSync(path.join(workspace, 'large'));
});

test('Node starts under a limit far below the address space that it reserves', async (t) => {
  const code = 'new WebAssembly.Memory({ initial: 1 }); setTimeout(() => {}, 200)';
  await setUp(t).output([process.execPath, '-e', code], TIGHT);
});

test('a breach names the limit and the peak, and has the output so far', async (t) => {
  const command = `echo out; echo err >&2; ${python(`kept = take(96); ${HOLD}`)}; sleep 600`;
  const { message, result } = await breachOf('memoryLimit', setUp(t).run(command, TIGHT));
  const [, peak] = message.match(/of 64 MiB \(peak (\d+) MiB\)/);
  assert(peak >= 64 && peak < 128, message);
  assert.equal(Math.ceil(result.resources.peakMemoryBytes / MIB), Number(peak));
  assert.equal(result.stdout, 'out\n');
  assert.match(result.stderr, /^err\n/);
});

test('a limit too small for anything to start is a breach like any other', async (t) => {
  const { run } = setUp(t);
  await breachOf('memoryLimit', run(python(`kept = take(2); ${HOLD}`), { memoryLimit: '1m' }));
  const long = `# ${'x'.repeat(4 * MIB)}\nsleep 600`;
  await breachOf('memoryLimit', run(long, { memoryLimit: '1m' }));
});

test("a breach spares the session's other commands, and each has a limit of its own", async (t) => {
  const { run, spawn } = setUp(t, { config: TIGHT });
  const neighbours = [1, 2].map(() => spawn(python('kept = take(40); print(); print(input())')));
  await Promise.all(neighbours.map((child) => once(child.stdout, 'data')));
  await breachOf('memoryLimit', run(python(`kept = take(96); ${HOLD}`)));
  for (const child of neighbours) {
    child.stdin.end('alive\n');
    assert.equal((await child.result).stdout, '\nalive\n');
  }
});

test('null lifts the limit', async (t) => {
  const { output } = setUp(t, { config: TIGHT });
  await output(python(`kept = take(96)\n${BE_SEEN}`), { memoryLimit: null });
});

test('resources gives the peak of the tree, also of a command that ends at once', async (t) => {
  const { run } = setUp(t);
  const peak = async (command) => (await run(command)).resources.peakMemoryBytes / MIB;
  const small = await peak('true');
  assert(small > 0 && small < 16, `${small}`);
  const brief = await peak(python('take(48)'));
  assert(brief > 40 && brief < 80, `${brief}`);
  const spread = await peak(
    python(`${COUNTED['the sum of small processes']}\ntime.sleep(1)\n${BE_SEEN}`),
  );
  assert(spread > 80 && spread < 140, `${spread}`);
});

test('ulimit and the cgroup files do not lift the limit', async (t) => {
  const { run, workspace } = setUp(t);
  const lift = `
    ulimit -v unlimited -m unlimited
    own=$(sed -n 's/^[0-9]*:\\(memory\\)\\?:\\(.*qiming-.*\\)/\\2/p' /proc/self/cgroup)
    if [ -n "$own" ]; then
      echo -1 > "/sys/fs/cgroup/memory$own/memory.limit_in_bytes" && touch lifted
      echo max > "/sys/fs/cgroup$own/memory.max" && touch lifted
    fi`;
  await breachOf('memoryLimit', run(`${lift}\n${python(`kept = take(96); ${HOLD}`)}`, TIGHT));
  assert.deepEqual(fs.readdirSync(workspace), []);
});

test('a command that starves its supervisor of descriptors does not get past the limit', async (t) => {
  const { run } = setUp(t);
  for (const most of [0, 8]) {
    const starve = `prlimit --pid $PPID --nofile=${most}:${most}`;
    const command = `${starve}; ${python(`kept = take(96); ${HOLD}`)}`;
    const { code, message } = await failureOf(run(command, TIGHT));
    assert.match(code, /RESOURCE_LIMIT|EXECUTION_FAILED/, message);
  }
});

test("a child that has not yet left its parent's memory adds nothing", async (t) => {
  // The child waits at a FIFO, between vfork and exec.
  const code = `
import os
kept = bytearray(b"x") * (130 << 20)
actions = [(os.POSIX_SPAWN_OPEN, 0, "gate", os.O_RDONLY, 0)]
os.waitpid(os.posix_spawn("/bin/true", ["true"], {}, file_actions=actions), 0)`;
  const script = 'mkfifo gate; (sleep 1.5; : > gate) & /usr/bin/python3 -c "$CODE"';
  const { resources } = await setUp(t).run(script, { env: { CODE: code }, memoryLimit: '220m' });
  assert(resources.peakMemoryBytes > 130 << 20 && resources.peakMemoryBytes < 200 << 20);
});
