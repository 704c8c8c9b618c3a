/* A request from JavaScript, taken as far as a policy and a plan. All of it runs in a job. */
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

/* Parses it and checks its options. */
bool qs_request_read(qs_request *request, qs_session *session, const char *text, qs_error *err);

/* Fails where this host has no sandbox. */
bool qs_request_compile(qs_request *request, qs_error *err);

/* Fails where this host is too weak for the policy. With `plan`, also makes that. */
bool qs_request_admit(qs_request *request, qs_buffer *plan, qs_error *err);

/* Compiles the policy, and with `plan` admits it and makes that; unless the session has them from
 * an earlier request with the same rules, and the disk is as it was then. */
bool qs_request_recall(qs_request *request, qs_buffer *plan, qs_error *err);

/* All the steps for a command: gives its plan, and its start but for a script's shell. */
bool qs_request_start(qs_request *request, qs_buffer *plan, qs_start *start, qs_error *err);

/* As that, with the whole QS_START frame. */
bool qs_request_command(qs_request *request, qs_buffer *plan, qs_buffer *start, qs_error *err);

bool qs_request_flag(const qs_request *request, const char *key);
void qs_request_free(qs_request *request);

#endif
