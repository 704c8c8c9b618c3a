#include "helper/linux/broker/inet_sockets.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/linux/broker/redirect.h"
#include "helper/linux/broker/refusals.h"
#include "helper/linux/broker/sockets.h"
#include "os/linux/socket_tables.h"
#include "os/posix/io.h"
#include "policy/domains.h"
#include "protocols/dns.h"

#define NO_UDP QS_PROTECTED("udp", "UDP does not leave the sandbox")

static uint64_t inet_key(uint64_t inode) {
  return qs_hash(&inode, sizeof inode);
}

long qs_claim_inet(qs_call *call, const qs_socket *socket) {
  qs_broker *broker = call->broker;
  if (broker->setup.spec->features.own_network ||
      qs_session_memory_socket(broker->session_memory, inet_key(socket->inode)))
    return 0;
  /* Once set, only a privileged process can undo this. */
  if (setsockopt(socket->fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof "lo") != 0) return -errno;
  qs_session_memory_add_socket(broker->session_memory, inet_key(socket->inode), socket->inode);
  return 0;
}

typedef struct {
  const qs_session_memory *session_memory;
  unsigned port;
  bool own, foreign;
} holders;

static void note_holder(void *context, unsigned port, uint64_t inode) {
  holders *found = context;
  if (port != found->port) return;
  *(qs_session_memory_socket(found->session_memory, inet_key(inode)) ? &found->own
                                                                     : &found->foreign) = true;
}

/* Without a network namespace the loopback is the host's too: who holds a port there? */
static holders find_holders(const qs_call *call, bool stream, unsigned port) {
  holders found = {call->broker->session_memory, port, false, false};
  if (!qs_visit_port_holders(stream, note_holder, &found)) found.foreign = true;
  return found;
}

static const char *refusal_of(qs_call *call, const qs_destination *to) {
  return qs_destination_refusal(&call->check.arena, call->broker->network, to);
}

/* Without a mount namespace a command reads the host's hosts file, and so comes with a real address
 * for the names there. It is taken to mean one that is allowed, if any is. */
static void name_by_hosts_file(qs_call *call, qs_destination *to) {
  static const char blanks[] = " \t\r\n";
  char line[4096];
  FILE *hosts = fopen("/etc/hosts", "re");
  bool allowed = false;
  while (hosts && !allowed && fgets(line, sizeof line, hosts)) {
    qs_destination named = *to;
    line[strcspn(line, "#")] = '\0';
    const char *word = line + strspn(line, blanks);
    size_t length = strcspn(word, blanks);
    if (!qs_ip_parse(word, length, &named.ip) || !qs_ip_equal(&named.ip, &to->ip)) continue;
    while (!allowed && *(word += length + strspn(word + length, blanks))) {
      length = strcspn(word, blanks);
      if (!qs_set_host(&named, word, length) || !named.name[0]) continue;
      allowed = !refusal_of(call, &named);
      if (allowed || !to->name[0]) memcpy(to->name, named.name, sizeof to->name);
    }
  }
  if (hosts) fclose(hosts);
}

static void find_name(qs_call *call, qs_destination *to) {
  const qs_broker *broker = call->broker;
  int number = qs_number_in_address(&to->ip);
  if (number >= 0 && qs_session_memory_name(broker->session_memory, (unsigned)number, to->name))
    return;
  if (broker->setup.spec->features.own_network) return;
  bool denied = qs_find_domain(&broker->network->denied_domains, to);
  bool listed = !refusal_of(call, to) && !qs_strings_has(&broker->network->allowed_domains, "*");
  if (!denied && !listed) name_by_hosts_file(call, to);
}

static long read_destination(const qs_socket *socket, const qs_address *address,
                             qs_destination *to) {
  bool v6 = address->any.sa_family == AF_INET6;
  if ((!v6 && address->any.sa_family != AF_INET) || (v6 && socket->domain != AF_INET6))
    return -EAFNOSUPPORT;
  if (address->length < (v6 ? sizeof address->v6 - sizeof(uint32_t) : sizeof address->v4))
    return -EINVAL;
  *to = (qs_destination){.ip = qs_ip_of(&address->any), .port = qs_port_of(address)};
  return 0;
}

