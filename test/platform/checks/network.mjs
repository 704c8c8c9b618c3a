// Needs the private network of test/api/support/network/enter.sh.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { skipUnless } from '../../api/support/machine.mjs';
import { node } from '../../api/support/processes.mjs';
import { host, isolated, setUpHere } from './expected.mjs';

const noSockets = !host.broker && !isolated && 'no socket can be opened, as the status says';
const skip = noSockets || skipUnless(process.env.FAR_HOST, 'there is no private network');
const only = (name) => ({ networkEnabled: true, allowedDomains: [name] });

test('a listed name is reached, and no other', { skip }, async (t) => {
  const { output, succeeds } = setUpHere(t);
  for (const name of ['good.test', 'a.dns.test']) {
    assert.equal(await output(`curl -fsS ${name}`, only(name)), `reached ${name}`);
    assert(!(await succeeds(`curl -fsS ${name}`, only('bad.test'))));
  }
  assert(!(await succeeds('curl -fsS --noproxy "*" 203.0.113.11', only('good.test'))));
  assert(!(await succeeds('curl -fsS good.test')));
});

const noBroker = !host.broker && 'only clients that honour a proxy work here';
test('so it is by a client that knows no proxy', { skip: skip || noBroker }, async (t) => {
  const client = node("net.connect(2222, 'a.dns.test').end().pipe(process.stdout)");
  assert.equal(await setUpHere(t).output(client, only('a.dns.test')), 'banner\n0 bytes');
});

const noFront = isolated && host.broker && 'commands need no proxy here';
test('the proxy speaks SOCKS too, and wants its password', { skip: skip || noFront }, async (t) => {
  const { succeeds } = setUpHere(t);
  const through = (proxy) => succeeds(`curl -fsS -x "${proxy}" good.test`, only('good.test'));
  assert(await through('socks5h:$(echo $http_proxy | cut -d: -f2-)'));
  assert(!(await through('$(echo $http_proxy | cut -d@ -f2)')));
});

const noProxy = host.broker ? 'the API tests have this case' : noSockets;
test('with no broker, a secret reaches its host through the proxy', {
  skip: noProxy,
}, async (t) => {
  const { checkSecret } = await import('../../api/support/secret-check.mjs');
  await checkSecret(t, setUpHere(t).output);
});
