// What the Docker back end sends, as it arrives at a stand-in for the engine.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { Engine } from '../../dist/backends/docker/engine.js';
import { failureOf, makeFolder, setHostEnv } from './support/fixture.mjs';

/** `answers` maps "METHOD /path" to a status and a body. Any other request gets 204. */
async function mockEngine(t, answers = {}) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    const line = `${request.method} ${decodeURIComponent(request.url)}`;
    requests.push(`${line} ${await text(request)}`.trim());
    const [status, body] = answers[line.split('?')[0]] ?? [204];
    response.writeHead(status, { connection: 'close' }).end(JSON.stringify(body));
  });
  server.on('upgrade', (request, socket) => {
    requests.push(`${request.method} ${request.url}`);
    socket
      .resume()
      .end('HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\nhello');
  });
  const socket = `${makeFolder()}/engine`;
  await once(server.listen(socket), 'listening');
  t.after(() => server.close());
  setHostEnv(t, { DOCKER_SOCKET: socket });
  return { engine: new Engine('team/tools:1'), requests };
}

test("each request of a container's life arrives with its whole query and only its own body", async (t) => {
  const { engine, requests } = await mockEngine(t, {
    'GET /info': [200, { OSType: 'linux' }],
    'GET /images/team/tools:1/json': [200, { Id: 'sha256:1', Architecture: 'amd64' }],
    'GET /containers/json': [200, []],
    'POST /containers/create': [201, { Id: 'c1' }],
    'DELETE /containers/c1': [409, { message: 'removal is already in progress' }],
  });
  const { imageId } = await engine.describe();
  await engine.removeOrphans();
  const id = await engine.create({ Image: imageId, WorkingDir: '/项目' });
  assert.equal(await text(await engine.attach(id)), 'hello');
  await engine.start(id, Promise.resolve());
  await engine.setLimits(id, { Memory: 1 });
  await engine.remove(id);
  assert.deepEqual(requests, [
    'GET /info',
    'GET /images/team/tools:1/json',
    'GET /containers/json?all=true&filters={"label":["qiming-sandbox.owner"]}',
    'POST /containers/create {"Image":"sha256:1","WorkingDir":"/项目"}',
    'POST /containers/c1/attach?stream=1&stdin=1&stdout=1&stderr=1',
    'POST /containers/c1/start',
    'POST /containers/c1/update {"Memory":1}',
    'DELETE /containers/c1?force=true&v=true',
    'POST /containers/c1/wait?condition=removed',
  ]);
});

test("a refusal is told in the engine's words, with a fix", async (t) => {
  const { engine } = await mockEngine(t, {
    'GET /info': [200, { OSType: 'linux' }],
    'GET /images/team/tools:1/json': [404, { message: 'No such image' }],
    'POST /containers/create': [400, { message: 'invalid mount config' }],
  });
  assert.match((await failureOf(engine.describe())).message, /docker pull team\/tools:1/);
  const { code, message } = await failureOf(engine.create({}));
  assert.equal(code, 'SANDBOX_UNAVAILABLE');
  assert.match(
    message,
    /^Docker could not make the container: invalid mount config\. .*share them/,
  );
});
