// What holds of the layer on every kind of Linux host, with stand-ins for the tools. test/everyday/ runs the real ones.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { QimingSandbox } from '@qiming/sandbox-native';
import { exists, makeFolder, read, setHostEnv, setUp, writeFiles } from './fixture.mjs';

export const CACHE = '"$npm_config_cache/_cacache"';
export const FILES = {
  '.npm/_cacache/index/a/one': 'one\n',
  '.npm/_cacache/index/a/two': 'two\n',
  '.npm/_cacache/top': 'top\n',
  '.npm/_logs/last': 'SECRET\n',
  '.cargo/registry/crate': 'crate\n',
  '.cargo/credentials.toml': 'token = "SECRET"\n',
  '.config/gh/hosts.yml': 'SECRET\n',
  '.config/git/config': '[user]\n\tname = Li\n',
};

const listing = (folder) =>
  execFileSync('sh', ['-c', 'find . -printf "%p %m %s %T@\\n" | sort'], { cwd: folder }).toString();

export function testCaches(type) {
  /** As `setUp`, in a home folder of the test's own that has been lived in. */
  function livedIn(t, files = {}) {
    const home = makeFolder({ ...FILES, ...files, 'project/file': '' });
    setHostEnv(t, { HOME: home });
    const { sandbox } = setUp(t);
    assert.equal(sandbox.getStatus().type, type);
    const workspace = `${home}/project`;
    const run = (command, config) => sandbox.execute(command, workspace, config);
    return {
      home,
      sandbox,
      workspace,
      run,
      succeeds: async (command, config) => (await run(command, config)).exitCode === 0,
      async output(command, config) {
        const { exitCode, stdout, stderr, violations } = await run(command, config);
        assert.deepEqual({ exitCode, violations }, { exitCode: 0, violations: [] }, stderr);
        return stdout;
      },
    };
  }

  test("a command reads the user's caches, and nothing that lies beside them", async (t) => {
    const { output, run } = livedIn(t);
    assert.equal(
      await output(`cat ${CACHE}/index/a/one $CARGO_HOME/registry/crate`),
      'one\ncrate\n',
    );
    const { stdout } =
      await run(`cat ~/.npm/_logs/last ~/.cargo/credentials.toml ~/.config/gh/hosts.yml
        grep -Rs SECRET $npm_config_cache $CARGO_HOME $XDG_CONFIG_HOME $XDG_CACHE_HOME`);
    assert.equal(stdout, '');
  });

  test("what a command changes there lasts, and never reaches the user's own", async (t) => {
    const { home, sandbox, output, run } = livedIn(t);
    const before = listing(`${home}/.npm`);
    const { changes } = await run(`set -e; cd ${CACHE}; echo more >> index/a/one; chmod 600 top
        mv index/a/two index/a/moved; mkdir index/b; echo new > index/b/new`);
    assert.deepEqual(changes, []);
    await sandbox.cleanup();
    const show = `cd ${CACHE}/index; cat a/one a/moved b/new`;
    assert.equal(await output(show), 'one\nmore\ntwo\nnew\n');
    await output(`rm -rf ${CACHE}/*`);
    assert.equal(listing(`${home}/.npm`), before);
    const other = await sandbox.execute(`cat ${CACHE}/index/a/one`, makeFolder());
    assert.equal(other.stdout, 'one\n');
  });

  test('a hard link out of the cache gives no way to write it', async (t) => {
    const { home, run } = livedIn(t);
    await run(`cat ${CACHE}/index/a/one; touch ${CACHE}/index/a/new
        ln ${CACHE}/index/a/one soft; ln -L ${CACHE}/index/a/one hard; echo x >> soft; echo x >> hard`);
    assert.equal(read(home, '.npm/_cacache/index/a/one'), 'one\n');
  });

  test("the host's file calls cannot write the user's caches", async (t) => {
    const { home, sandbox, workspace } = livedIn(t);
    await sandbox.openSession('s', { workspace });
    for (const path of ['.npm/_cacache/top', '.cargo/new', '.config/new']) {
      await assert.rejects(sandbox.writeFile('s', `${home}/${path}`, 'x'), {
        code: 'PERMISSION_DENIED',
      });
    }
    await assert.rejects(sandbox.readFile('s', `${home}/.cargo/credentials.toml`), {
      code: 'PERMISSION_DENIED',
    });
    assert.equal(await sandbox.readFile('s', `${home}/.npm/_cacache/top`), 'top\n');
  });

  test('what the user downloads meanwhile is there for the next command', async (t) => {
    const { home, output, succeeds } = livedIn(t);
    await output(`touch ${CACHE}/index/a/ours`);
    const show = `cat ${CACHE}/index/a/late ${CACHE}/later $GOMODCACHE/module`;
    assert(!(await succeeds(show)));
    await output('sleep 1.1');
    writeFiles(home, { '.npm/_cacache/index/a/late': '1', '.npm/_cacache/later': '2' });
    assert.equal(await output(`cat ${CACHE}/index/a/late ${CACHE}/later`), '12');
    writeFiles(home, { 'go/pkg/mod/module': '3' });
    assert.equal(await output(show), '123');
  });

  test("private caches and denyRead hide the user's, and their earlier copies", async (t) => {
    const { output, run } = livedIn(t);
    await output(`touch ${CACHE}/index/a/one`);
    const search = `grep -Rsx one ${CACHE} ~/.npm ~/.cache; mkdir -p ${CACHE} && touch ${CACHE}/new`;
    assert.match((await run(search)).stdout, /one/);
    for (const config of [
      { caches: 'private' },
      ...['~', '~/.npm', '~/.npm/_cacache', '~/.npm/_cacache/index/a/one', '~/.npm/**/one'].map(
        (entry) => ({ denyRead: [entry] }),
      ),
    ]) {
      const { stdout, exitCode } = await run(search, config);
      assert.deepEqual({ stdout, exitCode, config }, { stdout: '', exitCode: 0, config });
    }
  });

  test("a cache that is named by the user's variable or setting is found", async (t) => {
    const { home, output } = livedIn(t, { 'pip/wheel': 'w', 'npm/_cacache/x': 'x' });
    setHostEnv(t, { PIP_CACHE_DIR: `${home}/pip` });
    writeFiles(home, { '.npmrc': `cache=${home}/npm\n` });
    assert.equal(await output(`cat $PIP_CACHE_DIR/wheel ${CACHE}/x`), 'wx');
  });

  test("a call's env, or a planted symlink, opens no folder as a cache", async (t) => {
    const { home, workspace, succeeds } = livedIn(t, { 'diary/page': 'SECRET' });
    assert(!(await succeeds('cat $GOCACHE/page', { env: { GOCACHE: `${home}/diary` } })));
    fs.symlinkSync(`${home}/diary`, `${workspace}/cache`);
    setHostEnv(t, { GOCACHE: `${workspace}/cache`, UV_CACHE_DIR: home });
    assert(!(await succeeds('cat $GOCACHE/page || cat $UV_CACHE_DIR/diary/page')));
    fs.mkdirSync(`${home}/.cache/go-build`, { recursive: true });
    fs.symlinkSync(`${home}/diary`, `${home}/.cache/pip`);
    writeFiles(home, { '.config/go/env': `GOMODCACHE=${home}/diary\n` });
    assert(!(await succeeds('cat $PIP_CACHE_DIR/page || cat $GOMODCACHE/page')));
    writeFiles(home, { 'diary/CACHEDIR.TAG': '' });
    assert(await succeeds('cat $PIP_CACHE_DIR/page && cat $GOMODCACHE/page'));
    setHostEnv(t, { GOCACHE: `${home}/diary` });
    assert(await succeeds('cat $GOCACHE/page'));
  });

  test('a tool that no table knows writes in the XDG folders, and git finds its settings', async (t) => {
    const { home, output } = livedIn(t);
    const each = 'for d in $XDG_CACHE_HOME $XDG_CONFIG_HOME $XDG_DATA_HOME $XDG_STATE_HOME; do';
    await output(`${each} mkdir -p $d/new && echo 1 > $d/new/file || exit 1; done`);
    assert.equal(await output(`${each} cat $d/new/file; done`), '1\n1\n1\n1\n');
    assert(!exists(home, '.config/new') && !exists(home, '.cache/new'));
    assert.equal(await output('git config user.name'), 'Li\n');
  });

  test('a folder that the caller allows in ~/.config is found by the variable', async (t) => {
    const { output, succeeds } = livedIn(t);
    const show = 'cat $XDG_CONFIG_HOME/gh/hosts.yml';
    for (const allowed of ['~/.config/gh', '~/.config', '~'])
      assert.equal(await output(show, { allowRead: ['.', allowed] }), 'SECRET\n');
    assert(!(await succeeds(show)));
    await output('mkdir $XDG_CONFIG_HOME/gh');
  });

  test("an installed tool can be run, but takes no other program's place", async (t) => {
    const { home, output, succeeds } = livedIn(t, { 'diary/page': 'SECRET' });
    await output(`mkdir -p $GOBIN; cd $GOBIN; echo 'echo ours' > tool; chmod +x tool; cp tool cat
        ln -s ${home}/diary/page page`);
    assert.equal(await output('tool; echo same | cat'), 'ours\nsame\n');
    assert(!(await succeeds('cat $GOBIN/page')));
  });

  test('a toolchain inside such a folder stays readable and unchanged', async (t) => {
    const { home, output, run } = livedIn(t, { '.cargo/bin/tool': '#!/bin/sh\necho works\n' });
    setHostEnv(t, { PATH: `${home}/.cargo/bin:${process.env.PATH}` });
    assert.equal(await output('tool; touch $CARGO_HOME/new'), 'works\n');
    const { exitCode, violations } = await run('echo >> ~/.cargo/bin/tool');
    assert.deepEqual([exitCode, violations[0].rule], [1, 'outside allowWrite']);
  });

  test("the user's settings are put back, whatever a command did to their copy", async (t) => {
    const { home, output, run } = livedIn(t, { '.npmrc': 'ignore-scripts=true\n' });
    const holds = 'grep -c ignore-scripts=true $NPM_CONFIG_USERCONFIG';
    for (const damage of [
      'echo > $f',
      'rm $f; mkdir -p $f/x',
      'chmod 0 $f',
      'chmod 0 $(dirname $f)',
      `d=$(dirname $f); rm -r $d; ln -s ${home}/project $d`,
    ]) {
      await output(`f=$NPM_CONFIG_USERCONFIG; ${damage}`);
      assert.equal(await output(holds), '1\n', damage);
    }
    assert.deepEqual(fs.readdirSync(`${home}/project`), ['file']);
    assert.equal((await run(holds, { denyRead: ['~/.npmrc'] })).stdout, '0\n');
    fs.rmSync(`${home}/.npmrc`);
    assert.equal((await run(holds)).stdout, '0\n');
  });

  test('a tool that opens its settings in the home folder gets them without tokens', async (t) => {
    const { home, output } = livedIn(t, {
      '.yarnrc.yml': 'enableScripts: false\nnpmAuthToken: SECRET\n',
      '.cargo/config.toml': '[build]\njobs = 1\n[registry]\ntoken = "SECRET"\n',
      'bin/yarn': '#!/bin/sh\ncat ~/.yarnrc.yml',
      'bin/cargo': '#!/bin/sh\ncat ~/.cargo/config.toml $CARGO_HOME/config.toml',
    });
    setHostEnv(t, { PATH: `${home}/bin:${process.env.PATH}` });
    const text = await output('yarn && cargo');
    assert.match(text, /enableScripts: false.*jobs = 1/s);
    assert.doesNotMatch(text, /SECRET/);
  });

  test("a write by the cache's real path goes to the layer too", async (t) => {
    const { home, output } = livedIn(t);
    await output(`cd -P ${CACHE}/index; mkdir b b/c; echo new > b/c/new; echo more >> a/one`);
    assert.equal(
      await output(`cat ${CACHE}/index/b/c/new ${CACHE}/index/a/one`),
      'new\none\nmore\n',
    );
    assert(!exists(home, '.npm/_cacache/index/b'));
  });

  test("pnpm's store keeps the path that the project has recorded", async (t) => {
    const store = '.local/share/pnpm/store';
    const { home, output } = livedIn(t, {
      [`${store}/v10/old`]: 'old',
      'bin/pnpm': '#!/bin/sh',
      'project/package.json': '{}',
    });
    setHostEnv(t, { PATH: `${home}/bin:${process.env.PATH}` });
    const script = `s=$pnpm_config_store_dir; echo $s; printf new > $s/v10/new
      test -r $s/v10/new && stat -c %s $s/v10/new && cat $s/v10/old $s/v10/new`;
    assert.equal(await output(script), `${home}/${store}\n3\noldnew`);
    assert(!exists(home, store, 'v10/new'));
  });

  test('a certificate that the settings name is readable, unless it comes with a key', async (t) => {
    const certificate = '-----BEGIN CERTIFICATE-----\n';
    const { home, succeeds } = livedIn(t, { 'ca.crt': certificate, '.npmrc': 'cafile=~/ca.crt\n' });
    assert(await succeeds('cat ~/ca.crt'));
    writeFiles(home, { 'ca.crt': `${certificate}-----BEGIN PRIVATE KEY-----\n` });
    assert(!(await succeeds('cat ~/ca.crt')));
  });

  test("git's settings cannot be moved from under their rules by way of the layer", async (t) => {
    const { output, run } = livedIn(t);
    const { stdout } = await run(
      `cd $(dirname $NPM_CONFIG_USERCONFIG)/../.config; mv git moved
      cat $XDG_CONFIG_HOME/moved/config moved/config`,
      { denyRead: ['**/git/config'] },
    );
    assert.equal(stdout, '');
    assert.equal(await output('git config user.name'), 'Li\n');
  });

  test('a folder that the caller allows to be written is the real one', async (t) => {
    const { home, output } = livedIn(t);
    await output('mkdir $XDG_CONFIG_HOME/a', { allowWrite: ['.', '~/.config'] });
    await output('mkdir $XDG_CONFIG_HOME/b', { allowWrite: ['.', '~/.config/b'] });
    assert(exists(home, '.config/a') && exists(home, '.config/b'));
  });

  test('commands of several sessions and instances share one layer at once', async (t) => {
    const { sandbox, workspace, output } = livedIn(t);
    const second = new QimingSandbox();
    t.after(() => second.cleanup());
    const script = (name) => `d=${CACHE}/index/a; echo ${name} >> $d/one; touch $d/${name}; cd $d
        until test -e x -a -e y -a -e z; do sleep 0.02; done`;
    await Promise.all([
      sandbox.execute(script('x'), workspace, { timeout: 20 }),
      sandbox.execute(script('y'), workspace, { timeout: 20, sessionId: 'other' }),
      second.execute(script('z'), workspace, { timeout: 20 }),
    ]);
    assert.equal(await output(`sort ${CACHE}/index/a/one`), 'one\nx\ny\nz\n');
  });

  test('what a command leaves on the way to a mount does not stop the next session', async (t) => {
    const { home, sandbox, run, output } = livedIn(t);
    await run(`cd $(dirname $NPM_CONFIG_USERCONFIG)/..; rm -rf .cargo .config .npm
        ln -s ${home}/project .cargo; touch .config; mkdir -m 0 .npm`);
    await sandbox.cleanup();
    assert.equal(await output(`cat $CARGO_HOME/registry/crate ${CACHE}/top`), 'crate\ntop\n');
    assert.deepEqual(fs.readdirSync(`${home}/project`), ['file']);
  });
}
