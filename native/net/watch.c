#include "net/watch.h"

#include <stdlib.h>

qs_watch *qs_watch_new(qs_gateway *gateway, uv_os_sock_t socket, qs_ready *ready, void *owner) {
  qs_watch *watch = qs_os_can_spare(socket) ? calloc(1, sizeof *watch) : NULL;
  if (!watch || uv_poll_init_socket(&gateway->loop, &watch->poll, socket) != 0) {
    qs_os_close_socket(socket, true);
    free(watch);
    return NULL;
  }
  watch->poll.data = watch;
  watch->socket = socket;
  watch->ready = ready;
  watch->owner = owner;
  return watch;
}

static void on_poll(uv_poll_t *poll, int status, int events) {
  qs_watch *watch = poll->data;
  if (status < 0) { /* libuv has stopped watching */
    events = watch->wanted;
    watch->wanted = 0;
  }
  watch->ready(watch, events);
}

void qs_watch_want(qs_watch *watch, int events) {
  if (events == watch->wanted) return;
  watch->wanted = events;
  uv_poll_start(&watch->poll, events, on_poll);
}

static void on_closed(uv_handle_t *poll) {
  free(poll->data);
}

void qs_watch_close(qs_watch **watch, bool reset) {
  if (!*watch) return;
  uv_close((uv_handle_t *)&(*watch)->poll, on_closed);
  qs_os_close_socket((*watch)->socket, reset);
  *watch = NULL;
}

bool qs_watch_send(qs_watch *watch, qs_buffer *bytes) {
  if (bytes->failed || bytes->length == 0) return !bytes->failed;
  ptrdiff_t sent = qs_os_send(watch->socket, bytes->data, bytes->length);
  if (sent > 0) qs_buffer_consume(bytes, (size_t)sent);
  if (bytes->length == 0) qs_buffer_free(bytes);
  return sent >= 0 || sent == UV_EAGAIN;
}

bool qs_watch_receive(qs_watch *watch, qs_buffer *bytes) {
  char piece[4096];
  ptrdiff_t got = qs_os_receive(watch->socket, piece, sizeof piece);
  if (got > 0) qs_buffer_add(bytes, piece, (size_t)got);
  return (got > 0 || got == UV_EAGAIN) && !bytes->failed;
}
