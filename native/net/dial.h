/* Opens the outgoing side of a connection. It checks the destination, resolves its name once,
 * checks the addresses, and connects to those same addresses or through the user's proxy. */
#ifndef QS_NET_DIAL_H
#define QS_NET_DIAL_H

#include "net/client.h"
#include "net/watch.h"

typedef struct qs_dial qs_dial;

typedef struct {
  int error;                    /* 0, or a libuv error code */
  const char *refusal;          /* if a rule refused: its reason, and `error` is UV_EACCES */
  qs_watch *server;             /* set on success; the callback owns it */
  qs_ip reached;                /* the address; all ones if a proxy chose it */
  const qs_buffer *first_bytes; /* server data that came with a proxy's answer */
} qs_dialled;

/* Starts to connect, and calls `done` once, always after this function has returned. The dial then
 * frees itself, and `result` is valid only during that call. `request` must last until then.
 * Returns NULL, and never calls `done`, if memory ran out. */
qs_dial *qs_dial_start(qs_gateway *gateway, const qs_connect_request *request,
                       void (*done)(void *context, const qs_dialled *result), void *context);

/* Abandons and frees a dial whose `done` has not been called. It will not be called. */
void qs_dial_cancel(qs_dial *dial);

#endif
