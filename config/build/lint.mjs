// Runs every linter, also after one has failed.
import { attempt, fail, inCi, outputOf, tool } from './shared.mjs';
import { allNativeFiles } from './sources.mjs';

/** @type {[name: string, program: string, args: string[]][]} */
const LINTERS = [
  ['Biome', tool('biome'), ['check', '--error-on-warnings']],
  ['layers', process.execPath, ['config/build/layers.mjs']],
  ['tsc (lib)', tool('tsc'), ['--noEmit']],
  ['tsc (scripts)', tool('tsc'), ['--project', 'config/build']],
  ['clang-format', 'clang-format', ['--dry-run', '--Werror', ...allNativeFiles()]],
  ['clang-tidy', process.execPath, ['config/build/tidy.mjs']],
];

if (inCi || outputOf('actionlint', ['-version'])) LINTERS.push(['actionlint', 'actionlint', []]);
else console.error('The workflow is left out: actionlint is not on PATH.');

const failed = LINTERS.filter(([, program, args]) => !attempt(program, args)).map(([name]) => name);
if (failed.length > 0) fail(`Failed: ${failed.join(', ')}. \`npm run format\` fixes the layout.`);
