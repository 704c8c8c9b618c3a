// Builds and runs the libFuzzer targets of test/fuzz: `run-fuzz.mjs [SECONDS] [NAME...]`.
// Without SECONDS each makes a few seconds' worth of tries from a fixed seed.
import fs from 'node:fs';
import path from 'node:path';
import { attempt, fail, fromRoot, listFiles, run } from '../config/build/shared.mjs';
import { sources } from '../config/build/sources.mjs';
import { nodeHeaders } from '../config/build/toolchain.mjs';

const OWN_SOURCES = {
  checkpoint: ['native/undo/reader.c'],
  messages: ['native/run/outcome.c', 'native/run/json_writer.c'],
};

const args = process.argv.slice(2);
const seconds = args.find((arg) => /^\d+$/.test(arg));
const named = args.filter((arg) => arg !== seconds);
const known = listFiles('test/fuzz', /\.c$/).map((file) => path.basename(file, '.c'));

const out = fromRoot('build/fuzz');
fs.rmSync(out, { recursive: true, force: true });
fs.mkdirSync(out, { recursive: true });
const flags = [
  '-std=c11',
  '-D_GNU_SOURCE',
  '-DQS_ARENA_BLOCK=0',
  '-g',
  '-O1',
  '-fno-sanitize-recover=all',
];
flags.push(
  '-fsanitize=fuzzer,address,undefined',
  // An empty array is NULL here, and clang calls adding its count of 0 to that an overflow.
  '-fno-sanitize=pointer-overflow',
  `-I${fromRoot('native')}`,
  `-I${fromRoot('deps/cjson')}`,
  `-I${nodeHeaders()}`,
);
const tested = [
  ...sources.common.filter((file) => !/\/(os|guard|undo)\//.test(file)),
  'deps/cjson/cJSON.c',
  'test/unit/made_up.c',
];
run('clang', [...flags, '-w', '-c', ...tested.map((file) => fromRoot(file))], { cwd: out });
const objects = listFiles('build/fuzz', /\.o$/);

const length = seconds
  ? [`-max_total_time=${seconds}`]
  : ['-seed=1', '-runs=200000', '-max_total_time=3'];
const options = [
  ...length,
  '-dict=test/fuzz/words.dict',
  '-verbosity=0',
  '-print_funcs=0',
  '-timeout=10',
  `-artifact_prefix=${out}/`,
];
const failed = (named.length > 0 ? named : known).filter((name) => {
  console.log(`Fuzzing ${name}`);
  run('clang', [
    ...flags,
    `test/fuzz/${name}.c`,
    ...(OWN_SOURCES[name] ?? []),
    ...objects,
    '-lm',
    '-o',
    `${out}/${name}`,
  ]);
  return !attempt(`${out}/${name}`, options);
});
if (failed.length > 0) fail(`Failed: ${failed.join(', ')}. The inputs are in build/fuzz.`);
