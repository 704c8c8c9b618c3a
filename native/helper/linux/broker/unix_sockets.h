/* Unix sockets. A network namespace does not hide those in shared folders, and /tmp holds the ones
 * of X11, tmux and ssh-agent, so a command reaches only the session's own and the listed ones. */
#ifndef QS_HELPER_LINUX_BROKER_UNIX_SOCKETS_H
#define QS_HELPER_LINUX_BROKER_UNIX_SOCKETS_H

#include "helper/linux/broker/sockets.h"

/* Checks the socket that `address` names, and rewrites `address` to lead to that very socket for as
 * long as the call lasts. */
long qs_route_unix(qs_call *call, const qs_socket *socket, qs_address *address);

/* These check `address`, which they may rewrite, and then connect or bind the socket. */
long qs_connect_unix(qs_call *call, const qs_socket *socket, qs_address *address);
long qs_bind_unix(qs_call *call, const qs_socket *socket, qs_address *address);

#endif
