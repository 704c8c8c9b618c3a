// `doctor --full`, with its quick jobs. The GitHub workflow runs all of them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { digests, writeFiles } from '../everyday/support/files.mjs';
import { makeFolder, read } from './support/fixture.mjs';
import { works } from './support/machine.mjs';
import { cliPath, runOnHost } from './support/processes.mjs';

const built = (name) => createRequire(import.meta.url)(`../../dist/core/doctor/${name}.js`);
const doctor = (args, options) =>
  runOnHost([process.execPath, cliPath, 'doctor', ...args], options);

test('the report tells what broke, and has nothing of a lived-in home, which stays as it was', async () => {
  const [cwd, home] = [makeFolder(), path.join(makeFolder(), 'wangfang')];
  const [registry, token] = ['npm.acme-corp.test', 'npm_4f9a1c77e02b5d3a8c61f0aa'];
  const gossip = `echo "config at ${home}/clients/Big Bank/.npmrc for wangfang on ${os.hostname()}"
    echo "GET https://wangfang:hunter2@${registry}/a failed: ENOTFOUND ${registry} 10.1.2.3"
    echo "sent ${token} as <wf@acme-corp.test> for moonshot, password = hunter2"
    echo "as $(id -un) in /srv/Big Bank/app"; env; cat ~/.npmrc ~/.gitconfig; echo EPERM`;
  writeFiles(home, {
    '.npmrc': `registry=https://${registry}/\n//${registry}/:_authToken=${token}\n`,
    '.gitconfig': '[user]\nname = 王芳\n[commit]\ngpgSign = true\n',
    '.cache/qiming-sandbox/undo/old': 'history',
    '.config/qiming-sandbox/settings.db': 'settings',
    '.rustup/answer': 'it-worked',
    '.cargo/bin/cargo': '#!/bin/sh\ncat "$RUSTUP_HOME/answer"',
    // This npm fails only in the sandbox, and this pnpm everywhere.
    '.tools/bin/npm': `#!/bin/sh\n[ "$DOCTOR_SIDE" = outside ] && echo 9.8.7 it-worked && exit\n${gossip}; exit 3`,
    '.tools/bin/pnpm': `#!/bin/sh\n${gossip}; exit 4`,
  });
  const env = {
    HOME: home,
    PATH: `${home}/.tools/bin:${home}/.cargo/bin:/usr/bin:/bin`,
    XDG_CACHE_HOME: `${home}/.cache`,
    USER: 'wangfang',
    GIT_AUTHOR_NAME: '王芳 (Fang)',
    PROJECT: 'moonshot',
    npm_config_registry: `https://${registry}/`,
  };
  const before = digests(home);
  const working = [
    'git',
    'cargo',
    'localhost',
    'long-script',
    'chinese-names',
    'undo',
    'shell',
    'secret',
  ];
  const args = ['--full', '--job', working.join(), '--job', 'NPM， pnpm,bun'];
  const { code, stdout, stderr } = await doctor(args, { cwd, env });
  assert.match(stdout, /The report to attach/, stdout + stderr);

  const text = read(cwd, 'qiming-doctor-report.json');
  const report = JSON.parse(text);
  const jobs = Object.fromEntries(report.jobs.map((job) => [job.name, job]));
  for (const name of working) assert.equal(jobs[name].outcome, 'held', JSON.stringify(jobs[name]));
  const { npm, pnpm, bun } = jobs;
  assert.deepEqual([npm.outcome, npm.detail, npm.version], ['failed', 'exit code 3', '9.8.7']);
  assert.match(npm.output, /EPERM/);
  assert.equal(pnpm.detail, 'it fails outside the sandbox too (exit code 4)');
  assert.match(pnpm.output, /ENOTFOUND <host> <address>/);
  assert.equal(bun.detail, 'bun is not installed');
  assert.deepEqual([pnpm.outcome, bun.outcome, report.ok, code], ['skipped', 'skipped', false, 1]);
  assert.match(stdout, /^FAILED +npm installs/m);

  const personal = [
    home,
    'wangfang',
    '王芳',
    'acme',
    token,
    'hunter2',
    'moonshot',
    'Bank',
    '10.1.2',
  ];
  assert.deepEqual(
    personal.filter((it) => text.includes(it)),
    [],
  );
  assert.match(pnpm.output, /for <user> on <host>\n.*^as <user> in <path>$/ms);
  assert.deepEqual(digests(home), before);
});

