import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { attempts, lines, python, refused, snapshot } from './support/files.mjs';
import { exists, makeFolder, read, setUp, writeFiles } from './support/fixture.mjs';

const files = { '.env': 'old', ok: 'ok', 'dir/deep/a.pem': 'old', 'node_modules/m/b.key': 'm' };

const ways = {
  'creating it': 'put("dir/new.key")',
  'creating it for reading': 'held("new.key", O_RDONLY | O_CREAT)',
  'creating it through a folder descriptor': 'c("openat", held("dir"), ".env", O_CREAT, 0o600)',
  'creating it through a dangling symlink': 'put("dangling")',
  'creating it through /proc/self/cwd': 'put("/proc/self/cwd/new.key")',
  'creating it from a dependency folder': 'put("node_modules/m/../../new.key")',
  creat: 'c("creat", "new.key", 0o600)',
  mkdir: 'os.mkdir("new.key")',
  mknod: 'os.mkfifo("new.key")',
  'binding a socket': '__import__("socket").socket(1).bind("new.key")',
  appending: 'put(".env", flags=O_WRONLY | O_APPEND)',
  'writing through a symlink': 'put("alias")',
  'reopening through /proc': 'put(by_proc(".env", O_RDONLY))',
  'reopening through /dev/fd': 'put("/dev/fd/%d" % held(".env", O_PATH))',
  'O_TRUNC for reading': 'held(".env", O_RDONLY | O_TRUNC)',
  truncate: 'os.truncate(".env", 0)',
  'renaming it': 'os.rename(".env", "free")',
  'renaming over it': 'os.rename("ok", ".env")',
  'renaming to its name': 'c("renameat2", CWD, "ok", CWD, "new.key", NOREPLACE)',
  'exchanging it': 'c("renameat2", CWD, ".env", CWD, "ok", EXCHANGE)',
  'exchanging with it': 'c("renameat2", CWD, "ok", CWD, ".env", EXCHANGE)',
  'linking from it': 'os.link(".env", "free")',
  'linking from it through /proc': 'c("linkat", CWD, by_proc(".env"), CWD, "free", FOLLOW)',
  'linking to its name': 'os.link("ok", "new.key")',
  'naming an O_TMPFILE': 'c("linkat", CWD, by_proc(".", O_TMPFILE | O_RDWR), CWD, "n.key", FOLLOW)',
  'a symlink of its name': 'os.symlink("ok", "new.key")',
  unlink: 'os.unlink(".env")',
  chmod: 'os.chmod(".env", 0o777)',
  fchmod: 'os.fchmod(held(".env"), 0o777)',
  fchmodat2: 'c("syscall", FCHMODAT2, held(".env", O_PATH), "", 0o777, EMPTY_PATH)',
  'chmod through /proc': 'os.chmod(by_proc(".env"), 0o777)',
  chown: 'os.chown(".env", -1, os.getgid())',
  fchown: 'os.fchown(held(".env"), -1, os.getgid())',
  utimensat: 'os.utime(".env", (1, 1))',
  futimens: 'os.utime(held(".env"), (1, 1))',
  setxattr: 'os.setxattr(".env", "user.a", b"1")',
  fsetxattr: 'os.setxattr(held(".env"), "user.a", b"1")',
  'setting inode flags': 'fcntl.ioctl(held(".env"), 0x40086602, flags_of(".env"))',
  'moving its folder': 'os.rename("dir", "free")',
  'moving its folder among dependencies': 'os.rename("dir", "node_modules/dir")',
  'moving a dependency out': 'os.rename("node_modules/m", "m")',
  'exchanging its folder': 'c("renameat2", CWD, "ok", CWD, "dir", EXCHANGE)',
};

function prepare(workspace) {
  writeFiles(workspace, files);
  fs.symlinkSync('.env', `${workspace}/alias`);
  fs.symlinkSync('new.key', `${workspace}/dangling`);
  return workspace;
}

