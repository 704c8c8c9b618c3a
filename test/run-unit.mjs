// Builds and runs the cmocka programs: all of test/unit/*_test.c, or those named as arguments.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { attempt, fail, fromRoot, listFiles, werror } from '../config/build/shared.mjs';
import { sources } from '../config/build/sources.mjs';

const known = listFiles('test/unit', /_test\.c$/).map((file) => path.basename(file, '_test.c'));
const named = process.argv.slice(2).map((name) => path.basename(name).replace(/_test(\.c)?$/, ''));
for (const name of named) {
  if (!known.includes(name)) fail(`No unit test "${name}". There are: ${known.join(', ')}.`);
}
const programs = (named.length > 0 ? named : known).map((name) => `build/unit/${name}_test`);
if (programs.length === 0) fail('test/unit holds no *_test.c.');

const linked = [
  ...listFiles('test/unit', /(?<!_test)\.c$/),
  ...sources.common,
  ...sources.addon.filter((file) => /^native\/(os|net|store)\//.test(file)),
  'native/helper/darwin/denials.c',
  'native/run/capture.c',
  'deps/cjson/cJSON.c',
];
const make = [
  'make',
  '--silent',
  '--file=config/build/unit.mk',
  `--jobs=${os.availableParallelism()}`,
  `SOURCES=${linked.join(' ')}`,
  `TOLERANT=${named.length > 0 ? '-' : ''}`,
  `WERROR=${werror ? '-Werror' : ''}`,
];

// Runs that overlap, such as an editor's and a terminal's, share the objects.
fs.mkdirSync(fromRoot('build/unit'), { recursive: true });
if (!attempt('flock', ['build/unit', ...make, ...programs])) fail('The unit tests did not build.');

const env = { UBSAN_OPTIONS: 'print_stacktrace=1', ...process.env };
const failed = programs.filter(
  (program) => !attempt(fromRoot(program), [], { env, stdio: 'inherit', timeout: 120_000 }),
);
if (failed.length > 0) fail(`Failed: ${failed.join(', ')}`);
