#!/bin/bash
# Runs in the guest, as root, where Ubuntu's restriction seems to be on.
set -eux
grep -qw qiming_guest /proc/cmdline
profile=/etc/apparmor.d/qiming-sandbox-bwrap
setup() { node --no-opt -e 'require("./dist/core/setup.js").runSetup({ silent: true, remove: !!process.argv[1] })' "$@"; }
is_loaded() { grep -q '^qiming-sandbox-bwrap ' /sys/kernel/security/apparmor/profiles; }

# This guest's parser is older than the rule for user namespaces, and its refusal leaves nothing.
if setup || [ -e $profile ]; then exit 1; fi

# From here on it is given the profile without that rule.
mv /usr/sbin/apparmor_parser /usr/sbin/older_parser
cat >/usr/sbin/apparmor_parser <<'PARSER'
#!/bin/sh
grep -vE '^abi|userns,' "$2" | older_parser "$1"
PARSER
chmod +x /usr/sbin/apparmor_parser

echo 'profile bwrap /usr/bin/bwrap flags=(unconfined) {}' >/etc/apparmor.d/bwrap
if setup || [ -e $profile ]; then exit 1; fi
rm /etc/apparmor.d/bwrap

setup
setup
is_loaded
bwrap --bind / / cat /proc/self/attr/current | grep qiming-sandbox-bwrap

setup remove
if is_loaded || [ -e $profile ]; then exit 1; fi
