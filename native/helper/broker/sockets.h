/* What the socket handlers share. Functions return 0 or a negative errno. */
#ifndef QS_BROKER_SOCKETS_H
#define QS_BROKER_SOCKETS_H

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "helper/broker/call.h"

/* The broker's hold on one of the caller's sockets. */
typedef struct {
  int fd, domain, type;
  bool blocking;
  uint64_t inode;
} qs_socket;

typedef struct {
  union {
    struct sockaddr any;
    struct sockaddr_un local;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    char bytes[sizeof(struct sockaddr_storage) + 1];
  };
  socklen_t length;
} qs_address;

/* Takes hold of the call's first argument. The caller closes `fd`. -EISCONN for one that was ours
 * to hold only until it was connected (see qs_on_socket). */
long qs_hold_socket(qs_call *call, qs_socket *socket);
long qs_read_address(const qs_call *call, uint64_t at, uint64_t length, qs_address *address);

/* Each checks where a connection or a datagram would go, and makes `address` one that leads to just
 * that, for as long as the call lasts. */
long qs_route_unix(qs_call *call, const qs_socket *socket, qs_address *address);
long qs_route_inet(qs_call *call, const qs_socket *socket, qs_address *address, bool connecting);

long qs_bind_unix(qs_call *call, const qs_socket *socket, qs_address *address);

/* Without a network namespace: keeps a socket to the loopback, and records it as the session's. */
long qs_claim_inet(qs_call *call, const qs_socket *socket);

/* Visits the rows of a table in /proc/net until `visit` returns false. False if it is unreadable.
 */
typedef bool qs_row_visitor(void *context, const char *row);
bool qs_read_socket_table(const char *name, qs_row_visitor *visit, void *context);
const char *qs_row_field(const char *row, unsigned index);

#endif
