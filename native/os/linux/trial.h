/* Runs the helper's selftest as a sandboxed command, through all that a real command goes through.
 */
#ifndef QS_LINUX_TRIAL_H
#define QS_LINUX_TRIAL_H

#include "os/os.h"

/* Succeeds if, with the `features` and `tool` of `host`, the allowed write worked and the forbidden
 * write, read and connection did not. `*held` gets a bit for each qs_aspect that a cgroup limited.
 */
bool qs_run_trial(const qs_context *context, const cJSON *host_env, const qs_host *host,
                  unsigned *held, qs_error *err);

#endif
