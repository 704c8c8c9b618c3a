// Hook managers and git-lfs, which write where the sandbox lets no command write.
import assert from 'node:assert/strict';
import path from 'node:path';
import { digests, writeFiles } from './support/files.mjs';
import { TOOLS } from './support/tools.mjs';
import { job } from './support/user.mjs';

const CHECK = 'touch checked';

const MANAGERS = [
  {
    tool: 'husky 8',
    prepare: 'husky install',
    files: { '.husky/pre-commit': `#!/bin/sh\n. "$(dirname "$0")/_/husky.sh"\n${CHECK}\n` },
  },
  { tool: 'husky 9', prepare: 'husky', files: { '.husky/pre-commit': `${CHECK}\n` } },
  {
    tool: 'lefthook',
    prepare: 'lefthook install',
    files: { 'lefthook.yml': `pre-commit:\n  commands:\n    check:\n      run: ${CHECK}\n` },
    binary: `${TOOLS.lefthook}-linux-${process.arch}`,
  },
];

async function newProject({ home, project, registry, outside }, { tool, prepare, files, binary }) {
  registry.add.npmFolder(TOOLS[tool]);
  if (binary) registry.add.npmFolder(binary);
  writeFiles(home, {
    '.npmrc': `registry=${registry.url}/npm/\naudit=false\nupdate-notifier=false\n`,
  });
  const name = tool.split(' ')[0];
  const manifest = {
    name: 'app',
    scripts: { prepare },
    devDependencies: { [name]: '*' },
    allowScripts: { [name]: true },
  };
  writeFiles(project, {
    ...files,
    'package.json': manifest,
    '.gitignore': 'node_modules\nchecked\n',
  });
  await outside('git init -q');
}

/** All that decides which hooks git runs. */
function hooksOf(project) {
  const all = Object.entries(
    digests(project, (folder) => path.basename(folder) === 'node_modules'),
  );
  return all.filter(([file]) => /\/(\.husky\/|\.git\/hooks\/|\.git\/config$)/.test(file));
}

for (const manager of MANAGERS) {
  const tools = [manager.tool, 'npm', 'git'];

  job(
    `npm install leaves the hooks of ${manager.tool} as they were, and they run`,
    tools,
    async (user) => {
      await newProject(user, manager);
      await user.outside('npm install');
      user.registry.stop();
      const before = hooksOf(user.project);
      await user.inside('npm install --offline');
      assert.deepEqual(hooksOf(user.project), before);
      await user.inside('git add .; git commit -m one; rm checked');
      await user.outside('echo > a; git add a; git commit -m two; rm checked');
    },
  );

  job(
    `${manager.tool} installs no hook for the first time, and the result says so`,
    tools,
    async (user) => {
      await newProject(user, manager);
      await user.outside('npm install --ignore-scripts');
      const commit = 'echo >> a; git add .; git commit -m one; test -e checked';
      const { violations, hints = [] } = await user.tryInside('npm install --offline');
      assert.match(JSON.stringify([violations, hints]), /allowGitConfig/);
      await user.outside(`git add .; git commit -m none; test ! -e checked`);
      await user.inside('npm install --offline', { allowGitConfig: true });
      await user.outside(commit);
    },
  );
}

job('a push from a fresh clone carries its git-lfs content', ['git-lfs', 'git'], async (user) => {
  const remote = `file://${user.project}/remote.git`;
  await user.outside(`git lfs install --skip-repo; git init -q --bare remote.git
    git init -q ~/seed; cd ~/seed; git remote add origin ${remote}
    git lfs track '*.bin'; echo big > a.bin; git add .; git commit -m one; git push origin main`);
  await user.inside(`git clone ${remote} copy; cd copy; grep -x big a.bin
    echo bigger > b.bin; git add .; git commit -m two; git push`);
  assert.equal(
    await user.outside(`git clone -q ${remote} ~/colleague; cat ~/colleague/b.bin`),
    'bigger\n',
  );
});
