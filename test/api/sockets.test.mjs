import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import { test } from 'node:test';
import { attempts, firstOutput, lines } from './support/files.mjs';
import { failureOf, setUp } from './support/fixture.mjs';
import { node, startOnHost } from './support/processes.mjs';

const connectTo = (name) =>
  attempts(`__import__('socket').socket(1).connect(${JSON.stringify(name)})`);

for (const kind of ['named', 'abstract']) {
  const nameIn = (workspace) => (kind === 'named' ? `${workspace}/socket` : `\0${workspace}`);

  test(`the host's ${kind} socket is closed unless listed, and the session's is open`, async (t) => {
    const { workspace, run, output, spawn } = setUp(t);
    const name = nameIn(workspace);
    const serve = (place) =>
      attempts(
        `[s := __import__('socket').socket(1), s.bind(${JSON.stringify(place)}), s.listen(), print('up', flush=True), input()]`,
      );
    const host = startOnHost(serve(name));
    t.after(() => host.kill());
    await firstOutput(host);
    const listed = name.replace('\0', '@');
    for (const networkEnabled of [false, true]) {
      const { stdout, violations } = await run(connectTo(name), { networkEnabled });
      assert.match(stdout, /^E/);
      assert.deepEqual(
        violations.map(({ target }) => target),
        kind === 'named' ? [name] : [], // the session has abstract names of its own
      );
    }
    assert.equal(await output(connectTo(name), { allowUnixSockets: [listed] }), 'ok\n');

    await firstOutput(spawn(serve(`${name}-own`)));
    assert.deepEqual(lines(await output(connectTo(`${name}-own`))), ['ok']);
    assert.match(await output(connectTo(`${name}-own`), { sessionId: 'other' }), /^E/);
  });
}

test('exposePort opens a server on the loopback, upgrades included, until the end', async (t) => {
  const { sandbox, spawn } = setUp(t);
  const server =
    node(`http.createServer((_, reply) => reply.end('page')).on('upgrade', (_, socket) => {
    socket.write('HTTP/1.1 101 OK\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\n\\r\\n');
    socket.pipe(socket);
  }).listen(5173, 'localhost', () => console.log('up'))`);
  await firstOutput(spawn(server, { sessionId: 'dev' }));
  const url = new URL(await sandbox.exposePort('dev', 5173));
  assert.equal(url.hostname, '127.0.0.1');
  assert.equal(await (await fetch(url)).text(), 'page');

  const headers = { Connection: 'Upgrade', Upgrade: 'websocket' };
  const [, socket] = await once(http.get(url, { headers }), 'upgrade');
  socket.on('error', () => {}).write('echo');
  assert.equal(`${await once(socket, 'data')}`, 'echo');
  const refusedAt = async (host) =>
    (await failureOf(once(net.connect(url.port, host), 'connect'))).code;
  assert.equal(await refusedAt('127.0.0.2'), 'ECONNREFUSED');

  await sandbox.cleanup('dev');
  assert.equal(await refusedAt('127.0.0.1'), 'ECONNREFUSED');
  socket.destroy();
});

test("another socket cannot take a listed one's place", async (t) => {
  const { workspace, run, output } = setUp(t);
  const server = net.createServer((socket) => socket.destroy());
  t.after(() => server.close());
  fs.mkdirSync(`${workspace}/host`);
  await once(server.listen(`${workspace}/host/socket`), 'listening');
  const config = { allowUnixSockets: ['listed/socket'] };
  for (const way of [
    'mv host listed',
    'mkdir listed; ln host/socket listed',
    'mv host/socket listed',
  ]) {
    assert.match((await run(way, config)).violations[0].rule, /pass for a listed one/);
  }
  await output('mv host/socket listed');
  assert.equal(await output(connectTo('listed/socket'), config), 'ok\n');
});
