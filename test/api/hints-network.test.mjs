import assert from 'node:assert/strict';
import { test } from 'node:test';
import { curl, networked, only } from './support/network/private.mjs';

const { setUp } = await import('./support/fixture.mjs');

test(
  "a violation's grant opens the destination, and a denied one has none",
  networked,
  async (t) => {
    const { run } = setUp(t);
    const fetch = curl('http://good.test/');
    for (const config of [{}, only('other.test')]) {
      const [{ grant }] = (await run(fetch, config)).violations;
      assert.deepEqual(grant, { domains: ['good.test:80'] });
      assert.match((await run(fetch, { ...config, grant })).stdout, /^reached/);
      const [denied] = (await run(fetch, { ...config, deniedDomains: ['good.test'] })).violations;
      assert.equal(denied.grant, undefined);
    }
  },
);

test('UDP gets a hint and no grant, with the network on or off', networked, async (t) => {
  const { run } = setUp(t);
  const send = `import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'a', ('good.test', 9))`;
  for (const config of [{}, only('good.test')]) {
    const { hints, violations } = await run(['python3', '-c', send], config);
    assert.deepEqual([hints[0].kind, hints[0].detail], ['unsupported', 'udp']);
    assert.deepEqual([violations[0].reason.kind, violations[0].grant], ['udp', undefined]);
  }
});
