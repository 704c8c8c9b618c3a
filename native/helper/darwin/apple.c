#include "helper/darwin/apple.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libproc.h>
#include <limits.h>
#include <mach/mach_time.h>
#include <stdio.h>
#include <sys/acl.h>
#include <sys/attr.h>
#include <sys/proc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/posix/disk.h"
#include "os/posix/inet.h"
#include "plans/darwin.h"
#include "policy/path.h"

const char *const qs_sandbox_exec = QS_SANDBOX_EXEC, *const qs_log_program = "/usr/bin/log";
const char *const qs_netstat = "/usr/sbin/netstat", *const qs_nettop = "/usr/bin/nettop";

size_t qs_list_processes(pid_t *pids, size_t most) {
  int bytes = proc_listpids(PROC_UID_ONLY, geteuid(), pids, (int)(most * sizeof *pids));
  return bytes > 0 ? (size_t)bytes / sizeof *pids : 0;
}

bool qs_describe_process(pid_t pid, qs_process *process) {
  struct proc_bsdshortinfo brief = {0};
  struct proc_taskinfo task = {0};
  struct rusage_info_v2 usage = {0};
  mach_timebase_info_data_t tick = {1, 1};
  bool lives = proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, 0, &brief, sizeof brief) == sizeof brief &&
               brief.pbsi_status != SZOMB;
  proc_pidinfo(pid, PROC_PIDTASKINFO, 0, &task, sizeof task);
  proc_pid_rusage(pid, RUSAGE_INFO_V2, (rusage_info_t *)&usage);
  /* Times are in ticks, which are nanoseconds only on Intel. */
  mach_timebase_info(&tick);
  uint64_t ticks = usage.ri_user_time + usage.ri_system_time + usage.ri_child_user_time +
                   usage.ri_child_system_time;
  *process = (qs_process){(pid_t)brief.pbsi_ppid, task.pti_threadnum > 0 ? task.pti_threadnum : 1,
                          ticks * tick.numer / tick.denom / 1000, usage.ri_phys_footprint};
  return lives;
}

/* sandbox_check is in no public header, though WebKit and Chromium rest on it. The probe tries it.
 */
bool qs_has_mark(pid_t pid, const char *mark) {
  enum { BY_GLOBAL_NAME = 2 };
  static int (*check)(pid_t, const char *, int, ...);
  static const int *no_report;
  char other[128];
  if (!check) {
    check = (int (*)(pid_t, const char *, int, ...))dlsym(RTLD_DEFAULT, "sandbox_check");
    no_report = dlsym(RTLD_DEFAULT, "SANDBOX_CHECK_NO_REPORT");
  }
  if (!check || !no_report) return false;
  /* A process outside any sandbox may look up both names, and one in another sandbox neither. A
   * wrong yes would kill an unrelated process, so the first is asked twice. */
  snprintf(other, sizeof other, "%s.not", mark);
  return check(pid, "mach-lookup", BY_GLOBAL_NAME | *no_report, other) == 1 &&
         check(pid, "mach-lookup", BY_GLOBAL_NAME | *no_report, mark) == 0 &&
         check(pid, "mach-lookup", BY_GLOBAL_NAME | *no_report, other) == 1;
}

size_t qs_listeners_of(pid_t pid, qs_listener *listeners, size_t most) {
  static struct proc_fdinfo fds[16384];
  struct socket_fdinfo info;
  const struct tcp_sockinfo *tcp = &info.psi.soi_proto.pri_tcp;
  size_t count = 0;
  int bytes = proc_pidinfo(pid, PROC_PIDLISTFDS, 0, fds, sizeof fds);
  for (int i = 0; i < bytes / (int)sizeof *fds && count < most; i++)
    if (fds[i].proc_fdtype == PROX_FDTYPE_SOCKET &&
        proc_pidfdinfo(pid, fds[i].proc_fd, PROC_PIDFDSOCKETINFO, &info, sizeof info) ==
            sizeof info &&
        info.psi.soi_kind == SOCKINFO_TCP && tcp->tcpsi_state == TSI_S_LISTEN)
      listeners[count++] =
          (qs_listener){tcp->tcpsi_ini.insi_gencnt, ntohs((uint16_t)tcp->tcpsi_ini.insi_lport)};
  return count;
}

/* The sandbox is asked before the kernel finds that a listening socket cannot connect. */
unsigned qs_first_open_port(const uint16_t *ports, size_t count) {
  unsigned open = 0;
  for (int v6 = 0; v6 <= 1 && count > 0 && !open; v6++) {
    qs_ip loopback = qs_loopback(v6);
    int fd = qs_serve_on_loopback(SOCK_STREAM, v6, 0);
    if (fd < 0) return v6 && errno == EADDRNOTAVAIL ? 0 : ports[0];
    for (size_t i = 0; i < count && !open; i++) {
      qs_address address = qs_address_of(&loopback, ports[i], v6);
      if (connect(fd, &address.any, address.length) == 0 || errno != EPERM) open = ports[i];
    }
    close(fd);
  }
  return open;
}

/* The flags go by name, because a file that may only be run cannot be opened. */
void qs_unlock(const char *real_path) {
  struct attrlist wanted = {.bitmapcount = ATTR_BIT_MAP_COUNT, .commonattr = ATTR_CMN_FLAGS};
  uint32_t flags = 0;
  const char *name = qs_path_name(real_path);
  char above[PATH_MAX];
  snprintf(above, sizeof above, "%.*s", (int)(name - real_path), real_path);
  int folder = qs_open_real(above, O_RDONLY | O_DIRECTORY);
  if (folder < 0) return;
  setattrlistat(folder, name, &wanted, &flags, sizeof flags, FSOPT_NOFOLLOW);
  int fd = openat(folder, name, O_EVTONLY | O_SYMLINK | O_NONBLOCK | O_CLOEXEC);
  close(folder);
  if (fd < 0) return;
  acl_t none = acl_init(0);
  if (none) acl_set_fd(fd, none);
  if (none) acl_free(none);
  close(fd);
}
