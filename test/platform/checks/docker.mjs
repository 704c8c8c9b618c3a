// Runs in the guest, against its Docker engine. Each container costs seconds there.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { QimingSandbox } from '@qiming/sandbox-native';
import Docker from 'dockerode';
import { testBackend } from '../../api/support/backend-table.mjs';
import { failureOf, makeFolder, setHostEnv } from '../../api/support/fixture.mjs';
import { checkSecret } from '../../api/support/secret-check.mjs';
import { setUpSshUser } from '../../api/support/ssh-server.mjs';

const docker = new Docker();
const LABEL = 'qiming-sandbox.owner';
/** A busy engine can go on listing a container as "removing" until it is restarted. */
const containers = async () =>
  (await docker.listContainers({ all: true, filters: { label: [LABEL] } })).filter(
    ({ State }) => State !== 'removing',
  );

testBackend('docker', { slowness: 4 });

describe('with Docker alone', () => {
  const sandbox = new QimingSandbox({ backend: 'docker', mountPath: '/srv/app' });
  const workspace = makeFolder();
  const run = (command, config) => sandbox.execute(command, workspace, config);

  test('a missing engine, right or image is named, with its fix', async (t) => {
    const closed = `${makeFolder()}/socket`;
    const server = net.createServer().listen(closed);
    t.after(() => server.close());
    fs.chmodSync(closed, 0);
    setHostEnv(t, { DOCKER_SOCKET: '' });
    for (const [socket, image, expected] of [
      [`${workspace}/missing`, undefined, /does not answer at .*missing.*Start Docker/],
      [closed, undefined, /may not use Docker.*usermod/],
      ['', 'absent:1', /no image absent:1.*docker pull absent:1/],
    ]) {
      process.env.DOCKER_SOCKET = socket;
      const attempt = new QimingSandbox({ backend: 'docker', image });
      const { code, message } = await failureOf(attempt.execute('true', workspace));
      await attempt.cleanup();
      assert.deepEqual([code, expected.test(message)], ['SANDBOX_UNAVAILABLE', true], message);
    }
  });

  test('a status comes from a test container, which is gone afterwards', async () => {
    const { type, shell, enforcement } = sandbox.getStatus();
    assert.deepEqual(
      [type, shell, new Set(Object.values(enforcement))],
      ['docker', '/bin/bash', new Set(['enforced'])],
    );
    assert.deepEqual(await containers(), []);
  });

  test('a session has one labelled container, with no privileges and the limits', async () => {
    const { stdout } = await run(
      'pwd; grep -E "^(CapBnd|NoNewPrivs)" /proc/self/status; ls /sys/class/net',
    );
    assert.equal(stdout, '/srv/app\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1\nlo\n');
    const limits = await run('cd /sys/fs/cgroup; cat memory.max cpu.max pids.max', {
      memoryLimit: '100m',
      cpuLimit: 1.5,
      processLimit: 36,
    });
    assert.equal(limits.stdout, `${100 << 20}\n150000 100000\n100\n`);
    assert.equal((await containers()).length, 1);
  });

  test('a command cannot end the helper or read its memory', async () => {
    const { stdout } = await run(
      'for p in 1 $PPID $(pidof helper); do kill -9 $p || cat /proc/$p/maps; done; echo end',
    );
    assert.equal(stdout, 'end\n');
  });

  test('a secret reaches its host, for the command that was given it alone', (t) =>
    checkSecret(t, async (command, config) => {
      const { exitCode, stdout, stderr } = await run(command, config);
      assert.equal(exitCode, 0, stderr);
      return stdout;
    }));

  test('a warm command is measured beside a bare exec', async (t) => {
    const container = docker.getContainer((await containers())[0].Id);
    const bare = async () => {
      const exec = await container.exec({ Cmd: ['bash', '-c', 'true'], AttachStdout: true });
      await text(await exec.start({}));
      return (await exec.inspect()).ExitCode;
    };
    const times = [[], []];
    for (let round = 0; round < 5; round++) {
      for (const [index, work] of [async () => (await run('true')).exitCode, bare].entries()) {
        const began = performance.now();
        assert.equal(await work(), 0);
        times[index].push(performance.now() - began);
      }
    }
    const [ours, theirs] = times.map((all) => all.sort((a, b) => a - b)[2]);
    t.diagnostic(`against a bare exec: ${(ours / theirs).toFixed(2)} (${ours.toFixed(0)} ms)`);
  });

  test('a restart of the engine fails the command, and the next one works', async () => {
    const child = sandbox.spawn('echo begun; sleep 1000', workspace);
    await once(child.stdout, 'data');
    fs.writeFileSync('/run/restart-docker', '\n');
    const { code, message, result } = await failureOf(child.result);
    assert.deepEqual([code, result.stdout], ['EXECUTION_FAILED', 'begun\n']);
    assert.match(message, /container ended under the command.*Check that Docker runs/);
    let next;
    for (let tries = 0; tries < 60 && !next; tries++)
      next = await run('echo again').catch(() => sleep(1000));
    assert.equal(next.stdout, 'again\n');
    await sandbox.cleanup();
    assert.deepEqual(await containers(), []);
  });

  test("a crashed app's containers go, at once or at the next start", async () => {
    const script = `new (require('@qiming/sandbox-native').QimingSandbox)({ backend: 'docker' })
      .execute('echo; sleep 1000', '${workspace}', { onOutput: () => console.log() })`;
    const app = spawn(process.execPath, ['-e', script], { stdio: ['ignore', 'pipe', 'inherit'] });
    await once(app.stdout, 'data');
    const [{ Id, Labels }] = await containers();
    const removed = docker.getContainer(Id).wait({ condition: 'removed' });
    await docker.createContainer({ Image: 'opencode-sandbox:latest', Cmd: ['true'], Labels });
    app.kill('SIGKILL');
    await removed;
    assert.equal((await containers()).length, 1);
    assert.equal(new QimingSandbox({ backend: 'docker' }).isAvailable(), true);
    assert.deepEqual(await containers(), []);
  });
});

