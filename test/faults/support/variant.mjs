// The package, built another way for Linux.
import fs from 'node:fs';
import path from 'node:path';
import { fromRoot } from '../../../config/build/shared.mjs';
import { stageFor } from '../../platform/support/other-systems.mjs';

/** Returns the folder of a copy whose C is compiled with `flags`, and linked with `linking`. */
export function stageVariant(name, { flags, linking = [], helper = [] }) {
  const folder = stageFor(name, {
    system: 'linux',
    cc: ['gcc'],
    cxx: ['g++'],
    flags: ['-D_GNU_SOURCE', '-DQS_ARENA_BLOCK=0', '-g', '-fPIC', '-fvisibility=hidden', ...flags],
    addon: () => ['-shared', ...flags, ...linking, '-lstdc++', '-lm', '-Wl,-z,nodelete'],
    helper: [...flags, ...linking, ...helper, '-lm'],
  });
  // The copy has only a few of the dependencies.
  const modules = path.join(folder, 'node_modules');
  fs.rmSync(modules, { recursive: true, force: true });
  fs.symlinkSync(fromRoot('node_modules'), modules);
  return folder;
}
