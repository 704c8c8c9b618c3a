// support/shell-table.mjs has what every back end does.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { exists, failureOf, home, read, setUp, writeFiles } from './support/fixture.mjs';
import { until } from './support/processes.mjs';
import { setUpWithSettings } from './support/settings.mjs';
import { AWAIT_GO, hintsOf, open } from './support/shell-table.mjs';
import { setUpTools } from './support/tools.mjs';

test('deactivate puts back the PATH that a function saved', async (t) => {
  const { say } = open(setUp(t));
  const before = await say('echo $PATH');
  await say(
    'shopt -s extglob\n_OLD=$PATH; PATH=/v:$PATH; off() { case a in @(a|b)) PATH=$_OLD; esac; }',
  );
  assert.deepEqual(
    [await say('echo $PATH; off'), await say('echo $PATH')],
    [`/v:${before}`, before],
  );
});

test('what it remembers changes no rule', async (t) => {
  const { shell, say, outside, workspace, sandbox } = open(setUp(t), { sessionId: 's' });
  writeFiles(outside, { 'bin/node': '#!/bin/sh\n' });
  await shell.run(`export PATH=${outside}/bin:$PATH HOME=${outside} XDG_CONFIG_HOME=${outside}`);
  const reads = `cat ${outside}/note ${outside}/bin/node`;
  assert.equal(await say(`echo $HOME; ${reads}`), outside);
  assert.match(await say(reads, { grant: { read: [outside] } }), /private/);
  await shell.run('mkdir sub; cd sub');
  assert.equal(await say('touch ../a && echo yes; touch ../.env && echo no'), 'yes');
  assert.equal(sandbox.listSessions()[0].workspace, workspace);
});

test('only what a script changed is carried, and the options of a run are its own', async (t) => {
  const { shell, say } = open(setUp(t), { env: { A: 'open' }, denyWrite: ['a'] });
  assert.equal(await say('export B=script; echo $A $C', { env: { C: 'run' } }), 'open run');
  assert.equal(await say('echo $A $B $C', { env: { A: 'run', B: 'run' } }), 'run run');
  assert.equal(await say('echo $A $B $C; ls $TMPDIR | wc -l'), 'open script\n0');
  assert.equal((await shell.run('touch a')).exitCode, 1);
  assert.equal((await shell.run('touch a', { filesystem: { denyWrite: [] } })).exitCode, 0);
  const secrets = { TOKEN: { value: 'a-long-enough-value', hosts: ['example.test'] } };
  assert.match(await say('export D=1; echo $TOKEN', { secrets, networkEnabled: true }), /stand-in/);
  assert.equal(await say('echo $D $TOKEN'), '1');
});

test('the state has a limit, and is in no list of processes', async (t) => {
  const { shell, say } = open(setUp(t));
  const fill = (name, count) => shell.run(`${name}=$(printf '😀%.0s' {1..${count}})`);
  assert.deepEqual(hintsOf(await fill('_big', 30_000)), []);
  assert.deepEqual(hintsOf(await fill('_huge', 140_000)), ['shell/not-kept']);
  assert.deepEqual(hintsOf(await shell.run('export A=1; exec true')), ['shell/not-kept']);
  const flood = (lines) => shell.run(`yes '' | head -n ${lines} >> "$qiming_shell_file"`);
  assert.deepEqual(hintsOf(await flood(1000)), []);
  assert.deepEqual(hintsOf(await flood(1_000_000)), ['shell/not-kept']);
  assert.equal(await say('printf %s "$_big$_huge$A" | wc -c'), '120000');
  await shell.run('export TOKEN=hunter2');
  assert.equal(await say('echo $TOKEN; grep -c "hunte[r]" /proc/$$/cmdline'), 'hunter2\n0');
  assert.equal(await say(`# ${'x'.repeat(200_000)}\necho $TOKEN`), 'hunter2');
});

