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

/* An IPv4 address keeps its mapped form where `v6` is set. */
qs_address qs_address_of(const qs_ip *ip, unsigned port, bool v6);
qs_ip qs_loopback(bool v6);

/* These two take an address of either IP family. */
qs_ip qs_ip_of(const struct sockaddr *address);
unsigned qs_port_of(const qs_address *address);

/* Where a socket is bound; all zeros on failure. */
qs_address qs_own_address(int socket);

/* A non-blocking socket of `type` on the loopback, listening if it is a stream; or -1. Port 0 is
 * any that is free. */
int qs_serve_on_loopback(int type, bool v6, unsigned port);

/* Only an address of this machine's can be. True if that cannot be told. */
bool qs_can_bind(const qs_ip *ip);

#endif
