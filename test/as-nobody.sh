#!/usr/bin/env bash
# Runs a command as `nobody` in a copy of the built checkout, with a scratch home. Needs root.
set -euo pipefail
cd "$(dirname "$0")/.."

# Not under /tmp, which the default policy lets commands write.
scratch=$(mktemp -d /var/tmp/qiming-nobody.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/home" "$scratch/checkout"
tar -c --exclude=./.git --exclude=./build/unit --exclude=./build/cross . | tar -x -C "$scratch/checkout"

as_nobody=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)

# A Node that root installed in its own home folder, as nvm does, is out of others' reach.
node=$(node -p process.execPath)
if ! "${as_nobody[@]}" test -x "$node"; then
  cp -a "$(dirname "$node")/.." "$scratch/node"
  node=$scratch/node/bin/node
fi

chown -R nobody: "$scratch"
cd "$scratch/checkout"
"${as_nobody[@]}" env -i HOME="$scratch/home" USER=nobody LOGNAME=nobody LANG=C.UTF-8 \
  PATH="$(dirname "$node"):/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin" \
  npm_config_update_notifier=false ${CI:+"CI=$CI"} "$@"
