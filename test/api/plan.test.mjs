import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { failureOf, home, makeFolder, setHostEnv, setUp, writeFiles } from './support/fixture.mjs';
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

/** The model of the profile that a command in `workspace` would get. */
const profileOf = async (sandbox, workspace, config, parameters) => {
  const plan = await sandbox.plan(workspace, { ...config, platform: 'darwin' });
  return readProfile({ ...plan, parameters: { ...plan.parameters, ...parameters } });
};

test('a Seatbelt profile decides as the matcher does', async (t) => {
  const { sandbox, workspace, outside } = setUp(t);
  const random = seeded(7);
  const seen = new Set();
  for (let round = 0; round < 150; round++) {
    const config = randomPolicy(random, workspace, outside);
    // The matcher knows git's files by name, as a profile does when they cannot be checked later.
    const allows = await profileOf(sandbox, workspace, config, { GIT_BY_NAME: '1' });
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
  assert.deepEqual(['a', 'a/b', 'a/c', '.git'].map(moves), [false, false, true, false]);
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

test("a folder's name outside ASCII is matched by subpath, and is in no expression", async (t) => {
  const { sandbox } = setUp(t);
  const top = makeFolder();
  const workspace = path.join(top, '项目/app');
  writeFiles(top, { '项目/app/a': '', '文档/app/a': '' });
  const config = { allowWrite: [top], denyWrite: ['*.key', '!test/**'] };
  const { profile, parameters } = await sandbox.plan(workspace, { ...config, platform: 'darwin' });
  const expressions = [...profile.matchAll(/\(regex \(param "(\w+)"/g)];
  assert.ok(expressions.length > 1);
  for (const [, name] of expressions) assert.match(parameters[name], /^[ -~]+$/);
  const allows = readProfile({ profile, parameters });
  const names = ['项目/app/密.key', '项目/app/test/a.key', '项目/app/a', '文档/app/a.key'];
  assert.deepEqual(
    names.map((name) => allows('file-write-data', { path: path.join(top, name) })),
    [false, true, true, true],
  );
});

test('a hidden file looks missing, unless its folder can be listed', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const { errorOf } = await profileOf(sandbox, workspace, {
    allowWrite: ['.'],
    denyRead: ['~/.ssh', 'private', '*.secret'],
  });
  for (const operation of ['file-read-data', 'file-read-metadata', 'file-test-existence']) {
    const errors = (...paths) => paths.map((path) => errorOf(operation, { path }));
    assert.deepEqual(errors(`${home}/.yarnrc`, `${home}/.ssh/id`), ['ENOENT', 'ENOENT']);
    assert.deepEqual(errors(`${workspace}/private`, `${workspace}/a.secret`), ['EPERM', 'EPERM']);
    assert.deepEqual(errors(`${workspace}/a`, '/', '/dev/null'), [undefined, undefined, undefined]);
  }
  assert.equal(errorOf('file-write-create', { path: `${home}/.ssh/id` }), 'EPERM');
});

test("a profile hides Homebrew's databases, unless they are asked for", async (t) => {
  const { sandbox, workspace } = setUp(t);
  const paths = ['/opt/homebrew/bin/git', '/opt/homebrew/var/mysql/a', '/usr/local/var/redis/a'];
  const read = async (config) => {
    const allows = await profileOf(sandbox, workspace, config);
    return paths.map((path) => allows('file-read-data', { path }));
  };
  assert.deepEqual(await read({}), [true, false, false]);
  assert.deepEqual(await read({ allowRead: ['.', '/usr/local/var'] }), [true, false, true]);
});

test('a profile lets everyday tools work with the network off, and starts no XPC service', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const allows = await profileOf(sandbox, workspace, { allowWrite: ['.'] });
  const expected = [
    [true, 'mach-lookup', { name: 'com.apple.SystemConfiguration.configd' }],
    [false, 'mach-lookup', { name: 'com.apple.trustd' }],
    [false, 'mach-lookup', { xpc: 'com.apple.any' }],
    [true, 'ipc-sysv-shm', {}],
    [true, 'signal', { target: 'self' }],
    [false, 'signal', { target: 'others' }],
    [true, 'network-bind', { local: 'any:0', protocol: 'udp' }],
    [false, 'network-outbound', { local: 'any:0', remote: 'localhost:53', protocol: 'udp' }],
    [true, 'file-write-create', { path: '/private/var/tmp/sh-thd-17', type: 'REGULAR-FILE' }],
    [false, 'file-write-create', { path: '/private/var/tmp/sh-thd-17', type: 'SYMLINK' }],
    [false, 'file-write-create', { path: '/private/var/tmp/other', type: 'REGULAR-FILE' }],
    [true, 'file-read-data', { path: '/script' }],
    [false, 'file-write-data', { path: '/script' }],
  ];
  for (const [wanted, ...question] of expected) {
    assert.equal(allows(...question), wanted, JSON.stringify(question));
  }
});

test('where bun is installed, the folders above the workspace can be listed', async (t) => {
  const { sandbox, outside } = setUp(t);
  const workspace = path.join(home, 'bun-projects/app');
  writeFiles(workspace, { a: '' });
  fs.writeFileSync(path.join(outside, 'bun'), '', { mode: 0o755 });
  setHostEnv(t, { PATH: process.env.PATH });
  const lists = async (PATH, denyRead = []) => {
    process.env.PATH = PATH;
    const allows = await profileOf(sandbox, workspace, {
      denyRead,
      allowWrite: ['.'],
    });
    return [path.dirname(workspace), `${home}/other`].map((path) =>
      allows('file-read-data', { path, type: 'DIRECTORY' }),
    );
  };
  assert.deepEqual(await lists(outside), [true, false]);
  assert.deepEqual(await lists(outside, ['~/bun-projects']), [false, false]);
  assert.deepEqual(await lists('/no/where'), [false, false]);
  const plan = await sandbox.plan(workspace, { platform: 'darwin' });
  const layer = Object.values(plan.parameters).find((it) => it.includes('/layer/'));
  assert.ok(readProfile(plan)('file-clone', { path: `${layer}/bun/a`, type: 'DIRECTORY' }));
});

test("the workspace's Unix sockets can be used and deleted, unless it is the home folder", async (t) => {
  const { sandbox, workspace, outside } = setUp(t);
  const uses = async (folder, path) => {
    const allows = await profileOf(sandbox, folder, { denyRead: ['private'] });
    return ['network-outbound', 'file-write-unlink'].map((it) =>
      allows(it, { path, type: 'SOCKET' }),
    );
  };
  assert.deepEqual(await uses(workspace, `${workspace}/tmp/db.sock`), [true, true]);
  assert.deepEqual(await uses(workspace, `${workspace}/private/db.sock`), [false, false]);
  assert.deepEqual(await uses(workspace, `${outside}/db.sock`), [false, false]);
  assert.deepEqual(await uses(home, `${home}/.docker/run/docker.sock`), [false, false]);
});

test('a profile lets git make a repository, but no hook', async (t) => {
  const { sandbox, workspace } = setUp(t);
  const made = ['new/.git', 'new/.git/hooks', 'new/.git/hooks/a.sample', '.git/config'];
  const hooks = ['.git/hooks/pre-commit', 'new/.git/modules/a/hooks/pre-push'];
  const writes = async (names, config, parameters) => {
    const allows = await profileOf(sandbox, workspace, config, parameters);
    return names.filter((name) => allows('file-write-create', { path: `${workspace}/${name}` }));
  };
  assert.deepEqual(await writes([...made, ...hooks]), made);
  assert.deepEqual(await writes([...made, ...hooks], {}, { GIT_BY_NAME: '1' }), []);
  assert.deepEqual(await writes(hooks, { allowGitConfig: true }), hooks);
  const allows = await profileOf(sandbox, workspace);
  const moves = (name) => allows('file-write-unlink', { path: `${workspace}/${name}` });
  assert.deepEqual(['.git/hooks', 'new/.git/hooks'].map(moves), [false, true]);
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
