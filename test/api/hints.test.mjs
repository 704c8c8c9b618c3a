import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { findWorkspace } from '@qiming/sandbox-native';
import { onHost } from './support/files.mjs';
import { failureOf, home, makeFolder, setUp, writeFiles } from './support/fixture.mjs';
import { git, INIT } from './support/git.mjs';
import { cliPath, runOnHost } from './support/processes.mjs';
import { setUpWithSettings } from './support/settings.mjs';
import { setUpTools } from './support/tools.mjs';

const kinds = ({ hints = [] }) =>
  hints.map(({ kind, detail }) => (detail ? `${kind}/${detail}` : kind));

test('a hidden path gets a hint, whose grant lets the command through', async (t) => {
  const { run, outside, workspace } = setUp(t);
  writeFiles(outside, { 'my notes': 'private\n' });
  fs.symlinkSync(`${outside}/note`, `${workspace}/link`);
  const name = outside.slice(home.length + 1);
  for (const [command, file] of [
    [`cat ${outside}/note`, 'note'],
    [`cat ~/${name}/note 2>/dev/null`, 'note'],
    [`cat "$HOME/${name}/note" 2>/dev/null`, 'note'],
    [`cat ../${name}/note`, 'note'],
    ['cat link', 'note'],
    [`cat ${outside}/note 2>&1 | tail`, 'note'],
    [`cat ../${name}/note; true`, 'note'],
    [['cat', `${outside}/my notes`], 'my notes'],
    [`cat $(echo ${Buffer.from(`${outside}/note`).toString('base64')} | base64 -d)`, 'note'],
  ]) {
    const { hints } = await run(command);
    const grant = { read: [`${outside}/${file}`] };
    assert.deepEqual(
      hints?.map((it) => [it.kind, it.grant]),
      [['hidden-path', grant]],
      command,
    );
    const allowed = await run(command, { grant });
    assert.deepEqual([allowed.stdout, allowed.hints], ['private\n', undefined]);
  }
});

test('a hint is the same whatever is at the hidden path', async (t) => {
  const { run, outside } = setUp(t);
  const hints = async () => (await run(`cat ${outside}/a/passwd; exit 1`)).hints;
  const missing = await hints();
  assert.equal(missing.length, 1);
  writeFiles(outside, { 'a/passwd': '' });
  assert.deepEqual(await hints(), missing);
  fs.rmSync(`${outside}/a`, { recursive: true });
  fs.symlinkSync('/etc', `${outside}/a`);
  assert.deepEqual(await hints(), missing);
});

test('no grant is offered for what is denied or protected, or for the home folder', async (t) => {
  const { run, outside } = setUp(t);
  writeFiles(home, { '.ssh/id': 'key' });
  fs.symlinkSync(`${home}/.ssh`, `${outside}/keys`);
  fs.symlinkSync(`${outside}/dotfiles`, `${home}/.ssh/config`);
  const config = { denyRead: ['~/.ssh', '**/*.secret'], denyWrite: ['.env', '**/*.pem'] };
  for (const path of [
    '~/.ssh/id',
    '~/.ssh/config',
    `${outside}/keys/id`,
    `${outside}/a.secret`,
    '~/.bashrc',
    '~',
  ]) {
    const { hints } = await run(`cat ${path}`, config);
    assert.deepEqual(
      hints.map((it) => [it.kind, it.grant]),
      [['hidden-path', undefined]],
      path,
    );
  }
  for (const path of ['.env', '~/.bashrc', '~/.ssh', `${outside}/a.pem`]) {
    const { violations } = await run(`mkdir ${path} || touch ${path}`, config);
    assert.deepEqual(
      violations.map(({ grant }) => grant),
      [undefined],
      path,
    );
  }
});

test("a violation's grant lets the write through", async (t) => {
  const { run, outside } = setUp(t);
  for (const command of [
    `echo a > ${outside}/note`,
    `echo a > ${outside}/new`,
    `mkdir ${outside}/d`,
  ]) {
    const { violations, hints } = await run(command);
    assert.deepEqual([violations.length, hints], [1, undefined]);
    const again = await run(command, { grant: violations[0].grant });
    assert.deepEqual([again.exitCode, again.violations], [0, []], command);
  }
});

