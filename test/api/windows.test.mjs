import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { js, needs, setUpAnywhere, status } from './support/any-system.mjs';
import { failureOf, windows, writeFiles } from './support/fixture.mjs';
import { treeOf } from './support/undo-property.mjs';

const onWindows = { skip: !windows && 'it is about Windows' };
const withRealWindows = windows ? needs('files') : onWindows;
const asAccount = windows && status.setup === 'done';
const afterSetup = { skip: !asAccount && "it needs Windows' accounts" };

test('cmd reads a script as if it were typed', onWindows, async (t) => {
  const { output } = setUpAnywhere(t);
  const script = `"${process.execPath}" -p process.argv.slice(1).join() "a b" "c&d" %NAME%`;
  assert.equal(await output(script, { env: { Name: 'value' } }), 'a b,c&d,value\n');
});

test('a batch file gets its arguments, and none of them runs', onWindows, async (t) => {
  const { output, run, workspace } = setUpAnywhere(t);
  const echo = `@"${process.execPath}" -p JSON.stringify(process.argv.slice(1)) %*\r\n`;
  writeFiles(workspace, { 'the tool.cmd': echo });
  const words = ['plain', 'a b', 'x&echo>made', '(a)|b'];
  assert.deepEqual(JSON.parse(await output(['./the tool', ...words])), words);
  assert.deepEqual(fs.readdirSync(workspace), ['the tool.cmd']);
  assert.match((await failureOf(run(['./the tool', 'a\nb']))).message, /line end/);
});

test('a script goes on after a batch file', onWindows, async (t) => {
  const { output, workspace } = setUpAnywhere(t);
  writeFiles(workspace, { 'tool.cmd': '@echo %1\r\n' });
  assert.equal(await output('tool one\ntool two'), 'one\r\ntwo\r\n');
});

test('PowerShell gets its script whole, and gives its exit code', withRealWindows, async (t) => {
  const script = `Write-Output "a ""b"" 中文 \\"\ncmd /c exit 7`;
  const { stdout, exitCode } = await setUpAnywhere(t).run(script, { shell: 'powershell' });
  assert.deepEqual([stdout.trim(), exitCode], ['a "b" 中文 \\', 7]);
});

test(
  'Git Bash runs as an account, or else when its weakness is accepted',
  withRealWindows,
  async (t) => {
    const { run } = setUpAnywhere(t);
    const strict = run('true', { shell: 'bash', unenforced: 'refuse' });
    if (asAccount) assert.equal((await strict).exitCode, 0);
    else assert.match((await failureOf(strict)).message, /Git Bash/);
    const { stdout, unenforced } = await run(`printf '%s' "a\\\\b *"`, { shell: 'bash' });
    assert.deepEqual([stdout, unenforced.includes('files')], ['a\\b *', true]);
  },
);

test('output in code page 936 becomes text', onWindows, async (t) => {
  const { output } = setUpAnywhere(t);
  const key = 'HKLM\\SYSTEM\\CurrentControlSet\\Control\\Nls\\CodePage';
  if (!/\b936\b/.test(execFileSync('reg', ['query', key, '/v', 'ACP'], { encoding: 'latin1' }))) {
    return t.skip('the system has another code page');
  }
  const mixed = js("console.log('甲'); process.stdout.write(Buffer.from('d6d0cec40a', 'hex'))");
  assert.equal(await output(mixed), '甲\n中文\n');
});

test('a rule holds for every spelling of a path', onWindows, async (t) => {
  const { sandbox, workspace } = setUpAnywhere(t);
  writeFiles(workspace, { 'secret folder/a': '' });
  const rules = { denyRead: [path.join(workspace, 'Secret Folder')] };
  const mayWrite = async (file) => (await sandbox.explain(file, workspace, rules)).write.allowed;
  const short = execFileSync('cmd', ['/d /c for %i in ("secret folder") do @echo %~snxi'], {
    cwd: workspace,
    encoding: 'utf8',
    windowsVerbatimArguments: true,
  }).trim();
  const denied = [
    ...['.ENV', '.env.', '.env ', '.env:stream', '.env::$DATA', 'a\\..\\.env', 'nul'],
    ...[`\\\\?\\${workspace}\\.env`, `${workspace.toLowerCase()}/.env`, 'SECRET FOLDER\\a'],
    `${short}\\a`,
  ];
  for (const file of denied) assert.equal(await mayWrite(file), false, file);
  for (const file of ['env', `\\\\?\\${workspace}\\a`, `${workspace.toUpperCase()}\\a`]) {
    assert.equal(await mayWrite(file), true, file);
  }
});

test('a junction leads where it leads', withRealWindows, async (t) => {
  const { sandbox, workspace, outside, reads } = setUpAnywhere(t);
  fs.symlinkSync(outside, path.join(workspace, 'way'), 'junction');
  assert.equal((await sandbox.explain('way/note', workspace)).path, path.join(outside, 'note'));
  assert.ok(!(await reads('way/note')));
  assert.ok(await reads('way/note', { allowRead: ['.', outside] }));
});