test('the checks and the log see the script and its folder, and no state', async (t) => {
  const { shell, settings, workspace, sandbox } = open(setUpWithSettings(t, { mode: 'all' }));
  writeFiles(workspace, { vars: 'export TOKEN=hunter2', 'sub/note': '' });
  await shell.run('. ./vars; cd sub');
  await shell.run('touch made');
  const { entries } = await settings.getAudit();
  const [last] = entries;
  assert.deepEqual([last.command, last.cwd], ['touch made', path.join(workspace, 'sub')]);
  const checkpoints = await sandbox.listCheckpoints({ workspace });
  assert.equal(checkpoints[0].command, 'touch made');
  assert.doesNotMatch(JSON.stringify([entries, checkpoints]), /hunter2|qiming.shell/i);
  assert.equal((await shell.run('rm -rf ./*')).exitCode, 0);
  await shell.run(`cd ${home}`, { grant: { read: [home] } });
  await assert.rejects(shell.run('rm -rf ./*'), { code: 'PERMISSION_DENIED' });
});

test('commandPolicy has nothing of the wrapper to refuse', async (t) => {
  const commandPolicy = { mode: 'whitelist', list: ['ls'] };
  const { shell, say } = open(setUp(t), { commandPolicy });
  assert.deepEqual((await shell.run('export A=1; ls')).violations, []);
  assert.equal(await say('echo $A; touch a || echo refused'), '1\nrefused');
});

test('a sandboxed shell stays so, and one that was not follows the mode in', async (t) => {
  const context = setUpWithSettings(t, { mode: 'non-main' });
  const { shell, settings } = open(context);
  const main = open(context, { sessionId: 'main' }).shell;
  assert.equal((await main.run('export A=1')).sandboxed, false);
  settings.setMode('all');
  assert.equal((await main.run('true')).sandboxed, true);
  settings.setMode('off');
  const [first, second] = [await shell.run('true'), await main.run('echo $A')];
  assert.deepEqual([first.sandboxed, second.sandboxed, second.stdout], [true, true, '1\n']);
  await assert.rejects(shell.run('true', { sandbox: false }), { code: 'PERMISSION_DENIED' });
  assert.equal((await open(context).shell.run('true')).sandboxed, false);
});

test('nothing that is carried changes what an approved script does', async (t) => {
  const asked = [];
  const onAsk = (request) => asked.push(request) && 'allow-session';
  const { shell, say, workspace } = open(setUp(t, { onAsk }));
  writeFiles(workspace, { 'bin/git': '#!/bin/sh\necho path', hook: 'echo hook' });
  await shell.run('git() { echo function; }; export PATH=$PWD/bin:$PATH BASH_ENV=$PWD/hook B=one');
  const risky = 'git push --force $B; echo $B $PATH; bash -c "printenv B"';
  const result = await shell.run(risky);
  assert.match(result.stdout, /^one [^\n]*\n$/);
  assert.doesNotMatch(result.stdout, new RegExp(workspace));
  assert(hintsOf(result).includes('shell/approved'));
  await shell.run(risky);
  assert.deepEqual(
    asked.map((it) => it.target),
    [risky],
  );
  assert.equal(await say('git; command git; bash -c :; export B=two'), 'function\npath\nhook');
  await shell.run(risky);
  assert.equal(asked.length, 2);
  assert.match(await say('git --version', { approved: true }), /^git version/);
});

test('an approved script does not run with a carried value that could act as code', async (t) => {
  const { shell, say, workspace } = open(setUp(t));
  await shell.run("export A=2 B='UID[$(touch b)]' C='UID[`touch c`]' D=PATH=0");
  assert.equal(await say('echo $(($A + 1))', { approved: true }), '3');
  assert.equal(await say(`echo $((A + 1)); echo \${#A}`, { approved: true }), '3\n1');
  await shell.run("export E='BASH_CMDS[git]++' F=CDPATH++ G=keep-- H='x -vPATH' I='P*'");
  await shell.run("export J='我的 dir/a-1.txt'");
  assert.equal(
    await say('echo "$J" $(( (2*(1+1)) + A ))', { approved: true }),
    '我的 dir/a-1.txt 6',
  );
  for (const name of 'BCDEFGHI')
    await assert.rejects(shell.run(`touch ran; : $(($${name} + 1))`, { approved: true }), {
      code: 'PERMISSION_DENIED',
      message: new RegExp(`it uses ${name},`),
    });
  assert.deepEqual(fs.readdirSync(workspace), []);
  assert.equal(await say(': $(($B + 1)) $(($C + 1)) $(($D + 1)); echo $PATH'), '1');
  assert.deepEqual(fs.readdirSync(workspace), ['b', 'c']);
});

