/* Where TCP and UDP may go. The session's own localhost is reached directly, DNS is answered by the
 * session itself, other TCP goes to the gateway, and other UDP nowhere. */
#ifndef QS_HELPER_LINUX_BROKER_INET_SOCKETS_H
#define QS_HELPER_LINUX_BROKER_INET_SOCKETS_H

#include "helper/linux/broker/sockets.h"

/* Checks where a datagram would go, and rewrites `address` to lead to exactly that. */
long qs_route_datagram(qs_call *call, const qs_socket *socket, qs_address *address,
                       bool connecting);

/* Checks a TCP destination, and connects the socket to it or to whatever serves it. */
long qs_connect_stream(qs_call *call, const qs_socket *socket, const qs_address *address);

/* Where the session has no network namespace, ties the socket to the loopback and records it as the
 * session's. */
long qs_claim_inet(qs_call *call, const qs_socket *socket);

#endif
