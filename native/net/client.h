/* One command as the gateway knows it: its rules, and whom to tell of a refusal. */
#ifndef QS_NET_CLIENT_H
#define QS_NET_CLIENT_H

#include "ipc/wire.h"
#include "policy/policy.h"
#include "policy/proxy.h"

typedef struct {
  unsigned users;
  qs_policy policy; /* its network rules alone */
  qs_proxies proxies;
  /* NULL once the command has ended. */
  void (*refused)(void *context, const qs_destination *to, const char *rule);
  void *context;
  qs_arena arena;
  qs_buffer rules;
} qs_client;

void qs_put_client(qs_buffer *out, const qs_policy *policy, const qs_proxies *proxies);

/* Reads what qs_put_client wrote. It has one user; NULL on failure. */
qs_client *qs_client_new(qs_reader rules);
void qs_client_release(qs_client *client);

/* A destination that a client wants. */
typedef struct {
  qs_client *client;
  qs_destination to;
  bool approved; /* the user has allowed it against the rules */
} qs_connect_request;

/* As the checks of policy/domains.h, with the approval taken into account. */
const char *qs_connect_request_refusal(qs_arena *arena, const qs_connect_request *connect_request);
const char *qs_connect_request_address_refusal(qs_arena *arena,
                                               const qs_connect_request *connect_request,
                                               const qs_ip *ip, bool own);
const char *qs_connect_request_presented_refusal(qs_arena *arena,
                                                 const qs_connect_request *connect_request,
                                                 const qs_destination *presented,
                                                 const qs_ip *reached);

#endif
