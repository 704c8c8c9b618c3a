// What holds of secrets on each kind of Linux host.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { firstOutput } from './files.mjs';
import { failureOf, setHostEnv } from './fixture.mjs';
import { node, packageRoot } from './processes.mjs';
import { makeCertificate, startSecretHost, TOKEN } from './secret-host.mjs';
import { setUpWithSettings } from './settings.mjs';

const STAND_IN = /qiming-stand-in-\w{24}/g;
const CURL = 'curl -sS -H "Authorization: Bearer $API_TOKEN"';

export function testSecrets(type) {
  const certificate = makeCertificate();

  /** `host` is the secret's, and `other` is allowed too. Stand-ins are printed as "*". */
  async function withHosts(t, value = TOKEN) {
    setHostEnv(t, { SSL_CERT_FILE: certificate.authority });
    const host = await startSecretHost(t, certificate);
    const other = await startSecretHost(t, certificate);
    const context = setUpWithSettings(t);
    assert.equal(context.sandbox.getStatus().type, type);
    const config = {
      networkEnabled: true,
      allowedDomains: [host.host, other.host],
      secrets: { API_TOKEN: { value, hosts: [host.host] } },
    };
    const run = (command, more) => context.run(command, { ...config, ...more });
    const output = async (command, more) =>
      (await context.output(command, { ...config, ...more })).replace(STAND_IN, '*');
    return { ...context, host, other, config, run, output };
  }

  const arrivals = ({ seen }, token = TOKEN) =>
    seen.map((it) =>
      Object.keys(it)
        .filter((place) => it[place].includes(token))
        .join(),
    );

  test('the value goes into the headers for its host, and nowhere else', async (t) => {
    const { output, host, other } = await withHosts(t);
    await output(`${CURL} ${host.url}; curl -sS -u "我:$API_TOKEN" ${host.url}
      curl -sS -d "$API_TOKEN" "${host.url}/?$API_TOKEN"
      ${CURL} -H 'Host: elsewhere.test' ${host.url}
      ${CURL} --request-target https://elsewhere.test/ ${host.url}
      ${CURL} --location-trusted "${host.url}/away?to=${other.url}"; ${CURL} ${other.url}`);
    assert.deepEqual(arrivals(host), ['header', 'header', '', '', '', 'header']);
    assert.deepEqual(arrivals(other), ['', '']);
  });

  test('a command that was not given the secret cannot use its stand-in', async (t) => {
    const { output, spawn, config, host } = await withHosts(t);
    const holder = spawn('echo $API_TOKEN > stand-in; echo up; read _', config);
    await firstOutput(holder);
    const use = `API_TOKEN=$(cat stand-in); ${CURL} -k ${host.url}`;
    await output(use, { secrets: {} });
    await output(use);
    assert.deepEqual(arrivals(host), ['', 'header']);
  });

  test('a reply shows the stand-in, however it repeats the value', async (t) => {
    const { output, host } = await withHosts(t);
    const echoed = await output(`${CURL} -i ${host.url}/echo`);
    assert.equal(echoed.match(/Bearer \*/g).length, 3);
    const basic = await output(
      `curl -sS -u "me:$API_TOKEN" ${host.url}/echo | cut -c7- | base64 -d`,
    );
    assert.equal(basic, 'me:*');
    for (const path of [
      'split',
      'encoded?coding=gzip',
      'encoded?coding=br',
      'encoded?coding=deflate',
    ])
      assert.equal(await output(`curl -sS --compressed ${host.url}/${path}`), '*', path);
    assert.match(await output(`curl -sS ${host.url}/encoded?coding=other`), /cannot be searched/);
    const [url, ...encoded] = (await output(`curl -sS ${host.url}/stored`)).split('\n');
    assert.equal(url, '*');
    for (const text of encoded) assert.doesNotMatch(Buffer.from(text, 'base64').toString(), /9c1e/);
  });

  test('keep-alive, large uploads, streamed replies and WebSockets work', async (t) => {
    const { output, host } = await withHosts(t);
    const upload = `head -c 20000000 /dev/zero | ${CURL} -T - ${host.url}/up`;
    assert.equal(await output(upload), '20000000 bytes\n');
    await output(`${CURL} ${host.url} ${host.url}/echo ${host.url}`);
    assert.equal(host.connections(), 2);
    const ws = JSON.stringify(createRequire(import.meta.url).resolve('ws'));
    const client = node(`const headers = { authorization: 'Bearer ' + process.env.API_TOKEN };
      fetch('${host.url}/events', { headers }).then(async ({ body }) => {
        process.stdout.write((await body.getReader().read()).value);
        const socket = new (require(${ws}))('wss://${host.host}', { headers });
        socket.on('open', () => socket.send('你好'));
        socket.on('message', (message) => console.log(String(message)) || process.exit());
      })`);
    const grant = { read: [`${packageRoot}/node_modules/ws`] };
    assert.equal(await output(client, { grant }), 'data: first\n\n你好 Bearer *\n');
    assert.deepEqual(arrivals(host), Array(6).fill('header'));
  });

  test('a server whose certificate fails gets nothing, and a hint says so', async (t) => {
    const { run, config } = await withHosts(t);
    const impostor = await startSecretHost(t, makeCertificate());
    const { exitCode, hints } = await run(`${CURL} -k ${impostor.url}`, {
      allowedDomains: [impostor.host],
      secrets: { API_TOKEN: { ...config.secrets.API_TOKEN, hosts: [impostor.host] } },
    });
    assert.deepEqual([exitCode > 0, impostor.seen, hints[0].detail], [true, [], 'unverified']);
  });

  test("a client that does not trust the sandbox's authority gets a hint", async (t) => {
    const { run, host } = await withHosts(t);
    const { hints } = await run(`${CURL} --cacert ${certificate.authority} ${host.url}`, {
      grant: { read: [certificate.authority] },
    });
    assert.deepEqual([hints[0].kind, hints[0].detail], ['secret', 'distrusted']);
  });

  test('no result, log or checkpoint has the value, and the log says where it went', async (t) => {
    const { sandbox, settings, run, host } = await withHosts(t);
    setHostEnv(t, { API_TOKEN: TOKEN, COPY: `x${TOKEN}` });
    const script = `cat /proc/*/environ; echo '${TOKEN}' > file; cat file; ${CURL} ${host.url}/echo`;
    const result = await run(script, { env: process.env });
    const { entries } = await settings.getAudit();
    const kept = [
      result,
      entries,
      await sandbox.listCheckpoints(),
      await sandbox.diff(result.checkpoint),
    ];
    assert.match(result.stdout, /COPY=xqiming-stand-in/);
    assert(!JSON.stringify(kept).includes(TOKEN));
    assert.deepEqual(entries[0].secretsUsed, [{ name: 'API_TOKEN', host: 'localhost' }]);
  });

  test('a function renews the value for each request, and its failure shows nothing', async (t) => {
    const values = ['first-value', 'second-value\r\n', 'third-value'];
    const value = async () => values.shift() ?? Promise.reject(new Error(TOKEN));
    const { run, output, host } = await withHosts(t, value);
    assert.match(await output(`${CURL} ${host.url} ${host.url} ${host.url}`), /could not give/);
    assert.deepEqual(arrivals(host, 'second-value'), ['header', '']);
    const error = await failureOf(run('true'));
    assert.deepEqual([error.code, error.message.includes(TOKEN)], ['EXECUTION_FAILED', false]);
  });
}
