import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { failureOf } from '../../api/support/fixture.mjs';
import { descendantsNamed, node, startOnHost, until } from '../../api/support/processes.mjs';
import { ATTEMPT, holdsSignals, host, setUpHere } from './expected.mjs';

const HELPER = 'qiming-sandbox-helper';

function statusField(pid, name) {
  try {
    return fs.readFileSync(`/proc/${pid}/status`, 'utf8').match(`\n${name}:\t(\\w+)`)[1];
  } catch {
    return undefined;
  }
}
const hasEnded = (pid) => [undefined, 'Z'].includes(statusField(pid, 'State'));

/** Starts a shell that ends with its input, and two processes that try to outlive it. */
async function startTree(spawn) {
  const child = spawn(`(setsid sleep 600 &); (trap '' TERM HUP; exec sleep 600) & read line`);
  await until(() => descendantsNamed('sleep').length === 2);
  return { child, pids: descendantsNamed('sleep') };
}

test("a process of the host's is neither signalled nor traced", async (t) => {
  const { attempt, output, succeeds } = setUpHere(t);
  const stranger = startOnHost(['cat']);
  t.after(() => stranger.kill());
  await once(stranger, 'spawn');
  assert.equal((await attempt(['signal', stranger.pid])) === 'ok', !holdsSignals);
  assert.match(await attempt(['trace', stranger.pid]), /^E/);
  assert.ok(!(await succeeds(`cat /proc/${stranger.pid}/environ`)));
  assert.ok(!(await succeeds(`cat /proc/${stranger.pid}/environ`, { reportReads: true })));
  assert.ok(!(await succeeds(`echo text >/proc/${stranger.pid}/fd/0`)));
  assert.equal(await output(`sleep 600 & ${ATTEMPT} signal $!`), 'ok\n');
  assert.ok(await succeeds('cat /proc/self/environ'));
});

test("the whole tree ends with the command's shell", async (t) => {
  const { child, pids } = await startTree(setUpHere(t).spawn);
  child.stdin.end('\n');
  assert.equal((await child.result).exitCode, 0);
  assert.ok(pids.every(hasEnded));
});

test('the whole tree ends with cleanup()', async (t) => {
  const { sandbox, spawn } = setUpHere(t);
  const { pids } = await startTree(spawn);
  await sandbox.cleanup();
  assert.ok(pids.every(hasEnded));
});

const ROLES = {
  'session helper': () => descendantsNamed(HELPER)[0],
  launcher: () => descendantsNamed(HELPER)[1],
  supervisor: (pids) =>
    descendantsNamed(HELPER).find((pid) => pids.some((p) => statusField(p, 'PPid') === `${pid}`)),
};
for (const [role, find] of Object.entries(ROLES)) {
  test(`a killed ${role} fails its command and ends the tree, and the next one runs`, async (t) => {
    const { spawn, output } = setUpHere(t);
    const { child, pids } = await startTree(spawn);
    await until(() => find(pids));
    process.kill(find(pids), 'SIGKILL');
    assert.equal((await failureOf(child.result)).code, 'EXECUTION_FAILED');
    await until(() => pids.every(hasEnded));
    assert.equal(await output('echo again'), 'again\n');
  });
}

const diesWhole = host.type !== 'landlock' && "the launcher's namespace ends with it, at once";
test("a dead launcher's spare slot does not get the next command", {
  skip: diesWhole,
}, async (t) => {
  const { spawn, output } = setUpHere(t);
  const { child, pids } = await startTree(spawn);
  const launcher = ROLES.launcher();
  const findSpare = () =>
    descendantsNamed(HELPER).find(
      (pid) => statusField(pid, 'PPid') === `${launcher}` && pid !== ROLES.supervisor(pids),
    );
  await until(findSpare);
  const spare = findSpare();
  // Stopped, it stands for a supervisor that has not yet seen its launcher go.
  process.kill(spare, 'SIGSTOP');
  try {
    process.kill(launcher, 'SIGKILL');
    assert.equal((await failureOf(child.result)).code, 'EXECUTION_FAILED');
    assert.equal(await output('echo again'), 'again\n');
  } finally {
    process.kill(spare, 'SIGCONT');
  }
  await until(() => hasEnded(spare));
});

test('a command gets a terminal', async (t) => {
  const child = setUpHere(t).spawn('stty size </dev/tty', { pty: { cols: 91, rows: 17 } });
  assert.match((await child.stdout.toArray()).join(''), /17 91/);
});

const noTally = !host.broker && "only a broker knows which files are the command's";
test("a command's files in /dev/shm go when its host is killed", { skip: noTally }, async (t) => {
  const { workspace } = setUpHere(t);
  const file = `/dev/shm/qiming-test-${process.pid}`;
  const app = startOnHost(
    node(`new (require('@qiming/sandbox-native').QimingSandbox)()
      .spawn('mkdir ${file}.d; touch ${file} && echo up; sleep 600', '${workspace}').stdout.pipe(process.stdout)`),
  );
  await once(app.stdout, 'data');
  assert.equal(fs.existsSync(file), host.type === 'landlock');
  app.kill('SIGKILL');
  await until(() => !fs.existsSync(file) && !fs.existsSync(`${file}.d`));
});
