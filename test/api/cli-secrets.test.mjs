// --secret and --ssh-agent, and the same options in the agent tools.
import assert from 'node:assert/strict';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { makeCertificate } from './support/certificate.mjs';
import { makeFolder, setHostEnv } from './support/fixture.mjs';
import { cliPath, runOnHost, startOnHost } from './support/processes.mjs';
import { startSecretHost, TOKEN } from './support/secret-host.mjs';
import { setUpSshUser } from './support/ssh-server.mjs';
import { setUpTools } from './support/tools.mjs';

const certificate = makeCertificate();
const cwd = makeFolder();
const words = (...args) => [process.execPath, cliPath, ...args];

async function withHost(t) {
  setHostEnv(t, { SSL_CERT_FILE: certificate.authority, API_TOKEN: TOKEN, OTHER: 'another-value' });
  const { host, url, seen } = await startSecretHost(t, certificate);
  return {
    host,
    command: `curl -sS -H "Authorization: Bearer $API_TOKEN" ${url}/echo`,
    check(output) {
      assert.match(output, /Bearer qiming-stand-in/);
      assert.ok(!output.includes(TOKEN) && seen[0].header.includes(TOKEN));
    },
  };
}

test('run takes --secret several times, each with several hosts', async (t) => {
  const { host, command, check } = await withHost(t);
  const secrets = ['--secret', ` API_TOKEN = a.test, ${host}`, '--secret', 'OTHER=*.b.test'];
  const script = `test -n "$OTHER" && ${command}`;
  const args = words('run', ...secrets, '--allow-domain', host, '--', script);
  const { stdout, stderr } = await runOnHost(args, { cwd });
  check(stdout + stderr);
});

test('a bad --secret names its cause, and never quotes a value', async (t) => {
  const plain = 'ghp_16C7e42F292c6912E7710c838347Ae178B4a';
  setHostEnv(t, { API_TOKEN: plain, EMPTY: '' });
  for (const [program, argument, expected] of [
    ['run', 'NO_SUCH_TOKEN=a.test', /NO_SUCH_TOKEN is empty or not set/],
    ['run', 'EMPTY=a.test', /EMPTY is empty or not set/],
    ['run', 'API_TOKEN=a.test，b.test', /full-width comma/],
    ['run', `API_TOKEN=${plain}`, /not a list of hosts/],
    ['run', `${plain}=a.test`, /without "\$"/],
    ['mcp', plain, /NAME=HOST\[,HOST\]/],
  ]) {
    const rest = program === 'run' ? ['--', 'true'] : [];
    const ended = await runOnHost(words(program, '--secret', argument, ...rest), { cwd });
    assert.notEqual(ended.code, 0);
    assert.match(ended.stderr, expected);
    assert.ok(!(ended.stdout + ended.stderr).includes(plain));
  }
});

test('mcp takes --secret and --ssh-agent, and tells the model of both', async (t) => {
  const { host, command, check } = await withHost(t);
  const { publicKey } = await setUpSshUser(t, '127.0.0.1');
  const flags = ['--secret', `API_TOKEN=${host}`, '--allow-domain', host, '--ssh-agent'];
  const server = startOnHost(words('mcp', '--no-login-path', '--no-lsp', ...flags), { cwd });
  t.after(() => server.kill());
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  async function ask(id, method, params) {
    server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
    for (;;) {
      const message = JSON.parse((await lines.next()).value);
      if (message.id === id) return message.result;
    }
  }
  const { instructions } = await ask(1, 'initialize', {
    protocolVersion: '2025-06-18',
    capabilities: {},
    clientInfo: { name: 'test', version: '1' },
  });
  assert.match(instructions, /SSH agent.*\$API_TOKEN is a stand-in/s);
  assert.ok(!instructions.includes(TOKEN));
  const input = { command: `${command}; ssh-add -L`, description: 'Use both' };
  const { content } = await ask(2, 'tools/call', { name: 'bash', arguments: input });
  check(content[0].text);
  assert.ok(content[0].text.includes(publicKey.trim()));
});

test("the agent tools' config takes secrets", async (t) => {
  const { host, command, check } = await withHost(t);
  const secrets = { API_TOKEN: { value: TOKEN, hosts: [host] } };
  const config = { secrets, networkEnabled: true, allowedDomains: [host] };
  check(await setUpTools(t, {}, { config }).ok('bash', { command, description: 'Use it' }));
});
