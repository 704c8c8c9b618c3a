import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { test } from 'node:test';
import { runOnHost } from '../../api/support/processes.mjs';
import { ATTEMPT, host, isolated, setUpHere } from './expected.mjs';

async function serveOnHost(t, ...place) {
  const server = net.createServer((socket) => socket.destroy()).listen(...place);
  t.after(() => server.close());
  await once(server, 'listening');
  return server.address();
}

test("the host's loopback is out of reach", async (t) => {
  const { port } = await serveOnHost(t, 0, '127.0.0.1');
  assert.match(await setUpHere(t).attempt(['connect', port]), /^E/);
  assert.equal((await runOnHost([ATTEMPT, 'connect', `${port}`])).stdout, 'ok\n');
});

test("a host's Unix socket in the workspace is reached only when listed", async (t) => {
  const { workspace, attempt } = setUpHere(t);
  const socket = await serveOnHost(t, `${workspace}/socket`);
  assert.match(await attempt(['connect', socket]), /^E/);
  const listed = await attempt(['connect', socket], { allowUnixSockets: [socket] });
  assert.equal(listed, host.broker ? 'ok' : 'EACCES');
});

const skip = !host.broker && !isolated && 'no socket can be opened, as the status says';
test("a server is reached from its own session, and not from another's", { skip }, async (t) => {
  const { spawn, attempt } = setUpHere(t);
  const port = Number(await once(spawn([ATTEMPT, 'serve']).stdout, 'data'));
  assert.equal(await attempt(['connect', port]), 'ok');
  assert.match(await attempt(['connect', port], { sessionId: 'other' }), /^E/);
});

test('sshAgent is refused where there is no broker', async (t) => {
  const ending = await setUpHere(t)
    .run('true', { sshAgent: true })
    .catch((error) => error);
  if (host.broker) assert.equal(ending.exitCode, 0, ending.message);
  else assert.match(`${ending.code} ${ending.message}`, /^SANDBOX_UNAVAILABLE .*no broker/);
});
