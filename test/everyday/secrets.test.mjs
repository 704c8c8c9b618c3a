// Real clients log in with a secret, to servers that refuse a request without its value.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { writeFiles } from './support/files.mjs';
import { job, SECRET } from './support/user.mjs';

/** The type of sandbox makes no difference to a client. */
const clientJob = (name, tools, work) => job(name, tools, work, ['bubblewrap']);

/** Runs `command` with the secret, having shown that its stand-in alone is refused. */
async function logIn(user, registry, command) {
  const online = { networkEnabled: true, allowedDomains: [registry.host] };
  const secrets = { TOKEN: { value: SECRET, hosts: [registry.host] } };
  const env = { TOKEN: (await user.inside('echo $TOKEN', { secrets })).trim() };
  const { exitCode, stderr } = await user.tryInside(command, { ...online, env });
  assert(exitCode !== 0 && registry.refused.length > 0, stderr);
  return user.inside(command, { ...online, secrets });
}

/** Answers as `git http-backend` does, for the repositories in `root`. */
const gitServer = (root) => async (request, response) => {
  const { pathname, search } = new URL(request.url, 'https://any.test');
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: '1',
    GIT_PROTOCOL: request.headers['git-protocol'],
    REMOTE_USER: 'li',
    REQUEST_METHOD: request.method,
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers['content-type'],
  };
  const git = spawn('git', ['http-backend'], { env });
  request.pipe(git.stdin.on('error', () => {}));
  const [reply] = await Promise.all([buffer(git.stdout), once(git, 'close')]);
  const end = reply.indexOf('\r\n\r\n');
  const headers = reply.toString('latin1', 0, end).split('\r\n');
  response
    .writeHead(
      200,
      headers.map((line) => line.split(': ')),
    )
    .end(reply.subarray(end + 4));
};

clientJob('git clones and pushes over HTTPS', ['git'], async (user) => {
  const root = fs.mkdtempSync(path.join(user.home, '../git-'));
  await user.outside(`git init -q --bare ${root}/app.git; git clone -q ${root}/app.git ${root}/seed
    cd ${root}/seed; echo first > note; git add .; git commit -qm first; git push -q`);
  const server = await user.privateRegistry(gitServer(root));
  // Past a megabyte, git sends its pack in chunks.
  const script = `git clone -q "https://li:$TOKEN@${server.host}/app.git"; cd app; cat note
    head -c 3000000 /dev/urandom > large; git add .; git commit -qm second; git push -q`;
  assert.equal(await logIn(user, server, script), 'first\n');
  assert.equal(await user.outside(`git -C ${root}/app.git log --format=%s`), 'second\nfirst\n');
  assert.equal(await user.outside(`grep -rl ${SECRET} . || true`), '');
});

for (const [tool, place] of [
  ['npm', 'project'],
  ['npm', 'home'],
  ['pnpm 10', 'home'],
]) {
  clientJob(
    `${tool} installs with a token that the ${place}'s .npmrc names`,
    [tool],
    async (user) => {
      const registry = await user.privateRegistry();
      registry.add.npm('first');
      writeFiles(user.project, { 'package.json': { name: 'app' } });
      writeFiles(user[place], {
        '.npmrc': `registry=${registry.url}/npm/\r\naudit=false\r\nfetch-retries=0\r\n//${registry.host}/npm/:_authToken = "\${TOKEN}"\r\n`,
      });
      if (place === 'home')
        fs.appendFileSync(`${user.home}/.npmrc`, `//other.test/:_authToken=\${NOT_GIVEN}\n`);
      const program = tool.split(' ')[0];
      await logIn(user, registry, `${program} add first`);
      assert.equal(await user.outside('node_modules/.bin/first'), 'first\n');
      if (place === 'home') await user.inside(`${program} ls`);
    },
  );
}

for (const [tool, install] of [
  ['pip', 'pip install -q --no-input --root-user-action ignore --target lib'],
  ['uv', 'uv pip install -q --target lib'],
]) {
  clientJob(`${tool} installs from a private index`, [tool], async (user) => {
    const registry = await user.privateRegistry();
    registry.add.python('first');
    await logIn(user, registry, `${install} -i "https://li:$TOKEN@${registry.host}/pypi" first`);
    assert.equal(await user.outside('PYTHONPATH=lib lib/bin/first'), 'first\n');
  });
}

clientJob("Python's own client sends the token", ['pip'], async (user) => {
  const server = await user.privateRegistry((_, response) => response.end('welcome'));
  writeFiles(user.project, {
    'get.py': `import os, urllib.request as web
headers = {'Authorization': 'Bearer ' + os.environ['TOKEN']}
print(web.urlopen(web.Request('${server.url}', headers=headers)).read().decode())`,
  });
  assert.equal(await logIn(user, server, 'python get.py'), 'welcome\n');
});

clientJob('Go downloads a module from a private proxy', ['go'], async (user) => {
  const registry = await user.privateRegistry();
  registry.add.go('first');
  writeFiles(user.project, { 'go.mod': 'module example.test/app\ngo 1.21\n' });
  const proxy = `GOSUMDB=off GOPROXY="https://li:$TOKEN@${registry.host}/go"`;
  await logIn(user, registry, `${proxy} go get example.test/first@v1.0.0`);
  assert.match(await user.outside('cat go.sum'), /example.test\/first v1.0.0 h1:/);
});
