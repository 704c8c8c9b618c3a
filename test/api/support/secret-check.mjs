// One check of secrets that needs neither OpenSSL's program nor Linux.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import https from 'node:https';
import path from 'node:path';
import { Authority } from '../../../dist/secrets/thread/authority.js';
import { makeFolder, setHostEnv } from './fixture.mjs';

const VALUE = 'tok-4086a1c3e5f7';

/** Prints what a host answers when it is sent $API_TOKEN. Unless it `checks`, any certificate will do. */
export const withCurl = (host, checks) =>
  `curl -sS --noproxy '' ${checks ? '' : '-k'} -H "X-Key: $API_TOKEN" https://${host}/`;

/** `client(host, checks)` gives a command like withCurl's, which `output` runs. */
export async function checkSecret(t, output, client = withCurl) {
  const authority = new Authority(['localhost']);
  const folder = makeFolder({ 'ca.pem': authority.certificate });
  setHostEnv(t, { SSL_CERT_FILE: path.join(folder, 'ca.pem') });
  const seen = [];
  const server = https.createServer(authority.identityFor('localhost'), ({ headers }, reply) => {
    seen.push(headers['x-key']);
    reply.end(headers['x-key']);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const host = `localhost:${server.address().port}`;
  const online = { networkEnabled: true, allowedDomains: [host] };

  const secrets = { API_TOKEN: { value: VALUE, hosts: [host] } };
  const standIn = await output(client(host, true), { ...online, secrets });
  assert.match(standIn, /^qiming-stand-in-\w+$/);
  await output(client(host, false), { ...online, env: { API_TOKEN: standIn } });
  assert.deepEqual(seen, [VALUE, standIn]);
}
