/* Moves bytes both ways between two sockets, with half-close, and holds back what a side is too
 * slow for by not reading from the other. */
#ifndef QS_NET_RELAY_H
#define QS_NET_RELAY_H

#include "net/watch.h"

enum { QS_NEAR, QS_FAR };

typedef struct {
  qs_buffer held; /* read from its side, and not yet taken by the other */
  size_t counted; /* its part of the gateway's held_bytes */
  enum { QS_FLOWING, QS_ENDED, QS_BROKEN } source;
  bool done, bulk;
} qs_flow;

typedef struct qs_relay {
  qs_gateway *gateway;
  qs_watch *sides[2];
  qs_flow flows[2]; /* by the side that they come from */
  uint64_t sent;    /* bytes read from the near side */
  /* Sees all from the near side before it is passed on, until it sets itself to NULL. */
  bool (*inspect)(struct qs_relay *relay, const char *bytes, size_t length);
  void (*ended)(struct qs_relay *relay, bool cleanly);
} qs_relay;

/* Each of these may call `ended`. The first starts with what is in the flows' `held`. */
void qs_relay_start(qs_relay *relay);
void qs_relay_move(qs_relay *relay, int side, int events);

void qs_relay_close(qs_relay *relay, bool reset);

#endif
