import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { registerSandboxIpc } from '@qiming/sandbox-native/electron';
import { createSandboxFixture } from '@qiming/sandbox-native/testing';
import { home, setHostEnv, writeFiles } from './support/fixture.mjs';

/** The hosts under `.test` that the channel names. The machine may have mirrors of its own. */
async function mirrorsWith(t, files) {
  const fixture = createSandboxFixture();
  t.after(() => fixture.dispose());
  const handlers = new Map();
  const ipcMain = { handle: (name, handler) => handlers.set(name, handler), removeHandler() {} };
  registerSandboxIpc(ipcMain, { sandbox: fixture.sandbox, isTrustedSender: () => true });
  writeFiles(home, files);
  for (const name of Object.keys(files)) t.after(() => fs.rmSync(path.join(home, name)));
  const hosts = await handlers.get('sandbox:get-mirrors')({});
  assert.doesNotMatch(hosts.join(), /secret/);
  return hosts.filter((host) => host.includes('.test')).sort();
}

const FILES = {
  '.npmrc': [
    '\ufeffregistry = https://li:secret@a.test:8443/npm/\r\n@own:registry="https://b.test"\r\n' +
      'electron_mirror=https://c.test/?token=secret\r\n;registry=https://comment.test\r\n' +
      'init-author-url=https://author.test\r\nhttps-proxy=http://proxy.test\r\n',
    ['a.test:8443', 'b.test', 'c.test'],
  ],
  '.yarnrc': [
    'registry "https://a.test"\n"@own:registry" "https://b.test"\n',
    ['a.test', 'b.test'],
  ],
  '.yarnrc.yml': [
    'npmRegistryServer: "https://a.test"\nnpmScopes:\n  own:\n    npmRegistryServer: https://b.test\n',
    ['a.test', 'b.test'],
  ],
  '.config/pip/pip.conf': [
    '[global]\nindex-url = https://a.test/simple\nextra-index-url =\n  https://b.test\n  https://c.test\n',
    ['a.test', 'b.test', 'c.test'],
  ],
  '.config/uv/uv.toml': [
    'extra-index-url = [\n  "https://a.test",\n]\nindex = [{ name = "own", url = "https://b.test" }]\n',
    ['a.test', 'b.test'],
  ],
  '.cargo/config.toml': ['[source.own]\nregistry = "sparse+https://a.test/index/"\n', ['a.test']],
  '.config/go/env': ['GOPROXY=https://a.test,https://b.test|direct\n', ['a.test', 'b.test']],
  '.m2/settings.xml': [
    `<settings xmlns="http://namespace.test/SETTINGS">
      <servers><server><configuration><url>https://secret.test</url></configuration></server></servers>
      <mirrors><!-- <url>https://comment.test</url> --><mirror><url>https://a.test/maven</url></mirror></mirrors>
    </settings>`,
    ['a.test'],
  ],
};

for (const [name, [text, hosts]] of Object.entries(FILES)) {
  test(`get-mirrors names the mirrors in ${name}, and no other host`, async (t) => {
    assert.deepEqual(await mirrorsWith(t, { [name]: text }), hosts);
  });
}

test('get-mirrors names the mirrors in variables', async (t) => {
  setHostEnv(t, { PIP_INDEX_URL: 'https://li:secret@a.test/simple' });
  assert.deepEqual(await mirrorsWith(t, {}), ['a.test']);
});
