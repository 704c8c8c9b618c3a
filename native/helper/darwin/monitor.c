#include "helper/darwin/monitor.h"

#include <signal.h>
#include <sys/resource.h>

#include "os/posix/io.h"

enum { BUSY_US = 20000, QUIET_US = 200000, MOST_CREDIT_US = 50000 };

void qs_monitor_start(qs_monitor *m) {
  /* The user may have fewer processes in all than the limit, and needs some for other programs. */
  struct rlimit all;
  m->most_processes = getrlimit(RLIMIT_NPROC, &all) == 0 ? all.rlim_cur / 2 : UINT64_MAX;
  m->last_look = qs_now_us();
  m->interval = BUSY_US;
  m->next_look = m->last_look + BUSY_US / 2;
}

/* Shells are stopped before their jobs and woken after them, so that none takes it for Ctrl-Z. */
static void throttle(qs_monitor *m, const qs_tree *tree, uint64_t used_us, uint64_t elapsed_us) {
  m->debt_us += (int64_t)used_us - (int64_t)(elapsed_us * m->limits.cpu_thousandths / 1000);
  if (m->debt_us < -MOST_CREDIT_US) m->debt_us = -MOST_CREDIT_US;
  if (m->debt_us > 0 || m->stopped)
    qs_tree_signal(tree, m->debt_us > 0 ? SIGSTOP : SIGCONT, m->debt_us <= 0);
  m->stopped = m->debt_us > 0;
}

qs_ending qs_monitor_look(qs_monitor *m, const qs_tree *tree) {
  const qs_process *total = &tree->total;
  uint64_t now = qs_now_us();
  /* The total falls for good when launchd reaps an orphan, and for one look when a parent reaps a
   * child in the middle of it. */
  uint64_t used = total->cpu_us > m->counted_us ? total->cpu_us - m->counted_us : 0;
  m->fell = total->cpu_us < m->counted_us && !m->fell;
  if (!m->fell) m->counted_us = total->cpu_us;
  m->cpu_us += used;
  if (m->limits.cpu_thousandths) throttle(m, tree, used, now - m->last_look);
  if (total->memory > m->peak_memory) m->peak_memory = total->memory;
  if (total->threads > m->peak_threads) m->peak_threads = total->threads;
  bool busy = used > 0 || m->stopped || total->threads != m->last.threads;
  m->interval = busy ? BUSY_US : m->interval * 3 / 2;
  if (m->interval > QUIET_US) m->interval = QUIET_US;
  m->next_look = now + m->interval;
  m->last_look = now;
  m->last = *total;
  if (m->limits.processes &&
      (total->threads > m->limits.processes || tree->count > m->most_processes))
    return QS_TOO_MANY_PROCESSES;
  return m->limits.memory_bytes && total->memory > m->limits.memory_bytes ? QS_OUT_OF_MEMORY
                                                                          : QS_EXITED;
}
