// pip, uv and pre-commit, which the user has already used outside.
import assert from 'node:assert/strict';
import { writeFiles } from './support/files.mjs';
import { job } from './support/user.mjs';

/** Returns the URL of the wheel of "first". */
function livedIn({ home, registry }) {
  const index = `${registry.url}/pypi`;
  writeFiles(home, {
    // pip caches plain HTTP only from a host that it trusts.
    '.config/pip/pip.conf': `[global]\nindex-url = ${index}\ntrusted-host = ${registry.host}\nroot-user-action = ignore\ndisable-pip-version-check = true\n`,
    '.config/uv/uv.toml': `python-downloads = "never"\n[[index]]\nurl = "${index}"\ndefault = true\n`,
  });
  registry.add.python('second');
  return registry.add.python('first');
}

job("pip fills the user's venv from the user's cache", ['pip'], async (user) => {
  const wheel = livedIn(user);
  await user.outside(`python -m venv --without-pip .venv; pip download -d ~/wheels ${wheel}`);
  user.registry.stop();
  await user.inside(`pip --python .venv install ${wheel}`);
  assert.equal(await user.outside('.venv/bin/first'), 'first\n');
});

job('pip installs a program for later commands', ['pip'], async (user) => {
  livedIn(user);
  await user.inside('pip install --user first', user.online);
  assert.equal(await user.inside('first'), 'first\n');
});

job("uv syncs from the user's cache, and the user goes on in that venv", ['uv'], async (user) => {
  livedIn(user);
  writeFiles(user.project, {
    'pyproject.toml':
      '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["first"]\n',
  });
  await user.outside('uv sync; uvx second');
  user.registry.stop();
  assert.equal(await user.inside('uv run --offline first'), 'first\n');
  assert.equal(await user.inside('rm -r .venv; uv sync --offline; .venv/bin/first'), 'first\n');
  assert.equal(await user.inside('uvx --offline second'), 'second\n');
  assert.equal(
    await user.outside('uv add --offline second; .venv/bin/first; .venv/bin/second'),
    'first\nsecond\n',
  );
});

job('uv installs a tool for later commands', ['uv'], async (user) => {
  livedIn(user);
  await user.outside('uv tool install second');
  await user.inside('uv tool install first', user.online);
  assert.equal(await user.inside('first'), 'first\n');
  assert.equal(await user.outside('~/.local/bin/second'), 'second\n');
});

job(
  'a commit runs the pre-commit hooks that the user downloaded',
  ['pre-commit', 'git'],
  async (user) => {
    writeFiles(user.home, {
      'hooks/.pre-commit-hooks.yaml':
        '- {id: check, name: check, entry: check, language: script}\n',
      'hooks/check': '#!/bin/sh\n! grep -H forbidden "$@"\n',
    });
    const revision = await user.outside(
      'cd ~/hooks; git init -q; git add .; git commit -qm one; git rev-parse HEAD',
    );
    writeFiles(user.project, {
      '.pre-commit-config.yaml': `repos:\n- repo: ${user.home}/hooks\n  rev: "${revision.trim()}"\n  hooks: [{id: check}]\n`,
    });
    await user.outside(
      'git init -q; pre-commit install; git add .; git commit -m one; rm -rf ~/hooks',
    );
    await user.inside('echo fine > a; git add a; git commit -m two');
    const refused = await user.tryInside('echo forbidden > a; git commit -am three');
    assert.match(refused.stderr, /a:forbidden/);
    assert.equal(
      await user.outside('echo better > a; git commit -qam four; git log --format=%s'),
      'four\ntwo\none\n',
    );
  },
);

job('Python imports from a read-only folder without a violation', ['pip'], async (user) => {
  writeFiles(user.home, { 'lib/a.py': '', 'lib/b/__init__.py': '', 'lib/b/__pycache__/old': '' });
  const config = { allowRead: ['.', `${user.home}/lib`] };
  await user.inside('PYTHONPATH=~/lib python -c "import a, b"', config);
  const { violations } = await user.tryInside('touch ~/lib/b/__pycache__/other', config);
  assert.equal(violations.length, 1);
  await user.inside('touch own.py; python -c "import own"; ls __pycache__/own.*.pyc');
});

job("Python's web server listens on every address, and answers", ['pip'], async (user) => {
  writeFiles(user.project, {
    'serve.py': `import http.server, socket, threading, urllib.request
family, _, _, _, address = socket.getaddrinfo(None, 0, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)[0]
http.server.HTTPServer.address_family = family
server = http.server.HTTPServer(address, http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
for host in 'localhost', '127.0.0.1':
    print(urllib.request.urlopen(f'http://{host}:{server.server_port}').status)`,
  });
  assert.equal(await user.inside('python serve.py'), '200\n200\n');
});