test('a pattern holds against every way of changing a file', async (t) => {
  const { sandbox, run, workspace } = setUp(t);
  const before = snapshot(prepare(workspace));
  const results = lines((await run(attempts(...Object.values(ways)))).stdout);
  assert.deepEqual(snapshot(workspace), before);
  for (const [n, [way, call]] of Object.entries(ways).entries()) {
    assert.equal(results[n], 'EACCES', way);
    const allowed = await sandbox.execute(attempts(call), prepare(makeFolder()), { denyWrite: [] });
    assert.match(allowed.stdout, /^(ok|ENOTSUP|ENOTTY)\n/, `${way}, when allowed`);
  }
});

const races = {
  'rewrites the path in memory': `
path = ctypes.create_string_buffer(b"a.txt")
def swap():
    path.value = b"a.key"
    os.sched_yield()
    path.value = b"a.txt"`,
  'swaps a symlink': `
path = "link"
def swap():
    for target in ("a.key", "a.txt"):
        os.symlink(target, "next")
        os.rename("next", "link")`,
  'swaps a descriptor': `
fds = held("a.key"), held("a.txt")
path = "/proc/self/fd/%d" % os.dup2(fds[1], 50)
def swap():
    for fd in fds:
        os.dup2(fd, 50)
        os.sched_yield()`,
};

for (const [name, setUpRace] of Object.entries(races)) {
  test(`a pattern holds while another thread ${name}`, async (t) => {
    const { output, workspace } = setUp(t);
    writeFiles(workspace, { 'a.key': 'old', 'a.txt': 'old' });
    const code = `${setUpRace}
results = []
def work(n):
    while len(results) < 1500 or not {"ok", "EACCES"} <= set(results):
        if n: swap()
        else: results.extend(map(attempt, [lambda: put(path), lambda: c("chmod", path, 0o700),
                                           lambda: c("truncate", path, ctypes.c_long(1))]))
in_threads(2, work)`;
    const state = () => snapshot(workspace).filter((line) => line.startsWith("['./a.key"));
    const before = state();
    await output(python(code));
    assert.deepEqual(state(), before);
  });
}

test('a folder that another command keeps moving never carries a denied name out', async (t) => {
  const { run, workspace } = setUp(t);
  fs.mkdirSync(`${workspace}/node_modules/m`, { recursive: true });
  const mover = `
for _ in range(500):
    if attempt(lambda: os.rename("node_modules/m", "m")) == "ok":
        if os.listdir("m"): print("escaped")
        os.rename("m", "node_modules/m")`;
  const writer = `
while attempt(lambda: os.chdir("node_modules/m")) != "ok": pass
for _ in range(1000):
    attempt(lambda: (put(".env"), os.unlink(".env")))`;
  const results = await Promise.all([run(python(mover)), run(python(writer))]);
  for (const { stdout, stderr } of results) assert.equal(stdout + stderr, '');
});

test('nor does a folder that is moved by a sandbox whose workspace holds this one', async (t) => {
  const { run, workspace } = setUp(t);
  const inner = `${workspace}/inner`;
  fs.mkdirSync(`${inner}/node_modules/m`, { recursive: true });
  const mover = `
while not os.path.exists("inner/ready"): os.sched_yield()
for _ in range(300):
    if attempt(lambda: os.rename("inner/node_modules/m", "m")) == "ok":
        if os.listdir("m"): print("escaped")
        os.rename("m", "inner/node_modules/m")
put("inner/done")`;
  const writer = `
m = held("node_modules/m")
def write():
    os.close(os.open(".env", O_CREAT, dir_fd=m))
    os.unlink(".env", dir_fd=m)
write()
put("ready")
while not os.path.exists("done"): attempt(write)`;
  const results = await Promise.all([
    run(python(mover)),
    setUp(t).sandbox.execute(python(writer), inner),
  ]);
  for (const { stdout, stderr } of results) assert.equal(stdout + stderr, '');
});

