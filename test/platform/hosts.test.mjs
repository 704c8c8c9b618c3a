// Runs checks/ on each kind of host of support/hosts.mjs.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fromRoot } from '../../config/build/shared.mjs';
import { skipUnless } from '../api/support/machine.mjs';
import { hostsFor } from './support/hosts.mjs';
import { stage } from './support/stage.mjs';

const folder = stage();
const bin = `${folder}/bin`;
const abi = Number(execFileSync(`${bin}/attempt`, ['landlock-abi']));
const isRoot = process.getuid() === 0;
const ORDINARY = isRoot ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'] : [];
// The far host's servers need the checkout's node_modules.
const NETWORK = isRoot ? [fromRoot('test/api/support/network/enter.sh')] : [];

function check({ mounts = [], wrap, expected }, user) {
  const [program, ...args] = [
    ...NETWORK,
    ...mounts,
    ...user,
    ...wrap,
    'node',
    '--test-reporter=spec',
  ];
  const { status, stdout, stderr } = spawnSync(program, [...args, 'test/platform/checks/all.mjs'], {
    cwd: folder,
    env: {
      PATH: `${bin}:/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin`,
      CI: process.env.CI,
      QIMING_TEST_HOST: JSON.stringify(expected),
    },
    encoding: 'utf8',
    timeout: 300_000,
  });
  assert.ok(status === 0, `${stdout}${stderr}`);
}

for (const [name, host] of Object.entries(hostsFor(bin, abi))) {
  const noLandlock =
    host.expected.type === 'landlock' && skipUnless(abi >= 1, 'this kernel has no Landlock');
  const noMounts = host.mounts && skipUnless(isRoot, 'rearranging mounts needs root');
  const skip = noLandlock || noMounts;
  test(`${name}: as an ordinary user`, { skip }, () => check(host, ORDINARY));
  if (host.asRoot) {
    test(`${name}: as root`, { skip: skip || skipUnless(isRoot, 'it needs root') }, () =>
      check(host, []),
    );
  }
}
