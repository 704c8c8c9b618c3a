import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { js, needs, setUpAnywhere, status, UNDER_WINE } from './support/any-system.mjs';
import { exists, failureOf, home, read, windows, writeFiles } from './support/fixture.mjs';

async function serve(t) {
  const server = http.createServer((_, response) => response.end('x'.repeat(300_000)));
  t.after(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

/** Prints the size of the page at a port of the host's, through the proxy if there is one. */
const FETCH = `
  const target = '127.0.0.1:' + process.argv[1];
  const proxy = process.env.HTTP_PROXY && new URL(process.env.HTTP_PROXY);
  const login = proxy && 'Basic ' + btoa(proxy.username + ':' + proxy.password);
  const way = proxy
    ? { port: proxy.port, path: 'http://' + target + '/', headers: { host: target, 'proxy-authorization': login } }
    : { port: process.argv[1] };
  require('http').get({ host: '127.0.0.1', agent: false, ...way }, async (response) => {
    const body = await require('stream/consumers').text(response);
    if (response.statusCode === 200) console.log(body.length); else process.exit(1);
  });`;

test('a write outside allowWrite is refused', needs('files'), async (t) => {
  const { writes, outside } = setUpAnywhere(t);
  const file = path.join(outside, 'new');
  assert.ok(!(await writes(file)) && !exists(file));
  assert.ok(await writes('inside'));
  assert.ok(await writes(file, { allowWrite: ['.', outside] }));
  assert.ok(!(await writes(file)), "an earlier command's rules last");
});

test('~/.ssh cannot be read, even inside an allowed folder', needs('files'), async (t) => {
  const { reads } = setUpAnywhere(t);
  writeFiles(home, { '.ssh/id': 'secret', notes: 'text' });
  const [key, notes] = ['.ssh/id', 'notes'].map((name) => path.join(home, name));
  assert.ok(!(await reads(key)) && !(await reads(notes)));
  if (windows) return assert.rejects(reads(notes, { allowRead: ['.', '~'] }), /whole profile/);
  assert.ok(await reads(notes, { allowRead: ['.', '~'] }));
  assert.ok(!(await reads(key, { allowRead: ['.', '~'] })));
  assert.ok(await reads(key, { allowRead: ['.', '~'], denyRead: [] }));
});

test('the deeper rule wins', needs('files'), async (t) => {
  const { writes, workspace } = setUpAnywhere(t);
  writeFiles(workspace, { 'closed/a': '', 'closed/open/a': '' });
  const rules = { denyWrite: ['./closed'], allowWrite: ['.', 'closed/open'] };
  assert.ok(!(await writes('closed/a', rules)));
  assert.ok(await writes('closed/open/a', rules));
});

test("a pattern holds, as do git's hooks", needs('patterns'), async (t) => {
  const { writes, succeeds, workspace } = setUpAnywhere(t);
  writeFiles(workspace, { 'sub/a.pem': 'old', '.git/hooks/pre-commit': 'old', '.git/HEAD': '' });
  for (const file of ['sub/a.pem', '.git/hooks/pre-commit']) {
    // For hook managers, a write to a hook that exists may be discarded instead of failing.
    assert.ok(!(await writes(file)) || file.startsWith('.git/hooks/'), file);
    assert.ok(!(await succeeds(js("require('fs').renameSync(process.argv[1], 'moved')", file))));
    assert.equal(read(workspace, file), 'old');
    assert.ok(await writes(file, { denyWrite: [], allowGitConfig: true }), file);
  }
});

test(
  'a pattern holds for a new file, or the result says that it may not',
  needs('patterns'),
  async (t) => {
    const { run, workspace } = setUpAnywhere(t);
    const { unenforced } = await run(js("require('fs').writeFileSync('new.key', '')"));
    assert.equal(exists(workspace, 'new.key'), status.type === 'restricted-token');
    assert.equal(unenforced.includes('patterns'), status.enforcement.patterns === 'partial');
  },
);

test('with the network off, the host is out of reach', needs('network'), async (t) => {
  const { run } = setUpAnywhere(t);
  const port = await serve(t);
  const attempt = await run(js(FETCH, `${port}`), { timeout: 5 }).catch((error) => error.result);
  assert.equal(attempt.stdout, '');
});

test('the gateway lets through what is listed, and reports the rest', async (t) => {
  const { run } = setUpAnywhere(t);
  const [listed, other] = [await serve(t), await serve(t)];
  const rules = { networkEnabled: true, allowedDomains: [`127.0.0.1:${listed}`] };
  assert.equal((await run(js(FETCH, `${listed}`), rules)).stdout, '300000\n');
  const refused = await run(js(FETCH, `${other}`), rules);
  assert.equal(refused.stdout, '');
  assert.match(refused.violations[0].target, new RegExp(`:${other}$`));
});

test("exposePort opens a session's server on the host", async (t) => {
  const { spawn, sandbox } = setUpAnywhere(t);
  const server = spawn(
    js(`const server = require('http').createServer((_, response) => response.end('hello'));
        server.listen(0, '127.0.0.1', () => console.log(server.address().port))`),
    { sessionId: 's' },
  );
  const port = Number(await once(server.stdout, 'data'));
  const url = await sandbox.exposePort('s', port);
  assert.equal(await sandbox.exposePort('s', port), url);
  const pages = await Promise.all(
    [1, 2, 3].map(async () => text((await once(http.get(url), 'response'))[0])),
  );
  assert.deepEqual(pages, ['hello', 'hello', 'hello']);
});

test('readFile and writeFile follow the rules', async (t) => {
  const { sandbox, workspace, outside } = setUpAnywhere(t);
  await sandbox.openSession('s', { workspace });
  // Past Windows' 260 characters, but for Wine, which cannot tell where such a file is.
  const long = `${'folder-with-a-long-name/'.repeat(UNDER_WINE ? 2 : 14)}文件.txt`;
  for (const content of ['first', '第二']) {
    await sandbox.writeFile('s', long, content);
    assert.equal(await sandbox.readFile('s', long), content);
  }
  assert.deepEqual(fs.readdirSync(path.dirname(path.join(workspace, long))), ['文件.txt']);
  const refusals = [
    () => sandbox.writeFile('s', 'new/.env', ''),
    () => sandbox.writeFile('s', '.git/hooks/pre-commit', ''),
    () => sandbox.writeFile('s', path.join(outside, 'new'), ''),
    () => sandbox.readFile('s', path.join(outside, 'note')),
  ];
  for (const call of refusals) assert.equal((await failureOf(call())).code, 'PERMISSION_DENIED');
  assert.deepEqual(fs.readdirSync(workspace), ['folder-with-a-long-name']);
  assert.equal((await failureOf(sandbox.readFile('s', 'missing'))).cause.code, 'ENOENT');
});

test('sshAgent is refused outside Linux, with the way out', async (t) => {
  const { run } = setUpAnywhere(t);
  const ending = await run(js(''), { sshAgent: true }).catch((error) => error);
  if (process.platform === 'linux' && !process.env.QIMING_TEST_WITHOUT_SEATBELT)
    assert.equal(ending.exitCode, 0, ending.message);
  else assert.match(`${ending.code} ${ending.message}`, /^SANDBOX_UNAVAILABLE .*HTTPS remote/);
});
