/* One command as the gateway knows it: its network rules, and whom to tell of a refusal. */
#ifndef QS_NET_CLIENT_H
#define QS_NET_CLIENT_H

#include "ipc/wire.h"
#include "policy/policy.h"
#include "policy/proxy.h"

enum { QS_MOST_SECRETS = 32 };

/* Which connections go to the app to be decrypted: see interception.h. Zeroed, none do. */
typedef struct {
  unsigned port;
  const char *token;
  qs_strings hosts[QS_MOST_SECRETS];
  size_t count;
  uint64_t connections;
} qs_secret_hosts;

/* Names a client to other threads. Zeroed, it names none. */
typedef struct {
  struct qs_gateway *gateway;
  uint64_t number;
} qs_client_id;

typedef struct qs_client {
  qs_client_id id;
  unsigned references, agent_connections;
  qs_policy policy; /* only the network rules and the SSH agent are set */
  qs_proxies proxies;
  qs_secret_hosts secrets;
  /* Called for each refusal. Its owner sets it to NULL when the command ends. */
  void (*refused)(void *context, const qs_destination *to, const char *rule);
  void *context;
  qs_arena arena;
  qs_buffer rules;
} qs_client;

/* Appends a command's network rules to `out`, in the form that qs_client_new reads. */
void qs_put_client(qs_buffer *out, const qs_policy *policy, const qs_proxies *proxies);

/* Makes a client from a copy of what qs_put_client wrote. The caller holds its one reference.
 * Returns NULL if the rules are malformed or memory ran out. */
qs_client *qs_client_new(struct qs_gateway *gateway, qs_reader rules);

/* What can be changed of a client, and the bytes that each takes. */
typedef enum {
  QS_CLIENT_RULES,  /* as qs_network_rules_put writes them */
  QS_CLIENT_SECRETS /* number port; text token; number of secrets; strings, the hosts of each */
} qs_client_part;

/* Copies a part into the client. Malformed bytes leave it with no network, or no secrets. */
void qs_client_set(qs_client *client, qs_client_part part, qs_reader bytes);

/* Drops one reference, and frees the client with the last. `client` may be NULL. */
void qs_client_release(qs_client *client);

/* A client's request to connect to a destination. */
typedef struct {
  qs_client *client;
  qs_destination to;
  bool approved; /* the user has allowed it against the rules */
} qs_connect_request;

/* These apply qs_destination_refusal, qs_address_refusal and qs_presented_refusal of
 * policy/domains.h to a request, taking the user's approval into account. Each returns NULL if it
 * is allowed, or else a reason that lasts as long as `arena`. */
const char *qs_connect_request_refusal(qs_arena *arena, const qs_connect_request *request);
const char *qs_connect_request_address_refusal(qs_arena *arena, const qs_connect_request *request,
                                               const qs_ip *ip, bool own);
const char *qs_connect_request_presented_refusal(qs_arena *arena, const qs_connect_request *request,
                                                 const qs_destination *presented,
                                                 const qs_ip *reached);

#endif
