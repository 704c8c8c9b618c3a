import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { failureOf, home, makeFolder, setUp, writeFiles } from './support/fixture.mjs';
import { cliPath, runOnHost } from './support/processes.mjs';
import { randomPath, randomPolicy, seeded } from './support/random-policies.mjs';
import { scratchFolder } from './support/scratch.mjs';
import { readProfile } from './support/seatbelt.mjs';

const READ_DATA = 0x1;
const WRITE_DATA = 0x2;
const DELETE = 0x10000;

/** The matcher's own verdicts, under the rules that `platform` would have. */
const verdicts = async (sandbox, workspace, config, platform, paths) =>
  (await sandbox.plan(workspace, { ...config, platform, paths })).verdicts;

test('a Seatbelt profile decides as the matcher does', async (t) => {
  const { sandbox, workspace, outside } = setUp(t);
  const random = seeded(7);
  const seen = new Set();
  for (let round = 0; round < 150; round++) {
    const config = randomPolicy(random, workspace, outside);
    const allows = readProfile(await sandbox.plan(workspace, { ...config, platform: 'darwin' }));
    const paths = random.some(150, 150, () => randomPath(random, [workspace, workspace, outside]));
    for (const { path, read, write } of await verdicts(
      sandbox,
      workspace,
      config,
      'darwin',
      paths,
    )) {
      const found = ['read', 'write'].map((it) => allows(`file-${it}-data`, { path }));
      const wanted = [read.allowed, write.allowed];
      const context = JSON.stringify({ path, config, read, write });
      seen.add(wanted.join());
      // A set or a "?" may take more than one character outside ASCII, and so deny more.
      if (/[^ -~]/.test(path) && /[?[]/.test([...config.denyRead, ...config.denyWrite].join())) {
        assert.ok(found[0] <= wanted[0] && found[1] <= wanted[1], context);
      } else {
        assert.deepEqual(found, wanted, context);
      }
      for (const it of ['file-write-create', 'file-write-unlink', 'file-link']) {
        assert.ok(allows(it, { path }) <= write.allowed, context);
      }
    }
  }
  assert.equal(seen.size, 3);
});

test("no path or pattern is part of a profile's text, however long", async (t) => {
  const { sandbox } = setUp(t);
  const name = 'x")) (allow default) ; @MARK@ \\ 中';
  const workspace = path.join(makeFolder(), name, ...Array(6).fill('长'.repeat(80)));
  fs.mkdirSync(workspace, { recursive: true });
  const plan = await sandbox.plan(workspace, { platform: 'darwin', denyWrite: ['*") (a'] });
  const allows = readProfile(plan);
  assert.doesNotMatch(plan.profile, /allow default|中|长|\(a\b/);
  assert.ok(allows('file-write-data', { path: `${workspace}/a` }));
  assert.ok(!allows('file-write-data', { path: `${workspace}/b") (a` }));
  assert.ok(!allows('file-read-data', { path: `${home}/a` }));
});

test('a profile pins the way to a denied path, and shows the way to an allowed one', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const config = { platform: 'darwin', denyRead: ['a/b/secret'] };
  const allows = readProfile(await sandbox.plan(workspace, config));
  const moves = (name) => allows('file-write-unlink', { path: path.join(workspace, name) });
  const clones = (type) => allows('file-clone', { path: path.join(workspace, 'a'), type });
  assert.deepEqual(['DIRECTORY', 'REGULAR-FILE'].map(clones), [false, true]);
  assert.deepEqual(['a', 'a/b', 'a/c', 'sub/.git'].map(moves), [false, false, true, false]);
  assert.ok(
    allows('file-read-metadata', { path: home }) && !allows('file-read-data', { path: home }),
  );
});

test('a profile opens the network only to the gateway and to what is listed', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const reached = async (config) => {
    const allows = readProfile(await sandbox.plan(workspace, { ...config, platform: 'darwin' }));
    const remotes = ['localhost:@PORT@', 'localhost:5432', 'localhost:22', '*:443'];
    return [
      ...remotes.filter((remote) => allows('network-outbound', { remote })),
      ...['/tmp/agent', '/tmp/other'].filter((path) => allows('network-outbound', { path })),
    ].join(' ');
  };
  const on = (allowedDomains, deniedDomains) =>
    reached({ networkEnabled: true, allowedDomains, deniedDomains });
  assert.equal(await reached({ allowedDomains: ['localhost'] }), '');
  assert.equal(await reached({ allowUnixSockets: ['/tmp/agent'] }), '/tmp/agent');
  assert.equal(await on([]), 'localhost:@PORT@');
  assert.equal(await on(['*:22', '127.0.0.1:5432']), 'localhost:@PORT@ localhost:5432');
  assert.equal(await on(['localhost'], [':22']), 'localhost:@PORT@ localhost:5432');
});

