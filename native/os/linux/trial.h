/* Runs the helper's selftest as a sandboxed command, through all that a real command goes through.
 */
#ifndef QS_LINUX_TRIAL_H
#define QS_LINUX_TRIAL_H

#include "os/os.h"

typedef struct {
  unsigned held; /* a bit for each qs_aspect that a cgroup limited */
  bool own_pids; /* the command had a PID namespace to itself */
} qs_trial;

/* Succeeds if, with the `features` and `tool` of `host`, the allowed write worked and the forbidden
 * write, read and connection did not. */
bool qs_run_trial(const qs_context *context, const cJSON *host_env, const qs_host *host,
                  qs_trial *trial, qs_error *err);

#endif
