// Processes die at random moments, the disk fills, and descriptors run out.
// QIMING_CHAOS multiplies the number of kills.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { SandboxConfigManager } from '@qiming/sandbox-native';
import { makeFolder, setUp } from '../api/support/fixture.mjs';
import { countDescriptors, descendants, makeMark } from '../api/support/leftovers.mjs';
import { skipUnless, works } from '../api/support/machine.mjs';
import { runOnHost, startOnHost, until } from '../api/support/processes.mjs';
import { seeded } from '../api/support/random-policies.mjs';
import { makeLoad } from './support/load.mjs';

const times = Number(process.env.QIMING_CHAOS ?? 1);
const host = [process.execPath, fileURLToPath(new URL('support/host.mjs', import.meta.url))];

test('helpers killed under load: every command settles, and nothing is left', async (t) => {
  const { sandbox, workspace, output } = setUp(t);
  const { mark, marked } = makeMark();
  const { step, works } = await makeLoad(sandbox, workspace, mark);
  await works();
  await sandbox.cleanup();
  const descriptors = countDescriptors();

  const folder = await output('printf %s "$TMPDIR"', { sessionId: 's0' });
  assert.ok(fs.existsSync(folder));
  const { below: random } = seeded(1);
  const errors = [];
  let killing = true;
  const workers = [0, 1, 2, 3, 4, 5].map(async (first) => {
    for (let turn = first; killing; turn++) errors.push(await step(turn));
  });
  for (let kills = 0; kills < 100 * times; kills++) {
    await sleep(random(40));
    const helpers = descendants().filter(({ words }) => /helper$|bwrap$/.test(words[0]));
    try {
      if (helpers.length > 0) process.kill(helpers[random(helpers.length)].pid, 'SIGKILL');
    } catch (error) {
      assert.equal(error.code, 'ESRCH');
    }
  }
  killing = false;
  await Promise.all(workers);
  const failed = errors.filter(Boolean);
  t.diagnostic(`${failed.length} of ${errors.length} commands failed`);
  assert.ok(failed.length > 0);
  assert.deepEqual(
    failed.filter(({ message }) => message.startsWith('it printed')),
    [],
  );

  await works();
  await sandbox.cleanup();
  await until(() => marked().length + descendants().length === 0);
  await until(() => countDescriptors() <= descriptors);
  assert.ok(!fs.existsSync(folder));
});

test('an app killed under load leaves no process, and loses no setting', async () => {
  const [HOME, workspace] = [makeFolder(), makeFolder()];
  const { mark, marked } = makeMark();
  const { below: random } = seeded(2);
  for (let kills = 0; kills < 8 * times; kills++) {
    const app = startOnHost([...host, 'be killed', workspace, mark], {
      env: { ...process.env, HOME },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    await once(app.stdout, 'readable');
    const printed = text(app.stdout);
    await sleep(random(300));
    const below = descendants(app.pid).map(({ pid }) => pid);
    app.kill('SIGKILL');
    const lastSaved = Number((await printed).trim().split('\n').at(-1));

    const alive = () => descendants(1).filter((it) => it.state !== 'Z' && below.includes(it.pid));
    await until(() => marked().length + alive().length === 0);
    const settings = new SandboxConfigManager({
      path: `${HOME}/.config/qiming-sandbox/settings.db`,
    });
    assert.ok([0, 1].includes(settings.getConfig().resources.processes - lastSaved));
    settings.close();
  }
});

test('on a full disk, calls fail with the cause, and work again once there is room', async (t) => {
  const unshare = ['unshare', '--map-current-user', '--keep-caps', '--mount'];
  const skip = skipUnless(
    works(`${unshare.join(' ')} true`),
    'this host allows no user namespaces',
  );
  if (skip) return t.skip(skip);
  // The home folder, the workspace and the sessions' folders are all on it.
  const small = `mount -t tmpfs -o size=4m small /var/tmp && mkdir -p ~/project "$PWD" &&
    mount --no-canonicalize --bind /proc/self/cwd "$PWD" &&
    exec setpriv --ambient-caps=-all --inh-caps=-all "$@"`;
  const app = [...host, 'full disk', '/var/tmp/home/project', makeMark().mark];
  const env = { ...process.env, HOME: '/var/tmp/home' };
  const { code, stdout, stderr } = await runOnHost([...unshare, 'sh', '-c', small, 'sh', ...app], {
    env,
  });
  assert.equal(code, 0, stderr);
  assert.match(stdout, /No space left.*disk is full|disk is full.*No space left/s);
});

test('with no descriptors left, calls fail with the cause, and none is leaked', async () => {
  const app = [...host, 'no descriptors', makeFolder(), makeMark().mark];
  const env = { ...process.env, HOME: makeFolder() };
  const { code, stdout, stderr } = await runOnHost(['prlimit', '--nofile=256', ...app], { env });
  assert.equal(code, 0, stderr);
  assert.match(stdout, /Too many open files/);
});
