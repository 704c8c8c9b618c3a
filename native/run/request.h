/* A request from JavaScript, taken as far as a policy and a plan. Every function is called in a
 * job. One that returns false has set `err`, and the request is then good only for qs_request_free.
 */
#ifndef QS_RUN_REQUEST_H
#define QS_RUN_REQUEST_H

#include "ipc/protocol.h"
#include "run/session.h"

/* Start it zeroed. */
typedef struct {
  qs_session *session;
  qs_arena arena;
  qs_resolver resolver;
  qs_bytes rules;        /* the text of `json` */
  cJSON *json, *command; /* its two lines: the rules, and what is to be done under them */
  qs_config config;
  qs_host_facts facts;
  qs_host host;
  qs_compiled compiled;
  unsigned weak;
  qs_cached_policy *cached_policy; /* one in the making */
} qs_request;

/* Parses `text`, which must outlive the request, and checks its options. Call it first. */
bool qs_request_read(qs_request *request, qs_session *session, const char *text, qs_error *err);

/* Makes the session's folders and fills in `compiled`. It fails if this host has no sandbox. */
bool qs_request_compile(qs_request *request, qs_error *err);

/* Fails if this host is too weak for the compiled policy. Appends the plan unless `plan` is NULL.
 */
bool qs_request_admit(qs_request *request, qs_buffer *plan, qs_error *err);

/* Compiles the policy and, unless `plan` is NULL, admits it. It reuses the work of an earlier
 * request of the session that had the same rules, if the disk is as it was then. */
bool qs_request_recall(qs_request *request, qs_buffer *plan, qs_error *err);

/* Takes all the steps for a command. Appends its plan, and fills in `start`, which points into the
 * request. */
bool qs_request_start(qs_request *request, qs_buffer *plan, qs_start *start, qs_error *err);

/* Returns whether the rules have `key` set to true. */
bool qs_request_flag(const qs_request *request, const char *key);
void qs_request_free(qs_request *request);

#endif