test('ordinary failures get no hint', async (t) => {
  const { run, outside } = setUp(t);
  for (const command of [
    'cat missing /usr/missing /bin/missing /tmp/no/such/file',
    'cat /proc/missing /sys/missing /dev/missing',
    'echo "no such file: https://example.test/home/li/a"; exit 1',
    'echo "GET /api/users 404"; sed s/a/b/ missing; awk /x/ missing',
    'mkdir -p sub; cd sub; cat ../missing',
    'env; exit 1',
    'PATH=$HOME/bin:$PATH; echo "looked in $PATH"; exit 1',
    `echo ${outside}/note`,
    `cat missing; echo ${outside}/note`,
    'echo "ENOENT in the route /api/users" | cat',
    'echo "a; sudo b" docker; command -v sudo; exit 1',
    'git status; touch a.key',
    'touch a.key; echo "error: could not create home directory"; exit 1',
    'sleep 0 & wait',
    'sleep 30 & sleep 0.1; kill $!',
    'mkdir -p node_modules/a; touch node_modules/a/.mcp.json CLAUDE.md not.mcp.json',
  ])
    assert.equal((await run(command)).hints, undefined, command);
});

test('hints come from the end of huge output, and a flood of paths gives few', async (t) => {
  const { run, spawn, outside } = setUp(t);
  const command = 'yes | head -c 5000000; cat $FILE';
  const env = { FILE: `${outside}/note` };
  assert.deepEqual(kinds(await run(`(${command}) 2>&1`, { env })), ['hidden-path']);
  const child = spawn(`(${command}) 2>&1`, { env, maxOutputBytes: 1 });
  child.stdout.resume();
  child.stderr.resume();
  assert.deepEqual(kinds(await child.result), ['hidden-path']);
  assert.equal((await run(`seq -f ${outside}/%g 100000; exit 1`)).hints.length, 3);
});

test('a command that timed out has its hints on the error', async (t) => {
  const { run, outside } = setUp(t);
  const { result } = await failureOf(run(`cat ${outside}/note; sleep 30`, { timeout: 0.3 }));
  assert.deepEqual(kinds(result), ['hidden-path']);
});

test('jobs that were still running are reported', async (t) => {
  const { run } = setUp(t);
  for (const command of ['sleep 30 &', 'setsid sleep 30 >/dev/null 2>&1 &'])
    assert.deepEqual(kinds(await run(command)), ['jobs-ended']);
  assert.ok(!('jobsEnded' in (await run('sleep 30 &'))));
});

test(
  'a package of a monorepo is told of the repository, which findWorkspace gives',
  git,
  async (t) => {
    const { sandbox, workspace } = setUp(t);
    onHost(`${INIT}; mkdir -p packages/a`, workspace);
    const cwd = `${workspace}/packages/a`;
    const failed = await sandbox.execute('git status', cwd);
    assert.deepEqual([kinds(failed), failed.hints[0].paths], [['repository-above'], [workspace]]);
    assert.equal((await sandbox.execute('true', cwd)).hints, undefined);
    assert.equal((await sandbox.execute('false', cwd, { workspace })).hints, undefined);
    const cli = (...args) => runOnHost([process.execPath, cliPath, 'run', ...args], { cwd });
    assert.match((await cli('--', 'git status')).stderr, /hint: .*--find-workspace/);
    assert.equal((await cli('--find-workspace', '--', 'git status')).code, 0);
  },
);

test('findWorkspace knows worktrees and submodules, and stops below the home folder', git, (t) => {
  const top = makeFolder({ 'plain/.git/junk': '' });
  const other = makeFolder();
  onHost(INIT, other);
  onHost(
    `${INIT}; git worktree add -q tree; git submodule -q add ${other} sub; mkdir tree/in sub/in`,
    top,
  );
  assert.deepEqual(
    ['tree/in', 'sub/in', 'plain', '.'].map((name) => findWorkspace(`${top}/${name}`)),
    [`${top}/tree`, `${top}/sub`, top, top],
  );
  onHost('git init -q', home);
  t.after(() => fs.rmSync(`${home}/.git`, { recursive: true }));
  const loose = makeFolder();
  assert.equal(findWorkspace(loose), loose);
  assert.throws(() => findWorkspace(5), { code: 'INVALID_CONFIG' });
});

