/* Resolves names with the system's resolver, and caches the answers for a few seconds. A look-up
 * can block for a long time, so each gets a thread of its own. On libuv's pool it would delay the
 * app's file and DNS work. */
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

/* Resolves `name` and calls `waiter->found` once, perhaps before it returns. The waiter must not be
 * waiting already, and must last until it is called or cancelled. The addresses are valid only
 * during that call. After any failure there are none. */
void qs_lookup(qs_gateway *gateway, const char *name, qs_waiter *waiter);

/* Makes sure that `found` is not called. It does nothing if the waiter is not waiting. */
void qs_lookup_cancel(qs_waiter *waiter);

/* Frees the gateway's cache. Nobody may be waiting. It does not wait for running look-ups: the last
 * of them frees what is left. */
void qs_lookups_close(qs_gateway *gateway);

#endif
