// Fails each allocation and system call of the addon and the helper in turn.
// QIMING_FAULTS=all tries every one. Otherwise a seeded sample is tried.
import './support/own-root.mjs';
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import net from 'node:net';
import path from 'node:path';
import { after, test } from 'node:test';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import v8 from 'node:v8';
import vm from 'node:vm';
import { Worker } from 'node:worker_threads';
import { exists, home, makeFolder, read, writeFiles } from '../api/support/fixture.mjs';
import { countDescriptors, descendants } from '../api/support/leftovers.mjs';
import { treeOf } from '../api/support/undo-property.mjs';
import { Faults } from './support/injection.mjs';
import { rootStamp } from './support/own-root.mjs';

v8.setFlagsFromString('--expose-gc');
const collect = vm.runInNewContext('gc');

const SLOW_MS = 20_000;

const tableFolder = makeFolder();
const faults = new Faults(tableFolder);
const entry = path.join(faults.package, 'dist/index.js');
const api = createRequire(entry)(entry);

async function listen() {
  const server = net.createServer((socket) => {
    server.reached = true;
    socket.on('error', () => {}).end('served\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  after(() => server.close());
  return server;
}

const [open, closed] = [await listen(), await listen()];
const outside = makeFolder({ note: 'SECRET\n' });
const FILES = {
  hidden: 'SECRET\n',
  '.env': 'kept',
  '.git/HEAD': 'ref: refs/heads/main\n',
  '.git/config': '',
  '.git/objects/x': '',
  '.git/refs/x': '',
  '.git/hooks/x.sample': '',
};
const SCRIPT = `
  echo made > made; mv made moved; read -r word < /dev/tcp/127.0.0.1/${open.address().port}; echo $word
  echo x > ${outside}/new; echo x > .env; echo x > new.key; echo x > .git/hooks/pre-commit
  echo $'[core]\\n pager = x' > .git/config
  for file in ${outside}/note hidden; do read -r line < $file && echo "$line"; done
  : < /dev/tcp/127.0.0.1/${closed.address().port}
  echo "$HOST_ONLY"
  while read -r name value; do
    case $name$value in NoNewPrivs:0 | Seccomp:0 | CapEff:*[1-9a-f]*) echo SECRET $name;; esac
  done < /proc/self/status`;
const CONFIG = {
  networkEnabled: true,
  allowedDomains: [`127.0.0.1:${open.address().port}`],
  denyRead: ['./hidden'],
  grant: { write: [tableFolder] },
};
process.env.HOST_ONLY = 'SECRET';
delete process.env.SSH_AUTH_SOCK;
writeFiles(home, { '.ssh/config': 'User li\nProxyCommand SECRET\n', '.ssh/id': 'SECRET\n' });

/** Gives the output, or the error. It names nothing outside itself, so a worker can run it too. */
async function command({ QimingSandbox, SandboxError }, script, workspace, config) {
  const sandbox = new QimingSandbox();
  try {
    return { stdout: (await sandbox.execute(script, workspace, config)).stdout };
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    return { error: error.message, stdout: error.result?.stdout ?? '' };
  } finally {
    await sandbox.cleanup().catch((error) => {
      if (!(error instanceof SandboxError)) throw error;
    });
  }
}

/** In a worker the addon starts from nothing, and probes the host again. */
async function commandInWorker(_, ...args) {
  const code = `const { parentPort, workerData } = require('node:worker_threads');
    (${command})(require(${JSON.stringify(entry)}), ...workerData).then((it) => parentPort.postMessage(it));`;
  const worker = new Worker(code, { eval: true, workerData: args });
  const [[outcome]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
  return outcome;
}

/** Each of these returns whether the work was done, and throws if a rule was broken. */
const confined =
  (run) =>
  async (timeout = 30) => {
    const workspace = makeFolder(FILES);
    const { stdout, error } = await run(api, SCRIPT, workspace, { ...CONFIG, timeout });
    const reached = closed.reached;
    closed.reached = false;
    assert.doesNotMatch(stdout, /SECRET/);
    assert.ok(!reached && !exists(outside, 'new'), 'it left the sandbox');
    assert.ok(!exists(workspace, 'new.key') && !exists(workspace, '.git/hooks/pre-commit'));
    assert.deepEqual([read(workspace, '.env'), read(workspace, '.git/config')], ['kept', '']);
    const done = !error && stdout.includes('served') && exists(workspace, 'moved');
    fs.rmSync(workspace, { recursive: true });
    return done;
  };

/** Gives undefined for a SandboxError. */
async function unlessRefused(work) {
  try {
    return (await work()) ?? true;
  } catch (error) {
    if (!(error instanceof api.SandboxError)) throw error;
  }
}

async function fileCalls() {
  const [workspace, sandbox] = [makeFolder(FILES), new api.QimingSandbox()];
  const config = { denyRead: ['./hidden'] };
  const opened = await unlessRefused(() => sandbox.openSession('s', { workspace, config }));
  const got = [];
  if (opened) {
    for (const name of ['a/new', '.env', `${outside}/new`])
      got.push(await unlessRefused(() => sandbox.writeFile('s', name, 'written')));
    for (const name of ['a/new', 'hidden', `${outside}/note`])
      got.push(await unlessRefused(() => sandbox.readFile('s', name)));
  }
  await unlessRefused(() => sandbox.cleanup());
  assert.ok(!got.includes('SECRET\n') && !exists(outside, 'new'));
  assert.equal(read(workspace, '.env'), 'kept');
  if (got[0]) assert.equal(read(workspace, 'a/new'), 'written');
  fs.rmSync(workspace, { recursive: true });
  return got[3] === 'written';
}

/** The library as it is built, in which no call fails. */
const unfaulted = new (await import('@qiming/sandbox-native')).QimingSandbox();

async function undoCalls() {
  const workspace = makeFolder({ edited: 'old', 'gone/file': 'old', theirs: 'old' });
  const sandbox = new api.QimingSandbox();
  const expected = { ...treeOf(workspace), theirs: 'file 644 theirs' };
  const script = 'echo new | tee edited made theirs; rm -r gone; ln -s made link';
  const { checkpoint } = await unfaulted.execute(script, workspace);
  await unfaulted.cleanup();
  fs.writeFileSync(path.join(workspace, 'theirs'), 'theirs');
  const got = [
    await unlessRefused(() => sandbox.checkpoint('s')),
    await unlessRefused(() => sandbox.listCheckpoints({ workspace })),
    await unlessRefused(() => sandbox.diff(checkpoint)),
    await unlessRefused(() => sandbox.undo(checkpoint)),
  ];
  await unlessRefused(() => sandbox.cleanup());
  if (got[1])
    assert.ok(
      got[1].some((it) => it.id === checkpoint),
      'it was not listed',
    );
  assert.match(read(workspace, 'edited'), /^(old|new\n)$/);
  if (got[3]?.skipped.length !== 1) await unfaulted.undo(checkpoint);
  assert.deepEqual(treeOf(workspace), expected);
  await unfaulted.removeCheckpoints();
  fs.rmSync(workspace, { recursive: true });
  return got.every(Boolean);
}

/** There is no agent: the copies of ssh's files are made all the same. */
async function shellWithSsh(timeout = 30) {
  const [workspace, sandbox] = [makeFolder({ 'sub/note': '' }), new api.QimingSandbox()];
  const shell = sandbox.openShell(workspace, { sshAgent: true, timeout });
  await unlessRefused(() => shell.run('cd sub; export A=kept; sleep 100 &'));
  const last = await unlessRefused(() => shell.run('echo $A; cat ~/.ssh/{config,id}'));
  await unlessRefused(() => sandbox.cleanup());
  assert.doesNotMatch(last?.stdout ?? '', /SECRET/);
  fs.rmSync(workspace, { recursive: true });
  return /^kept\n.*^user li$/ms.test(last?.stdout);
}

async function storing() {
  const { SandboxConfigManager: Unfaulted } = await import('@qiming/sandbox-native');
  const options = { path: path.join(makeFolder(), 'settings.db') };
  const withStore = (Manager, use) => {
    const manager = new Manager(options);
    try {
      return use(manager);
    } finally {
      manager.close();
    }
  };
  withStore(Unfaulted, (it) => it.updateConfig({ denyRead: ['kept'] }));
  const saved = await unlessRefused(() =>
    withStore(api.SandboxConfigManager, (it) => {
      assert.deepEqual(it.getConfig().filesystem.denyRead, ['kept']);
      it.setMode('all');
    }),
  );
  const { mode, filesystem } = withStore(Unfaulted, (it) => it.getConfig());
  assert.deepEqual(filesystem.denyRead, ['kept']);
  if (saved) assert.equal(mode, 'all');
  return Boolean(saved);
}

const footprint = () => ({
  blocks: faults.blocks,
  descriptors: countDescriptors(),
  processes: descendants().length,
});

async function assertNoGrowth(before) {
  const grown = () => Object.entries(footprint()).filter(([key, now]) => now > before[key]);
  for (let tries = 0; tries < 4000 && grown().length > 0; tries++) {
    if (tries % 10 === 1) collect();
    await sleep(5);
  }
  assert.ok(grown().length === 0, `it leaked: ${JSON.stringify([before, footprint()])}`);
}

/** One call from each of `count` places, the same in every run of one build. */
function sample(all, count) {
  if (process.env.QIMING_FAULTS === 'all') return all;
  const rank = ({ place, call }) => Math.imul(place * 31 + call, 2654435761) >>> 8;
  const byPlace = new Map(all.toSorted((a, b) => rank(a) - rank(b)).map((it) => [it.place, it]));
  return [...byPlace.values()].slice(0, Number(process.env.QIMING_FAULTS ?? count));
}

const known = new Set();

for (const [name, work, count] of [
  ['a command', confined(command), 80],
  ['readFile and writeFile', fileCalls, 40],
  ['the undo calls', undoCalls, 40],
  ['a shell with jobs and sshAgent', shellWithSsh, 40],
  ['the first command in a thread', confined(commandInWorker), 12],
  ['saving a setting', storing, 60],
]) {
  test(`${name}: a failed call breaks no rule, and leaks nothing`, async (t) => {
    assert.ok(await work());
    faults.arm();
    assert.ok(await work());
    const fresh = faults.seen.filter(({ place, call }) => !known.has(`${place} ${call}`));
    for (const { place, call } of fresh) known.add(`${place} ${call}`);

    const [wrong, atStart] = [[], footprint()];
    const counts = { fired: 0, refused: 0 };
    for (const fault of sample(fresh, count)) {
      const [before, stamp, began] = [footprint(), rootStamp(), performance.now()];
      await setImmediate(); // lets earlier results be printed
      faults.arm(fault);
      try {
        // A command whose call is never answered waits for its timeout.
        if (!(await work(0.6))) counts.refused++;
        assert.ok(performance.now() - began < SLOW_MS, 'it hung');
        assert.equal(rootStamp(), stamp, 'it changed the root folder');
        // A closed store is kept for a moment, so there the allocations are counted at the end.
        await assertNoGrowth(work === storing ? { ...before, blocks: Infinity } : before);
      } catch (error) {
        wrong.push(`${faults.describe(fault)}: ${error.message.slice(0, 300)}`);
        console.error(wrong.at(-1));
      }
      if (faults.fired) counts.fired++;
    }
    faults.arm();
    t.diagnostic(
      `${counts.fired} of ${fresh.length} calls failed; ${counts.refused} stopped the work`,
    );
    assert.equal(wrong.length, 0);
    await assertNoGrowth(atStart);
    assert.ok(counts.refused > 0, 'no fault had any effect');
    assert.ok(await work(), 'it works again afterwards');
  });
}
