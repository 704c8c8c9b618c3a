/* A socket on the gateway's loop. */
#ifndef QS_NET_WATCH_H
#define QS_NET_WATCH_H

#include "net/gateway.h"

typedef struct qs_watch qs_watch;

/* `events` are UV_READABLE and UV_WRITABLE. After an error it is all that were wanted. */
typedef void qs_ready(qs_watch *watch, int events);

struct qs_watch {
  uv_poll_t poll;
  uv_os_sock_t socket;
  int wanted;
  qs_ready *ready;
  void *owner;
};

/* Takes over `socket`, also when it fails and returns NULL, as it does when the app is short of
 * descriptors. */
qs_watch *qs_watch_new(qs_gateway *gateway, uv_os_sock_t socket, qs_ready *ready, void *owner);
void qs_watch_want(qs_watch *watch, int events);

/* Closes the socket, unless `*watch` is NULL, and makes it so. */
void qs_watch_close(qs_watch **watch, bool reset);

/* Sends what the socket takes of `bytes`, and removes that. False if it will take no more. */
bool qs_watch_send(qs_watch *watch, qs_buffer *bytes);

/* Appends a few kilobytes of what has come, if anything has. False if no more will. */
bool qs_watch_receive(qs_watch *watch, qs_buffer *bytes);

#endif
