/* One connection through the gateway, from a command's socket to its end. Each function takes over
 * the sockets that it is given, whatever happens. */
#ifndef QS_NET_CONNECTION_H
#define QS_NET_CONNECTION_H

#include "net/client.h"
#include "net/gateway.h"

enum { QS_MOST_CONNECTIONS = 4096, QS_PASSWORD_SIZE = 33 };

/* Joins `inner` to a destination. `reply` is sent an int: 0, or a libuv error code. */
void qs_connect_for(qs_gateway *gateway, const qs_connect_request *connect_request,
                    uv_os_sock_t inner, uv_os_sock_t reply);

/* As that, for a command that takes us for its HTTP or SOCKS proxy, and says where it wants to go.
 */
void qs_connect_as_proxy(qs_gateway *gateway, qs_client *client, uv_os_sock_t inner,
                         const char *password);

/* Joins two sockets that are connected already. */
void qs_connect_pair(qs_gateway *gateway, qs_client *client, uv_os_sock_t inner,
                     uv_os_sock_t outer);

/* The command has ended: its connections last only while what it sent is still going out. */
void qs_wind_down(qs_gateway *gateway, const qs_client *client);

#endif
