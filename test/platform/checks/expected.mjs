// What this host should offer, from the JSON in QIMING_TEST_HOST:
//   type, abi (Landlock's), broker (seccomp notification; true if left out),
//   fix (a part of one note's), shell, limits (the strengths of memory, cpu and processes, if known),
//   runtime (XDG_RUNTIME_DIR, which the fixture clears).
import { fileURLToPath } from 'node:url';
import { setUp } from '../../api/support/fixture.mjs';

export const host = { broker: true, ...JSON.parse(process.env.QIMING_TEST_HOST) };
if (host.runtime) process.env.XDG_RUNTIME_DIR = host.runtime;

export const isolated = host.type === 'bubblewrap';
export const holdsSignals = isolated || host.broker || host.abi >= 6;
export const countsSharedMemory = isolated || host.broker;

export const strengths = {
  files: host.broker ? 'enforced' : 'partial',
  patterns: host.broker ? 'enforced' : isolated ? 'partial' : 'none',
  network: host.broker && !isolated ? 'partial' : 'enforced',
};

/** On the PATH of these checks, and so readable in the sandbox. */
export const ATTEMPT = fileURLToPath(new URL('../../../bin/attempt', import.meta.url));

/** As setUp, with a sandbox that runs whatever is weak here. */
export function setUpHere(t) {
  const fixture = setUp(t, { config: { unenforced: 'report' } });
  const attempt = async (args, config) =>
    (await fixture.run([ATTEMPT, ...args.map(String)], config)).stdout.trim();
  return { ...fixture, attempt };
}
