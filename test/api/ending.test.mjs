import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { exists, makeFolder, read, setUp } from './support/fixture.mjs';
import { descendants, makeMark } from './support/leftovers.mjs';
import { mayMakeMemoryCgroups } from './support/machine.mjs';
import { node, packageRoot, runOnHost, startOnHost, until } from './support/processes.mjs';

/** Leaves processes of every stubborn kind, says "up", and waits for a line of input. */
const stubborn = (mark) => `
  (setsid sleep ${mark} &)
  (trap '' TERM HUP INT; exec sleep ${mark}) &
  sleep ${mark} & kill -STOP $!
  (while :; do /bin/true ${mark}; done) &
  hop() { (($1)) && { sleep 0.002; setsid bash -c "hop $(($1 - 1)) # ${mark}" & }; }
  export -f hop; hop 3000
  trap '' TERM; echo up; read -r`;

const ENDINGS = {
  'the end of its shell': {
    end: ({ child }) => child.stdin.end('\n'),
  },
  SIGKILL: { end: ({ child }) => child.kill('SIGKILL') },
  'a timeout': { timeout: 1, end() {}, error: { code: 'TIMEOUT' } },
  'an abort': { end: ({ controller }) => controller.abort(), error: { name: 'AbortError' } },
  cleanup: { end: ({ sandbox }) => sandbox.cleanup(), error: { code: 'EXECUTION_FAILED' } },
};

for (const [name, { timeout, end, error }] of Object.entries(ENDINGS)) {
  test(`${name} ends the whole tree before the result`, async (t) => {
    const { sandbox, spawn } = setUp(t);
    const { mark, marked } = makeMark();
    const controller = new AbortController();
    const child = spawn(stubborn(mark), { timeout, signal: controller.signal });
    if (!timeout) {
      await once(child.stdout, 'data');
      await until(() => marked().length >= 5);
    }
    end({ child, controller, sandbox });
    await (error ? assert.rejects(child.result, error) : child.result);
    assert.deepEqual(marked(), []);
  });
}

test('a shell that has stopped itself is ended too', async (t) => {
  const { mark, marked } = makeMark();
  const controller = new AbortController();
  const child = setUp(t).spawn(`kill -STOP $$; sleep ${mark}`, { signal: controller.signal });
  await until(() => marked().some((p) => p.state === 'T'));
  controller.abort();
  await assert.rejects(child.result, { name: 'AbortError' });
  assert.deepEqual(marked(), []);
});

test('an abort at any moment of the start leaves nothing running', async (t) => {
  const { run } = setUp(t);
  const { mark, marked } = makeMark();
  for (let wait = 0; wait < 20; wait++) {
    const signal = AbortSignal.timeout(wait);
    const sessionId = `${wait % 4}`;
    await assert.rejects(run(`sleep ${mark}`, { signal, sessionId }), { name: 'AbortError' });
    assert.deepEqual(marked(), []);
  }
});

const HOST = `
  const { QimingSandbox } = require('@qiming/sandbox-native');
  const [command, workspace] = process.argv.slice(1);
  new QimingSandbox().spawn(command, workspace).stdout.pipe(process.stdout);
  process.stdin.once('data', () => process.exit(0));`;

/** A host in a process of its own with a stubborn command, and the folders made for its session. */
async function startHost(t) {
  const { mark, marked } = makeMark();
  const workspace = makeFolder();
  const command = `
    printf %s "$TMPDIR" > note
    mkdir -p "$TMPDIR"/$(printf 'd/%.0s' {1..150}); ln -s "$PWD" "$TMPDIR/link"
    chmod 0 "$TMPDIR/d/d"; ${stubborn(mark)}; sleep ${mark}`;
  const host = startOnHost(node(HOST, command, workspace), { cwd: packageRoot });
  t.after(() => host.kill('SIGKILL'));
  await once(host.stdout, 'data');
  const session = path.dirname(read(workspace, 'note'));
  const cgroups = exists(session, 'cgroups') ? read(session, 'cgroups').trim().split('\n') : [];
  const folders = [session, ...cgroups].filter((folder) => exists(folder));
  assert.equal(folders[0], session);
  const helpers = descendants(host.pid).filter((p) => /helper|bwrap/.test(p.words[0]));
  return { host, marked, folders, helpers, workspace };
}