long qs_route_datagram(qs_call *call, const qs_socket *socket, qs_address *address,
                       bool connecting) {
  const qs_broker *broker = call->broker;
  qs_destination to;
  long result = read_destination(socket, address, &to);
  if (result != 0) return result;
  bool local = qs_ip_is_loopback(&to.ip);
  if (to.port == QS_DNS_PORT) {
    qs_ip loopback = qs_loopback(false);
    unsigned port = qs_session_memory_dns_port(broker->session_memory);
    *address = qs_address_of(&loopback, port, socket->domain == AF_INET6);
    return !port ? -ECONNREFUSED : connecting ? 0 : qs_claim_inet(call, socket);
  }
  if (local &&
      (broker->setup.spec->features.own_network || !find_holders(call, false, to.port).foreign))
    return qs_claim_inet(call, socket);
  /* libc connects to each address of a name, only to sort them. */
  if (connecting) return -ENETUNREACH;
  find_name(call, &to);
  qs_refuse(call, QS_OP_NETWORK, qs_destination_text(&call->check.arena, &to), NO_UDP);
  return -ENETUNREACH;
}

static long connect_outside(qs_call *call, const qs_socket *socket, const qs_destination *to) {
  qs_link_message message = {.kind = QS_LINK_DIAL, .to = *to};
  const char *target = qs_destination_text(&call->check.arena, to), *rule = refusal_of(call, to);
  /* With the network off the rule says only that, but these are never the user's to allow. */
  bool reserved = !to->name[0] && (qs_ip_is_loopback(&to->ip) || qs_ip_is_link_local(&to->ip));
  if (rule && reserved) return qs_refuse(call, QS_OP_NETWORK, target, rule);
  long result = rule ? qs_refuse_connection(call, target, rule) : 0;
  message.approved = rule != NULL;
  return result != 0 ? result : qs_redirect_to_gateway(call, socket, &message, target);
}

/* A port is the session's where it has a listener there, and else the host's. */
static long connect_to_localhost(qs_call *call, const qs_socket *socket, const qs_address *address,
                                 const qs_destination *to) {
  const qs_broker_setup *setup = &call->broker->setup;
  if (!setup->spec->features.own_network) {
    qs_ip proxy = qs_loopback(false);
    if (setup->proxy_port && to->port == setup->proxy_port && qs_ip_equal(&to->ip, &proxy))
      return qs_connect(call, socket, address);
    holders found = find_holders(call, true, to->port);
    if (found.foreign) return connect_outside(call, socket, to);
    return found.own ? qs_connect(call, socket, address) : -ECONNREFUSED;
  }
  long result = qs_connect(call, socket, address);
  if (result != -ECONNREFUSED && !(result == -EINPROGRESS && qs_was_turned_away(socket->fd)))
    return result;
  const char *rule = refusal_of(call, to);
  if (rule) {
    qs_recorder_add_violation(setup->recorder, QS_OP_NETWORK,
                              qs_arena_format(&call->check.arena, QS_LOCALHOST "%u", to->port),
                              rule, true);
    return result;
  }
  qs_disconnect(socket);
  return connect_outside(call, socket, to);
}

long qs_connect_stream(qs_call *call, const qs_socket *socket, const qs_address *address) {
  qs_destination to;
  long result = read_destination(socket, address, &to);
  if (result != 0) return result;
  /* Some clients learn how a connection went by connecting again. The kernel then ignores where to,
   * unless the socket was disconnected meanwhile: so it is given a port that nobody can have. */
  if (qs_has_begun(socket)) {
    qs_ip loopback = qs_loopback(false);
    qs_address nowhere = qs_address_of(&loopback, 0, socket->domain == AF_INET6);
    return qs_connect(call, socket, &nowhere);
  }
  if (to.port == QS_DNS_PORT) return qs_answer_dns_stream(call, socket);
  if (qs_ip_is_loopback(&to.ip)) return connect_to_localhost(call, socket, address, &to);
  find_name(call, &to);
  return connect_outside(call, socket, &to);
}
