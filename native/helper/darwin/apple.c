#include "helper/darwin/apple.h"

#include <dlfcn.h>
#include <libproc.h>
#include <mach/mach_time.h>
#include <stdio.h>
#include <sys/proc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "plans/darwin.h"

const char *const qs_sandbox_exec = QS_SANDBOX_EXEC, *const qs_log_program = "/usr/bin/log";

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
