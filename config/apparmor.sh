# Run as root with "add" or "remove". Lets the system's bubblewrap make user namespaces where
# AppArmor withholds them, as on Ubuntu 24.04.
set -eu
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
profile=/etc/apparmor.d/qiming-sandbox-bwrap

if [ "$1" = remove ]; then
  apparmor_parser --remove "$profile" 2>/dev/null || true
  rm -f "$profile"
  exit
fi

# With two profiles for one program, AppArmor would apply neither.
for other in /etc/apparmor.d/*; do
  [ "$other" != "$profile" ] && [ -f "$other" ] || continue
  if grep -qE '^[^#]*/usr/bin/bwrap[[:space:]]+(flags *=|\{)' "$other"; then
    echo "$other is a profile for bubblewrap already. Load it with: sudo apparmor_parser -r $other" >&2
    exit 1
  fi
done

umask 022
cat >"$profile" <<'PROFILE'
# Added by "qiming-sandbox setup", and removed by "qiming-sandbox setup --remove".
abi <abi/4.0>,
profile qiming-sandbox-bwrap /usr/bin/bwrap flags=(unconfined) {
  userns,
}
PROFILE
apparmor_parser --replace "$profile" || {
  rm -f "$profile"
  exit 1
}
