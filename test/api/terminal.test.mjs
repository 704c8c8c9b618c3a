import assert from 'node:assert/strict';
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { makeFolder, setUp } from './support/fixture.mjs';
import { makeMark } from './support/leftovers.mjs';
import { python } from './support/limits.mjs';
import { cliPath, LINGER, quote, startOnHost } from './support/processes.mjs';
import {
  CTRL_C,
  CTRL_D,
  CTRL_Z,
  INTERACTIVE_SHELL,
  PROMPT,
  SIZE,
  watchTerminal,
} from './support/terminal.mjs';

function open(t, command, config) {
  const child = setUp(t).spawn(command, { pty: SIZE, ...config });
  return { child, ...watchTerminal(child) };
}

/** Says "up" in a way that the echo of the typed line does not. */
const JOB = `sh -c 'echo u""p; exec sleep 600'\n`;

test('all three streams are the terminal, and it has a name', async (t) => {
  const command = '[ -t 0 -a -t 1 -a -t 2 ] && echo error >&2 && echo x > "$(tty)"';
  const { stdout, stderr } = await open(t, command).child.result;
  assert.deepEqual([stdout, stderr], ['error\r\nx\r\n', '']);
});

test('/dev/tty is the terminal, and without one it does not open', async (t) => {
  const command =
    'exec >/dev/null </dev/null; read -r word </dev/tty && echo "got $word" >/dev/tty';
  const { type, shows } = open(t, command);
  type('word\n');
  await shows(/got word/);
  assert(!(await setUp(t).succeeds(': </dev/tty')));
});

test('a resize sends SIGWINCH', async (t) => {
  const { child, shows } = open(t, "trap 'stty size' WINCH; echo up; while :; do sleep 0.02; done");
  await shows(/up/);
  child.resize(132, 50);
  await shows(/50 132/);
});

test('Ctrl-C interrupts the command', async (t) => {
  const { child, type, shows } = open(t, LINGER);
  await shows(/up/);
  type(CTRL_C);
  const { exitCode, signal } = await child.result;
  assert.deepEqual([exitCode, signal], [130, 'SIGINT']);
});

test("a shell's jobs can be suspended, resumed and interrupted", async (t) => {
  const { child, type, shows } = open(t, INTERACTIVE_SHELL);
  assert.doesNotMatch(await shows(PROMPT), /job control/);
  type(JOB);
  await shows(/up\r/);
  type(CTRL_Z);
  await shows(/Stopped/);
  type('bg; jobs\n');
  await shows(/Running/);
  type(JOB);
  await shows(/up\r/);
  type(CTRL_C);
  await shows(PROMPT);
  type('echo code $?; exit 7\n');
  await shows(/code 130/);
  assert.equal((await child.result).exitCode, 7);
});

test("an interactive shell's background jobs end with it", async (t) => {
  const { mark, marked } = makeMark();
  const { child, type } = open(t, INTERACTIVE_SHELL);
  type(`nohup sleep ${mark} & disown; exit\n`);
  await child.result;
  assert.deepEqual(marked(), []);
});

test('kill reaches the job in the foreground', async (t) => {
  const { child, type, shows } = open(t, INTERACTIVE_SHELL);
  type(JOB);
  await shows(/up\r/);
  child.kill('SIGTERM');
  await shows(/Terminated/);
});

test('Ctrl-D or the end of stdin ends the input, also in the middle of a line', async (t) => {
  const { spawn } = setUp(t);
  const typed = spawn('wc -c', { pty: SIZE });
  typed.stdin.write(`ab\n${CTRL_D}`);
  assert.match((await typed.result).stdout, /3\r\n$/);
  assert.match((await spawn('wc -c', { pty: SIZE, stdin: 'ab' }).result).stdout, /2\r\n$/);
});

test('in raw mode every byte passes both ways, in any amount', async (t) => {
  const bytes = Buffer.from(Array.from({ length: 500_000 }, (_, i) => i % 256));
  const command = `stty raw -echo; printf .; head -c ${bytes.length}`;
  const child = setUp(t).spawn(command, { pty: SIZE });
  await once(child.stdout, 'readable');
  child.stdout.read(1);
  child.stdin.write(bytes);
  assert(bytes.equals(await buffer(child.stdout)));
});

test('the last output of a command that ends at once is kept', async (t) => {
  const { output, spawn } = setUp(t);
  const expected = (await output('seq 2000')).replaceAll('\n', '\r\n');
  for (let i = 0; i < 20; i++) {
    assert.equal((await spawn('seq 2000', { pty: SIZE }).result).stdout, expected);
  }
});

test('a command can open a terminal of its own', async (t) => {
  const code = "import pty; pty.spawn(['sh', '-c', 'test -t 0 && echo inner >/dev/tty'])";
  assert.match(await setUp(t).output(python(code)), /inner/);
});

test('the CLI passes on keys and sizes, and restores its terminal', async (t) => {
  const cli = quote([process.execPath, cliPath, 'run', '--', ...INTERACTIVE_SHELL]);
  const session = `
    stty rows 30 cols 90; before=$(stty -g)
    (until [ -e resize ]; do sleep 0.02; done; stty rows 40 </dev/tty) &
    ${cli}; echo "code $?"; [ "$before" = "$(stty -g)" ] && echo restored; touch resize`;
  const options = { cwd: makeFolder(), env: { ...process.env, SHELL: '/bin/sh' } };
  const host = startOnHost(['script', '-qec', session, '/dev/null'], options);
  t.after(() => host.kill('SIGKILL'));
  const { type, shows } = watchTerminal(host);
  await shows(PROMPT);
  type('stty size; touch resize; until [ "$(stty size)" = "40 90" ]; do sleep 0.02; done; ');
  type(JOB);
  await shows(/30 90\s+up\r/);
  type(CTRL_C);
  await shows(PROMPT);
  type('exit 5\n');
  await shows(/code 5\s+restored/);
});
