/* Socket addresses. */
#ifndef QS_OS_POSIX_INET_H
#define QS_OS_POSIX_INET_H

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "policy/address.h"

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

/* Returns the socket address of an IP address and port. With `v6`, an IPv4 address takes its mapped
 * IPv6 form. */
qs_address qs_address_of(const qs_ip *ip, unsigned port, bool v6);
qs_ip qs_loopback(bool v6);

/* These two take an address of either IP family. */
qs_ip qs_ip_of(const struct sockaddr *address);
unsigned qs_port_of(const qs_address *address);

/* Returns the address that a socket is bound to, or all zeros on failure. */
qs_address qs_own_address(int socket);

/* Binds a non-blocking socket of `type` to the loopback, and listens if it is a stream. Port 0 is
 * any that is free. Returns the socket, which the caller closes, or -1 with errno set. */
int qs_serve_on_loopback(int type, bool v6, unsigned port);

/* Returns whether `ip` is one of this machine's addresses, and true if that cannot be told. */
bool qs_can_bind(const qs_ip *ip);

#endif
