import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { exists, makeFolder } from './support/fixture.mjs';
import { cliPath, runOnHost } from './support/processes.mjs';

function setUpCli() {
  const cwd = makeFolder();
  const XDG_CONFIG_HOME = makeFolder();
  const env = { ...process.env, XDG_CONFIG_HOME };
  const cli = (args, input) => runOnHost([process.execPath, cliPath, ...args], { cwd, env, input });
  const json = async (args) => JSON.parse((await cli([...args, '--json'])).stdout);
  return { cwd, cli, json, folder: XDG_CONFIG_HOME };
}

test('get shows the defaults, and makes no file', async () => {
  const { cli, folder } = setUpCli();
  assert.equal((await cli(['config', 'get', 'mode'])).stdout, 'non-main\n');
  assert.match((await cli(['config', 'get'])).stdout, /^resources\.memory = "2g"$/m);
  assert.deepEqual(fs.readdirSync(folder), []);
  const { code, stderr } = await cli(['config', 'get', '--settings', 'typo.db']);
  assert.equal(code, 125);
  assert.match(stderr, /typo\.db does not exist/);
});

test('set takes values as people type them, and reset undoes it', async () => {
  const { cli, json } = setUpCli();
  const before = await json(['config', 'get']);
  for (const [words, key, value] of [
    [['Network.Enabled', 'ON'], 'network.enabled', true],
    [
      ['allowedDomains', 'A.test，b.test,', 'c.test'],
      'network.allowedDomains',
      ['a.test', 'b.test', 'c.test'],
    ],
    [['filesystem.denyWrite', '["a,b"]'], 'filesystem.denyWrite', ['a,b']],
    [['filesystem.denyWrite', 'a.txt; b.txt'], 'filesystem.denyWrite', ['a.txt', 'b.txt']],
    [['resources.cpu', '１.5'], 'resources.cpu', 1.5],
    [['resources.memory', 'None'], 'resources.memory', null],
  ]) {
    assert.equal((await cli(['config', 'set', ...words])).code, 0);
    assert.deepEqual(await json(['config', 'get', key]), value);
  }
  assert.deepEqual(await json(['config', 'reset']), before);
});

test('a bad key or value is named, and changes nothing', async () => {
  const { json } = setUpCli();
  for (const [key, value] of [
    ['netwrok', 'on'],
    ['network.enabled', 'maybe'],
    ['resources.memory', '2 gigs'],
  ]) {
    assert.equal((await json(['config', 'set', key, value])).error.field, key);
  }
  assert.deepEqual((await json(['log'])).entries, []);
});

test('an export imports again, however an editor saved it', async () => {
  const { cwd, cli, json } = setUpCli();
  const wanted = await json(['config', 'set', 'filesystem.denyRead', '~/机密']);
  await cli(['config', 'export', 'saved.json']);
  const text = fs.readFileSync(`${cwd}/saved.json`, 'utf8').replaceAll('\n', '\r\n');
  for (const encoding of ['utf8', 'utf16le']) {
    await cli(['config', 'set', 'mode', 'off']);
    assert.equal(
      (await cli(['config', 'import', '-'], Buffer.from(`\ufeff${text}`, encoding))).code,
      0,
    );
    assert.deepEqual(await json(['config', 'get']), wanted);
  }
  for (const [input, cause] of [
    ['{\n"mode": "off"，\n}', /line 2 has a stray "，"/],
    [Buffer.from('{"mode":"\xbb\xfa"}', 'latin1'), /Save it as UTF-8/],
    ['{\n"cpuLimit": NaN\n}', /line 2 is not JSON .*"NaN"/],
    [' ', /is empty/],
  ]) {
    assert.match((await cli(['config', 'import', '-'], input)).stderr, cause);
  }
  assert.deepEqual(await json(['config', 'get']), wanted);
});

test('run follows the stored rules in any mode, and log shows what happened', async () => {
  const { cwd, cli } = setUpCli();
  await cli(['config', 'set', 'mode', 'off']);
  await cli(['config', 'set', 'filesystem.denyWrite', '*.lock']);
  assert.equal((await cli(['run', '--', 'touch a.lock'])).code, 1);
  assert(!exists(cwd, 'a.lock'));
  assert.equal((await cli(['run', '--no-settings', '--', 'touch a.lock'])).code, 0);

  const { stdout, stderr } = await cli(['log', '--limit', '2']);
  assert.match(stdout, /^3 .*\[exit 1, \d+ ms\] touch a\.lock\n +write refused: .*a\.lock/);
  assert.match(stdout, /filesystem\.denyWrite: .* -> \["\*\.lock"\]/);
  assert.match(stderr, /--before 2/);
  assert.match((await cli(['log', '--before', '2'])).stdout, /mode: "non-main" -> "off"/);
});
