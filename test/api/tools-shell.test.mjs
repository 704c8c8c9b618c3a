import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTools, TOOL_DEFINITIONS } from '@qiming/sandbox-native/tools';
import { exists, failureOf, makeFolder } from './support/fixture.mjs';
import { makeMark } from './support/leftovers.mjs';
import { node, runOnHost, until } from './support/processes.mjs';
import { setUpTools } from './support/tools.mjs';

test('there are fourteen tools, each with a JSON Schema', () => {
  assert.equal(TOOL_DEFINITIONS.length, 14);
  const { inputSchema } = TOOL_DEFINITIONS.find(({ name }) => name === 'edit');
  assert.deepEqual(inputSchema.required, ['filePath', 'oldString', 'newString']);
});

test('importing the package itself loads none of their libraries', async () => {
  const loaded = (name) => `require('${name}'); console.log(Object.keys(require.cache).join())`;
  const [main, tools] = await Promise.all(
    ['', '/tools'].map((it) => runOnHost(node(loaded(`@qiming/sandbox-native${it}`)))),
  );
  assert.doesNotMatch(main.stdout, /node_modules/);
  assert.match(tools.stdout, /node_modules/);
});

test('bad options throw, and bad arguments are an answer', async (t) => {
  const bad = { workspace: '.', shell: { maxOutputBytes: '1' } };
  assert.throws(() => createTools(bad), { field: 'shell.maxOutputBytes' });
  const { ok, refused } = setUpTools(t);
  assert.match(await refused('bash', { cmd: 'true' }), /takes command, .*"cmd"/s);
  assert.match(await refused('constructor', {}), /no tool "constructor"/);
  assert.match(await refused('read', { filePath: 'a\0' }), /NUL/);
  assert.equal(await ok('bash', { command: 'echo a', workdir: null }), 'a');
});

test('bash gives both streams and the exit code, and explains a refusal', async (t) => {
  const { ok, workspace } = setUpTools(t);
  assert.equal(await ok('bash', { command: 'echo a >&2; exit 3' }), 'a\n\nExit code 3.');
  const output = await ok('bash', { command: 'echo a > .env; echo a > env' });
  assert.match(output, /Trying again .*\n- write refused: .*\.env matches denyWrite "\.env"$/);
  assert.deepEqual([exists(workspace, '.env'), exists(workspace, 'env')], [false, true]);
});

test('workdir stays in the project, unless that is lifted', async (t) => {
  const outside = makeFolder();
  const config = { allowRead: ['.', outside] };
  const { ok, refused, workspace } = setUpTools(t, { 'sub/a': '' }, { config });
  await ok('bash', { command: `ln -s ${outside} out` });
  assert.equal(await ok('bash', { command: 'pwd', workdir: 'sub' }), `${workspace}/sub`);
  assert.match(await refused('bash', { command: 'pwd', workdir: 'out' }), /outside the project/);
  const free = setUpTools(t, {}, { config, shell: { allowWorkdirOutsideProject: true } });
  assert.equal(await free.ok('bash', { command: 'pwd', workdir: outside }), outside);
  assert.match(
    await free.ok('bash', { command: 'touch a', workdir: outside }),
    /refused|Read-only/,
  );
});

test('long output keeps its start and its end, cut between characters', async (t) => {
  const { ok } = setUpTools(t);
  const lines = (await ok('bash', { command: 'seq 1000000' })).split('\n');
  assert.deepEqual(
    [lines.length, lines[0], lines[999], lines.at(-1)],
    [2001, '1', '1000', '1000000'],
  );
  assert.match(lines[1000], /bytes are left out/);
  const wide = await ok('bash', { command: "yes 中 | tr -d '\\n' | head -c 900000" });
  assert.ok(Math.abs(Buffer.byteLength(wide) - 200_000) < 100 && !wide.includes('\uFFFD'));
  assert.equal((await ok('bash', { command: 'seq 2000' })).split('\n').length, 2000);
});

