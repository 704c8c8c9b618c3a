/* One command's proxy port on the host's loopback, for systems where nothing inside the sandbox can
 * hand sockets to the gateway. */
#ifndef QS_NET_PROXY_LISTENER_H
#define QS_NET_PROXY_LISTENER_H

#include "ipc/wire.h"

typedef struct qs_proxy_listener qs_proxy_listener;
struct qs_gateway;

typedef struct {
  unsigned port;
  char password[33];
} qs_proxy_listener_key;

/* `rules` is what qs_put_client wrote. It makes a password unless `key` has one. NULL on failure.
 * Close it before the gateway stops. */
qs_proxy_listener *qs_proxy_listener_open(struct qs_gateway *gateway, qs_reader rules,
                                          qs_proxy_listener_key *key);

/* Closes it unless `*door` is NULL, and makes it so. Appends what it refused to `violations`, which
 * may be NULL, as QS_VIOLATION frames. Returns whether some were left out. Does not block. */
bool qs_proxy_listener_close(qs_proxy_listener **proxy_listener, qs_buffer *violations);

#endif
