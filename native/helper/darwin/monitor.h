/* Enforces a command's limits by sampling it, since macOS has no limits for a tree of processes. */
#ifndef QS_HELPER_DARWIN_MONITOR_H
#define QS_HELPER_DARWIN_MONITOR_H

#include "helper/darwin/tree.h"
#include "ipc/protocol.h"
#include "policy/policy.h"

/* Start it zeroed but for `limits`. */
typedef struct {
  qs_limits limits;
  uint64_t next_look; /* as qs_now_us */
  uint64_t cpu_us, peak_memory, peak_threads;

  uint64_t last_look, interval, counted_us, most_processes;
  qs_process last;
  int64_t debt_us;
  bool stopped, fell;
} qs_monitor;

/* Schedules the first sample. Call it when the command starts. */
void qs_monitor_start(qs_monitor *monitor);

/* Takes a sample, and stops or resumes the processes to keep the CPU limit. Call it at `next_look`,
 * after qs_tree_look. Returns the limit that was exceeded, or QS_EXITED for none. The caller ends
 * the command. */
qs_ending qs_monitor_look(qs_monitor *monitor, const qs_tree *tree);

#endif