test('a script that runs while a question is open does not move the one in question', async (t) => {
  let answer;
  const onAsk = () => new Promise((resolve) => (answer = resolve));
  const { shell, workspace } = open(setUp(t, { onAsk }));
  await shell.run('mkdir a b; cd a; export B=one');
  const background = shell.spawn('echo $B > seen; false && git push --force');
  await until(() => answer);
  await shell.run('cd ../b; export B=two');
  answer('allow');
  await background.result;
  assert.deepEqual([read(workspace, 'a/seen'), exists(workspace, 'b/seen')], ['one\n', false]);
});

test('scripts run in order, and one that waits can be aborted', async (t) => {
  const { shell, say, workspace } = open(setUp(t));
  const stop = new AbortController();
  const first = say(`${AWAIT_GO}; export A=1`);
  const dropped = shell.run('export A=2', { signal: stop.signal });
  const last = say('echo $A; cat', { stdin: 'in' });
  stop.abort();
  await assert.rejects(dropped, { name: 'AbortError' });
  writeFiles(workspace, { go: '' });
  assert.deepEqual([await first, await last], ['', '1\nin']);
});

test('jobs outlast the timeout and the signal of their script, until close or cleanup', async (t) => {
  for (const end of ['close', 'cleanup']) {
    const { shell, sandbox, workspace } = open(setUp(t));
    const stop = new AbortController();
    const options = { timeout: 1.5, signal: stop.signal };
    await shell.run('(setsid sh -c "while :; do echo x; sleep 0.02; done" > beat &)', options);
    stop.abort();
    if (end === 'close') await sleep(1700);
    const size = () => fs.statSync(path.join(workspace, 'beat')).size;
    const before = size();
    await until(() => size() > before);
    const ended = once(sandbox, 'jobs');
    await (end === 'close' ? shell.close() : sandbox.cleanup());
    const [{ result }] = await ended;
    assert.deepEqual(result.changes, [{ path: path.join(workspace, 'beat'), kind: 'modified' }]);
    const final = size();
    await sleep(100);
    assert.deepEqual([size(), sandbox.listCommands()], [final, []]);
    assert.match((await failureOf(shell.run('true'))).message, new RegExp(`closed by ${end}`));
  }
});

test('a job is held to its limits, logged, and taken back to a mark', async (t) => {
  const context = setUpWithSettings(t, { mode: 'all' });
  const { shell, sandbox, workspace, settings } = open(context, { sessionId: 's' });
  const hog = 'head -c 900m /dev/zero | tail -c 800m';
  const script = `echo 1 > file; (${AWAIT_GO}; echo 2 > file; touch a.key; ${hog}) &`;
  await shell.run(script, { memoryLimit: '128m' });
  const mark = await sandbox.checkpoint('s');
  const [violation, ended] = [once(sandbox, 'violation'), once(sandbox, 'jobs')];
  writeFiles(workspace, { go: '' });
  assert.equal((await violation)[0].command, script);
  assert.equal((await ended)[0].error.code, 'RESOURCE_LIMIT');
  const logged = (await settings.getAudit()).entries.filter((it) => it.command === script);
  assert.deepEqual(
    logged.map((it) => it.violations.length),
    [1, 0],
  );
  assert.deepEqual(hintsOf(await shell.run('true')), ['jobs-ended/limit']);
  await sandbox.undo(mark);
  assert.equal(read(workspace, 'file'), '1\n');
});