test('a profile holds commandPolicy', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const starts = async (mode) => {
    const commandPolicy = { mode, list: ['git'] };
    const allows = readProfile(
      await sandbox.plan(workspace, { commandPolicy, platform: 'darwin' }),
    );
    const programs = ['/opt/bin/git', '/opt/bin/curl', `${workspace}/git`];
    return programs.map((path) => allows('process-exec', { path }));
  };
  assert.deepEqual(await starts('whitelist'), [true, false, false]);
  assert.deepEqual(await starts('blacklist'), [false, true, false]);
});

/**
 * Windows' access check for a file that is the user's own. The container needs a grant. Then the
 * ACEs are read nearest first, denials before the others, and the user's own come last.
 */
function windowsAllows({ aces }, file, right) {
  const target = file.replaceAll('/', '\\');
  const found = aces.filter(
    (ace) =>
      ace.mask & right &&
      (ace.path === target || (ace.inherited && target.startsWith(`${ace.path}\\`))),
  );
  const denies = (ace) => ace.effect.startsWith('deny');
  const [first] = found
    .filter((ace) => !ace.sid.startsWith('capability'))
    .sort((a, b) => b.path.length - a.path.length || denies(b) - denies(a));
  return found.some((ace) => ace.effect.startsWith('allow')) && !(first && denies(first));
}

test("Windows' ACEs decide as the matcher does, for the files that exist", async (t) => {
  const { sandbox, workspace, outside } = setUp(t);
  const random = seeded(11);
  const files = random
    .some(400, 400, () => randomPath(random, [workspace, workspace, outside]))
    .filter((file) => !file.includes('node_modules') && !file.includes('\\'))
    .filter((file) => {
      try {
        writeFiles('/', { [file]: '' });
        return true;
      } catch {
        return false;
      }
    });
  const seen = new Set();
  for (let round = 0; round < 100; round++) {
    const config = randomPolicy(random, workspace, outside);
    const plan = await sandbox.plan(workspace, { ...config, platform: 'win32' });
    for (const { path, read, write } of await verdicts(
      sandbox,
      workspace,
      config,
      'win32',
      files,
    )) {
      const [found, asAccount] = [plan, plan.setup].map((way) =>
        [READ_DATA, WRITE_DATA, DELETE].map((right) => windowsAllows(way, path, right)),
      );
      const context = JSON.stringify({ path, config, read, write });
      assert.deepEqual(found.slice(0, 2), [read.allowed, write.allowed], context);
      assert.deepEqual(asAccount, found, context);
      assert.ok(found[2] <= write.allowed, context);
      seen.add(found.slice(0, 2).join());
    }
  }
  assert.equal(seen.size, 3);
});

test('a Windows plan pins folders, has limits in bytes, and knows Git Bash', async (t) => {
  const { sandbox, workspace } = setUp(t);
  writeFiles(workspace, { 'a/.env': '', 'b/file': '' });
  const config = { platform: 'win32', memoryLimit: '1.5g', cpuLimit: 0.5, processLimit: null };
  const plan = await sandbox.plan(workspace, config);
  const moves = (name) => windowsAllows(plan, path.join(workspace, name), DELETE);
  assert.deepEqual(['a', 'b'].map(moves), [false, true]);
  const cpuRate = Math.floor(5000 / os.availableParallelism());
  assert.deepEqual(plan.job, { memoryBytes: 1610612736, cpuRate, activeProcesses: null });
  assert.equal(plan.token.appContainer, true);
  const bash = await sandbox.plan(workspace, { ...config, shell: 'C:\\Git\\bin\\bash.exe' });
  assert.deepEqual([bash.token.appContainer, bash.token.capabilities], [false, []]);
});

test('a Windows plan refuses the whole profile, and closes what an account could read', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const outside = scratchFolder();
  const plan = (config) => sandbox.plan(workspace, { platform: 'win32', ...config });
  const wide = await plan({ allowRead: ['.', '~'] });
  for (const way of [wide, wide.setup]) assert.match(way.refusal, /whole profile/);
  const narrow = await plan({ denyRead: [outside] });
  const denies = ({ aces }) => aces.some((ace) => ace.path === outside.replaceAll('/', '\\'));
  assert.deepEqual(
    [narrow.refusal, denies(narrow), denies(narrow.setup)],
    [undefined, false, true],
  );
});

test('the command line prints a plan for each system, and makes nothing', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const plan = (...args) =>
    runOnHost([process.execPath, cliPath, 'plan', '--no-settings', ...args], { cwd: workspace });
  const expected = { linux: `--bind ${workspace} `, darwin: '(deny default', Win32: '2147483648' };
  for (const [platform, text] of Object.entries(expected)) {
    assert.ok((await plan('--platform', platform)).stdout.includes(text), platform);
  }
  assert.match((await plan('--platform', 'win32')).stdout, /qiming-TAG-16 +29180-29211/);
  assert.equal(JSON.parse((await plan('--json')).stdout).platform, process.platform);
  assert.equal((await failureOf(sandbox.plan(workspace, { platform: 'beos' }))).field, 'platform');
  assert.deepEqual(fs.readdirSync(workspace), []);
});
