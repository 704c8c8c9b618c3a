// Rewrites the sources in the project's style.
import { run, tool } from './shared.mjs';
import { allNativeFiles } from './sources.mjs';

run('clang-format', ['-i', ...allNativeFiles()]);
run(tool('biome'), ['check', '--write']);
