/* Hands the TLS connections to a secret's hosts to the app's decrypting thread (lib/secrets/). The
 * gateway has checked and connected them as usual by then, and never sees a secret's value.
 *
 *   the command <-> relay <-> the app's port <-> relay <-> the server
 *
 * Each of the two connections to that port starts with a line: the command's token, "command" or
 * "server", a number that pairs them, a bit for each secret of that destination, and "host:port".
 */
#ifndef QS_NET_INTERCEPTION_H
#define QS_NET_INTERCEPTION_H

#include "net/client.h"
#include "net/watch.h"

typedef struct qs_interception qs_interception;

typedef struct {
  int error;          /* 0, or a libuv error code; the watches are then closed and NULL */
  qs_watch *server;   /* as it was given */
  qs_watch *ports[2]; /* for the command's side and the server's; NULL if it is not TLS */
} qs_intercepted;

/* Returns whether the request's destination is a host of one of its client's secrets. */
bool qs_is_intercepted(const qs_connect_request *request);

/* Takes over `server`, and waits for either side's first bytes. Those of `near_side` are added to
 * `first`, which may hold some already. It calls `done` once, always after this function has
 * returned, and then frees itself. `done` owns the watches. All arguments must last until then, and
 * the callback of `near_side` is replaced. Returns NULL, with `server` closed, if memory ran out.
 */
qs_interception *qs_intercept(const qs_connect_request *request, qs_watch *near_side,
                              qs_buffer *first, qs_watch *server,
                              void (*done)(void *context, const qs_intercepted *result),
                              void *context);

/* Abandons and frees one whose `done` has not been called. It will not be called. */
void qs_interception_cancel(qs_interception *interception);

#endif
