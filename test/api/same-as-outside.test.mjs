import assert from 'node:assert/strict';
import { test } from 'node:test';
import { attempts, lines, onHost, program, python } from './support/files.mjs';
import { makeFolder, setUp } from './support/fixture.mjs';

// FILE_SEEDS=1000-2000 tries others.
const [firstSeed, endSeed] = (process.env.FILE_SEEDS ?? '0-40').split('-');
const policies = { 'the default policy': {}, 'watched reads': { denyRead: ['*.secret'] } };

for (const [name, config] of Object.entries(policies)) {
  test(`random file calls give the same errors and trees as outside, under ${name}`, async (t) => {
    const command = program('random_calls', firstSeed, endSeed);
    const result = await setUp(t).run(command, { ...config, maxOutputBytes: 1 << 28 });
    const inside = lines(result.stdout);
    const outside = lines(onHost(command, makeFolder()));
    assert.equal(result.stderr, '');
    for (const [n, line] of outside.entries()) {
      assert.equal(inside[n], line, `inside:  ${inside[n]}\noutside: ${line}`);
    }
    assert.equal(inside.length, outside.length);
    assert.deepEqual(result.violations, []);
  });
}

test('of many threads, exactly one makes each file and each folder', async (t) => {
  const code = `
won = []
def work(_):
    for n in range(100):
        won.append(attempt(lambda: put("f%d" % n, flags=O_WRONLY | O_CREAT | O_EXCL)))
        won.append(attempt(lambda: os.mkdir("d%d" % n)))
        put("log%d" % n, "x", O_WRONLY | O_CREAT | O_APPEND)
in_threads(16, work)
print(won.count("ok"), won.count("EEXIST"), {os.stat("log%d" % n).st_size for n in range(100)})`;
  assert.equal(await setUp(t).output(python(code)), '200 3000 {16}\n');
});

test('whatever is deleted or replaced is freed while the command still runs', async (t) => {
  // The kernel sends IN_DELETE_SELF only once nothing holds the entry.
  const code = `
import ctypes
libc = ctypes.CDLL(None)
events = libc.inotify_init()
for n in range(100):
    os.mkdir("folder%d" % n)
    for name in "file%d" % n, "old%d" % n, "new%d" % n: put(name)
put("file0", "x" * (1 << 20))
put("file1", "x" * (17 << 20))
watched = {libc.inotify_add_watch(events, name.encode(), 0x400)
           for name in os.listdir() if not name.startswith("new")}
print(len(watched))
for n in range(100):
    os.rmdir("folder%d" % n)
    os.unlink("file%d" % n)
    os.rename("new%d" % n, "old%d" % n)
while watched: watched.discard(int.from_bytes(os.read(events, 16)[:4], "little"))
print("freed")`;
  assert.equal(await setUp(t).output(python(code), { timeout: 60 }), '300\nfreed\n');
});

test('a file that is replaced by renaming is never missing or partial', async (t) => {
  const code = `
put("file", "whole")
seen = set()
def work(n):
    for _ in range(200):
        put("draft%d" % n, "whole")
        os.rename("draft%d" % n, "file")
        seen.add(os.read(held("file", O_RDWR), 9))
in_threads(4, work)
print(seen)`;
  assert.equal(await setUp(t).output(python(code)), "{b'whole'}\n");
});

test('processes with different umasks each get their own', async (t) => {
  const script = `for mask in 000 022 077; do
    (umask $mask; for n in {1..100}; do : > $mask-$n; done) &
  done; wait; for mask in 000 022 077; do stat -c %a $mask-* | sort -u; done`;
  assert.equal(await setUp(t).output(script), '666\n644\n600\n');
});

test('under a storm of SA_RESTART signals each call happens once', async (t) => {
  const code = `
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
before = len(os.listdir("/proc/self/fd"))
for n in range(500):
    c("mkdir", "d", 0o777)
    put("d/a", flags=O_WRONLY | O_CREAT | O_EXCL, mode=0o777 if n % 2 else 0o666)
    c("link", "d/a", "d/b")
    c("rename", "d/b", "d/c")
    c("unlink", "d/a")
    c("unlink", "d/c")
    c("rmdir", "d")
signal.setitimer(signal.ITIMER_REAL, 0)
print(len(os.listdir("/proc/self/fd")) - before)`;
  assert.equal(await setUp(t).output(python(code)), '0\n');
});

