/* What the socket handlers share. Functions return 0 or a negative errno. */
#ifndef QS_HELPER_LINUX_BROKER_SOCKETS_H
#define QS_HELPER_LINUX_BROKER_SOCKETS_H

#include "helper/linux/broker/call.h"
#include "os/linux/gateway_link.h"
#include "os/posix/inet.h"

/* The broker's hold on one of the caller's sockets. */
typedef struct {
  int fd, domain, type;
  bool blocking;
  uint64_t inode;
} qs_socket;

/* Takes hold of the call's first argument. The caller closes `fd`. -EISCONN for one that was ours
 * to hold only until it was connected (see qs_on_socket). */
long qs_hold_socket(qs_call *call, qs_socket *socket);
long qs_read_address(const qs_call *call, uint64_t at, uint64_t length, qs_address *address);

/* Each checks where a connection or a datagram would go, and makes `address` one that leads to just
 * that, for as long as the call lasts. */
long qs_route_unix(qs_call *call, const qs_socket *socket, qs_address *address);
long qs_route_datagram(qs_call *call, const qs_socket *socket, qs_address *address,
                       bool connecting);

long qs_bind_unix(qs_call *call, const qs_socket *socket, qs_address *address);

/* Without a network namespace: keeps a socket to the loopback, and records it as the session's. */
long qs_claim_inet(qs_call *call, const qs_socket *socket);

/* Each of the rest connects the socket, and may return -EINPROGRESS. The first checks nothing. */
long qs_connect(qs_call *call, const qs_socket *socket, const qs_address *address);
long qs_connect_stream(qs_call *call, const qs_socket *socket, const qs_address *address);
long qs_connect_unix(qs_call *call, const qs_socket *socket, qs_address *address);

/* To the gateway, which is sent `order`. `target` names the destination. */
long qs_hand_over(qs_call *call, const qs_socket *socket, const qs_link_message *order,
                  const char *target);

/* To the broker itself, which answers DNS questions there after the call. */
long qs_answer_dns_stream(qs_call *call, const qs_socket *socket);

/* Whether a TCP socket is connected, connecting or listening. */
bool qs_has_begun(const qs_socket *socket);

/* Makes a TCP socket fit to be connected again. */
void qs_disconnect(const qs_socket *socket);

#endif
