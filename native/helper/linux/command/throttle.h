/* Holds a tree to a share of the CPU without a cgroup, by stopping and continuing its processes. */
#ifndef QS_HELPER_LINUX_COMMAND_THROTTLE_H
#define QS_HELPER_LINUX_COMMAND_THROTTLE_H

#include <stdint.h>

#include "helper/linux/command/tree.h"

/* Start it zeroed. */
typedef struct {
  int64_t debt_us; /* CPU time used beyond what was allowed */
  qs_pids stopped; /* by us, in that order */
} qs_throttle;

/* Adds the CPU time used and allowed since the last call, and keeps `pids` stopped while they have
 * used more than was allowed. A process that something else has stopped stays so. */
void qs_throttle_step(qs_throttle *throttle, const qs_pids *pids, uint64_t used_us,
                      uint64_t allowed_us);

#endif
