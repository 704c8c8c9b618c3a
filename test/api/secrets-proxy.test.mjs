import assert from 'node:assert/strict';
import { test } from 'node:test';
import { far, farLog, networked, only } from './support/network/private.mjs';

const { setHostEnv, setUp } = await import('./support/fixture.mjs');

const value = 'tok-4086a1c3e5f7';

test(
  "a secret goes through the user's proxy, to a host that proves its name",
  networked,
  async (t) => {
    setHostEnv(t, { SSL_CERT_FILE: `${far}/ca.crt` });
    const { run } = setUp(t);
    const send = (host, upstreamProxy) =>
      run(`curl -fsS -H "Authorization: $TOKEN" https://${host}/login`, {
        ...only(host),
        upstreamProxy,
        secrets: { TOKEN: { value, hosts: [host, '2001:db8::10', '*.dns.test'] } },
      });
    for (const proxy of ['http://proxy.test:3128', 'socks5://proxy.test:1080']) {
      assert.equal((await send('hidden.test', proxy)).stdout, 'welcome');
      // The proxies lead every name to the same server, whose certificate lacks this one.
      assert.equal((await send('other.test', proxy)).hints[0].detail, 'unverified');
    }
    assert.deepEqual(farLog().match(/^(connect|socks) hidden|^login.*/gm), [
      'connect hidden',
      `login ${value}`,
      'socks hidden',
      `login ${value}`,
    ]);
  },
);
