#include "net/proxy_listener.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/refusals.h"
#include "net/connection.h"
#include "net/watch.h"

struct qs_proxy_listener {
  qs_resource resource; /* first, so that a resource can be cast to its listener */
  qs_gateway *gateway;
  qs_client *client;
  qs_client_id client_id; /* it outlasts the client */
  qs_proxy_listener_key key;
  uv_os_sock_t socket; /* until `watch` has it */
  qs_watch *watch;
  uv_async_t close_request;

  uv_mutex_t mutex; /* guards the members below */
  qs_refusals refusals;
  bool listening; /* `close_request` is open */
  bool dropped;   /* its owner has closed it */
  bool shut;      /* the gateway has closed it; the later of the two frees it */
};

static void free_listener(qs_proxy_listener *listener) {
  qs_refusals_free(&listener->refusals);
  uv_mutex_destroy(&listener->mutex);
  free(listener);
}

static void mark_shut(qs_proxy_listener *listener) {
  uv_mutex_lock(&listener->mutex);
  bool last = listener->dropped;
  listener->shut = true;
  uv_mutex_unlock(&listener->mutex);
  if (last) free_listener(listener);
}

static void on_handle_closed(uv_handle_t *close_request) {
  mark_shut(close_request->data);
}

static void shut(qs_resource *resource) {
  qs_proxy_listener *listener = (qs_proxy_listener *)resource;
  uv_mutex_lock(&listener->mutex);
  bool listening = listener->listening;
  listener->listening = false;
  uv_mutex_unlock(&listener->mutex);
  qs_gateway_forget(resource);
  qs_watch_close(&listener->watch, false);
  listener->client->refused = NULL;
  qs_wind_down(listener->gateway, listener->client);
  qs_client_release(listener->client);
  if (listening)
    uv_close((uv_handle_t *)&listener->close_request, on_handle_closed);
  else
    mark_shut(listener);
}

static void on_close_request(uv_async_t *close_request) {
  shut(close_request->data);
}

static void on_refused(void *context, const qs_destination *to, const char *rule) {
  qs_proxy_listener *listener = context;
  qs_arena arena = {0};
  uv_mutex_lock(&listener->mutex);
  qs_refusals_add(&listener->refusals, QS_OP_NETWORK, qs_destination_text(&arena, to), rule);
  uv_mutex_unlock(&listener->mutex);
  qs_arena_free(&arena);
}

static void on_ready(qs_watch *watch, int events) {
  (void)events;
  qs_proxy_listener *listener = watch->owner;
  uv_os_sock_t socket;
  int error = qs_os_accept(watch->socket, &socket);
  if (!error)
    qs_connect_as_proxy(listener->gateway, listener->client, socket, listener->key.password);
  /* If descriptors have run out, the socket stays readable and the loop would spin, so stop
   * watching it. The port stays ours, since the command may still connect to it. */
  if (error && error != UV_EAGAIN && error != UV_ECONNABORTED && error != UV_ECONNRESET)
    qs_watch_want(watch, 0);
}

static void begin(qs_resource *resource) {
  qs_proxy_listener *listener = (qs_proxy_listener *)resource;
  listener->watch = qs_watch_new(listener->gateway, listener->socket, on_ready, listener);
  uv_mutex_lock(&listener->mutex);
  listener->listening =
      listener->watch && !listener->dropped &&
      uv_async_init(&listener->gateway->loop, &listener->close_request, on_close_request) == 0;
  listener->close_request.data = listener;
  uv_mutex_unlock(&listener->mutex);
  if (listener->listening)
    qs_watch_want(listener->watch, UV_READABLE);
  else
    shut(resource);
}

qs_proxy_listener *qs_proxy_listener_open(qs_gateway *gateway, qs_reader rules,
                                          qs_proxy_listener_key *key) {
  uint64_t secret[2];
  qs_proxy_listener *listener = calloc(1, sizeof *listener);
  if (!listener || uv_mutex_init(&listener->mutex) != 0) {
    free(listener);
    return NULL;
  }
  listener->client = qs_client_new(gateway, rules);
  if (!listener->client || uv_random(NULL, NULL, secret, sizeof secret, 0, NULL) != 0 ||
      qs_os_listen(&listener->socket, &listener->key.port) != 0) {
    qs_client_release(listener->client);
    free_listener(listener);
    return NULL;
  }
  if (key->password[0])
    memcpy(listener->key.password, key->password, sizeof key->password);
  else
    snprintf(listener->key.password, sizeof listener->key.password, "%016" PRIx64 "%016" PRIx64,
             secret[0], secret[1]);
  *key = listener->key;
  listener->resource = (qs_resource){.open = begin, .close = shut, .client = listener->client};
  listener->client_id = listener->client->id;
  listener->gateway = gateway;
  listener->client->refused = on_refused;
  listener->client->context = listener;
  qs_gateway_post(gateway, &listener->resource);
  return listener;
}

qs_client_id qs_proxy_listener_client(const qs_proxy_listener *listener) {
  return listener->client_id;
}

void qs_proxy_listener_take_refusals(qs_proxy_listener *listener, qs_buffer *violations) {
  qs_buffer *frames = &listener->refusals.frames;
  uv_mutex_lock(&listener->mutex);
  qs_buffer_add(violations, frames->data, frames->length);
  qs_buffer_truncate(frames, 0);
  uv_mutex_unlock(&listener->mutex);
}

bool qs_proxy_listener_close(qs_proxy_listener **closing, qs_buffer *violations) {
  qs_proxy_listener *listener = *closing;
  if (!listener) return false;
  *closing = NULL;
  uv_mutex_lock(&listener->mutex);
  const qs_buffer *frames = &listener->refusals.frames;
  if (violations) qs_buffer_add(violations, frames->data, frames->length);
  bool truncated = listener->refusals.truncated, last = listener->shut;
  listener->dropped = true;
  if (listener->listening) uv_async_send(&listener->close_request);
  uv_mutex_unlock(&listener->mutex);
  if (last) free_listener(listener);
  return truncated;
}
