/* Moves bytes both ways between two sockets, and passes on a half-close. While one side is too slow
 * to take what is held for it, the other side is not read. */
#ifndef QS_NET_RELAY_H
#define QS_NET_RELAY_H

#include "net/watch.h"

/* The near side is the command's socket, and the far side is the server's. */
enum { QS_NEAR, QS_FAR };

typedef struct {
  qs_buffer held; /* read from its side, and not yet taken by the other */
  size_t counted; /* its part of the gateway's held_bytes */
  enum { QS_FLOWING, QS_ENDED, QS_BROKEN } source;
  bool done; /* nothing more will be passed on */
  bool bulk; /* the last read was large, so the next is spliced */
} qs_flow;

typedef struct qs_relay {
  qs_gateway *gateway;
  qs_watch *sides[2];
  qs_flow flows[2]; /* by the side that they come from */
  uint64_t sent;    /* bytes read from the near side */
  /* If set, it sees all bytes from the near side before they are passed on, and returns false to
   * reset the connection. It may set this member to NULL. */
  bool (*inspect)(struct qs_relay *relay, const char *bytes, size_t length);
  /* Called when both flows are done or the connection broke. It must call qs_relay_close. */
  void (*ended)(struct qs_relay *relay, bool cleanly);
} qs_relay;

/* Starts relaying, first what is already in the flows' `held`. Both sides must be set, and their
 * callbacks are replaced. It may call `ended` before it returns. */
void qs_relay_start(qs_relay *relay);

/* Reads or writes one side once, as `events` allow. It may call `ended` before it returns. */
void qs_relay_move(qs_relay *relay, int side, int events);

/* Closes both sockets and drops what is held. With `reset`, the peers see an error instead of the
 * end of the stream. */
void qs_relay_close(qs_relay *relay, bool reset);

#endif