test("Windows' spellings of the home folder are taken out, and the system's paths stay", () => {
  const redact = built('redact').makeRedactor({ HOME: 'C:\\Users\\王 芳' }, 'D:\\scratch');
  assert.equal(
    redact(
      'c:/users/王 芳/.cargo/bin, C:\\\\Users\\\\王 芳\\\\客户, \\\\nas\\pub, D:\\scratch\\a.js',
    ),
    '<home>/.cargo/..., <home>/..., <path>, <scratch>\\a.js',
  );
  assert.equal(redact('Npm.Acme.Com fe80::1c2:3 /etc/acme/ca.pem'), '<host> <address> <path>');
  const system = 'C:\\Windows\\System32\\cmd.exe: /usr/bin/git: a.js:1:2 java.net.SocketException';
  assert.equal(redact(system), system);
});

test('a stub that would open an installer counts as a missing tool', () => {
  const find = (tool, platform, programs, installed = []) =>
    built('tools').findTool(tool, {
      platform,
      folders: programs.map(path.dirname),
      isProgram: (file) => programs.includes(file),
      succeeds: (program) => installed.includes(path.basename(program)),
    })?.name;
  assert.equal(find('git', 'darwin', ['/usr/bin/git']), undefined);
  assert.equal(find('git', 'darwin', ['/usr/bin/git'], ['xcode-select']), 'git');
  assert.equal(find('git', 'darwin', ['/opt/homebrew/bin/git', '/usr/bin/git']), 'git');
  assert.equal(find('git', 'linux', ['/usr/bin/git']), 'git');
  assert.equal(find('java', 'darwin', ['/usr/bin/java'], ['xcode-select']), undefined);
  assert.equal(find('java', 'darwin', ['/usr/bin/java'], ['java_home']), 'java');
  assert.equal(find('python', 'win32', ['C:/Local/Microsoft/WindowsApps/python.exe']), undefined);
  assert.equal(find('python', 'win32', ['C:/Python/python.exe']), 'python');
});

test("every job is in the manual, and its steps name only its own tools and server's port", () => {
  const manual = fs.readFileSync(new URL('../../docs/cli.md', import.meta.url), 'utf8');
  for (const { name, steps, tools, server } of built('jobs').JOBS) {
    assert.ok(manual.includes(`\`${name}\``), name);
    for (const [, key] of steps.join().matchAll(/\{(\w+)\}/g))
      assert.ok(key === 'port' ? server : tools.includes(key), `${name}: ${key}`);
  }
});

test('a wrong job or report file is refused before anything runs', async () => {
  const cwd = makeFolder();
  for (const [args, message] of [
    [['--full', '--job', 'gti'], /no job "gti". The jobs are git,/],
    [['--full', '--report', 'absent/report.json'], /the report cannot be written/],
    [['--job', 'git'], /need --full/],
  ]) {
    const { stdout, stderr } = await doctor(args, { cwd });
    assert.match(stderr, message);
    assert.deepEqual([stdout, fs.readdirSync(cwd)], ['', []]);
  }
});

const skip = !works('command -v pwsh') && 'pwsh is not installed';

test("Windows' scripts for the network and the limits work in PowerShell", { skip }, async () => {
  const { POSIX_SCRIPTS, windowsScripts } = built('scripts');
  const { canFetch, fetch, hold, crowd, work, shellMegabytes } = windowsScripts('pwsh', 'cat');
  const dotnet = [
    'env',
    'DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1',
    'POWERSHELL_TELEMETRY_OPTOUT=1',
  ];
  const scripts = {
    ...POSIX_SCRIPTS,
    shellMegabytes,
    canFetch: [...dotnet, ...canFetch],
    work: [...dotnet, ...work],
    fetch: (port) => [...dotnet, ...fetch(port)],
    hold: (...args) => [...dotnet, ...hold(...args)],
    crowd: (seconds) => [...dotnet, ...crowd(seconds).map((word) => word.replace('/d /q', '-'))],
  };
  const { checks } = await built('checks').runDoctor({ scripts });
  for (const { name, outcome, detail } of checks)
    if (detail !== 'the machine is too busy to tell')
      assert.equal(outcome, 'held', `${name}: ${detail}`);
});
