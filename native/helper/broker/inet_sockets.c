/* TCP and UDP. The session's own localhost is reached directly, and nothing else is. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "helper/broker/sockets.h"

enum { TCP_LISTEN = 0x0a };

static uint64_t inet_key(uint64_t inode) {
  return qs_hash(&inode, sizeof inode);
}

long qs_claim_inet(qs_call *call, const qs_socket *socket) {
  qs_broker *broker = call->broker;
  if (broker->setup.spec->features.isolated ||
      qs_board_socket(broker->board, inet_key(socket->inode)))
    return 0;
  /* Once set, only a privileged process can undo this. */
  if (setsockopt(socket->fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof "lo") != 0) return -errno;
  qs_board_add_socket(broker->board, inet_key(socket->inode), socket->inode);
  return 0;
}

typedef struct {
  const qs_board *board;
  unsigned port;
  bool stream;
  bool own, foreign;
} port_search;

static bool note_holder(void *context, const char *row) {
  port_search *search = context;
  const char *port = strchr(qs_row_field(row, 1), ':');
  /* Listeners come first. */
  if (search->stream && strtoul(qs_row_field(row, 3), NULL, 16) != TCP_LISTEN) return false;
  if (!port || strtoul(port + 1, NULL, 16) != search->port) return true;
  bool own = qs_board_socket(search->board, inet_key(strtoull(qs_row_field(row, 9), NULL, 10)));
  *(own ? &search->own : &search->foreign) = true;
  return true;
}

/* Without a network namespace the loopback is the host's too: who holds a port there? */
static port_search find_holders(const qs_call *call, bool stream, unsigned port) {
  port_search search = {call->broker->board, port, stream, false, false};
  if (!qs_read_socket_table(stream ? "tcp" : "udp", note_holder, &search) ||
      !qs_read_socket_table(stream ? "tcp6" : "udp6", note_holder, &search))
    search.foreign = true;
  return search;
}

long qs_route_inet(qs_call *call, const qs_socket *socket, qs_address *address, bool connecting) {
  const qs_spec *spec = call->broker->setup.spec;
  bool v6 = address->any.sa_family == AF_INET6, stream = socket->type == SOCK_STREAM;
  if (!v6 && address->any.sa_family != AF_INET) return -EAFNOSUPPORT;
  if (address->length < (v6 ? sizeof address->v6 - sizeof(uint32_t) : sizeof address->v4))
    return -EINVAL;
  const struct in6_addr *six = &address->v6.sin6_addr;
  uint32_t four = ntohl(v6 ? six->s6_addr32[3] : address->v4.sin_addr.s_addr);
  bool local = v6 && !IN6_IS_ADDR_V4MAPPED(six)
                   ? IN6_IS_ADDR_LOOPBACK(six) || IN6_IS_ADDR_UNSPECIFIED(six)
                   : four >> 24 == 127 || four == 0;
  unsigned port = ntohs(address->v4.sin_port);
  if (local && spec->features.isolated) return 0;
  if (local) {
    port_search holders = find_holders(call, stream, port);
    if (!holders.foreign)
      return !stream ? qs_claim_inet(call, socket) : holders.own ? 0 : -ECONNREFUSED;
  }
  if (!stream && connecting) return -ENETUNREACH;
  char text[INET6_ADDRSTRLEN];
  inet_ntop(address->any.sa_family, v6 ? (const void *)six : &address->v4.sin_addr, text,
            sizeof text);
  return qs_refuse(call, QS_OP_NETWORK,
                   qs_arena_format(&call->check.arena, v6 ? "[%s]:%u" : "%s:%u", text, port),
                   "networkEnabled false");
}
