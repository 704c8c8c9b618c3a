// Facts about the machine, found without the product. Only these may decide that a test is skipped.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';

/** Whether a shell command succeeds outside the sandbox. */
export const works = (command) =>
  spawnSync('sh', ['-c', command], { stdio: 'ignore' }).status === 0;

/**
 * The `skip` option of a test that needs something which CI provides, such as a tool. Where `CI`
 * is set, its absence throws, and so fails the test file.
 */
export function skipUnless(present, reason) {
  if (present) return false;
  if (process.env.CI) throw new Error(`CI may not skip this test: ${reason}.`);
  return reason;
}

/** Whether this process may make cgroups with a memory limit beneath its own. */
export function mayMakeMemoryCgroups() {
  const own = fs.readFileSync('/proc/self/cgroup', 'utf8');
  const v1 = /^\d+:memory:(.*)/m.exec(own);
  const folder = `/sys/fs/cgroup${v1 ? `/memory${v1[1]}` : /^0::(.*)/m.exec(own)?.[1]}`;
  try {
    fs.accessSync(folder, fs.constants.W_OK);
    return Boolean(v1) || fs.readFileSync(`${folder}/cgroup.subtree_control`).includes('memory');
  } catch {
    return false;
  }
}
