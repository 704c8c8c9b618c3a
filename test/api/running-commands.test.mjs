import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { networked, only } from './support/network/private.mjs';

const { firstOutput } = await import('./support/files.mjs');
const { exists, failureOf } = await import('./support/fixture.mjs');
const { LINGER, node, runOnHost, until } = await import('./support/processes.mjs');
const { setUpWithSettings, withManager } = await import('./support/settings.mjs');

/** Starts a command, and returns a function that has it fetch a site. */
function fetcher(spawn, config) {
  const child = spawn('while read site; do curl -fso /dev/null $site; echo $?; done', config);
  return async (site = 'good.test') => {
    child.stdin.write(`${site}\n`);
    return String(await firstOutput(child)) === '0\n';
  };
}

test('a violation is heard once while the command runs, with its grant', async (t) => {
  const { sandbox, spawn, outside } = setUpWithSettings(t);
  const heard = [];
  sandbox.on('violation', ({ target, grant }) => heard.push({ target, grant }));
  const child = spawn(`touch ${outside}/new; read _; touch a.key`);
  await once(sandbox, 'violation');
  assert.deepEqual(heard, [{ target: `${outside}/new`, grant: { write: [`${outside}/new`] } }]);
  child.stdin.end();
  assert.deepEqual([(await child.result).violations.length, heard.length], [2, 2]);
});

test('changed network rules reach a running command, both ways', networked, async (t) => {
  const { sandbox, settings, spawn } = setUpWithSettings(t);
  const [reaches, own] = [fetcher(spawn), fetcher(spawn, only('good.test'))];
  assert.deepEqual([await reaches(), await own()], [false, true]);
  for (const [update, expected] of [
    [{ networkEnabled: true }, [true, true]],
    [{ allowedDomains: ['bad.test'] }, [false, true]],
    [{ allowedDomains: [], deniedDomains: ['good.test'] }, [false, false]],
    [{ deniedDomains: [] }, [true, true]],
    [{ networkEnabled: false }, [false, true]],
  ]) {
    settings.updateConfig(update);
    assert.deepEqual([await reaches(), await own()], expected, JSON.stringify(update));
  }
  assert(sandbox.listCommands().every((it) => !it.outdated));
});

test('a connection that the new rules refuse is closed, and no other', networked, async (t) => {
  const { settings, spawn } = setUpWithSettings(t, { networkEnabled: true });
  const hold = async (host) => {
    const child = spawn(
      node(`const socket = require('net').connect(2222, '${host}');
        socket.on('error', (error) => console.log(error.code) || process.exit());
        socket.pipe(process.stdout); process.stdin.pipe(socket);`),
    );
    await firstOutput(child);
    child.stdout.resume();
    return child;
  };
  const [cut, kept] = [await hold('good.test'), await hold('shared.test')];
  await runOnHost(
    withManager(settings.path, 'settings.updateConfig({ deniedDomains: ["good.test"] })'),
  );
  const { stdout, violations } = await cut.result;
  assert.deepEqual([stdout, violations[0].target], ['banner\nECONNRESET\n', 'good.test:2222']);
  kept.stdin.end('four');
  assert.equal((await kept.result).stdout, 'banner\n4 bytes');
});

test('a yes to a site does not outlast switching the network off', networked, async (t) => {
  const answers = ['allow-session', 'deny'];
  const { settings, spawn } = setUpWithSettings(t, only('bad.test'), {
    onAsk: () => answers.shift(),
  });
  const reaches = fetcher(spawn);
  assert(await reaches());
  settings.updateConfig({ allowedDomains: ['shared.test'] });
  assert(await reaches());
  settings.updateConfig({ networkEnabled: false });
  assert(!(await reaches()));
});

test('nor does a site that requestAccess opened', networked, async (t) => {
  const answers = ['allow', 'deny'];
  const { sandbox, settings, spawn, workspace } = setUpWithSettings(t, only('bad.test'), {
    onAsk: () => answers.shift(),
  });
  await sandbox.openSession('s', { workspace });
  const reaches = fetcher(spawn, { sessionId: 's' });
  assert(await sandbox.requestAccess('s', { domains: ['good.test'] }));
  assert(await reaches());
  settings.updateConfig({ networkEnabled: false });
  assert.deepEqual([await reaches(), sandbox.listPermissions()], [false, []]);
});

test('the portable back end follows the network rules too', networked, async (t) => {
  const { sandbox, settings, spawn, workspace } = setUpWithSettings(t, only('good.test'), {
    backend: 'portable',
  });
  spawn('while curl -fs http://good.test/; do touch reached; sleep 0.05; done; sleep 600');
  await until(() => exists(workspace, 'reached'));
  settings.updateConfig({ networkEnabled: false });
  assert.equal((await once(sandbox, 'violation'))[0].target, 'good.test:80');
});

test('a command that a change cannot reach is listed as outdated, and can be stopped', async (t) => {
  const { sandbox, settings, spawn, outside, workspace } = setUpWithSettings(
    t,
    {},
    {
      onAsk: () => 'allow',
    },
  );
  await sandbox.openSession('s', { workspace });
  await sandbox.requestAccess('s', { read: [outside] });
  const children = ['main', 's', 'other'].map((sessionId) => spawn(LINGER, { sessionId }));
  await Promise.all(children.map(firstOutput));
  let outdated = [];
  sandbox.on('commands', () => {
    outdated = sandbox
      .listCommands()
      .filter((it) => it.outdated)
      .map((it) => it.sessionId)
      .sort();
  });
  settings.setMode('all');
  assert.deepEqual(outdated, ['main']);
  sandbox.revokePermission(sandbox.listPermissions()[0].id);
  assert.deepEqual(outdated, ['main', 's']);
  settings.updateConfig({ denyWrite: ['*.txt'] });
  assert.deepEqual(outdated, ['main', 'other', 's']);

  sandbox.stopCommand(sandbox.listCommands().find((it) => it.sessionId === 's').id);
  assert.equal((await failureOf(children[1].result)).name, 'AbortError');
  assert.deepEqual(outdated, ['main', 'other']);
});