test('a program can be run as soon as it is written', async (t) => {
  const code = `
for n in range(200):
    fd = c("open", "p%d" % n, O_WRONLY | O_CREAT, 0o755 if n % 2 else 0o644)
    os.write(fd, b"#!/bin/true\\n")
    if n % 2 == 0: os.fchmod(fd, 0o755)
    os.close(fd)
    os.waitpid(os.posix_spawn("p%d" % n, ["p"], {}), 0)`;
  await setUp(t).output(python(code));
});

test('an open that waits for a FIFO holds up no other call, and ends with a reader', async (t) => {
  const script = `mkfifo p{1..8}; for n in {1..8}; do echo $n > p$n & done
    mkdir d; mv d e; touch e/f; cat p{1..8}; wait`;
  assert.equal(await setUp(t).output(script), '1\n2\n3\n4\n5\n6\n7\n8\n');
});

test('an open that waits for a FIFO is interrupted by a signal, and leaves no writer', async (t) => {
  const code = `
os.mkfifo("pipe")
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
print(attempt(lambda: held("pipe", O_WRONLY)))
signal.setitimer(signal.ITIMER_REAL, 0)
print(os.read(held("pipe", O_RDONLY | os.O_NONBLOCK), 1))`;
  assert.equal(await setUp(t).output(python(code)), "EINTR\nb''\n");
});

test('calls that the filter cannot see into, or does not know, are absent', async (t) => {
  const numbers = ['OPENAT2', 425 /* io_uring_setup */, 463 /* setxattrat */, 466, 469, 999];
  const calls = numbers.map((number) => `c("syscall", ${number}, CWD, "a", 0, 0, 0, 0)`);
  const results = lines(await setUp(t).output(attempts(...calls)));
  assert.deepEqual(new Set(results), new Set(['ENOSYS']));
});

test('names that are not UTF-8 can be made, and still meet patterns', async (t) => {
  const { run, workspace } = setUp(t);
  const result = await run(attempts('put(b"\\xff\\xfe")', 'put(b"\\xe4\\xff.key")'));
  assert.deepEqual(lines(result.stdout), ['ok', 'EACCES']);
  assert.deepEqual(result.changes, [{ path: `${workspace}/\ufffd\ufffd`, kind: 'created' }]);
  assert.equal(result.violations[0].target, `${workspace}/\ufffd\ufffd.key`);
});

test('a path may be as long as the kernel allows, and no longer', async (t) => {
  const command = attempts(
    ...[4094, 4095, 4096].map((length) => `put("./" * 2000 + "x" * ${length - 4000})`),
    ...[255, 256].map((length) => `put("x" * ${length})`),
    'put("x" * 256 + "/a")',
    'c("unlink", None)',
  );
  assert.equal(await setUp(t).output(command), onHost(command, makeFolder()));
});

test('files deeper than PATH_MAX work by relative steps, and still meet patterns', async (t) => {
  const { output } = setUp(t);
  const command = attempts(
    '[(os.mkdir("d" * 200), os.chdir("d" * 200)) for _ in range(30)]',
    'put("a")',
    'os.rename("a", "b")',
    'os.chmod("b", 0o600)',
    'os.fchmod(held("b", O_WRONLY), 0o644)',
    'os.utime(held("b", O_WRONLY))',
    'os.link("b", "c")',
    'os.unlink("c")',
    'os.rename("../" + "d" * 200, "../e")',
    'put(".env")',
  );
  try {
    assert.deepEqual(lines(await output(command)), [...Array(9).fill('ok'), 'EACCES']);
  } finally {
    await output('rm -r d*');
  }
});

const asRoot = { skip: process.getuid() !== 0 && 'only root can give a symlink to another user' };

test(
  "a stranger's symlink in a sticky folder is followed only where the kernel would",
  asRoot,
  async (t) => {
    const { output, workspace } = setUp(t);
    onHost('mkdir -m 1777 d; ln -s ../file d/link; chown -h 12345 d/link', workspace);
    const command = attempts('put("d/link")', 'os.chmod("d/link", 0o600)');
    assert.equal(await output(command), onHost(command, workspace));
  },
);
