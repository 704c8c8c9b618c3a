import assert from 'node:assert/strict';
import { test } from 'node:test';
import { home, makeFolder, read, setHostEnv, setUp, writeFiles } from './support/fixture.mjs';
import { setUpTools } from './support/tools.mjs';

const tool = (word) => `#!/bin/sh\necho ${word}\n`;

/** Makes a script the user's shell. Its last argument is the line to run. */
function useShell(t, script) {
  const folder = makeFolder({ shell: `#!/bin/bash\n${script}\n` });
  setHostEnv(t, { SHELL: `${folder}/shell` });
  return folder;
}

test('the PATH of the profile and of .bashrc is added, and nothing else', async (t) => {
  writeFiles(home, {
    '.one/bin/one': tool('one'),
    '.two/bin/two': tool('two'),
    '.bash_profile': 'echo Welcome; read name; export KEY=secret; PATH=~/.one/bin:.:$PATH',
    '.bashrc': 'case $- in *i*) ;; *) return;; esac; PATH=~/.two/bin:$PATH',
  });
  setHostEnv(t, { SHELL: '/bin/bash' });
  const { output } = setUp(t, { loginPath: true });
  assert.equal(await output('one; two; printf %s "$KEY"'), 'one\ntwo\n');
  assert.ok(!(await output('printf %s "$PATH"')).split(':').includes('.'));
  assert.equal((await setUp(t).run('one')).exitCode, 127);
});

test("the agent tools find a formatter and a language server on it, and name the project's venv", async (t) => {
  const login = makeFolder({
    'bin/ruff': tool('formatted'),
    'bin/pylsp': '#!/bin/sh\necho "in $VIRTUAL_ENV" >&2; exit 1',
  });
  useShell(t, `PATH=${login}/bin:$PATH; eval "\${@: -1}"`);
  setHostEnv(t, { PATH: '/usr/bin:/bin' });
  const { sandbox } = setUp(t, { loginPath: true });
  const files = { 'ruff.toml': '', '.venv/pyvenv.cfg': '' };
  const { ok, workspace } = setUpTools(t, files, { sandbox, lsp: {} });
  assert.match(await ok('write', { filePath: 'a.py', content: 'a' }), /in \/.*\/\.venv/);
  assert.equal(read(workspace, 'a.py'), 'formatted\n');
});

test("the shell is asked once, and the app's own folders stay first", async (t) => {
  const [own, login] = ['own', 'login'].map((word) => makeFolder({ 'bin/which-one': tool(word) }));
  const folder = useShell(t, `echo >> "$0.asked"; PATH=${login}/bin:$PATH; eval "\${@: -1}"`);
  const ask = () => setUp(t, { loginPath: true }).output('which-one');
  assert.deepEqual(await Promise.all([ask(), ask()]), ['login\n', 'login\n']);
  setHostEnv(t, { PATH: `${own}/bin:${process.env.PATH}` });
  assert.equal(await ask(), 'own\n');
  assert.equal(read(folder, 'shell.asked'), '\n');
});

test('a shell that hangs when interactive is asked again as a plain login shell', async (t) => {
  const login = makeFolder({ 'bin/late': tool('found') });
  useShell(t, `[ $1 = -i ] && sleep 600; PATH=${login}/bin:$PATH; eval "\${@: -1}"`);
  assert.equal(await setUp(t, { loginPath: true }).output('late'), 'found\n');
});

test('commands run though the shell fails or is missing', async (t) => {
  const folder = useShell(t, 'echo broken; exit 1');
  assert.equal(await setUp(t, { loginPath: true }).output('echo ran'), 'ran\n');
  process.env.SHELL = `${folder}/missing`;
  assert.equal(await setUp(t, { loginPath: true }).output('echo ran'), 'ran\n');
});
