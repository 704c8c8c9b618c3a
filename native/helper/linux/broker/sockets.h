/* socket, bind, listen and connect, which the broker makes on its copy of the caller's socket. The
 * functions here and in the other socket headers return 0 or a negative errno, and those that
 * connect may return -EINPROGRESS. */
#ifndef QS_HELPER_LINUX_BROKER_SOCKETS_H
#define QS_HELPER_LINUX_BROKER_SOCKETS_H

#include "helper/linux/broker/call.h"
#include "os/posix/inet.h"

qs_handler qs_on_socket, qs_on_bind, qs_on_listen, qs_on_connect;

/* The broker's copy of one of the caller's sockets. */
typedef struct {
  int fd, domain, type;
  bool blocking;
  uint64_t inode;
} qs_socket;

/* Copies the socket that is the call's first argument. The handler closes `fd` with qs_close, also
 * after a failure. Where pidfd_getfd is forbidden, a socket that is already connected or listening
 * gives -EISCONN (see qs_on_socket). */
long qs_hold_socket(qs_call *call, qs_socket *socket);

/* Copies a socket address of `length` bytes from the caller's memory at `at`. */
long qs_read_address(const qs_call *call, uint64_t at, uint64_t length, qs_address *address);

/* Connects the socket to an address that has already been checked. */
long qs_connect(qs_call *call, const qs_socket *socket, const qs_address *address);

#endif
