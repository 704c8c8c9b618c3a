/* Holds a command to its limits. It reads what the cgroups report, and itself enforces each limit
 * that no cgroup does. */
#ifndef QS_HELPER_LINUX_COMMAND_MONITOR_H
#define QS_HELPER_LINUX_COMMAND_MONITOR_H

#include <sched.h>

#include "helper/linux/command/throttle.h"
#include "helper/linux/command/usage.h"
#include "ipc/protocol.h"
#include "policy/policy.h"

typedef struct {
  qs_limits limits;
  unsigned held;  /* a bit for each qs_aspect that a cgroup limits */
  const int *fds; /* the slot's */
  bool own_shm;

  bool pinned;
  cpu_set_t cores;
  uint64_t next_look; /* as qs_now_us */
  uint64_t peak_memory, peak_tasks;
  bool blind; /* a look could not see every process, so the limits no longer hold */

  qs_pids pids;
  qs_usage last;
  qs_shared_files files;
  uint64_t last_look, interval, looks, system_shared, last_other, measured_at, cached;
  bool throttled, doubted;
  qs_throttle throttle;
} qs_monitor;

/* Chooses the cores, where the CPU limit needs that. The first four members must be set. */
void qs_monitor_init(qs_monitor *monitor, unsigned serial);

/* Call this when the command starts. */
void qs_monitor_start(qs_monitor *monitor);

/* Measures the command; call it at `next_look`. `other_memory` is the result of qs_broker_look.
 * Returns the limit that was breached, or QS_EXITED for none. */
qs_ending qs_monitor_look(qs_monitor *monitor, uint64_t other_memory);

/* Call when all processes are reaped. Returns as qs_monitor_look, and completes the peaks. */
qs_ending qs_monitor_finish(qs_monitor *monitor, uint64_t *cpu_ms);

#endif
