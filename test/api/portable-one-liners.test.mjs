// The portable back end does what bash and the GNU tools do, or refuses by name and changes nothing.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { makeFolder, setUp } from './support/fixture.mjs';

const FILES = {
  f: 'one foo\ntwo\nthree\n',
  words: 'pear\nApple\napple\napple\nBanana\n_fig\npear\n',
  nums: '10\n2\n33\n-4\n2.5\n3\n',
  table: 'b 3 x\na 10 y\nc  7 z\na 3 w\n',
  tabs: 'a\tz y\t1\nb\t\t2\n',
  'data.csv': 'name,age,city\nli,30,北京\nann,4,Oslo\nbo,30,\n',
  conf: '# note\nname=demo  \n\n\npath=/usr/local/bin\n[x.y]\nre=a+b|c(d)$\n',
  'app.py': 'def f():\n    return  1\n',
  crlf: 'a\r\nb\r\n',
  bare: 'a,c\nb',
  utf: 'café\n中文😀\n',
  binary: Buffer.from([97, 0, 255, 10]),
  empty: '',
  '.hidden': 'h\n',
  'my notes.txt': 'note\n',
  'run.sh': '#!/bin/sh\necho hi\n',
  'clean.sh': 'rm -rf */\n',
  'src/a.js': '// TODO a\n',
  'src/README.md': 'TODO\n',
  'src/.keep': '',
  'src/lib/b.js': 'lib\n// TODO b\n',
};
const REFUSAL = /^(bash: )?[\w-]+: .+ is not supported by the portable back end/m;

const lines = fs
  .readFileSync(new URL('support/one-liners.txt', import.meta.url), 'utf8')
  .split('\n')
  .filter((line) => line && !line.startsWith('#'))
  .map((line) => ({
    command: line.replace(/^\? /, '').replaceAll('␤', '\n'),
    mayRefuse: line.startsWith('? '),
  }));

function makeTree(folder) {
  for (const name of ['src/lib', 'dir']) fs.mkdirSync(`${folder}/${name}`, { recursive: true });
  for (const [name, content] of Object.entries(FILES))
    fs.writeFileSync(`${folder}/${name}`, content, { mode: name.endsWith('.sh') ? 0o755 : 0o644 });
  fs.symlinkSync('f', `${folder}/link`);
  return folder;
}

function readTree(folder, prefix = '') {
  return fs.readdirSync(folder).flatMap((name) => {
    const file = `${folder}/${name}`;
    const status = fs.lstatSync(file);
    const head = `${prefix}${name} ${(status.mode & 0o777).toString(8)}`;
    if (status.isSymbolicLink()) return `${prefix}${name} -> ${fs.readlinkSync(file)}`;
    if (status.isDirectory()) return [head, ...readTree(file, `${prefix}${name}/`)];
    return `${head} ${fs.readFileSync(file, 'latin1')}`;
  });
}

/** Runs every line in a tree of its own, in one real bash. */
function runInBash() {
  const root = makeFolder();
  for (const at of lines.keys()) makeTree(`${root}/${at}`);
  const loop = `_n=0; while IFS= read -rd '' _line; do
    (cd $_n; eval "$_line") < /dev/null > $_n.out 2> /dev/null; echo $?; _n=$((_n + 1)); done`;
  const codes = execFileSync('bash', ['-c', loop], {
    cwd: root,
    env: { PATH: process.env.PATH, LANG: 'C.UTF-8' },
    input: lines.map(({ command }) => `${command}\0`).join(''),
    encoding: 'utf8',
  }).split('\n');
  return lines.map((_, at) => ({
    succeeded: codes[at] === '0',
    stdout: fs.readFileSync(`${root}/${at}.out`, 'utf8'),
    tree: readTree(`${root}/${at}`),
  }));
}

const hasGnuTools = /GNU/.test(spawnSync('sed', ['--version']).stdout);
const skip = !hasGnuTools && 'there are no GNU tools here to compare with';

test('one-liners do what they do in bash, or are refused by name', { skip }, async (t) => {
  const { sandbox } = setUp(t, { backend: 'portable' });
  const untouched = readTree(makeTree(makeFolder()));
  const changes = (tree) => [
    ...tree.filter((it) => !untouched.includes(it)),
    ...untouched.filter((it) => !tree.includes(it)).map((it) => `not ${it.split(' ')[0]}`),
  ];
  const show = ({ succeeded, stdout, tree }) => JSON.stringify([succeeded, stdout, changes(tree)]);
  const wrong = [];
  for (const [at, expected] of runInBash().entries()) {
    const { command, mayRefuse } = lines[at];
    const workspace = makeTree(makeFolder());
    const { exitCode, stdout, stderr } = await sandbox.execute(command, workspace);
    const got = { succeeded: exitCode === 0, stdout, tree: readTree(workspace) };
    const refused = !got.succeeded && REFUSAL.test(stderr) && changes(got.tree).length === 0;
    if (refused ? !mayRefuse : !isDeepStrictEqual(got, expected))
      wrong.push(`${command}\n  bash ${show(expected)}\n  here ${show(got)} ${stderr.trim()}`);
  }
  assert.ok(wrong.length === 0, `${wrong.length} of ${lines.length} differ:\n${wrong.join('\n')}`);
});

test('a refusal ends the script, even from inside a pipe or a substitution', async (t) => {
  const { run, workspace } = setUp(t, { backend: 'portable' });
  makeTree(workspace);
  const before = readTree(workspace);
  const scripts = (option) => [
    `touch new; sed ${option} p f | wc -l`,
    `o=${option}; sed $o p f | tee words; rm nums`,
    `o=${option}; x=$(sed $o p f) || :; echo "$x" > words`,
    `echo ${option} | xargs -I% sed % p f; rm table`,
    `bash -c 'sed ${option} p f'; rm tabs`,
  ];
  for (const script of scripts('--debug')) {
    const { exitCode, stdout, stderr } = await run(script);
    const message = 'sed: the option --debug is not supported by the portable back end.\n';
    assert.deepEqual(
      [exitCode, stdout, stderr, readTree(workspace)],
      [2, '', message, before],
      script,
    );
  }
  for (const script of scripts('-n')) assert.equal((await run(script)).exitCode, 0, script);
});

test('a command that is too long is told the limit', async (t) => {
  const { run, output } = setUp(t, { backend: 'portable' });
  const ofLength = (length) => 'echo a #'.padEnd(length, 'x');
  assert.equal(await output(ofLength(1_000_000)), 'a\n');
  await assert.rejects(run(ofLength(1_000_001)), /1000001 characters.*at most 1000000/);
});
