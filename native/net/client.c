#include "net/client.h"

#include <stdlib.h>

#include "base/text.h"
#include "policy/domains.h"

void qs_put_client(qs_buffer *out, const qs_policy *policy, const qs_proxies *proxies) {
  qs_put_number(out, policy->network);
  qs_put_strings(out, &policy->allowed_domains);
  qs_put_strings(out, &policy->denied_domains);
  qs_put_strings(out, &policy->unix_sockets);
  qs_put_text(out, proxies->plain ? proxies->plain : "");
  qs_put_text(out, proxies->other ? proxies->other : "");
  qs_put_strings(out, &proxies->bypass);
}

qs_client *qs_client_new(qs_reader rules) {
  qs_client *client = calloc(1, sizeof *client);
  if (!client) return NULL;
  client->users = 1;
  qs_buffer_add(&client->rules, rules.at, (size_t)(rules.end - rules.at));
  qs_reader in = qs_reader_of(&client->rules);
  client->policy.network = qs_get_number(&in);
  client->policy.allowed_domains = qs_get_strings(&in, &client->arena);
  client->policy.denied_domains = qs_get_strings(&in, &client->arena);
  client->policy.unix_sockets = qs_get_strings(&in, &client->arena);
  client->proxies.plain = qs_get_text(&in);
  client->proxies.other = qs_get_text(&in);
  client->proxies.bypass = qs_get_strings(&in, &client->arena);
  if (!in.failed && !client->arena.failed) return client;
  qs_client_release(client);
  return NULL;
}

void qs_client_release(qs_client *client) {
  if (!client || --client->users > 0) return;
  qs_arena_free(&client->arena);
  qs_buffer_free(&client->rules);
  free(client);
}

/* An approval switches the network on for its own destination. */
static qs_policy policy_of(const qs_connect_request *connect_request) {
  qs_policy policy = connect_request->client->policy;
  policy.network = policy.network || connect_request->approved;
  return policy;
}

const char *qs_connect_request_refusal(qs_arena *arena, const qs_connect_request *connect_request) {
  if (connect_request->approved) return NULL;
  return qs_destination_refusal(arena, &connect_request->client->policy, &connect_request->to);
}

const char *qs_connect_request_address_refusal(qs_arena *arena,
                                               const qs_connect_request *connect_request,
                                               const qs_ip *ip, bool own) {
  qs_policy policy = policy_of(connect_request);
  /* The user was shown the destination, so only what that did not show can still be held against
   * it. */
  if (connect_request->approved && (!connect_request->to.name[0] ||
                                    qs_find_domain(&policy.denied_domains, &connect_request->to)))
    policy.denied_domains = (qs_strings){0};
  return qs_address_refusal(arena, &policy, ip, connect_request->to.port, own);
}

const char *qs_connect_request_presented_refusal(qs_arena *arena,
                                                 const qs_connect_request *connect_request,
                                                 const qs_destination *presented,
                                                 const qs_ip *reached) {
  const qs_destination *to = &connect_request->to;
  qs_policy policy = policy_of(connect_request);
  if (qs_equal(presented->name, to->name) && (to->name[0] || qs_ip_equal(&presented->ip, &to->ip)))
    return NULL;
  return qs_presented_refusal(arena, &policy, presented, reached);
}
