#!/bin/bash
# enter.sh PROGRAM [ARGUMENT...]: runs a program in a network of its own, whose only other machine
# is far-host.mjs. FAR_HOST names a folder that the two share.
set -euo pipefail
if [ "$1" != --inside ]; then
  user=(--map-current-user --keep-caps)
  [ "$(id -u)" != 0 ] || user=()
  exec unshare "${user[@]}" --net --mount "$0" --inside "$@"
fi
shift
PATH=$PATH:/usr/sbin:/sbin

FAR_HOST=$(mktemp -d /var/tmp/qiming-network-XXXXXX)
export FAR_HOST
chmod 755 "$FAR_HOST"
trap 'kill "$far"; rm -rf "$FAR_HOST"' EXIT
cat >"$FAR_HOST/hosts" <<'HOSTS'
127.0.0.1 localhost loopback.good.test
203.0.113.1 own.good.test
203.0.113.10 good.test api.good.test shared.test xn--fiqs8s.test
203.0.113.11 bad.test proxy.test
198.18.0.7 vpn.test
2001:db8::10 six.test
HOSTS
printf 'nameserver 203.0.113.10\nsearch corp.test\noptions ndots:5\n' >"$FAR_HOST/resolv.conf"
mount --bind "$FAR_HOST/hosts" /etc/hosts
mount --bind "$FAR_HOST/resolv.conf" /etc/resolv.conf

mkfifo "$FAR_HOST/ready"
unshare --net node "$(dirname "$0")/far-host.mjs" >"$FAR_HOST/ready" &
far=$!
read -r _ <"$FAR_HOST/ready"

# configure LINK ADDRESS...
configure() {
  for address in "${@:2}"; do
    case $address in
    *:*) echo "address add $address/64 dev $1 nodad" ;;
    *) echo "address add $address/24 dev $1" ;;
    esac
  done
  printf 'link set %s up\n' lo "$1"
}
ip link add near type veth peer name far netns "$far"
configure near 203.0.113.1 198.18.0.1 2001:db8::1 | ip -batch -
configure far 203.0.113.10 203.0.113.11 198.18.0.7 2001:db8::10 | nsenter -t "$far" -n ip -batch -

setpriv --ambient-caps=-all --inh-caps=-all "$@"