test('bad arguments are named', async (t) => {
  const { sandbox, shell, workspace } = open(setUp(t));
  assert.throws(() => sandbox.openShell(workspace, { shell: 'fish' }), { field: 'shell' });
  assert.throws(() => sandbox.openShell(workspace, { stdin: 'a' }), { field: 'stdin' });
  assert.throws(() => sandbox.openShell(3), { field: 'cwd' });
  await assert.rejects(shell.run(['ls']), { field: 'script' });
  await assert.rejects(shell.run('ls', { workspace: home }), { field: 'workspace' });
  await assert.rejects(shell.run('ls', { timeot: 1 }), { field: 'timeot' });
  assert.equal((await shell.run('ls')).exitCode, 0);
});

test('the bash tool remembers only with its option', async (t) => {
  const plain = setUpTools(t, { 'sub/note': '' });
  const { ok, tools, workspace } = setUpTools(t, { 'sub/note': '' }, { shell: { remember: true } });
  const command = 'echo "$(basename $PWD) $A"; ls';
  for (const call of [plain.ok, ok])
    await call('bash', { command: 'cd sub; export A=1; ls() { echo function; }' });
  assert.match(await plain.ok('bash', { command }), /^folder-\w+ \nsub$/);
  assert.equal(await ok('bash', { command }), 'sub 1\nfunction');
  assert.match(await ok('bash', { command, workdir: '.' }), /^folder-\w+ 1\nfunction$/);
  assert.match(await ok('bash', { command }, { approve() {} }), /^sub 1\nnote\n.*approved/s);
  await ok('bash', { command: `${command}; touch done`, background: true });
  await until(() => exists(workspace, 'sub/done'));
  await until(async () => /Ended/.test(await ok('bash-status', {})));
  assert.match(await ok('bash-output', { id: 'bash-1' }), /^sub 1\nfunction/);
  assert.match(await ok('bash', { command: 'cd /usr' }), /outside the project/);
  assert.equal(await ok('bash', { command: 'pwd' }), workspace);
  assert.match(await ok('bash', { command: 'cd /usr' }), /outside the project/);
  assert.match(tools.definitions[0].description, /carry over/);
});

test('the timeout of the bash tool starts when the calls before it have ended', async (t) => {
  const { ok, refused } = setUpTools(t, {}, { shell: { remember: true } });
  const ended = [];
  await Promise.all([
    ok('bash', { command: 'sleep 0.3' }).then(() => ended.push('first')),
    refused('bash', { command: 'sleep 60', timeout: 100 }).then(() => ended.push('second')),
  ]);
  assert.deepEqual(ended, ['first', 'second']);
});

test('what a call of the bash tool leaves running is a background command', async (t) => {
  const { ok, workspace } = setUpTools(t, {}, { shell: { remember: true }, undo: true });
  const job = (then) => `(until [ -e go ]; do sleep 0.02; done; ${then}) &`;
  assert.equal(await ok('bash', { command: 'sleep 0 & wait' }), '(no output)');
  assert.match(await ok('bash', { command: job('touch stopped') }), /goes on as bash-1/);
  assert.match(await ok('bash', { command: job('touch left; echo late') }), /goes on as bash-2/);
  assert.match(await ok('bash-status', { id: 'bash-1' }), /Running/);
  assert.match(await ok('bash-stop', { id: 'bash-1' }), /Stopped/);
  writeFiles(workspace, { go: '' });
  await until(async () => /Ended/.test(await ok('bash-status', { id: 'bash-2' })));
  assert.match(await ok('bash-output', { id: 'bash-2' }), /^late\n\nEnded.\nCheckpoint/);
  assert.deepEqual([exists(workspace, 'stopped'), exists(workspace, 'left')], [false, true]);
  await ok('undo', {});
  assert(!exists(workspace, 'left'));
});

test('a sandboxed command cannot add to the state of a shell that runs outside', async (t) => {
  const context = setUpWithSettings(t, { mode: 'non-main' });
  const { shell } = open(context, { sessionId: 'main' });
  const file = (await shell.run('export A=kept; echo "$qiming_shell_file"')).stdout.trim();
  assert(!(await context.succeeds(['touch', file])));
  assert.equal((await shell.run(`touch ${file} && echo $A`)).stdout, 'kept\n');
});
