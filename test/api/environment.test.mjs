import assert from 'node:assert/strict';
import { test } from 'node:test';
import { home, makeFolder, setHostEnv, setUp, writeFiles } from './support/fixture.mjs';

test("the host's variables pass only by the allow list or by env", async (t) => {
  const { output } = setUp(t);
  setHostEnv(t, { DEPLOY_TOKEN: 'secret', TZ: 'UTC' });
  const show = 'echo "$DEPLOY_TOKEN|$TZ|$HOME"';
  assert.equal(await output(show), `|UTC|${home}\n`);
  assert.equal(await output(show, { env: process.env }), `secret|UTC|${home}\n`);
});

test('env sets a variable for one command, and undefined removes one', async (t) => {
  const { output, succeeds } = setUp(t);
  setHostEnv(t, { TZ: 'UTC' });
  assert.equal(await output('printenv A', { env: { A: 'x=y 中' } }), 'x=y 中\n');
  assert(!(await succeeds('printenv A')));
  assert(!(await succeeds('printenv TZ', { env: { TZ: undefined } })));
});

test('a toolchain on PATH is readable, and the rest of the home folder is not', async (t) => {
  const { output, succeeds, outside } = setUp(t);
  const prefix = `${home}/.nvm/versions/node/v1`;
  writeFiles(prefix, { 'bin/tool': `#!/bin/sh\ncat ${prefix}/lib/data\n`, 'lib/data': 'works' });
  const env = { PATH: `${prefix}/bin:/usr/bin:/bin` };
  assert(!(await succeeds(`${prefix}/bin/tool`)));
  assert.equal(await output('tool', { env }), 'works');
  assert(!(await succeeds(`touch ${prefix}/bin/new`, { env })));
  assert(!(await succeeds(`cat ${outside}/note`, { env })));
});

test('~/bin on PATH does not open the home folder', async (t) => {
  const { output, succeeds } = setUp(t);
  writeFiles(home, { 'bin/tool': '#!/bin/sh\necho works\n', 'share/diary': 'private' });
  const env = { PATH: `${home}/bin:/usr/bin:/bin` };
  assert.equal(await output('tool', { env }), 'works\n');
  assert(!(await succeeds('cat ~/share/diary', { env })));
});

test('package caches last, and each workspace has its own', async (t) => {
  const { sandbox, output, succeeds } = setUp(t);
  const each = 'for d in "$npm_config_cache" "$PIP_CACHE_DIR" "$CARGO_HOME" "$XDG_CACHE_HOME"; do';
  await output(`${each} mkdir -p "$d" && touch "$d/kept" || exit 1; done`);
  await sandbox.cleanup();
  const check = `${each} test -e "$d/kept" || exit 1; done`;
  assert(await succeeds(check));
  assert.equal((await sandbox.execute(check, makeFolder())).exitCode, 1);
});

test('mirror settings carry over without their tokens', async (t) => {
  const { run } = setUp(t);
  writeFiles(home, {
    '.npmrc': 'registry=https://npm.mirror.test/\n//npm.mirror.test/:_authToken=SECRET\n',
    '.config/pip/pip.conf': '[global]\nindex-url = https://me:SECRET@pip.mirror.test/simple\n',
  });
  setHostEnv(t, { GOPROXY: 'https://me:SECRET@go.mirror.test' });
  const { stdout } = await run('env; cat "$NPM_CONFIG_USERCONFIG" "$PIP_CONFIG_FILE" ~/.npmrc');
  for (const tool of ['npm', 'pip', 'go']) assert(stdout.includes(`//${tool}.mirror.test`), tool);
  assert.doesNotMatch(stdout, /SECRET/);
});

test('downloads are retried only where the network is on', async (t) => {
  const { output } = setUp(t);
  const show = 'echo "$npm_config_fetch_retries"';
  assert.equal(await output(show), '0\n');
  assert.equal(await output(show, { networkEnabled: true }), '\n');
  assert.equal(await output(show, { env: { npm_config_fetch_retries: '5' } }), '5\n');
});
