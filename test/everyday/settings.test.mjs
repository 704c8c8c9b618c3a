// What the user set for a tool holds inside, and no credential comes with it.
import assert from 'node:assert/strict';
import { writeFiles } from './support/files.mjs';
import { job, SECRET } from './support/user.mjs';

const APP = { name: 'app', version: '1.0.0', license: 'MIT' };
const WITH_SCRIPT = {
  ...APP,
  dependencies: { first: '1.0.0' },
  scripts: { postinstall: 'touch ran' },
};

const npmrc = ({ host, url }) =>
  `; ${SECRET}\r\nregistry = ${url}/npm/\r\n//${host}/npm/:_authToken=${SECRET}\r\n` +
  'ignore-scripts=true\r\naudit=false\r\nupdate-notifier=false\r\n';

/** Each installs "first" from the mirror that its files name. */
const CASES = [
  ...['npm', 'pnpm 10'].map((tool) => ({
    tool,
    files: (registry) => ({ '.npmrc': npmrc(registry) }),
    install: `${tool.split(' ')[0]} install`,
  })),
  {
    tool: 'pnpm 12',
    files: (registry) => ({
      '.npmrc': npmrc(registry),
      '.config/pnpm/config.yaml': `# ${SECRET}\nignoreScripts: true\nupdateNotifier: false\n`,
    }),
    install: 'pnpm install',
  },
  {
    tool: 'yarn 1',
    files: ({ host, url }) => ({
      '.yarnrc': `registry "${url}/npm/"\nignore-scripts true\ndisable-self-update-check true\n"//${host}/npm/:_authToken" "${SECRET}"\n`,
    }),
    // It warns that it ignored scripts.
    install: 'yarn install --silent 2>&1 | sed "/Ignored scripts/d"; test -e node_modules/first',
  },
  {
    tool: 'yarn 4',
    files: ({ host, url }) => ({
      '.yarnrc.yml': `enableTelemetry: false\nnpmRegistryServer: "${url}/npm"\nunsafeHttpWhitelist:\n  - 127.0.0.1\nenableScripts: true\ndefaultSemverRangePrefix: "~"\nnpmRegistries:\n  //${host}/npm:\n    npmAlwaysAuth: true\n    npmAuthToken: ${SECRET}\n`,
    }),
    manifest: APP,
    install: 'yarn add first; grep -F "~1.0.0" package.json',
  },
  {
    tool: 'bun',
    files: ({ url }) => ({
      '.bunfig.toml': `[install]\nregistry = { url = "${url}/npm/", token = "${SECRET}" }\nignoreScripts = true\n`,
    }),
    install: 'bun install',
  },
  {
    tool: 'pip',
    files: ({ host }) => ({
      '.config/pip/pip.conf': `[global]\nindex-url = http://li:${SECRET}@${host}/pypi\n[download]\ndest = wheels\n`,
    }),
    install: 'pip download first; ls wheels/first-*',
  },
  {
    tool: 'uv',
    files: ({ host }) => ({
      '.config/uv/uv.toml': `[[index]]\nurl = "http://li:${SECRET}@${host}/pypi"\ndefault = true\n[pip]\ntarget = "packages"\n`,
    }),
    install: 'uv pip install first; ls packages/first.py',
  },
  {
    tool: 'cargo',
    files: ({ url }) => ({
      '.cargo/config.toml': `[source]\ncrates-io.replace-with = "own"\n[registries]\nown = { index = "sparse+${url}/cargo/", token = "${SECRET}" }\n[alias]\nget = ["add", "first"]\n[env]\nAPI_KEY = "${SECRET}"\n`,
    }),
    install: 'cargo init --vcs none --name app; cargo get; cargo fetch',
  },
  {
    tool: 'go',
    files: ({ host }) => ({
      '.config/go/env': `GOPROXY=http://li:${SECRET}@${host}/go\nGONOSUMDB=*.test\n`,
    }),
    install: 'go mod init app; go get example.test/first@v1.0.0',
  },
];

