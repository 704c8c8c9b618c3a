// What holds of secrets on each kind of Linux host.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { makeCertificate } from './certificate.mjs';
import { firstOutput } from './files.mjs';
import { failureOf, setHostEnv } from './fixture.mjs';
import { node, packageRoot } from './processes.mjs';
import { startSecretHost, TOKEN } from './secret-host.mjs';
import { setUpWithSettings } from './settings.mjs';

const STAND_IN = /qiming-stand-in-\w{24}/g;
const CURL = 'curl -sS -H "Authorization: Bearer $API_TOKEN"';

const WS = JSON.stringify(createRequire(import.meta.url).resolve('ws'));
const WITH_WS = { grant: { read: [`${packageRoot}/node_modules/ws`] } };

/** A Node program with `connect()` for a TLS socket to `host`, and a `request` with the stand-in. */
const rawClient = ({ host }, code) =>
  node(`const [name, port] = '${host}'.split(':');
    const connect = async (options) => {
      const socket = tls.connect({ host: name, port, ...options }).on('error', () => {});
      await events.once(socket, 'secureConnect');
      return socket;
    };
    const closed = (socket) => new Promise((done) => socket.resume().on('close', done));
    const request = (line, more = '') => line + ' HTTP/1.1\\r\\nHost: ${host}\\r\\nAuthorization: Bearer ' +
      process.env.API_TOKEN + '\\r\\n' + more + '\\r\\n';
    (async () => { ${code}; process.exit(); })()`);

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
    const client = node(`const headers = { authorization: 'Bearer ' + process.env.API_TOKEN };
      fetch('${host.url}/events', { headers }).then(async ({ body }) => {
        process.stdout.write((await body.getReader().read()).value);
        const socket = new (require(${WS}))('wss://${host.host}', { headers });
        socket.on('open', () => socket.send('你好'));
        socket.on('message', (message) => console.log(String(message)) || process.exit());
      })`);
    assert.equal(await output(client, WITH_WS), 'data: first\n\n你好 Bearer *\n');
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

  test("a shell's script and the app's events have the stand-in for the value", async (t) => {
    const { sandbox, workspace, outside, config } = await withHosts(t);
    const events = [];
    sandbox.on('violation', (event) => events.push(event));
    const shell = sandbox.openShell(workspace, config);
    const first = await shell.run(
      `export KEPT='${TOKEN}'; echo $KEPT; cat ${outside}/note; echo > /x`,
    );
    const second = await shell.run('echo $KEPT');
    for (const { stdout } of [first, second]) assert.equal(stdout.replace(STAND_IN, '*'), '*\n');
    assert.match(events[0].command, /KEPT='qiming-stand-in/);
  });

  // The rest is the thread's work alone, which no type of sandbox changes.
  if (type !== 'bubblewrap') return;

  test('a reply shows the stand-in for the value in another case or spelling', async (t) => {
    const { output, host } = await withHosts(t, `${TOKEN}密码???`);
    const [upper, ...rest] = (await output(`${CURL} ${host.url}/respelt`)).split('\n');
    assert.doesNotMatch(upper, /9c1e/i);
    assert.deepEqual(rest.slice(0, 2), ['*', '*']);
    assert.match(atob(rest[2].slice(0, 48)), /^qiming-stand-in/);
  });

  test('headers keep their bytes, both ways', async (t) => {
    const { output, host } = await withHosts(t);
    const text = encodeURIComponent('HTTP/1.1 200 OK\r\nX: 文件\r\n\r\n');
    assert.match(await output(`${CURL} -iH 'X: 名字' '${host.url}/raw?text=${text}'`), /X: 文件/);
    assert.match(Buffer.from(host.seen[0].header, 'latin1').toString(), /X,名字/);
  });

  test('an encoding is seen behind any number of headers', async (t) => {
    const { output, host } = await withHosts(t);
    assert.equal(await output(`${CURL} --compressed ${host.url}/crowded`), '*');
  });

  test('half a reply never looks whole', async (t) => {
    const { run, host } = await withHosts(t);
    const succeeds = async (head, query = '', flags = '') => {
      const text = encodeURIComponent(`HTTP/1.1 ${head}\r\n\r\nhalf\n`);
      const command = `${CURL} ${flags} '${host.url}/raw?text=${text}${query}'`;
      return (await run(command)).exitCode === 0;
    };
    assert(await succeeds('200 OK'));
    assert(!(await succeeds('200 OK', '&reset')));
    for (const flags of ['', '--http1.0']) {
      assert(await succeeds('200 OK\r\nContent-Length: 5', '', flags));
      assert(!(await succeeds('200 OK\r\nContent-Length: 10', '', flags)), flags);
    }
    assert(!(await succeeds('200 OK\r\nContent-Encoding: gzip')));
    assert(!(await succeeds('101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: x')));
  });

  test('a client is told when the server will hang up, and may finish sending', async (t) => {
    const { output, host } = await withHosts(t);
    const old = encodeURIComponent('HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\nx');
    assert.match(await output(`${CURL} -i '${host.url}/raw?text=${old}'`), /connection: close/i);
    const sendsFirst = `const socket = (await connect()).pause();
      socket.write(request('PUT /early', 'Content-Length: 50000000\\r\\n'));
      await new Promise((done) => socket.write(Buffer.alloc(5e7), done)); console.log('over')`;
    assert.equal(await output(rawClient(host, sendsFirst)), 'over\n');
  });

  test('a body is framed in one way, whatever the command wrote', async (t) => {
    const { output, host } = await withHosts(t);
    const code = `const socket = await connect();
      socket.write(request('POST /', 'Transfer-Encoding: identity, chunked\\r\\n') + '1\\r\\nx\\r\\n0\\r\\n\\r\\n' +
        request('POST /', 'Content-Length: 001\\r\\n') + 'x' + request('POST /', 'Connection: close\\r\\n'));
      await closed(socket)`;
    await output(rawClient(host, code));
    assert.deepEqual(
      host.seen.map(({ header }) => header.match(/(Transfer-Encoding|Content-Length),\w+/g).join()),
      ['Transfer-Encoding,chunked', 'Content-Length,1', 'Content-Length,0'],
    );
    assert.deepEqual(arrivals(host), Array(3).fill('header'));
  });

  test('a flood ends only its own connection, and does not reach the app', async (t) => {
    let calls = 0;
    const { output, host } = await withHosts(t, () => `${TOKEN}${calls++}`);
    const code = `const piped = await connect();
      piped.write(request('GET /events').repeat(2000));
      await closed(piped);
      const plain = net.connect(port, name).on('error', () => {});
      const garbled = await connect({ socket: plain });
      garbled.write(request('GET /'));
      await events.once(garbled, 'data');
      try {
        for (;;) {
          await require('timers/promises').setTimeout(5);
          fs.writeSync(plain._handle.fd, 'no TLS record');
        }
      } catch {}
      const swollen = await connect();
      swollen.write(request('GET /', 'X: ' + process.env.API_TOKEN.repeat(64) + '\\r\\n'));
      console.log(String(await require('stream/consumers').buffer(swollen)).match(/The sandbox.*/)[0])`;
    assert.match(await output(rawClient(host, code)), /up to 64 stand-ins/);
    assert(calls < 10, `${calls} calls`);
    assert.equal(await output(`${CURL} ${host.url}`), '0 bytes\n');
  });

  test('a command has a limited number of connections at a time', async (t) => {
    const { output, host } = await withHosts(t);
    const code = `const open = [];
      for (let i = 0; i < 32; i++) open.push(...(await Promise.all(Array.from({ length: 16 }, connect))));
      const opens = () => connect().then(() => true, () => false);
      console.log(open.length, await opens());
      open[0].destroy();
      while (!(await opens()));`;
    assert.equal(await output(rawClient(host, code)), '512 false\n');
  });

  test("a command's WebSockets share one limit on what is held for them", async (t) => {
    const { output, host } = await withHosts(t);
    const client = node(`const open = () => new Promise((done) => {
        const socket = new (require(${WS}))('wss://${host.host}/unfinished');
        socket.on('error', () => {}).on('ping', () => done('held')).on('close', () => done('closed'));
      });
      (async () => { console.log(await open(), await open(), await open()); process.exit(); })()`);
    assert.equal(await output(client, WITH_WS), 'held held closed\n');
  });
}