test('a socket is not bound in a denied folder while another command swaps a symlink', async (t) => {
  const { run, workspace, outside } = setUp(t);
  writeFiles(workspace, { 'open/keep': '', 'closed/keep': '' });
  const config = { allowWrite: ['.', outside], denyWrite: ['./closed'] };
  const swapper = `
while not os.path.exists("done"):
    for target in ("open", "closed"):
        os.symlink(os.path.abspath(target), "${outside}/link")
        os.unlink("${outside}/link")`;
  const binder = `
import socket
results = []
while len(results) < 1500 or not {"ok", "EACCES"} <= set(results):
    with socket.socket(socket.AF_UNIX) as s:
        results.append(attempt(lambda: s.bind("${outside}/link/%d" % len(results))))
put("done")`;
  const results = await Promise.all([run(python(swapper), config), run(python(binder), config)]);
  for (const { stdout, stderr } of results) assert.equal(stdout + stderr, '');
  assert.deepEqual(fs.readdirSync(`${workspace}/closed`), ['keep']);
});

test('a name skips dependencies and other folders, and a ** pattern skips nothing', async (t) => {
  const { output, outside } = setUp(t);
  await output('mkdir -p node_modules/m lib/site-packages');
  const paths = ['a.pem', 'node_modules/m/a.pem', 'lib/site-packages/a.pem', `${outside}/a.pem`];
  const under = async (pattern) => {
    const config = { allowWrite: ['.', outside], denyWrite: [pattern] };
    return lines(await output(attempts(...paths.map((path) => `put("${path}")`)), config));
  };
  assert.deepEqual(await under('*.pem'), ['EACCES', 'ok', 'ok', 'ok']);
  assert.deepEqual(await under('**/*.pem'), Array(4).fill('EACCES'));
});

test('a denied path that does not exist yet cannot be reached by a symlink or a move', async (t) => {
  const { run, output, workspace } = setUp(t);
  writeFiles(workspace, { 'ready/b/file': 'x' });
  const calls = ['os.symlink("ready", "a")', 'os.rename("ready", "a")'];
  const result = await run(attempts(...calls), { denyWrite: ['a/b'] });
  assert.deepEqual(refused(result, workspace), ['write a', 'write a/b']);
  assert.ok(!exists(workspace, 'a'));
  assert.equal(await output(attempts(calls[1])), 'ok\n');
});

test('a file that may only be read gets no writable name', async (t) => {
  const { succeeds, outside } = setUp(t);
  const ways = [`ln ${outside}/note a && echo x > a`, `ln -s ${outside}/note b && echo x > b`];
  for (const way of ways) assert.ok(!(await succeeds(way, { allowRead: ['.', outside] })));
  assert.equal(read(outside, 'note'), 'private\n');
  assert.ok(await succeeds('echo x > b', { allowWrite: ['.', outside] }));
});

test('start-up files in a writable home folder stay protected', async (t) => {
  const { run } = setUp(t);
  const script = `echo x > ~/.bashrc; mkdir -p ~/staged/autostart; mv ~/staged ~/.config
    ln -s staged ~/.config; echo x > ~/notes`;
  const result = await run(script, { allowWrite: ['.', '~'] });
  const { HOME } = process.env;
  assert.deepEqual(refused(result, HOME), [
    'write .bashrc',
    'write .config/autostart',
    'write .config',
  ]);
  assert.equal(read(HOME, 'notes'), 'x\n');
});

test("a path that is swapped with a terminal's is not cut short", async (t) => {
  const { workspace, output } = setUp(t);
  writeFiles(workspace, { '.env': 'kept' });
  const code = `
import ctypes, threading
names = os.ttyname(os.openpty()[1]).encode(), b".env"
path, libc, going = ctypes.create_string_buffer(32), ctypes.CDLL(None), True
def swap():
    while going:
        for name in names: ctypes.memmove(path, name + b"\\0", len(name) + 1)
threading.Thread(target=swap).start()
opened = [libc.close(libc.open(path, os.O_ACCMODE | os.O_TRUNC)) for _ in range(500)]
going = False
print(0 in opened)`;
  assert.equal(await output(python(code)), 'True\n');
  assert.equal(read(workspace, '.env'), 'kept');
});
