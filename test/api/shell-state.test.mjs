// A command writes the file that a shell's state is read from, so it may hold anything.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { cmd } from '../../dist/core/shell/cmd.js';
import { posix } from '../../dist/core/shell/posix.js';
import { powershell } from '../../dist/core/shell/powershell.js';
import { ShellState } from '../../dist/core/shell/state.js';
import { makeFolder, windows } from './support/fixture.mjs';
import { seeded } from './support/random-policies.mjs';

const mark = 'MARK';
const PIECES = [
  ...['\nexport A=', '\nexport B=', '\ndeclare -x C=', '\n_d=', '\nE=', '\nexport QIMING_SHELL_0='],
  ...["'", '"', "$'", '\\', '\\0', '\\377', '\n', '\r\n', ' ', '=', '-', '/', '%', '你好', '😀'],
  ...['$(>made)', '`>made`', '";>made;"', "';>made;'", 'a', 'a'],
];

const fileOf = (variables, functions) =>
  ['', '/', variables, '/', functions, ''].join(`\n${mark}\n`);

const take = (state, text, { dialect = posix, approved = false } = {}) =>
  state.take(text, { dialect, mark, approved, restored: state.restore() });

test('any file gives a sound state, or leaves the state as it was', () => {
  const { below, pick, some } = seeded(1);
  const section = () => some(0, 12, () => pick(PIECES)).join('');
  const outcomes = new Set();
  for (const dialect of [posix, powershell, cmd]) {
    const state = new ShellState();
    for (let round = 0; round < 2000; round++) {
      const before = state.restore();
      const text = [...some(4, 6, section), ''].join(`\n${mark}\n`);
      const outcome = take(state, text, { dialect, approved: below(4) === 0 });
      const after = state.restore();
      outcomes.add(outcome);
      if (outcome === 'not-kept') assert.deepEqual(after, before);
      assert.match(after.folder ?? '/', /^[/\\]/);
      for (const [name, variable] of after.variables) {
        assert.match(name, /^(?!QIMING_SHELL_)[A-Za-z_]\w*$/);
        assert(!variable?.value.includes('\0'));
      }
    }
  }
  assert.deepEqual([...outcomes].sort(), ['folder-gone', 'kept', 'not-kept']);
});

test('a carried value reaches sh as text', { skip: windows && 'it needs /bin/sh' }, () => {
  const { pick, some } = seeded(2);
  const cwd = makeFolder();
  for (let round = 0; round < 60; round++) {
    const value = some(1, 8, () => pick(PIECES)).join('');
    const state = new ShellState();
    take(state, fileOf(`export A='${value.replaceAll("'", "'\\''")}'`, ''));
    const restored =
      round % 2 || !posix.isInert(value) ? state.restore() : state.restoreForApproved('$A', posix);
    const { command, variables } = posix.wrap('printf %s "$A"', restored, mark);
    const env = Object.fromEntries(variables.map((it) => it.split(/=(.*)/s)));
    env.QIMING_SHELL_FILE = '/dev/null';
    assert.equal(String(execFileSync('/bin/sh', ['-c', command], { cwd, env })), value);
  }
  assert.deepEqual(fs.readdirSync(cwd), []);
});

test("an approved script's functions are added once, and the latest definition wins", () => {
  const state = new ShellState();
  take(state, fileOf('', 'g() { :; }'));
  for (const body of ['one', 'two', 'one', 'one'])
    take(state, fileOf('', `f() { ${body}; }`), { approved: true });
  assert.equal(state.restore().functions, 'g() { :; }\nf() { two; }\nf() { one; }');
});

test('in cmd and PowerShell an approved script that uses a carried variable is refused', () => {
  const state = new ShellState();
  take(state, fileOf("export OUT='build'", ''));
  for (const [dialect, uses, other] of [
    [cmd, 'rd /s %OUT%\\x', 'rd /s %TEMP%\\OUT'],
    [powershell, 'rm -r $env:OUT/x', 'rm -r $env:TEMP/$OUT'],
  ]) {
    assert.throws(() => state.restoreForApproved(uses, dialect), /it uses OUT,/);
    assert.deepEqual(state.restoreForApproved(other, dialect).mentioned, []);
  }
});
