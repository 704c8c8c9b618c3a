import assert from 'node:assert/strict';
import os from 'node:os';
import { test } from 'node:test';
import { needs, onHost, PYTHON } from './support/files.mjs';
import { setUp, writeFiles } from './support/fixture.mjs';

// The scratch HOME holds no toolchain for rustup's proxies.
const rustup = `RUSTUP_HOME="\${RUSTUP_HOME:-${os.userInfo().homedir}/.rustup}"`;
const toolchain = `$(${rustup} rustc --print sysroot)/bin`;

async function check(t, files, script, expected, config) {
  const { run, workspace } = setUp(t);
  writeFiles(workspace, files);
  const { stdout, stderr, violations } = await run(`set -e; ${script}`, config);
  assert.equal(stdout, expected, stderr);
  assert.deepEqual(violations, []);
}

test('npm installs a package that ships a key, and runs its program', needs('npm'), (t) => {
  const files = {
    'package.json': '{}',
    'src/package/package.json': '{ "name": "dep", "version": "1.0.0", "bin": "cli.js" }',
    'src/package/cli.js': '#!/usr/bin/env node\nconsole.log("dep")',
    'src/package/test.key': 'sample',
  };
  const script = `tar czf dep.tgz -C src package; npm install -s --offline --no-audit ./dep.tgz
    node_modules/.bin/dep; cat node_modules/dep/test.key`;
  return check(t, files, script, 'dep\nsample');
});

test(
  'a venv is made, with its certificates',
  needs('venv', `${PYTHON} -c 'import ensurepip'`),
  (t) =>
    check(t, {}, `${PYTHON} -m venv v; find v -name cacert.pem -printf '%f'`, 'cacert.pem', {
      env: { PATH: '/usr/bin:/bin' }, // pip starts any rustc that it finds
    }),
);

test('make builds in parallel', needs('make and cc', 'make --version && cc --version'), (t) => {
  const files = {
    Makefile: 'main: main.o lib.a\nlib.a: f.o\n\tar rcs $@ $^\n',
    'main.c': 'int f(void); int main(void) { return f(); }',
    'f.c': 'int puts(const char *); int f(void) { return puts("made") < 0; }',
  };
  return check(t, files, 'make -sj4; ./main; make -q', 'made\n');
});

test('cargo builds and runs a crate', needs('cargo', `${rustup} cargo --version`), async (t) => {
  const files = {
    'Cargo.toml': '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
    'src/main.rs': 'fn main() { println!("crate"); }',
  };
  const env = { PATH: onHost(`printf %s "${toolchain}:$PATH"`) };
  await check(t, files, 'cargo run -q --offline', 'crate\n', { env });
});

test('SQLite takes writes from several processes', needs('sqlite3'), (t) => {
  const script = `for mode in wal delete; do
    sqlite3 $mode.db "pragma journal_mode = $mode; create table t(n)"
    for n in 1 2 3 4; do sqlite3 -cmd '.timeout 60000' $mode.db "insert into t values ($n)" & done
    wait; sqlite3 $mode.db 'vacuum; select sum(n) from t'
  done`;
  return check(t, {}, script, 'wal\n10\ndelete\n10\n');
});

test('tar restores modes, times and links', needs('tar'), (t) => {
  const script = `mkdir -p a/d b; echo x > a/d/f; ln a/d/f a/hard; ln -s ../gone a/soft; mkfifo a/p
    chmod 750 a/d; touch -hd 2001-01-01 a/d/f a/soft a/d; tar cf a.tar -C a .; tar xpf a.tar -C b
    tar df a.tar -C b; stat -c %a b/d; stat -c %h b/hard`;
  return check(t, {}, script, '750\n2\n');
});
