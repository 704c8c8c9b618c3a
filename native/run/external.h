/* The rules, folders and network of the back ends whose commands JavaScript starts, in a container
 * or a worker thread. Every function here is called in a job, and none starts a program. */
#ifndef QS_RUN_EXTERNAL_H
#define QS_RUN_EXTERNAL_H

#include "net/proxy_listener.h"
#include "run/request.h"

/* These three stand in for qs_backend_gather_facts, qs_backend_enforcement and qs_backend_plan. The
 * plan holds a text, which is the Layout of lib/addon/binding.ts, and then the policy's bytes. */
bool qs_external_gather_facts(qs_request *request, qs_error *err);
qs_enforcement qs_external_enforcement(const qs_request *request);
bool qs_external_plan(qs_request *request, qs_buffer *plan, qs_error *err);

/* Returns the compiled request's variables, and those of the image that it neither sets nor
 * removes. The list is in the request's arena. */
qs_strings qs_external_environment(qs_request *request);

/* Opens a proxy port that holds the compiled request's network rules, and fills in `key`. Returns
 * NULL on failure. The caller closes the listener before the session ends. */
qs_proxy_listener *qs_external_open_proxy(qs_request *request, qs_proxy_listener_key *key);

/* Stops the gateway, and puts the session folder's path in `close_value` for JavaScript to remove.
 */
void qs_external_close(qs_session *session);

#endif
