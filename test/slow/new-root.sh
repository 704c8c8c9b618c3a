#!/bin/bash
# new-root.sh DIR: makes a Debian 12 root in DIR with this Node and the last commit, and runs the
# README's two commands there. Needs root and debootstrap.
set -euo pipefail
[ $$ = 1 ] || exec unshare --mount --pid --fork --kill-child --mount-proc "$0" "$@"
root=$1/root
mkdir "$root"
mount --bind "$root" "$root"
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
debootstrap --variant=minbase bookworm "$root" ${mirror:+"$mirror"}

node=$(dirname "$(dirname "$(node -p process.execPath)")")
mkdir -p "$root/opt/node/"{bin,include,lib/node_modules} "$root/project" "$root/old"
cp -a "$node"/bin/{node,npm,npx} "$root/opt/node/bin"
cp -a "$node/include/node" "$root/opt/node/include"
cp -a "$node/lib/node_modules/npm" "$root/opt/node/lib/node_modules"
git -C "$(dirname "$0")/../.." archive HEAD | tar -x -C "$root/project"

# How this machine reaches the registries.
cp /etc/hosts /etc/resolv.conf "$root/etc"
cp "${NODE_EXTRA_CA_CERTS:-/etc/ssl/certs/ca-certificates.crt}" "$root/opt/node/authorities.crt"
echo "registry=$(npm config get registry)" >"$root/root/.npmrc"

mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
# Not chroot, in which no user namespace can be made.
cd "$root"
pivot_root . old
hash -r
umount --lazy /old
cd /project
env -i HOME=/root LANG=C.UTF-8 PATH=/opt/node/bin:/usr/sbin:/usr/bin \
  NODE_EXTRA_CA_CERTS=/opt/node/authorities.crt sh -ec 'npm start; npm test'
