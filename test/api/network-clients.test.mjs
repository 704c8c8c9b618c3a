import assert from 'node:assert/strict';
import { test } from 'node:test';
import { curl, far, networked, only } from './support/network/private.mjs';

const { needs, PYTHON } = await import('./support/files.mjs');
const { exists, setHostEnv, setUp, writeFiles } = await import('./support/fixture.mjs');
const { node } = await import('./support/processes.mjs');

const fetchWith = (url) =>
  node(`fetch('${url}').then((r) => r.text()).then((t) => process.stdout.write(t))`);
const urlopen = (url) => [
  PYTHON,
  '-c',
  `import urllib.request as r; print(r.urlopen('${url}').read().decode(), end='')`,
];

/** With the host's extra certificate set for each of them. */
for (const [name, client] of Object.entries({ curl, fetch: fetchWith, Python: urlopen })) {
  test(`${name} reaches a listed name over HTTPS, and no other`, networked, async (t) => {
    const ca = `${far}/ca.crt`;
    setHostEnv(t, { NODE_EXTRA_CA_CERTS: ca, SSL_CERT_FILE: ca, CURL_CA_BUNDLE: ca });
    const { run, output } = setUp(t);
    assert.equal(
      await output(client('https://good.test/'), only('good.test')),
      'reached good.test',
    );
    const { exitCode, violations } = await run(client('https://good.test/'), only('other.test'));
    assert.notEqual(exitCode, 0);
    assert.deepEqual(violations, [
      {
        operation: 'network',
        target: 'good.test:443',
        rule: 'outside allowedDomains',
        reason: { kind: 'outside', list: 'allowedDomains' },
        grant: { domains: ['good.test:443'] },
      },
    ]);
  });
}

const SSH =
  'ssh -F none -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o BatchMode=yes';
for (const url of ['http://good.test/dep.git', 'ssh://git@good.test/dep.git']) {
  const options = { skip: networked.skip || needs('ssh', 'ssh -V').skip };
  test(`git clones ${url}`, options, async (t) => {
    const { succeeds, output, workspace } = setUp(t);
    const env = { GIT_SSH_COMMAND: SSH };
    assert(!(await succeeds(['git', 'clone', url], { env })));
    await output(['git', 'clone', url], { ...only('good.test'), env });
    assert(exists(workspace, 'dep/package.json'));
  });
}

test("npm installs from the user's own registry", networked, async (t) => {
  const { run, workspace } = setUp(t);
  writeFiles(process.env.HOME, { '.npmrc': 'registry=http://good.test/\n' });
  writeFiles(workspace, { 'package.json': '{ "dependencies": { "dep": "1.0.0" } }' });
  assert.equal((await run('npm install')).violations[0].target, 'good.test:80');
  const { exitCode, stderr, violations } = await run('npm install', only('good.test'));
  assert.deepEqual([exitCode, violations], [0, []], stderr);
  assert(exists(workspace, 'node_modules/dep/package.json'));
});

test('a server may speak first, and a client may close its side', networked, async (t) => {
  const client = node(`require('net').connect(2222, 'good.test').once('data', function () {
    this.end(Buffer.alloc(5e6));
  }).pipe(process.stdout)`);
  assert.equal(await setUp(t).output(client, only('good.test:2222')), 'banner\n5000000 bytes');
});

test('IPv6, a name from DNS, a Unicode name and a VPN address work', networked, async (t) => {
  const { output } = setUp(t);
  const config = only('*.test', '2001:db8::/32');
  for (const host of ['six.test', '[2001:db8::10]', 'a.dns.test', 'vpn.test']) {
    assert.equal(await output(curl(`http://${host}/`), config), `reached ${host}`);
  }
  assert.equal(await output(curl('-6', 'good.test'), config), 'reached good.test');
  assert.match(await output(fetchWith('http://中国.test/'), only(' 中国。test ')), /xn--fiqs8s/);
});

test('hundreds of connections are open at once', networked, async (t) => {
  const client =
    node(`const sockets = Array.from({ length: 300 }, () => net.connect(2222, 'good.test'));
    Promise.all(sockets.map((socket) => events.once(socket, 'data'))).then((all) => {
      console.log(all.length);
      process.exit();
    })`);
  assert.equal(await setUp(t).output(client, only('good.test')), '300\n');
});

test('a reset in mid-transfer does not pass for the end', networked, async (t) => {
  const { run, succeeds } = setUp(t);
  const { stderr } = await run('cat < /dev/tcp/good.test/2223 > /dev/null', only('good.test'));
  assert.match(stderr, /reset/);
  assert(await succeeds(curl('-o', '/dev/null', 'good.test/?megabytes=1'), only('good.test')));
});
