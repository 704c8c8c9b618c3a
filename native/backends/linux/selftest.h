/* Runs the helper's `selftest` role in the sandbox, by the same path as a real command. */
#ifndef QS_BACKENDS_LINUX_SELFTEST_H
#define QS_BACKENDS_LINUX_SELFTEST_H

#include "backends/backend.h"

typedef struct {
  unsigned held; /* a bit for each qs_aspect that a cgroup limited */
  bool own_pids; /* the command had a PID namespace to itself */
} qs_selftest;

/* Returns true if, with the `features` and `tool` of `host`, the allowed write worked and the
 * forbidden write, read and connection did not. Otherwise `err` says what went wrong. */
bool qs_run_selftest(const qs_context *context, const cJSON *host_env, const qs_host *host,
                     qs_selftest *selftest, qs_error *err);

#endif
