#!/bin/bash
# Runs in the guest, as root. Each part leaves NAME.log in /share, and NAME.passed if it did.
set -eu
if ! grep -qw qiming_guest /proc/cmdline; then
  echo 'This changes sysctls, users and cgroups, so it runs only in the guest.' >&2
  exit 2
fi
mkdir /var/tmp/package
tar -C /var/tmp/package -xf /share/package.tar
cd /var/tmp/package
export PATH=$PWD/bin:$PATH

# check NAME TYPE EXPECTED GROUPS [WRAPPER...]. EXPECTED is more members for checks/expected.mjs.
check() {
  local name=$1 groups=$4
  export QIMING_TEST_HOST="{\"type\":\"$2\",\"abi\":2,$3}"
  shift 4
  if "$@" node --no-opt --test-reporter=spec test/platform/checks/all.mjs $groups >"/share/$name.log" 2>&1
  then touch "/share/$name.passed"; fi
}

# As on Ubuntu: a process may read only its own descendants.
echo 1 >/proc/sys/kernel/yama/ptrace_scope

# The second user's systemd is given no CPU controller, as before systemd 252.
useradd --uid 1001 other
mkdir -p /run/systemd/system/user@1001.service.d
printf '[Service]\nDelegate=\nDelegate=memory pids\n' >/run/systemd/system/user@1001.service.d/a.conf
systemctl daemon-reload
systemctl start user@1000.service user@1001.service

as() { setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}"; }
in_session() { as "$1" env "DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/$1/bus" "${@:2}"; }
all='status files sockets processes limits'
enforced='"limits":["enforced","enforced","enforced"]'

check scope-bubblewrap bubblewrap "$enforced"',"runtime":"/run/user/1000"' "$all scope" as 1000 &
check scope-landlock landlock "$enforced" "$all" in_session 1000 QIMING_SANDBOX_BWRAP=/missing
check no-cpu bubblewrap '"limits":["enforced","monitored","enforced"],"fix":"Delegate="' status \
  in_session 1001
wait

check no-bus bubblewrap '"limits":["monitored","monitored","monitored"],"fix":"XDG_RUNTIME_DIR"' \
  'status limits' as 1000 &
echo +cpu +memory +pids >/sys/fs/cgroup/cgroup.subtree_control
echo $$ >/sys/fs/cgroup/cgroup.procs
check root bubblewrap "$enforced" 'status limits'
wait

if rearranged apparmor-setting bash test/platform/guest/setup.sh >/share/setup.log 2>&1
then touch /share/setup.passed; fi

echo 0 >/proc/sys/kernel/unprivileged_userns_clone
check no-namespaces landlock '"fix":"unprivileged_userns_clone=1"' status as 1000 &
check root-container landlock "$enforced" 'status limits' without privileged-calls --
wait

echo 2 >/proc/sys/kernel/yama/ptrace_scope
check yama bubblewrap '"broker":false,"fix":"ptrace_scope=1"' status
