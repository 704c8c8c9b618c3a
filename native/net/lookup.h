/* Names to addresses, by the system's resolver. A look-up can block for many seconds, so it gets a
 * thread of its own: on libuv's pool it would hold up the app's own. */
#ifndef QS_NET_LOOKUP_H
#define QS_NET_LOOKUP_H

#include "net/gateway.h"

enum { QS_MOST_ADDRESSES = 16 };

typedef struct {
  qs_ip items[QS_MOST_ADDRESSES];
  size_t count; /* 0 if the name has none, or could not be looked up */
} qs_addresses;

typedef struct qs_waiter {
  struct qs_waiter *next, **link; /* `link` is NULL unless it waits */
  void (*found)(struct qs_waiter *waiter, const qs_addresses *addresses);
} qs_waiter;

/* Calls `found` once, perhaps before it returns. */
void qs_lookup(qs_gateway *gateway, const char *name, qs_waiter *waiter);
void qs_lookup_cancel(qs_waiter *waiter);

/* Once nobody waits. Look-ups that are under way clear up after themselves. */
void qs_lookups_close(qs_gateway *gateway);

#endif
