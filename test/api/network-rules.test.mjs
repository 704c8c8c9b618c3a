import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { test } from 'node:test';
import { curl, farLog, networked, only } from './support/network/private.mjs';

const { attempts, lines } = await import('./support/files.mjs');
const { failureOf, setHostEnv, setUp } = await import('./support/fixture.mjs');
const { node } = await import('./support/processes.mjs');

const open = { networkEnabled: true };

/** "reached", or the rule that refused the request. */
function prober(t, options) {
  const { run } = setUp(t, options);
  return async (config, ...args) => {
    const { stdout, stderr, violations } = await run(curl('-k', ...args), config);
    assert.equal(violations.length, stdout ? 0 : 1, `${args}: ${stderr}`);
    return violations[0]?.rule ?? stdout.split(' ')[0];
  };
}

test('off, on, a list and a denial each mean what they say', networked, async (t) => {
  const probe = prober(t);
  for (const [config, url, expected] of [
    [{ allowedDomains: ['good.test'] }, 'good.test', 'networkEnabled false'],
    [open, 'good.test', 'reached'],
    [{ ...only('*'), deniedDomains: ['good.test'] }, 'good.test', 'deniedDomains "good.test"'],
    [{ ...open, deniedDomains: ['203.0.113.11'] }, 'bad.test', 'deniedDomains "203.0.113.11"'],
    [only('good.test'), 'api.good.test', 'outside allowedDomains'],
    [only('*.good.test'), 'api.good.test', 'reached'],
    [only('*.good.test'), 'good.test', 'outside allowedDomains'],
    [only('good.test:443'), 'good.test', 'outside allowedDomains'],
    [only('good.test:443'), 'https://good.test', 'reached'],
    [only('good.test'), '203.0.113.10', 'outside allowedDomains'],
    [only('203.0.113.0/24'), '203.0.113.10', 'reached'],
    [{ ...only('bad.test'), grant: { domains: ['good.test'] } }, 'good.test', 'reached'],
  ]) {
    assert.equal(await probe(config, url), expected, JSON.stringify([config, url]));
  }
});

test('a listed name does not open the others at its address', networked, async (t) => {
  const probe = prober(t);
  const disguises = [
    ['-H', 'Host: shared.test', 'good.test'],
    ['--connect-to', 'shared.test:443:good.test:443', 'https://shared.test'],
  ];
  for (const args of disguises) {
    assert.equal(await probe(only('good.test'), ...args), 'outside allowedDomains');
    assert.equal(await probe(only('good.test', 'shared.test'), ...args), 'reached');
  }
});

test('a refused name is never looked up outside', networked, async (t) => {
  const probe = prober(t);
  await probe(only('listed.dns.test'), 'secret.dns.test');
  await probe(only('listed.dns.test'), 'listed.dns.test');
  const direct =
    node(`const query = Buffer.from('ab\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\6direct\\4test\\0\\0\\1\\0\\1');
    dgram.createSocket('udp4', (answer) => process.exit(answer.at(-4))).send(query, 53, '203.0.113.10')`);
  assert.equal((await setUp(t).run(direct, only('good.test'))).exitCode, 198);
  assert.match(farLog(), /dns listed\.dns\.test/);
  assert.doesNotMatch(farLog(), /secret|direct/);
});

test('the host itself is reached only when listed as such', networked, async (t) => {
  const server = http.createServer((_, reply) => reply.end('reached'));
  t.after(() => server.close());
  await once(server.listen(0), 'listening');
  const { port } = server.address();
  const probe = prober(t);
  for (const [host, address] of [
    ['localhost', 'localhost'],
    ['loopback.good.test', 'localhost'],
    ['own.good.test', '203.0.113.1'],
    ['203.0.113.1', '203.0.113.1'],
  ]) {
    assert.match(await probe(only('*', '*.good.test'), `${host}:${port}`), /the host itself/, host);
    assert.equal(await probe(only('*', `${address}:${port}`), `${host}:${port}`), 'reached', host);
  }
});

test('UDP fails at once, except on localhost', networked, async (t) => {
  const send = (host) => `__import__('socket').socket(2, 2).sendto(b'x', ('${host}', 443))`;
  const { stdout, violations } = await setUp(t).run(
    attempts(send('good.test'), send('127.0.0.1')),
    open,
  );
  assert.deepEqual(lines(stdout), ['ENETUNREACH', 'ok']);
  assert.match(violations[0].rule, /UDP/);
});

test('a refused connection waits for the user, and goes on after a yes', networked, async (t) => {
  const answers = ['deny', 'allow'];
  const asked = [];
  const onAsk = ({ operation, target }) => answers[asked.push(`${operation} ${target}`) - 1];
  const probe = prober(t, { onAsk });
  assert.equal(await probe({}, 'good.test'), 'networkEnabled false');
  assert.equal(await probe({}, 'good.test'), 'reached');
  assert.deepEqual(asked, Array(2).fill('network good.test:80'));
});

test("the user's proxy is used, and its password stays outside", networked, async (t) => {
  setHostEnv(t, { HTTPS_PROXY: 'http://li:p%40ss@proxy.test:3128', NO_PROXY: '.good.test' });
  const probe = prober(t);
  assert.equal(await probe(only('hidden.test'), 'https://hidden.test'), 'reached');
  assert.equal(await probe(only('hidden.test'), 'https://shared.test'), 'outside allowedDomains');
  assert.equal(await probe(open, 'https://api.good.test'), 'reached');
  assert.deepEqual(farLog().match(/^connect.*/gm), ['connect hidden.test:443 li:p@ss']);
  assert.doesNotMatch(
    await setUp(t).output('env; cat /proc/*/environ || true', open),
    /p(%40|@)ss/,
  );

  assert.equal(
    await probe({ ...open, upstreamProxy: 'SOCKS5 proxy.test:1080' }, 'hidden.test'),
    'reached',
  );
  assert.match(farLog(), /^socks hidden\.test:80$/m);
});

test('behind a proxy the rules on addresses are called partial', async (t) => {
  const { run } = setUp(t);
  const weak = async (upstreamProxy) => (await run('true', { ...open, upstreamProxy })).unenforced;
  assert.deepEqual([await weak('http://proxy.test'), await weak(null)], [['network'], []]);
});

test('malformed and endless input ends only its own connection', networked, async (t) => {
  const client = node(`const send = (port, bytes) => new Promise((done) =>
      net.connect(port, 'good.test').on('error', () => {}).on('close', done).resume().end(bytes));
    const big = Buffer.alloc(8 << 20, 'a');
    Promise.all([
      send(443, Buffer.concat([Buffer.from([22, 3, 1, 255, 255, 1, 255, 255, 255]), big])),
      send(80, 'GET / HTTP/1.1\\r\\nHost: good.test shared.test\\r\\n\\r\\n' + big),
      send(53, big),
    ]).then(() => fetch('http://good.test/')).then((r) => r.text()).then(console.log)`);
  const { stdout, violations } = await setUp(t).run(client, only('good.test'));
  assert.equal(stdout, 'reached good.test\n');
  assert.deepEqual(
    violations.map(({ rule }) => /malformed/.test(rule)),
    [true, true],
  );
});

test('an entry that cannot be understood is named', async (t) => {
  const { run } = setUp(t);
  for (const entry of ['a.test，b.test', 'a.*.test', 'a.test:0', '10.0.0.0/33', '']) {
    const { code, field } = await failureOf(run('true', only(entry)));
    assert.deepEqual([code, field], ['INVALID_CONFIG', 'allowedDomains'], entry);
  }
});
