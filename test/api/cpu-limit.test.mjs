// Each bound here is an upper one on CPU time, which a busy machine only makes easier to keep.
import assert from 'node:assert/strict';
import os from 'node:os';
import { test } from 'node:test';
import { setUp, writeFiles } from './support/fixture.mjs';
import { python } from './support/limits.mjs';
import { CTRL_Z, INTERACTIVE_SHELL, PROMPT, SIZE, watchTerminal } from './support/terminal.mjs';

const ONE_CORE = os.availableParallelism() < 2 && 'one core cannot go over a limit of one';
/** What a command may use at once: a cgroup's period, or the time until it is first looked at. */
const BURST_MS = 300;

const burners = (count, seconds, prefix = '') =>
  `for i in {1..${count}}; do ${prefix} ${python(`burn(${seconds})`)} & done; wait`;

function assertHeldTo(cores, { resources, duration }, leastMs) {
  const figures = `${resources.cpuMs} ms of CPU in ${duration} ms`;
  assert(resources.cpuMs >= leastMs, figures);
  assert(resources.cpuMs <= cores * duration + BURST_MS, figures);
}

test('whole cores hold for the whole tree', { skip: ONE_CORE }, async (t) => {
  assertHeldTo(1, await setUp(t).run(burners(3, 0.4), { cpuLimit: 1 }), 1150);
});

test('a fraction of a core holds for the whole tree', async (t) => {
  assertHeldTo(0.25, await setUp(t).run(burners(2, 0.4, 'setsid -w'), { cpuLimit: 0.25 }), 750);
});

test('a fraction holds for processes too brief to be seen', async (t) => {
  const command = `for i in {1..30}; do ${python('burn(0.005)')}; done`;
  assertHeldTo(0.25, await setUp(t).run(command, { cpuLimit: 0.25 }), 150);
});

test('taskset does not lift the limit', { skip: ONE_CORE }, async (t) => {
  const { run, output, sandbox } = setUp(t);
  const everywhere = `taskset -c 0-${os.cpus().length - 1}`;
  assertHeldTo(1, await run(burners(3, 0.4, everywhere), { cpuLimit: 1 }), 1150);
  assert(Number(await output(`${everywhere} nproc`, { cpuLimit: null })) > 1);
  if (sandbox.getStatus().enforcement.cpu === 'enforced') return;
  assert.equal(await output(`${everywhere} nproc`, { cpuLimit: 1 }), '1\n');
});

test('cpuMs is time on a core, with that of processes that were ended', async (t) => {
  const { run } = setUp(t);
  assert((await run('sleep 0.5')).resources.cpuMs < 250);
  const orphan = `read -r < <(${python('burn(0.3); print(); time.sleep(600)')})`;
  assert((await run(orphan)).resources.cpuMs >= 290);
});

test('a command that is being held back still ends at its timeout', async (t) => {
  const { run } = setUp(t);
  await assert.rejects(run(burners(2, 600), { cpuLimit: 0.05, timeout: 0.5 }), { code: 'TIMEOUT' });
});

test('holding a command back does not wake a process that it has stopped', async (t) => {
  const command = `sleep 600 & kill -STOP $!; ${python('burn(0.4)')}; ps -o state= -p $!`;
  assert.equal(await setUp(t).output(command, { cpuLimit: 0.5 }), 'T\n');
});

test('holding a command back neither suspends a job nor loses Ctrl-Z', async (t) => {
  const { spawn, workspace } = setUp(t);
  writeFiles(workspace, {
    brief: `#!/bin/sh\nexec ${python('burn(0.5)')}`,
    endless: `#!/bin/sh\nexec ${python("burn(0.15); print('busy'); burn(600)")}`,
  });
  const terminal = watchTerminal(spawn(INTERACTIVE_SHELL, { pty: SIZE, cpuLimit: 0.3 }));
  await terminal.shows(PROMPT);
  terminal.type('./brief; echo code $?\n');
  assert.match(await terminal.shows(/code \d+\s/), /code 0/);
  for (let round = 0; round < 3; round++) {
    terminal.type('./endless\n');
    await terminal.shows(/busy/);
    await new Promise((done) => setTimeout(done, 20 + 15 * round));
    terminal.type(CTRL_Z);
    await terminal.shows(/Stopped/);
  }
});
