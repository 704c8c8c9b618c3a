/** The packages that the portable back end runs on. They are large, so an app adds them itself. */
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { readPackageJson, requireAtRunTime } from '../../base/package-files.js';
import type { StatusNote } from '../../base/settings-types.js';
import { defaultSettingsFolders } from '../../settings/location.js';

/** The folder of each. */
export type Runtime = Record<'just-bash' | 'isomorphic-git', string>;

/** Exact, since the isolation depends on what is inside them. */
const VERSIONS = (readPackageJson('package.json') as { peerDependencies: Runtime })
  .peerDependencies;

export const RUNTIME_PACKAGES = Object.entries(VERSIONS).map(([name, it]) => `${name}@${it}`);

/** Where `exec-in-sandbox install-runtime` puts them. No command can write there. */
export const runtimeFolder = () => path.join(defaultSettingsFolders().at(-1) as string, 'runtime');

function findPackage(name: keyof Runtime): string | undefined {
  const near = requireAtRunTime.resolve.paths(name) ?? [];
  return [...near, path.join(runtimeFolder(), 'node_modules')]
    .map((folder) => path.join(folder, name))
    .find((folder) => {
      const file = path.join(folder, 'package.json');
      return existsSync(file) && JSON.parse(readFileSync(file, 'utf8')).version === VERSIONS[name];
    });
}

export function findRuntime(): Runtime | StatusNote {
  const [shell, git] = [findPackage('just-bash'), findPackage('isomorphic-git')];
  if (shell && git) return { 'just-bash': shell, 'isomorphic-git': git };
  return {
    problem: 'The portable back end is not installed.',
    fix: `Run "exec-in-sandbox install-runtime", or add it to the app: npm install ${RUNTIME_PACKAGES.join(' ')}`,
  };
}

export function loadFrom<Module>(runtime: Runtime, name: keyof Runtime): Module {
  return createRequire(path.join(runtime[name], 'package.json'))(name);
}
