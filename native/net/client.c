#include "net/client.h"

#include <assert.h>
#include <stdlib.h>

#include "base/text.h"
#include "ipc/policy_codec.h"
#include "net/gateway.h"
#include "policy/domains.h"

void qs_put_client(qs_buffer *out, const qs_policy *policy, const qs_proxies *proxies) {
  qs_network_rules_put(out, policy);
  qs_put_strings(out, &policy->unix_sockets);
  qs_put_text(out, policy->ssh_agent ? policy->ssh_agent : "");
  qs_put_text(out, proxies->plain ? proxies->plain : "");
  qs_put_text(out, proxies->other ? proxies->other : "");
  qs_put_strings(out, &proxies->bypass);
}

qs_client *qs_client_new(qs_gateway *gateway, qs_reader rules) {
  qs_client *client = calloc(1, sizeof *client);
  if (!client) return NULL;
  uv_mutex_lock(&gateway->mutex);
  client->id = (qs_client_id){gateway, ++gateway->clients_made};
  uv_mutex_unlock(&gateway->mutex);
  client->references = 1;
  qs_buffer_add(&client->rules, rules.at, (size_t)(rules.end - rules.at));
  qs_reader in = qs_reader_of(&client->rules);
  qs_network_rules_get(&in, &client->arena, &client->policy);
  client->policy.unix_sockets = qs_get_strings(&in, &client->arena);
  client->policy.ssh_agent = qs_get_text(&in);
  client->proxies.plain = qs_get_text(&in);
  client->proxies.other = qs_get_text(&in);
  client->proxies.bypass = qs_get_strings(&in, &client->arena);
  if (!in.failed && !client->arena.failed) return client;
  qs_client_release(client);
  return NULL;
}

void qs_client_set(qs_client *client, qs_client_part part, qs_reader bytes) {
  if (part == QS_CLIENT_RULES) {
    qs_network_rules_get(&bytes, &client->arena, &client->policy);
    return;
  }
  qs_secret_hosts *secrets = &client->secrets;
  secrets->port = (unsigned)qs_get_number(&bytes);
  secrets->token = qs_arena_copy(&client->arena, qs_get_text(&bytes));
  size_t count = qs_get_count(&bytes);
  for (size_t i = 0; i < count && i < QS_MOST_SECRETS; i++)
    secrets->hosts[i] = qs_get_copies(&bytes, &client->arena);
  secrets->count = bytes.failed || client->arena.failed || count > QS_MOST_SECRETS ? 0 : count;
}

void qs_client_release(qs_client *client) {
  if (!client) return;
  assert(client->references > 0);
  if (--client->references > 0) return;
  qs_arena_free(&client->arena);
  qs_buffer_free(&client->rules);
  free(client);
}

/* An approval switches the network on for its own destination. */
static qs_policy policy_of(const qs_connect_request *request) {
  qs_policy policy = request->client->policy;
  policy.network = policy.network || request->approved;
  return policy;
}

const char *qs_connect_request_refusal(qs_arena *arena, const qs_connect_request *request) {
  if (request->approved) return NULL;
  return qs_destination_refusal(arena, &request->client->policy, &request->to);
}

const char *qs_connect_request_address_refusal(qs_arena *arena, const qs_connect_request *request,
                                               const qs_ip *ip, bool own) {
  qs_policy policy = policy_of(request);
  /* An approval overrides deniedDomains for the destination that the user saw. If that was a name
   * which is not itself denied, the addresses behind it are still checked against the list. */
  if (request->approved &&
      (!request->to.name[0] || qs_find_domain(&policy.denied_domains, &request->to)))
    policy.denied_domains = (qs_strings){0};
  return qs_address_refusal(arena, &policy, ip, request->to.port, own);
}

const char *qs_connect_request_presented_refusal(qs_arena *arena, const qs_connect_request *request,
                                                 const qs_destination *presented,
                                                 const qs_ip *reached) {
  const qs_destination *to = &request->to;
  qs_policy policy = policy_of(request);
  if (qs_equal(presented->name, to->name) && (to->name[0] || qs_ip_equal(&presented->ip, &to->ip)))
    return NULL;
  return qs_presented_refusal(arena, &policy, presented, reached);
}
