// What the benchmarks share: interleaved timing, and the table's rows.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { descendants } from '../api/support/leftovers.mjs';
import { seeded } from '../api/support/random-policies.mjs';

/** Fills `folder` with `count` small files, a hundred to a subfolder. */
export function fillTree(folder, count, content) {
  for (let i = 0; i < count; i++) {
    const parent = path.join(folder, `d${Math.floor(i / 100)}`);
    if (i % 100 === 0) fs.mkdirSync(parent, { recursive: true });
    fs.writeFileSync(
      path.join(parent, `f${i}.txt`),
      content ?? `line ${i}\n`.repeat(20 + (i % 200)),
    );
  }
  return folder;
}

const execFileAsync = promisify(execFile);

/** Its input is a socket, and bash would read ~/.bashrc for one unless it is nested. */
export function runProgram(cwd, [program, ...args]) {
  const env = { ...process.env, SHLVL: '1' };
  return execFileAsync(program, args, { cwd, env, maxBuffer: 1 << 30 });
}

export const unsandboxed = (command, cwd) => runProgram(cwd, ['bash', '-c', command]);

export async function sandboxed(sandbox, command, cwd, config) {
  const result = await sandbox.execute(command, cwd, config);
  if (result.exitCode !== 0) throw new Error(`${command} failed: ${result.stderr}`);
  return result;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * Times `ours`, `baseline` and any `peers` in a shuffled turn, and prints each median against the
 * baseline's. `between` runs untimed before each. Any may return its own time in milliseconds.
 */
export async function compare(name, { target, rounds, ours, baseline, peers = {}, between }) {
  const { below } = seeded(1);
  const sides = Object.entries({ ours, baseline, ...peers }).map(([label, work]) => ({
    label,
    work,
    times: [],
  }));
  for (let round = -1; round < rounds; round++) {
    for (const left = [...sides]; left.length > 0; ) {
      const [side] = left.splice(sides.length > 2 ? below(left.length) : 0, 1);
      await between?.();
      const start = performance.now();
      const own = await side.work();
      if (round >= 0) side.times.push(typeof own === 'number' ? own : performance.now() - start);
    }
  }
  const [inside, outside, ...others] = sides.map(({ times }) => median(times));
  const detail = [
    `${inside.toFixed(2)} ms against ${outside.toFixed(2)} ms`,
    ...others.map((time, i) => `${sides[i + 2].label} ${(time / outside).toFixed(2)}`),
  ];
  report(name, inside / outside, 'times', target, detail.join('; '));
  return { inside, outside };
}

/** One row. `target` is the most that `value` should be. */
export function report(name, value, unit, target, detail = '') {
  const verdict = target === undefined ? '' : `${value <= target ? 'met' : 'MISSED'} ${target}`;
  const figure = `${value.toFixed(2)} ${unit}`;
  console.log(`${name.padEnd(44)} ${figure.padStart(14)}  ${verdict.padEnd(12)} ${detail}`);
}

export const pidsBelow = () => descendants().map(({ pid }) => pid);

/** The CPU time that these processes have used, in milliseconds. */
export function cpuMs(pids) {
  const used = (pid, task) => fs.readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8');
  const all = pids.flatMap((pid) => fs.readdirSync(`/proc/${pid}/task`).map((t) => used(pid, t)));
  return all.reduce((sum, text) => sum + Number.parseInt(text, 10) / 1e6, 0);
}

/** The most CPU time that the main thread spent in one turn of the event loop during `work`. */
export async function longestTurn(work) {
  const used = () =>
    Number.parseInt(fs.readFileSync('/proc/thread-self/schedstat', 'utf8'), 10) / 1e6;
  let last = used();
  let longest = 0;
  const timer = setInterval(() => {
    const now = used();
    longest = Math.max(longest, now - last);
    last = now;
  }, 1);
  await work();
  clearInterval(timer);
  return longest;
}
