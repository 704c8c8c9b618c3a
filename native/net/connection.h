/* One connection through the gateway, from a command's socket (`inner`) to its destination. Each
 * function owns the sockets that it is given, and closes them if it fails. A connection holds a
 * reference to its client, and frees itself when it ends. */
#ifndef QS_NET_CONNECTION_H
#define QS_NET_CONNECTION_H

#include "net/client.h"
#include "net/gateway.h"

enum { QS_MOST_CONNECTIONS = 4096, QS_PASSWORD_SIZE = 33 };

/* Connects `inner` to the destination of `request`, which is copied, if the rules allow it. `reply`
 * is sent one int, 0 or a libuv error code, and is then closed. It may be QS_NO_SOCKET. */
void qs_connect_for(qs_gateway *gateway, const qs_connect_request *request, uv_os_sock_t inner,
                    uv_os_sock_t reply);

/* Serves `inner` as an HTTP or SOCKS proxy: the command gives `password`, which is copied, and
 * names its destination in the handshake. */
void qs_connect_as_proxy(qs_gateway *gateway, qs_client *client, uv_os_sock_t inner,
                         const char *password);

/* Relays between two sockets that are connected already. No rule is checked. */
void qs_connect_pair(qs_gateway *gateway, qs_client *client, uv_os_sock_t inner,
                     uv_os_sock_t outer);

/* Changes a part of a client, from a copy of `bytes`, and closes the connections that its rules now
 * refuse. It does not block, and does nothing for a client that has gone. Returns false if memory
 * ran out. */
bool qs_change_client(qs_client_id id, qs_client_part part, qs_reader bytes);

/* Call this when a client's command has ended. Each of its connections is then closed as soon as a
 * few seconds pass in which it sends nothing. */
void qs_wind_down(qs_gateway *gateway, const qs_client *client);

#endif
