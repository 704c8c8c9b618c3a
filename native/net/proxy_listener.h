/* One command's proxy port on the host's loopback, for systems where nothing inside the sandbox can
 * hand sockets to the gateway. */
#ifndef QS_NET_PROXY_LISTENER_H
#define QS_NET_PROXY_LISTENER_H

#include "net/client.h"

typedef struct qs_proxy_listener qs_proxy_listener;
struct qs_gateway;

typedef struct {
  unsigned port;
  char password[33];
} qs_proxy_listener_key;

/* Listens on a free port of 127.0.0.1, and stores the port in `key`. If `key` has no password, a
 * random one is stored there too. `rules` is what qs_put_client wrote, and is copied. Returns a
 * listener that the caller closes before it stops the gateway, or NULL with `key` unchanged. */
qs_proxy_listener *qs_proxy_listener_open(struct qs_gateway *gateway, qs_reader rules,
                                          qs_proxy_listener_key *key);

qs_client_id qs_proxy_listener_client(const qs_proxy_listener *listener);

/* Moves what the listener has refused so far to the end of `violations`, as QS_VIOLATION frames. */
void qs_proxy_listener_take_refusals(qs_proxy_listener *listener, qs_buffer *violations);

/* Closes `*listener`, if it is not NULL, and sets it to NULL. It does not block: open connections
 * end as qs_wind_down describes. The rest of what it refused is appended to `violations`, which may
 * be NULL, as QS_VIOLATION frames. Returns true if there were too many to keep them all. */
bool qs_proxy_listener_close(qs_proxy_listener **listener, qs_buffer *violations);

#endif
