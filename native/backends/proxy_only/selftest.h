/* Finds out what the system enforces, by running the helper's `selftest` role in the sandbox. */
#ifndef QS_BACKENDS_PROXY_ONLY_SELFTEST_H
#define QS_BACKENDS_PROXY_ONLY_SELFTEST_H

#include "backends/proxy_only/system.h"
#include "ipc/protocol.h"

/* Start it zeroed. */
typedef struct {
  qs_arena arena;
  qs_resolver resolver;
  qs_backend_session *session;
  qs_compiled compiled;
} qs_selftest_run;

/* Makes a session, test files and a policy. Call qs_selftest_end afterwards, also after a failure.
 */
bool qs_selftest_begin(qs_selftest_run *selftest, const qs_context *context, const cJSON *host_env,
                       qs_error *err);
void qs_selftest_end(qs_selftest_run *selftest);

/* Runs the self-test and stores how it ended. `what` is "rules", or the name of a limit for it to
 * exceed. Returns false, with `err` set, if it did not run. */
bool qs_run_selftest(qs_selftest_run *selftest, const qs_host *host, const char *what,
                     qs_limits limits, qs_end *end, qs_error *err);

/* Runs the "rules" self-test. It also fails if the command could not do what it was allowed. */
bool qs_try_rules(qs_selftest_run *selftest, const qs_host *host, qs_end *end, qs_error *err);

#endif
