/* The core's part in the back ends whose commands JavaScript starts, in a container or a worker:
 * their rules, their folders and their way to the network. All of it runs in a job. */
#ifndef QS_RUN_EXTERNAL_H
#define QS_RUN_EXTERNAL_H

#include "run/request.h"

/* In the place of qs_backend_gather_facts, qs_backend_enforcement and qs_backend_plan. None starts
 * a program. */
bool qs_external_gather_facts(qs_request *request, qs_error *err);
qs_enforcement qs_external_enforcement(const qs_request *request);
bool qs_external_plan(qs_request *request, qs_buffer *plan, qs_error *err);

/* The calls of lib/binding.ts. Each writes its answer to `out`. */
bool qs_external_admit(qs_request *request, qs_buffer *out, qs_buffer *policy, qs_error *err);
bool qs_external_open_proxy_listener(qs_request *request, qs_buffer *out, qs_error *err);
void qs_external_close_proxy_listener(qs_request *request, qs_buffer *violations);

/* JavaScript removes the session's folder. */
void qs_external_close(qs_session *session);

#endif
