import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { CACHE, FILES, testCaches } from './support/cache-table.mjs';
import { makeFolder, read, setHostEnv, setUp } from './support/fixture.mjs';

testCaches('bubblewrap');

test('with mounts a cache is at its usual path, and start-up files there stay protected', async (t) => {
  const home = makeFolder(FILES);
  setHostEnv(t, { HOME: home });
  const { output, run } = setUp(t);
  assert.equal(
    await output('echo $CARGO_HOME; realpath ~/.npm/_cacache/top'),
    `${home}/.cargo\n${home}/.npm/_cacache/top\n`,
  );
  await output('mkdir ~/.config/tool');
  assert.equal((await run('mkdir ~/.config/autostart')).violations[0].reason.kind, 'startup');
});

test('a writable path that is missing from the home folder keeps the layer as it is', async (t) => {
  const home = makeFolder(FILES);
  setHostEnv(t, { HOME: home });
  const { output } = setUp(t);
  await output(`echo own > $XDG_DATA_HOME/a; echo more >> ${CACHE}/index/a/one`);
  const script = `mkdir ~/.new; rmdir ~/.new; cat $XDG_DATA_HOME/a ${CACHE}/index/a/one`;
  const before = fs.readdirSync(home);
  assert.equal(await output(script, { grant: { write: ['~/.new'] } }), 'own\none\nmore\n');
  assert.deepEqual(fs.readdirSync(home), before);
  assert.equal(await output('echo $CARGO_HOME'), `${home}/.cargo\n`);
});

test('where the overlays cannot be mounted, symlinks take their place', async (t) => {
  const home = makeFolder(FILES);
  setHostEnv(t, { HOME: home });
  const { sandbox, output } = setUp(t);
  await output('true', { caches: 'private' });
  await sandbox.cleanup();
  const layers = `${home}/.cache/qiming-sandbox`;
  fs.mkdirSync(`${layers}/${fs.readdirSync(layers)[0]}/overlays.lock`);
  const script = `echo more >> ${CACHE}/index/a/one; cat ${CACHE}/index/a/one; readlink ${CACHE}/index/a/two`;
  assert.equal(await output(script), `one\nmore\n${home}/.npm/_cacache/index/a/two\n`);
  assert.equal(read(home, '.npm/_cacache/index/a/one'), 'one\n');
});

test('/var/run and /var/tmp are there, and empty', async (t) => {
  const { output } = setUp(t);
  assert.equal(
    await output('test -d /var/tmp && realpath /var/run'),
    `${fs.realpathSync('/var/run')}\n`,
  );
  assert.doesNotMatch(await output('ls -A /var/run/'), /^(?!lock$)./m);
});
