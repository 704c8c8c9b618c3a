/* Redirects a connection. The command's socket is connected to a listener of the broker's, and the
 * accepted end goes to the gateway or to the broker's own DNS service. */
#ifndef QS_HELPER_LINUX_BROKER_REDIRECT_H
#define QS_HELPER_LINUX_BROKER_REDIRECT_H

#include "helper/linux/broker/sockets.h"
#include "os/linux/gateway_link.h"

/* Redirects the socket to the gateway, and sends it `message`, which says where to connect.
 * `target` names that destination. After a failure the socket is not connected. */
long qs_redirect_to_gateway(qs_call *call, const qs_socket *socket, const qs_link_message *message,
                            const char *target);

/* Redirects the socket to the broker itself, and leaves the accepted end in `call->dns_stream`. */
long qs_answer_dns_stream(qs_call *call, const qs_socket *socket);

/* Answers DNS queries on `call->dns_stream` until they stop, then closes it. Call it after the
 * caller has been answered. */
void qs_serve_dns_stream(qs_call *call);

/* Returns whether a TCP socket is connected, connecting or listening. */
bool qs_has_begun(const qs_socket *socket);

/* Drops a TCP socket's connection and its pending error, so that it can be connected again. */
void qs_disconnect(const qs_socket *socket);

#endif
