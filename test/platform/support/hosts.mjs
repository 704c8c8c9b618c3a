// Each kind of host: the command that makes it, and what the sandbox must be there.
// `expected` is read by expected.mjs. `asRoot` runs the checks as root too.
export function hostsFor(bin, abi) {
  const without = (...features) => [`${bin}/without`, ...features, '--'];
  const rearranged = (layout) => [`${bin}/rearranged`, layout];
  const bwrap = (name) => ['env', `QIMING_SANDBOX_BWRAP=${bin}/${name}`];
  const oldLandlock = (n) => ['env', `LD_PRELOAD=${bin}/old-landlock.so`, `LANDLOCK_ABI=${n}`];
  const noBwrap = bwrap('missing');
  const noCapability = bwrap('bwrap-without-capability');
  const noNamespaces = [
    ...['unshare', '--map-current-user', '--keep-caps', 'sh', '-c'],
    'echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --ambient-caps=-all "$@"',
    'sh',
  ];

  const bubblewrap = { type: 'bubblewrap', abi };
  const landlock = { type: 'landlock', abi, fix: 'apt install bubblewrap' };
  const noBroker = { broker: false, fix: 'networkingMode=nat' };

  return {
    'everything present': { wrap: [], expected: bubblewrap },
    'no bubblewrap': { wrap: noBwrap, expected: landlock, asRoot: true },
    'user namespaces limited to none': {
      wrap: noNamespaces,
      expected: { ...landlock, fix: 'user.max_user_namespaces' },
    },
    'user namespaces refused, with AppArmor set to do so': {
      mounts: rearranged('apparmor-setting'),
      wrap: without('user-namespaces'),
      expected: { ...landlock, fix: 'qiming-sandbox setup' },
    },
    "a container's seccomp filter": {
      wrap: without('privileged-calls'),
      expected: { ...landlock, fix: 'seccomp=unconfined' },
      asRoot: true,
    },
    '/proc not mountable': {
      mounts: rearranged('masked-proc'),
      wrap: [],
      expected: { ...landlock, fix: 'systempaths=unconfined' },
    },
    'no capability inside bubblewrap': { wrap: noCapability, expected: bubblewrap, asRoot: true },
    'no capability inside bubblewrap, and no Landlock': {
      wrap: [...noCapability, ...without('landlock')],
      expected: { ...bubblewrap, abi: 0 },
    },
    'no pidfd_getfd': { wrap: without('getfd'), expected: bubblewrap },
    'no Landlock': { wrap: without('landlock'), expected: { ...bubblewrap, abi: 0 }, asRoot: true },
    'Landlock ABI 1': { wrap: oldLandlock(1), expected: { ...bubblewrap, abi: 1 } },
    'Landlock ABI 1, and no bubblewrap': {
      wrap: [...oldLandlock(1), ...noBwrap],
      expected: { ...landlock, abi: 1 },
    },
    'Landlock ABI 4, and no bubblewrap': {
      wrap: [...oldLandlock(4), ...noBwrap],
      expected: { ...landlock, abi: Math.min(abi, 4) },
    },
    'no notification': { wrap: without('notification'), expected: { ...bubblewrap, ...noBroker } },
    'the one listener taken': {
      wrap: without('free-listener'),
      expected: { ...bubblewrap, ...noBroker },
      asRoot: true,
    },
    'no notification, and no Landlock': {
      wrap: without('notification', 'landlock'),
      expected: { ...bubblewrap, ...noBroker, abi: 0 },
    },
    'no notification, and no bubblewrap': {
      wrap: [...without('notification'), ...noBwrap],
      expected: { ...landlock, ...noBroker },
    },
    'Landlock ABI 1 and nothing else': {
      wrap: [...without('notification'), ...oldLandlock(1), ...noBwrap],
      expected: { ...landlock, ...noBroker, abi: 1, fix: 'Linux 5.19' },
    },
    '/bin not a symlink': { mounts: rearranged('split-usr'), wrap: [], expected: bubblewrap },
    'NixOS paths': {
      mounts: rearranged('nixos'),
      wrap: [],
      expected: { ...bubblewrap, shell: '/run/current-system/sw/bin/bash' },
    },
    'NixOS paths, and no bubblewrap': {
      mounts: rearranged('nixos'),
      wrap: noBwrap,
      expected: { ...landlock, shell: '/run/current-system/sw/bin/bash' },
    },
    'neither bubblewrap nor Landlock': {
      wrap: [...without('landlock'), ...noBwrap],
      expected: { type: 'none', fix: 'lsm=' },
      asRoot: true,
    },
    'a bubblewrap that confines nothing, and no Landlock': {
      wrap: [...without('landlock', 'notification'), ...bwrap('bwrap-that-confines-nothing')],
      expected: { type: 'none', fix: 'lsm=' },
    },
    'no seccomp': { wrap: without('seccomp'), expected: { type: 'none', fix: 'CONFIG_SECCOMP' } },
  };
}
