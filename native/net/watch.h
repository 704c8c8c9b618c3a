/* A non-blocking socket that the gateway's loop polls. */
#ifndef QS_NET_WATCH_H
#define QS_NET_WATCH_H

#include "net/gateway.h"

typedef struct qs_watch qs_watch;

/* Called when the socket is ready. `events` holds UV_READABLE, UV_WRITABLE or both. After a socket
 * error it holds all that were wanted, so that the next read or write finds the error. */
typedef void qs_ready(qs_watch *watch, int events);

struct qs_watch {
  uv_poll_t poll;
  uv_os_sock_t socket;
  int wanted;
  qs_ready *ready;
  void *owner;
};

/* Makes a watch that owns `socket` and waits for no event yet. Returns NULL, with the socket
 * closed, if memory ran out or the app is short of descriptors. */
qs_watch *qs_watch_new(qs_gateway *gateway, uv_os_sock_t socket, qs_ready *ready, void *owner);

/* Sets the events to wait for. 0 pauses the watch. */
void qs_watch_want(qs_watch *watch, int events);

/* Closes the socket and frees `*watch`, if it is not NULL, and sets it to NULL. With `reset`, the
 * peer sees an error instead of the end of the stream. */
void qs_watch_close(qs_watch **watch, bool reset);

/* Sends as much of `bytes` as the socket takes, and removes that from the buffer. Returns false if
 * the socket is broken or the buffer has failed. */
bool qs_watch_send(qs_watch *watch, qs_buffer *bytes);

/* Appends up to 4 KiB of what has arrived, which may be nothing. Returns false at the end of the
 * stream, after an error, or if memory ran out. */
bool qs_watch_receive(qs_watch *watch, qs_buffer *bytes);

#endif