test("a timeout ends the command, and cannot lengthen the policy's", async (t) => {
  const command = 'echo up; sleep 30';
  const { refused } = setUpTools(t, {}, { config: { timeout: 2 } });
  assert.match(await refused('bash', { command, timeout: 1000 }), /^up\n\n.*after 1000 ms/);
  assert.match(
    await refused('bash', { command, timeout: 60_000 }),
    /timeout of 2 s.*\nOnly the user/,
  );
});

test('the refusal of an approved script says how to write it instead, and nothing else', async (t) => {
  const { ok, refused } = setUpTools(t, {}, { shell: { remember: true } });
  await ok('bash', { command: 'export U=a=b' });
  const echo = { command: 'echo $U' };
  assert.match(await refused('bash', echo, { approve() {} }), /in place of the variable\.$/);
  assert.match(await ok('bash', echo), /^a=b/);
});

test('a signal ends the command, and approve is asked about each of its parts', async (t) => {
  const { tools, workspace } = setUpTools(t);
  const signal = AbortSignal.timeout(200);
  assert.equal(
    (await failureOf(tools.call('bash', { command: 'sleep 30' }, { signal }))).name,
    'AbortError',
  );
  const approve = ({ patterns }) => Promise.reject(patterns);
  const command =
    'touch made && A=1 git "push" origin | sh -c "rm $(ls) *"; echo a > v 2>&1; (( $(one) )); cat <<E <<"Q"\n"`two`\nE\n$(never)\nQ';
  const patterns = await failureOf(tools.call('bash', { command }, { approve }));
  for (const it of ['touch made', 'git push origin', 'ls', 'rm $_ *', 'echo a > v', 'one', 'two'])
    assert.ok(patterns.includes(it), `${patterns}`);
  assert.ok(!exists(workspace, 'made') && !patterns.includes('never'));
  const outside = await failureOf(tools.call('bash', { command: 'cat /etc/hosts' }, { approve }));
  assert.deepEqual(outside, ['/etc/*']);
});

test('a background command gives what is new, and can be stopped', async (t) => {
  const { tools, ok, refused } = setUpTools(t);
  const { mark, marked } = makeMark();
  const command = `trap '' TERM; echo one; until [ -e go ]; do sleep .02; done; echo two; sleep ${mark}`;
  const { id } = (await tools.call('bash', { command, background: true })).metadata;
  await until(async () => (await ok('bash-output', { id })) === 'one\n\nRunning.');
  await ok('bash', { command: 'touch go' });
  await until(async () => (await ok('bash-output', { id })) === 'two\n\nRunning.');
  assert.match(await ok('bash-status', {}), /^bash-1: trap.*\n {2}Running/);
  assert.equal(await ok('bash-stop', { id }), '(nothing new)\n\nStopped.');
  assert.deepEqual(marked(), []);
  assert.match(await refused('bash-status', { id: 'x' }), /There are: bash-1/);
  assert.match(await refused('bash', { command: 'rm -rf /', background: true }), /refused/);
});

test('a background server has a preview URL, until the tools are closed', async (t) => {
  const { tools, ok, refused } = setUpTools(t, { 'index.html': 'hello' });
  await ok('bash', { command: 'python3 -m http.server 8123 --bind 127.0.0.1', background: true });
  const url = await ok('get-preview-url', { port: 8123 });
  const page = () =>
    fetch(url, { signal: AbortSignal.timeout(500) }).then(
      (it) => it.text(),
      () => '',
    );
  await until(async () => (await page()) === 'hello');
  await tools.close();
  assert.equal(await page(), '');
  assert.match(await refused('ls', {}), /closed/);
});

test("git opens no editor, unless the script or the app's env names one", async (t) => {
  const git = 'git -c user.name=a -c user.email=a@example.test -c core.editor=false';
  const amend = `${git} commit -q --allow-empty --amend && git log --format=%s`;
  const command = `git init -q && ${git} commit -q --allow-empty -m first && ${amend}`;
  const { ok } = setUpTools(t);
  assert.equal(await ok('bash', { command }), 'first');
  assert.equal(await ok('bash', { command: `GIT_EDITOR='echo own >' ${amend}` }), 'own');
  const app = setUpTools(t, {}, { env: { GIT_EDITOR: 'echo app >' } });
  assert.equal(await app.ok('bash', { command }), 'app');
});