for (const { tool, files, manifest = WITH_SCRIPT, install } of CASES) {
  job(`the settings of ${tool} hold, without their credentials`, [tool], async (user) => {
    const { registry } = user;
    for (const kind of ['npm', 'python', 'crate', 'go']) registry.add[kind]('first');
    writeFiles(user.home, files(registry));
    writeFiles(user.project, { 'package.json': manifest });
    await user.inside(`${install}; test ! -e ran`, user.online);
    assert(registry.requests.some(({ name }) => name.includes('first')));
    assert.deepEqual(
      registry.requests.filter(({ authorization }) => authorization),
      [],
    );
    await user.assertSecretIsHidden();
  });
}

job('npm runs scripts and checks peers unless the user said not to', ['npm'], async (user) => {
  const { home, registry } = user;
  registry.add.npm('first');
  registry.add.npm('second', { peerDependencies: { first: '2' } });
  writeFiles(user.project, { 'package.json': WITH_SCRIPT });
  const base = `registry=${registry.url}/npm/\naudit=false\n`;
  writeFiles(home, { '.npmrc': base });
  await user.inside('npm install; rm ran', user.online);
  assert.match((await user.tryInside('npm install second', user.online)).stderr, /ERESOLVE/);
  writeFiles(home, { '.npmrc': `${base}legacy-peer-deps=true\nignore-scripts=true\n` });
  await user.inside('npm install second; npm install; test ! -e ran', user.online);
});

job("the user's global git hooks judge a commit", ['git'], async (user) => {
  writeFiles(user.home, {
    '.githooks/commit-msg': '#!/bin/sh\ngrep -q ^fix "$1" || { echo bad subject; exit 1; }\n',
  });
  await user.outside("git config --global core.hooksPath '~/.githooks'; git init -q");
  assert.match((await user.tryInside('git commit --allow-empty -m other')).stderr, /bad subject/);
  await user.inside('git commit --allow-empty -m fix');
  assert.equal(await user.outside('git log --format=%s'), 'fix\n');
});

job('a global git hook that links into the dotfiles judges a commit', ['git'], async (user) => {
  writeFiles(user.home, {
    'dotfiles/check': '#!/bin/sh\ngrep -q ^fix "$1" || { echo bad subject; exit 1; }\n',
    'dotfiles/token': SECRET,
  });
  await user.outside(`mkdir ~/.githooks; ln -s ../dotfiles/check ~/.githooks/commit-msg
    git config --global core.hooksPath '~/.githooks'; git init -q`);
  assert.match((await user.tryInside('git commit --allow-empty -m other')).stderr, /bad subject/);
  await user.inside('git commit --allow-empty -m fix');
  await user.assertSecretIsHidden();
});

job("git uses the user's templates and lists", ['git'], async (user) => {
  writeFiles(user.home, {
    '.gitmessage': 'fix: WHAT\n',
    '.ignored-revisions': '',
    '.template/info/exclude': 'notes\n',
  });
  await user.outside(`git init -q; git config --global commit.template '~/.gitmessage'
    git config --global blame.ignoreRevsFile '~/.ignored-revisions'
    git config --global init.templateDir '~/.template'`);
  await user.inside('echo > a; git add a; GIT_EDITOR="sed -i s/WHAT/a/" git commit; git blame a');
  assert.equal(await user.outside('git log --format=%s'), 'fix: a\n');
  await user.inside('git init one; grep notes one/.git/info/exclude');

  const opened = { allowWrite: ['.', `${user.home}/.template`] };
  const planted = await user.tryInside('mkdir ~/.template/hooks', opened);
  assert.equal(planted.violations[0].reason.kind, 'git-config');

  writeFiles(user.home, { '.template/hooks/pre-push': '#!/bin/sh\n' });
  const cloned = await user.tryInside('git clone . two; test ! -e two/.git/hooks/pre-push');
  assert.equal(cloned.exitCode, 0, cloned.stderr);
});
