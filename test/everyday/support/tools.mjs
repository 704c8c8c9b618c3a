// Where the real tools are. `bash .ci/tools everyday` installs all but Debian's.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

const cache = process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache');
const installed = (file) => path.join(cache, 'qiming-sandbox-tools/everyday', file);

export const TOOLS = {
  npm: path.join(path.dirname(process.execPath), 'npm'),
  'pnpm 10': installed('pnpm10/bin/pnpm'),
  'pnpm 12': installed('pnpm12/bin/pnpm'),
  'yarn 1': installed('yarn1/bin/yarn'),
  'yarn 4': installed('yarn4/bin/yarn'),
  bun: installed('bun/bin/bun'),
  pip: installed('conda/bin/pip'),
  uv: installed('conda/bin/uv'),
  'pre-commit': installed('conda/bin/pre-commit'),
  cargo: installed('conda/bin/cargo'),
  go: installed('conda/bin/go'),
  'git-lfs': installed('conda/bin/git-lfs'),
  'husky 8': installed('hooks/node_modules/husky8'),
  'husky 9': installed('hooks/node_modules/husky9'),
  lefthook: installed('hooks/node_modules/lefthook'),
  git: '/usr/bin/git',
  mvn: '/usr/bin/mvn',
};

export const isAbsent = (tool) => !fs.existsSync(TOOLS[tool]);

/** The PATH of a user who has these tools. */
export function pathWith(tools) {
  const folders = [...tools, 'npm'].map((tool) => path.dirname(TOOLS[tool]));
  const own = folders.filter((folder) => folder.endsWith('/bin') && folder !== '/usr/bin');
  return [...new Set(own), '/usr/bin', '/bin'].join(':');
}