test('the sample in the docs runs', async () => {
  const [, sample] = /```js\nimport .*?\n(.*?)```/s.exec(fs.readFileSync('docs/docker.md', 'utf8'));
  const run = new (async () => {}).constructor(
    'QimingSandbox',
    'project',
    `${sample} return stdout;`,
  );
  assert.equal(await run(QimingSandbox, makeFolder()), '/home/sandbox/project\n');
});

test('with sshAgent a container clones, signs and pushes, and sees no private key', async (t) => {
  const { home, server, append } = await setUpSshUser(t, '127.0.0.1');
  const sandbox = new QimingSandbox({ backend: 'docker' });
  t.after(() => sandbox.cleanup());
  append('.gitconfig', '[user]\nsigningkey = ~/.ssh/work\n');
  const network = { networkEnabled: true, allowedDomains: [`127.0.0.1:${server.port}`] };
  const run = (script, config) => sandbox.execute(script, `${home}/project`, config);
  const { exitCode, stdout, stderr } = await run(
    `git clone -q work:r.git r && cd r && git commit -qS --allow-empty -m one &&
    git push -q origin HEAD:main && git cat-file commit HEAD && ! cat ~/.ssh/work ${home}/.ssh/work && ! ssh-add -D`,
    { sshAgent: true, ...network },
  );
  assert.equal(exitCode, 0, stderr);
  assert.match(stdout, /BEGIN SSH SIGNATURE/);
  assert.doesNotMatch(stdout, /PRIVATE KEY/);
  assert.ok(fs.existsSync(`${server.folder}/r.git/refs/heads/main`));

  assert.equal((await run('ssh-add -l', { sshAgent: true })).exitCode, 0);
  const env = { SSH_AUTH_SOCK: '/run/qiming-sandbox/ssh-agent' };
  assert.equal((await run('ssh-add -l', { env })).exitCode, 2);
});
