// What the benchmarks share: scratch folders, interleaved timing, and the table's rows.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';

const scratch = fs.mkdtempSync('/var/tmp/qiming-bench-');
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }));
process.env.HOME = path.join(scratch, 'home');
fs.mkdirSync(process.env.HOME);
for (const name of Object.keys(process.env)) {
  if (/^(XDG_|npm_)/i.test(name)) delete process.env[name];
}

export const makeFolder = () => fs.mkdtempSync(path.join(process.env.HOME, 'project-'));

/** Fills `folder` with `count` small files, a hundred to a subfolder. */
export function fillTree(folder, count) {
  for (let i = 0; i < count; i++) {
    const parent = path.join(folder, `d${Math.floor(i / 100)}`);
    if (i % 100 === 0) fs.mkdirSync(parent, { recursive: true });
    fs.writeFileSync(path.join(parent, `f${i}.txt`), `line ${i}\n`.repeat(20 + (i % 200)));
  }
  return folder;
}

const execFileAsync = promisify(execFile);

/** The baseline. Its input is a socket, and bash would read ~/.bashrc for one unless it is nested. */
export function unsandboxed(command, cwd) {
  const env = { ...process.env, SHLVL: '1' };
  return execFileAsync('bash', ['-c', command], { cwd, env, maxBuffer: 1 << 30 });
}

export async function sandboxed(sandbox, command, cwd, config) {
  const result = await sandbox.execute(command, cwd, config);
  if (result.exitCode !== 0) throw new Error(`${command} failed: ${result.stderr}`);
  return result;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * Times `ours` and `baseline` in turn, and prints their medians and the ratio. `between` runs
 * untimed before each. Either may return its own time in milliseconds.
 */
export async function compare(name, { target, rounds, ours, baseline, between }) {
  const times = [[], []];
  for (let round = -1; round < rounds; round++) {
    for (const [side, work] of [ours, baseline].entries()) {
      await between?.();
      const start = performance.now();
      const own = await work();
      if (round >= 0) times[side].push(typeof own === 'number' ? own : performance.now() - start);
    }
  }
  const [inside, outside] = times.map(median);
  const detail = `${inside.toFixed(2)} ms against ${outside.toFixed(2)} ms`;
  report(name, inside / outside, 'times', target, detail);
  return { inside, outside };
}

/** One row. `target` is the most that `value` should be. */
export function report(name, value, unit, target, detail = '') {
  const verdict = target === undefined ? '' : `${value <= target ? 'met' : 'MISSED'} ${target}`;
  const figure = `${value.toFixed(2)} ${unit}`;
  console.log(`${name.padEnd(44)} ${figure.padStart(14)}  ${verdict.padEnd(12)} ${detail}`);
}

/** The pids below this process. */
export function descendants(pid = process.pid) {
  const children = fs
    .readdirSync(`/proc/${pid}/task`)
    .flatMap((task) => fs.readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').split(' '))
    .filter(Boolean);
  return children.flatMap((child) => [child, ...descendants(child)]);
}

/** The CPU time that these processes have used, in milliseconds. */
export function cpuMs(pids) {
  const used = (pid, task) => fs.readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8');
  const all = pids.flatMap((pid) => fs.readdirSync(`/proc/${pid}/task`).map((t) => used(pid, t)));
  return all.reduce((sum, text) => sum + Number.parseInt(text, 10) / 1e6, 0);
}