test('undo restores long paths, read-only files and letter case', onWindows, async (t) => {
  const { sandbox, workspace, run } = setUpAnywhere(t);
  const deep = `${'a long folder name/'.repeat(16)}文件.txt`;
  writeFiles(workspace, { [deep]: 'deep', locked: 'old', 'Case.txt': 'case', 'a~1/b~1': 'tilde' });
  fs.chmodSync(path.join(workspace, 'locked'), 0o444);
  const before = treeOf(workspace);
  const { checkpoint, stderr } = await run(
    js(`const fs = require('fs');
      fs.rmSync('a long folder name', { recursive: true });
      fs.rmSync('a~1/b~1');
      fs.chmodSync('locked', 0o666);
      for (const name of ['locked', 'made']) {
        fs.writeFileSync(name, 'new');
        fs.chmodSync(name, 0o444);
      }
      fs.renameSync('Case.txt', 'CASE.TXT')`),
  );
  assert.equal(stderr, '');
  const after = treeOf(workspace);
  assert.notDeepEqual(after, before);
  const undone = await sandbox.undo(checkpoint);
  assert.deepEqual([undone.skipped, treeOf(workspace)], [[], before]);
  await sandbox.undo(undone.checkpoint);
  assert.deepEqual(treeOf(workspace), after);
});

test('undo restores a junction, and writes through none', withRealWindows, async (t) => {
  const { sandbox, workspace, outside, run } = setUpAnywhere(t);
  const [way, folder] = ['way', 'folder'].map((name) => path.join(workspace, name));
  writeFiles(workspace, { 'folder/kept': 'old' });
  fs.symlinkSync(outside, way, 'junction');
  const before = treeOf(workspace);
  const { checkpoint } = await run('rmdir way && del folder\\kept');
  fs.rmdirSync(folder);
  fs.symlinkSync(outside, folder, 'junction');
  const { restored } = await sandbox.undo(checkpoint, { force: true });
  assert.deepEqual(restored, [way]);
  assert.ok(!fs.existsSync(path.join(outside, 'kept')));
  fs.rmdirSync(folder);
  await sandbox.undo(checkpoint);
  assert.deepEqual(treeOf(workspace), before);
});

test('ACEs are there while a session lasts, and then gone', withRealWindows, async (t) => {
  const { sandbox, workspace, output } = setUpAnywhere(t);
  writeFiles(workspace, { '.env': '', 'sub/a': '' });
  const list = () => execFileSync('icacls', [workspace, '/t'], { encoding: 'latin1' });
  const before = list();
  await output('echo a');
  assert.match(list(), asAccount ? /qiming-\w{8}-\d/ : /S-1-15-3-1024-/);
  await sandbox.cleanup();
  assert.equal(list(), before);
});

test('the default rules leave the real TEMP closed', onWindows, async (t) => {
  const { sandbox, workspace } = setUpAnywhere(t);
  const file = path.join(process.env.TEMP, 'new');
  const mayWrite = async (rules) => (await sandbox.explain(file, workspace, rules)).write.allowed;
  assert.deepEqual([await mayWrite({}), await mayWrite({ allowWrite: ['/tmp'] })], [false, true]);
});

test(
  'as accounts, commands share one only within a session and a policy',
  afterSetup,
  async (t) => {
    const { spawn, output, outside } = setUpAnywhere(t);
    const rules = { sessionId: 'a', networkEnabled: true, allowedDomains: ['example.invalid'] };
    const accountOf = (proxy) => Math.floor((new URL(proxy).port - 28700) / 32);
    const ask = async (config) =>
      accountOf(await output('echo %HTTP_PROXY%', { ...rules, ...config }));
    const wider = { allowWrite: ['.', outside] };
    const first = await ask(wider);
    const waiting = spawn('echo %HTTP_PROXY%& pause', rules);
    assert.equal(accountOf(`${await once(waiting.stdout, 'data')}`.split('\n')[0]), first);
    const [same, other, apart] = [await ask({}), await ask(wider), await ask({ sessionId: 'b' })];
    assert.deepEqual([same, new Set([first, other, apart]).size], [first, 3]);
    assert.ok([first, other, apart].every((number) => number >= 0 && number < 16));
  },
);

test(
  'as accounts, commands are told their ports, and Python how to use them',
  afterSetup,
  async (t) => {
    const { output } = setUpAnywhere(t);
    const rules = { networkEnabled: true, allowedDomains: ['example.invalid'] };
    const said = await output('echo %QIMING_LOCAL_PORTS% %HTTP_PROXY%', rules);
    const [first, last, proxy] = /^(\d+)-(\d+) .*:(\d+)$/m.exec(said).slice(1).map(Number);
    assert.ok(last === first + 31 && proxy >= first && proxy <= last, said);
    assert.match(await output('type "%PYTHONPATH%\\sitecustomize.py"'), /QIMING_LOCAL_PORTS/);
  },
);

test('as accounts, commands use git and TLS, and leave a repository to the user', {
  skip: afterSetup.skip || withRealWindows.skip,
}, async (t) => {
  const { output, workspace } = setUpAnywhere(t);
  assert.ok(!status.notes.some((note) => /TLS/.test(note.problem)));
  await output('git init -q made && git -C made status', { allowGitConfig: true });
  execFileSync('git', ['-C', path.join(workspace, 'made'), 'status']);
});

test('where the token holds nothing, nothing is claimed or run', onWindows, async (t) => {
  const { run, writes, outside } = setUpAnywhere(t);
  const held = !(await writes(path.join(outside, 'new')));
  assert.equal(status.available, held);
  if (held) return;
  assert.deepEqual([status.enforcement.files, status.enforcement.network], ['none', 'none']);
  const error = await failureOf(run('echo a', { unenforced: 'refuse' }));
  assert.equal(error.code, 'SANDBOX_UNAVAILABLE');
  assert.ok((await run('echo a')).unenforced.includes('files'));
});
