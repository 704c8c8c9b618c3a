/* Reaches a destination: checks it, looks its name up once, checks the addresses, and connects to
 * those very addresses or through the user's proxy. */
#ifndef QS_NET_DIAL_H
#define QS_NET_DIAL_H

#include "net/client.h"
#include "net/watch.h"

typedef struct qs_dial qs_dial;

typedef struct {
  int error;           /* 0, or a libuv error code */
  const char *refusal; /* the rule, with UV_EACCES */
  qs_watch *server;    /* on success; the callback takes it over */
  qs_ip reached;
  const qs_buffer *first_bytes; /* from the server, which came with a proxy's answer */
} qs_dialled;

/* Calls `done` once, never before it returns; the dial is then gone. `connect_request` must last
 * until then. NULL if memory ran out. */
qs_dial *qs_dial_start(qs_gateway *gateway, const qs_connect_request *connect_request,
                       void (*done)(void *context, const qs_dialled *result), void *context);
void qs_dial_cancel(qs_dial *dial);

#endif
