import assert from 'node:assert/strict';
import { test } from 'node:test';
import { failureOf, setUp } from './support/fixture.mjs';
import { node, packageRoot, runOnHost } from './support/processes.mjs';
import { TOKEN } from './support/secret-host.mjs';
import { testSecrets } from './support/secrets-table.mjs';
import { setUpWithSettings } from './support/settings.mjs';

testSecrets('bubblewrap');

const good = { value: TOKEN, hosts: ['api.example.com'] };

test('a bad secret is refused with its cause, and never quoted', async (t) => {
  const { run, succeeds } = setUp(t);
  for (const [secrets, field] of [
    [{ [TOKEN]: good }, 'secrets'],
    [{ A: TOKEN }, 'secrets.A'],
    [{ A: { ...good, value: 'short' } }, 'secrets.A.value'],
    [{ A: { ...good, value: `${TOKEN}\r\nHost: x` } }, 'secrets.A.value'],
    [{ A: { ...good, hosts: [] } }, 'secrets.A.hosts'],
    [{ A: { ...good, hosts: ['*'] } }, 'secrets.A.hosts'],
    [{ A: { ...good, hosts: ['*.com'] } }, 'secrets.A.hosts'],
    [{ A: { ...good, hosts: ['a.com，b.com'] } }, 'secrets.A.hosts'],
  ]) {
    const error = await failureOf(run('true', { secrets }));
    assert.deepEqual([error.field, error.message.includes(TOKEN)], [field, false]);
  }
  const typed = { value: `\ufeff ${TOKEN}\r\n`, hosts: [' HTTPS://例子.Test/v1', '[::1]:8443'] };
  assert(await succeeds('test -n "$A"', { secrets: { A: typed } }));
});

test('secrets stack by name, and null takes one away', async (t) => {
  const { output } = setUp(t, { config: { secrets: { A: good, B: good } } });
  const names = 'env | grep =qiming-stand-in | cut -c1 | sort | xargs';
  assert.equal(await output(names, { secrets: { A: null, C: good } }), 'B C\n');
});

test('where a secret cannot be kept from the command, the command is refused', async (t) => {
  const secrets = { A: good };
  const { run, succeeds, settings } = setUpWithSettings(t, { mode: 'off' });
  assert.equal((await failureOf(run('true', { secrets }))).code, 'SANDBOX_UNAVAILABLE');
  assert(await succeeds('true', { secrets, sandbox: true }));
  const portable = setUp(t, { backend: 'portable' });
  assert.match((await failureOf(portable.run('true', { secrets }))).message, /portable/);
  assert.throws(() => settings.updateConfig({ secrets }), /never stored/);
});

test('only a command with secrets loads them, and their idle thread lets Node end', async (t) => {
  const { workspace } = setUp(t);
  const app = node(
    `const sandbox = new (require('@qiming/sandbox-native').QimingSandbox)();
    const loads = (config) => sandbox.execute('true', process.argv[1], config)
      .then(() => console.log(Object.keys(require.cache).some((it) => it.includes('command-secrets'))));
    loads({}).then(() => loads({ secrets: { A: ${JSON.stringify(good)} } }))`,
    workspace,
  );
  const { code, stdout, stderr } = await runOnHost(app, { cwd: packageRoot });
  assert.deepEqual([code, stdout], [0, 'false\ntrue\n'], stderr);
});
