/* Runs the helper's `selftest` as a sandboxed command, to learn by trying. */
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

/* Call qs_selftest_end afterwards, whatever it returns. */
bool qs_selftest_begin(qs_selftest_run *selftest, const qs_context *context, const cJSON *host_env,
                       qs_error *err);
void qs_selftest_end(qs_selftest_run *selftest);

/* `what` is "rules", or a limit for the command to go over. False if it did not run. */
bool qs_run_selftest(qs_selftest_run *selftest, const qs_host *host, const char *what,
                     qs_limits limits, qs_end *end, qs_error *err);

/* As that for "rules". Also fails if the command could not do what it was allowed. */
bool qs_try_rules(qs_selftest_run *selftest, const qs_host *host, qs_end *end, qs_error *err);

#endif
