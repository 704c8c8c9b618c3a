#include "backends/linux/fixes.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/io.h"

static bool setting_is(const char *path, const char *value) {
  char text[16];
  return qs_read_small(AT_FDCWD, path, text, sizeof text) > 0 && qs_equal(text, value);
}

static const char *fix_namespaces(void) {
  if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"))
    return "Allow user namespaces: `sudo sysctl kernel.unprivileged_userns_clone=1`.";
  if (setting_is("/proc/sys/user/max_user_namespaces", "0\n"))
    return "Allow user namespaces: `sudo sysctl user.max_user_namespaces=15000`.";
  return "In a container, allow user namespaces and a /proc of their own (Docker: "
         "--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
         "--security-opt systempaths=unconfined). Elsewhere, check that "
         "`bwrap --unshare-all --ro-bind / / --proc /proc true` works.";
}

static bool is_restricted(void) {
  return setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n");
}

/* config/apparmor.sh makes the profile, for the system's bubblewrap alone. */
qs_setup qs_apparmor_setup(const char *program, bool works) {
  if (!works && is_restricted() && qs_equal(program, "/usr/bin/bwrap")) return QS_SETUP_OFFERED;
  return access("/etc/apparmor.d/qiming-sandbox-bwrap", F_OK) == 0 ? QS_SETUP_DONE : QS_SETUP_NONE;
}

void qs_fix_bubblewrap(const char *program, char *fix, size_t size) {
  if (qs_apparmor_setup(program, false) == QS_SETUP_OFFERED)
    snprintf(
        fix, size, "%s",
        "AppArmor keeps user namespaces from it. Run `qiming-sandbox setup` once, which adds a "
        "profile for it.");
  else if (is_restricted())
    snprintf(fix, size,
             "AppArmor keeps user namespaces from it. Save `abi <abi/4.0>, profile bwrap %.200s "
             "flags=(unconfined) { userns, }` as /etc/apparmor.d/bwrap, then run `sudo "
             "apparmor_parser -r /etc/apparmor.d/bwrap`.",
             program);
  else
    snprintf(fix, size, "%s", fix_namespaces());
}

const char *qs_fix_notification(void) {
  const char *yama = "/proc/sys/kernel/yama/ptrace_scope";
  if (setting_is(yama, "2\n"))
    return "Let a process read its own children: `sudo sysctl kernel.yama.ptrace_scope=1`.";
  if (setting_is(yama, "3\n"))
    return "Let a process read its own children: set kernel.yama.ptrace_scope=1 in /etc/sysctl.d, "
           "and restart the machine.";
  return "It needs Linux 5.9, and no seccomp listener round the app; on WSL2, set "
         "networkingMode=nat under [wsl2] in .wslconfig and run `wsl --shutdown`.";
}

const char *qs_fix_cgroups(bool in_scope) {
  if (in_scope)
    return "Have systemd hand over every controller: run `sudo systemctl edit user@.service`, add "
           "`Delegate=cpu memory pids` under `[Service]`, and log in again.";
  if (access("/run/systemd/system", F_OK) != 0)
    return "Run the app in a systemd user session on cgroup v2, or in a cgroup that it may divide.";
  if (access("/sys/fs/cgroup/cgroup.controllers", F_OK) != 0)
    return "Use cgroup v2: boot with `systemd.unified_cgroup_hierarchy=1`.";
  return "Start the app from a login session, with its XDG_RUNTIME_DIR, so that `systemd-run "
         "--user "
         "--scope true` works. On Debian and Ubuntu that needs `sudo apt install "
         "dbus-user-session`.";
}
