/* Runs the helper's selftest as a sandboxed command, through all that a real command goes through.
 */
#ifndef QS_BACKENDS_LINUX_SELFTEST_H
#define QS_BACKENDS_LINUX_SELFTEST_H

#include "backends/backend.h"

typedef struct {
  unsigned held; /* a bit for each qs_aspect that a cgroup limited */
  bool own_pids; /* the command had a PID namespace to itself */
} qs_selftest;

/* Succeeds if, with the `features` and `tool` of `host`, the allowed write worked and the forbidden
 * write, read and connection did not. */
bool qs_run_selftest(const qs_context *context, const cJSON *host_env, const qs_host *host,
                     qs_selftest *selftest, qs_error *err);

#endif