const isRunning = ({ pid }) => {
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
};

const HOST_ENDINGS = {
  'process.exit': (host) => host.stdin.write('\n'),
  "the host's SIGKILL": (host) => host.kill('SIGKILL'),
};

for (const [name, end] of Object.entries(HOST_ENDINGS)) {
  test(`${name} ends the tree and the helpers, and removes the folders and cgroups`, async (t) => {
    const { host, marked, folders, helpers, workspace } = await startHost(t);
    end(host);
    await until(() => marked().length === 0 && !helpers.some(isRunning));
    assert.deepEqual(
      folders.filter((folder) => exists(folder)),
      [],
    );
    assert(exists(workspace, 'note'));
  });
}

test('the next start clears up after a host whose keeper died with it, and spares a living one', async (t) => {
  const [dead, living] = await Promise.all([startHost(t), startHost(t)]);
  const keeper = dead.helpers.find((p) => p.parent === dead.host.pid);
  dead.host.kill('SIGSTOP');
  process.kill(keeper.pid, 'SIGKILL');
  dead.host.kill('SIGKILL');
  await until(() => dead.marked().length === 0 && !dead.helpers.some(isRunning));

  await runOnHost(node("new (require('@qiming/sandbox-native').QimingSandbox)().isAvailable()"));
  // Any other host that starts now may be the one to do it.
  await until(() => !dead.folders.some((folder) => exists(folder)));
  assert(living.folders.every((folder) => exists(folder)));
  assert(exists(dead.workspace, 'note'));
});

test("a command's cgroups go when it ends, and the session's at cleanup", async (t) => {
  const { sandbox, output } = setUp(t);
  if (!mayMakeMemoryCgroups()) return t.skip('this process may make no cgroups');
  const session = path.dirname(await output('printf %s "$TMPDIR"'));
  const cgroups = read(session, 'cgroups').trim().split('\n');
  for (let i = 0; i < 10; i++) await output('true');
  const below = (folder) =>
    fs.readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  // One is kept ready for the next command.
  await until(() => cgroups.every((folder) => below(folder).length <= 1));
  await sandbox.cleanup();
  assert(![session, ...cgroups].some((folder) => exists(folder)));
});

function helpersAbove(mark) {
  const all = descendants();
  const parentOf = (p) => all.find(({ pid }) => pid === p.parent);
  const supervisor = parentOf(all.find((p) => p.words.join().includes(mark)));
  return { supervisor, launcher: parentOf(supervisor) };
}

for (const role of ['supervisor', 'launcher']) {
  test(`the death of the ${role} ends the tree, and the session goes on`, async (t) => {
    const { spawn, output } = setUp(t);
    const { mark, marked } = makeMark();
    const child = spawn(stubborn(mark));
    await once(child.stdout, 'data');
    process.kill(helpersAbove(mark)[role].pid, 'SIGKILL');
    await assert.rejects(child.result, { code: 'EXECUTION_FAILED' });
    await until(() => marked().length === 0);
    assert.equal(await output('echo again'), 'again\n');
  });
}

test('a sandbox that has stopped answering is replaced', async (t) => {
  const { spawn, output } = setUp(t);
  const { mark, marked } = makeMark();
  const stop = new AbortController();
  const child = spawn(stubborn(mark), { signal: stop.signal });
  await once(child.stdout, 'data');
  const helpers = Object.values(helpersAbove(mark));
  for (const { pid } of helpers) process.kill(pid, 'SIGSTOP');
  try {
    stop.abort();
    await assert.rejects(child.result, { name: 'AbortError' });
    // A slot that was ready before could serve the first.
    for (let i = 0; i < 2; i++) assert.equal(await output('echo again'), 'again\n');
  } finally {
    for (const { pid } of helpers) process.kill(pid, 'SIGCONT');
  }
  await until(() => marked().length === 0);
});