test('git that was refused a write is reported, and so are hooks', git, async (t) => {
  const { run, workspace } = setUp(t);
  onHost(
    `${INIT}; git switch -qc next; echo 2 > a.pem; git add .; git commit -qm two; git switch -q main`,
    workspace,
  );
  assert.deepEqual(kinds(await run('git switch -q next 2>/dev/null')), ['git-incomplete']);
  const install = 'echo true > .git/hooks/pre-commit';
  const { hints } = await run(install);
  assert.match(hints[0].message, /hooks were not installed.*allowGitConfig/);
  assert.equal((await run(install, { allowGitConfig: true })).hints, undefined);
});

test('a change to a file that the host runs is reported, on every back end', async (t) => {
  for (const backend of ['native', 'portable']) {
    const { run, workspace } = setUp(t, { backend });
    const { hints, violations } = await run(
      'mkdir -p a/.vscode; echo {} > a/.vscode/tasks.json; touch a.key',
    );
    assert.deepEqual(
      hints.map((it) => [it.kind, it.paths]),
      [['host-runs', [`${workspace}/a/.vscode/tasks.json`]]],
    );
    assert.deepEqual(violations[0].reason, { kind: 'listed', list: 'denyWrite', entry: '*.key' });
    assert.deepEqual(kinds(await run('cat a.key', { denyRead: ['*.key'] })), [
      'hidden-path/denied',
    ]);
  }
});

test('sudo and containers are reported as unsupported', async (t) => {
  const { run, workspace } = setUp(t);
  writeFiles(workspace, {
    'bin/sudo': '#!/bin/sh\necho "sudo: it cannot" >&2; exit 1',
    'bin/docker': '#!/bin/sh\necho "Cannot connect to the Docker daemon" >&2; exit 1',
  });
  assert.deepEqual(kinds(await run('bin/sudo true')), ['unsupported/privileges']);
  assert.deepEqual(kinds(await run('A=1 bin/sudo true || true')), ['unsupported/privileges']);
  assert.deepEqual(kinds(await run('bin/docker ps')), ['unsupported/container']);
});

test('the log keeps hints and reasons, without the values of env', async (t) => {
  const { run, settings, outside } = setUpWithSettings(t);
  const { hints } = await run(`cat ${outside}/note`);
  await run(`touch ${outside}/$TOKEN; cat ${outside}/a/$TOKEN`, {
    env: { TOKEN: 'hunter2hunter2' },
  });
  const [secret, plain] = (await settings.getAudit()).entries;
  assert.deepEqual(plain.hints, hints);
  assert.deepEqual(secret.violations[0].reason, { kind: 'outside', list: 'allowWrite' });
  assert.doesNotMatch(JSON.stringify(secret), /hunter2/);
});

test('the bash tool shows hints, and discourages retries only after a failure', async (t) => {
  const { ok } = setUpTools(t);
  assert.match(await ok('bash', { command: 'cat ~/elsewhere/a' }), /hint: .*elsewhere\/a/);
  assert.match(await ok('bash', { command: 'touch a.key' }), /will fail too/);
  const succeeded = await ok('bash', { command: 'touch a.key; true' });
  assert.match(succeeded, /write refused/);
  assert.doesNotMatch(succeeded, /will fail too/);
});

test('the command line takes --protect-agent-config and --caches', async () => {
  const cwd = makeFolder();
  const cli = (...args) => runOnHost([process.execPath, cliPath, 'run', ...args], { cwd });
  const plant = ['--', 'echo {} > .mcp.json'];
  const refused = await cli('--protect-agent-config', '--caches', 'private', ...plant);
  assert.deepEqual([refused.code, fs.existsSync(`${cwd}/.mcp.json`)], [1, false]);
  assert.match((await cli(...plant)).stderr, /hint: The command changed .*\.mcp\.json/);
  assert.match((await cli('--caches', 'some', ...plant)).stderr, /caches: .*shared/);
});
