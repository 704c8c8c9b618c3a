// The API suite with the addon and the helper under ASan and UBSan, and its threaded parts under TSan.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { after, test } from 'node:test';
import { fromRoot, listFiles, outputOf } from '../../config/build/shared.mjs';
import { stageVariant } from '../faults/support/variant.mjs';

const SUPPORT = fromRoot('test/faults/support');

const THREADED =
  /\/(ask|audit|cleanup|deny-write|execute|git|load|network-.*|read-file|sockets|spawn|workers)\./;

/** In /tmp, where the helper may write from inside a sandbox. */
const reports = fs.mkdtempSync('/tmp/qiming-reports-');
after(() => fs.rmSync(reports, { recursive: true }));

/**
 * A sanitizer changes the host's memory and the names in /tmp. rustc cannot run under one, and the
 * last two tests pass its LD_PRELOAD on to curl, or start the package without it.
 */
const DISTURBED =
  /300 MB of output|\/tmp is private, and python works|cargo builds|no result, log or checkpoint|the report tells what broke/;

function runUnder(name, kinds, files, before = []) {
  const folder = stageVariant(name, {
    flags: [`-fsanitize=${kinds}`, '-fno-omit-frame-pointer'],
    linking: [`-DREPORTS="${reports}/${name}"`, `${SUPPORT}/sanitizer_options.c`],
  });
  for (const part of ['docs', 'native', 'lib', 'renderer-api', 'test'])
    fs.cpSync(fromRoot(part), `${folder}/${part}`, { recursive: true });
  const env = {
    ...process.env,
    NODE_TEST_CONTEXT: undefined,
    // Some tools do not start under a sanitizer, so their tests may be skipped here.
    CI: undefined,
    // The runtime starts before the addon is there to ask for options.
    ASAN_OPTIONS: `log_path=${reports}/asan:log_exe_name=1:detect_leaks=0`,
    UBSAN_OPTIONS: `log_path=${reports}/ubsan`,
    TSAN_OPTIONS: `log_path=${reports}/tsan:ignore_noninstrumented_modules=1:suppressions=${SUPPORT}/races.txt`,
  };
  const runtime = outputOf('gcc', [`-print-file-name=lib${name}.so`]);
  const [program, ...args] = [
    ...[
      ...before,
      'env',
      `LD_PRELOAD=${runtime}`,
      process.execPath,
      '--test',
      '--test-reporter=tap',
    ],
    ...[`--test-concurrency=${before.length > 0 ? 1 : 2}`, ...files],
  ];
  const options = { cwd: folder, env, encoding: 'utf8', maxBuffer: 1 << 28 };
  const { stdout } = spawnSync(program, args, options);
  const found = fs
    .readdirSync(reports)
    .map((file) => `${file}: ${fs.readFileSync(`${reports}/${file}`)}`);
  for (const file of fs.readdirSync(reports)) fs.rmSync(`${reports}/${file}`);
  const failed = (stdout.match(/^ *not ok .*/gm) ?? []).filter((line) => !DISTURBED.test(line));
  assert.deepEqual({ found, failed }, { found: [], failed: [] });
  return Number(/^# pass (\d+)/m.exec(stdout)[1]);
}

// One file runs programs with a sanitizer of their own, which cannot start under another.
const suite = listFiles('test/api', /(?<!sanitizers)\.test\.mjs$/);

test('the API suite under ASan and UBSan', () => {
  assert.ok(runUnder('asan', 'address,undefined', suite) > 400);
});

test('its threaded parts under TSan', () => {
  // The shell that makes the private network cannot run under TSan, so it comes first.
  const network = [fromRoot('test/api/support/network/enter.sh')];
  assert.ok(
    runUnder(
      'tsan',
      'thread',
      suite.filter((file) => THREADED.test(file)),
      network,
    ) > 80,
  );
});
