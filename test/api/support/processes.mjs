import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const manifestPath = createRequire(import.meta.url).resolve('@qiming/sandbox-native/package.json');
export const manifest = JSON.parse(fs.readFileSync(manifestPath, 'utf8'));
export const packageRoot = path.dirname(manifestPath);
export const cliPath = path.join(packageRoot, manifest.bin['qiming-sandbox']);

/** Says that it has started, then never ends by itself within a test. */
export const LINGER = 'echo up; exec sleep 600';

export const node = (code, ...args) => [process.execPath, '-e', code, ...args];
export const quote = (words) => words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');

/** Starts a program on the host. A hang is cut short, so that it fails its test. */
export function startOnHost([program, ...args], options) {
  return spawn(program, args, { timeout: 120_000, killSignal: 'SIGKILL', ...options });
}

export async function runOnHost(command, { input = '', keepInputOpen, ...options } = {}) {
  const child = startOnHost(command, { cwd: packageRoot, ...options });
  child.stdin.on('error', () => {}).write(input);
  if (!keepInputOpen) child.stdin.end();
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  return { code, stdout, stderr };
}

/** Runs `command` on the host, in a terminal of its own. */
export function runInTerminal(command, options) {
  const env = { ...process.env, SHELL: '/bin/sh' };
  const script = ['script', '-qec', quote(command), '/dev/null'];
  return runOnHost(script, { env, keepInputOpen: true, ...options });
}

function describeProcess(pid) {
  try {
    const stat = fs.readFileSync(`/proc/${pid}/stat`, 'utf8');
    const parent = Number(stat.slice(stat.lastIndexOf(')')).split(' ')[2]);
    const [program] = fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
    return [{ pid, parent, name: path.basename(program) }];
  } catch {
    return [];
  }
}

/** The ids of this process's own descendants that have the given name. */
export function descendantsNamed(name) {
  const all = fs.readdirSync('/proc').map(Number).filter(Boolean).flatMap(describeProcess);
  const below = (pid) => all.filter((p) => p.parent === pid).flatMap((p) => [p, ...below(p.pid)]);
  return below(process.pid).flatMap((p) => (p.name === name ? [p.pid] : []));
}

export async function until(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    if (tries === 6000) throw new Error(`never became true: ${condition}`);
    await sleep(10);
  }
}
