#include "net/proxy_listener.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ipc/refusals.h"
#include "net/connection.h"
#include "net/watch.h"

struct qs_proxy_listener {
  qs_resource resource; /* first, so that a resource is its proxy listener */
  qs_gateway *gateway;
  qs_client *client;
  qs_proxy_listener_key key;
  uv_os_sock_t listener; /* until `watch` has it */
  qs_watch *watch;
  uv_async_t knock;

  uv_mutex_t mutex; /* over the rest */
  qs_refusals refusals;
  bool listening; /* for `knock` */
  bool dropped;   /* by its owner */
  bool shut;      /* by the gateway. Whichever of the two comes last frees it. */
};

static void free_proxy_listener(qs_proxy_listener *proxy_listener) {
  qs_refusals_free(&proxy_listener->refusals);
  uv_mutex_destroy(&proxy_listener->mutex);
  free(proxy_listener);
}

static void mark_shut(qs_proxy_listener *proxy_listener) {
  uv_mutex_lock(&proxy_listener->mutex);
  bool last = proxy_listener->dropped;
  proxy_listener->shut = true;
  uv_mutex_unlock(&proxy_listener->mutex);
  if (last) free_proxy_listener(proxy_listener);
}

static void on_knock_closed(uv_handle_t *knock) {
  mark_shut(knock->data);
}

static void shut(qs_resource *resource) {
  qs_proxy_listener *proxy_listener = (qs_proxy_listener *)resource;
  uv_mutex_lock(&proxy_listener->mutex);
  bool listening = proxy_listener->listening;
  proxy_listener->listening = false;
  uv_mutex_unlock(&proxy_listener->mutex);
  qs_gateway_forget(resource);
  qs_watch_close(&proxy_listener->watch, false);
  proxy_listener->client->refused = NULL;
  qs_wind_down(proxy_listener->gateway, proxy_listener->client);
  qs_client_release(proxy_listener->client);
  if (listening)
    uv_close((uv_handle_t *)&proxy_listener->knock, on_knock_closed);
  else
    mark_shut(proxy_listener);
}

static void on_knock(uv_async_t *knock) {
  shut(knock->data);
}

static void on_refused(void *context, const qs_destination *to, const char *rule) {
  qs_proxy_listener *proxy_listener = context;
  qs_arena arena = {0};
  uv_mutex_lock(&proxy_listener->mutex);
  qs_refusals_add(&proxy_listener->refusals, QS_OP_NETWORK, qs_destination_text(&arena, to), rule);
  uv_mutex_unlock(&proxy_listener->mutex);
  qs_arena_free(&arena);
}

static void on_ready(qs_watch *watch, int events) {
  (void)events;
  qs_proxy_listener *proxy_listener = watch->owner;
  uv_os_sock_t socket;
  int error = qs_os_accept(watch->socket, &socket);
  if (!error)
    qs_connect_as_proxy(proxy_listener->gateway, proxy_listener->client, socket,
                        proxy_listener->key.password);
  /* With no descriptor to be had, a listener would wake us for ever. The port stays ours, since
   * the command may still connect to it. */
  if (error && error != UV_EAGAIN && error != UV_ECONNABORTED && error != UV_ECONNRESET)
    qs_watch_want(watch, 0);
}

static void begin(qs_resource *resource) {
  qs_proxy_listener *proxy_listener = (qs_proxy_listener *)resource;
  proxy_listener->watch =
      qs_watch_new(proxy_listener->gateway, proxy_listener->listener, on_ready, proxy_listener);
  uv_mutex_lock(&proxy_listener->mutex);
  proxy_listener->listening =
      proxy_listener->watch && !proxy_listener->dropped &&
      uv_async_init(&proxy_listener->gateway->loop, &proxy_listener->knock, on_knock) == 0;
  proxy_listener->knock.data = proxy_listener;
  uv_mutex_unlock(&proxy_listener->mutex);
  if (proxy_listener->listening)
    qs_watch_want(proxy_listener->watch, UV_READABLE);
  else
    shut(resource);
}

qs_proxy_listener *qs_proxy_listener_open(qs_gateway *gateway, qs_reader rules,
                                          qs_proxy_listener_key *key) {
  uint64_t secret[2];
  qs_proxy_listener *proxy_listener = calloc(1, sizeof *proxy_listener);
  if (!proxy_listener || uv_mutex_init(&proxy_listener->mutex) != 0) {
    free(proxy_listener);
    return NULL;
  }
  proxy_listener->client = qs_client_new(rules);
  if (!proxy_listener->client || uv_random(NULL, NULL, secret, sizeof secret, 0, NULL) != 0 ||
      qs_os_listen(&proxy_listener->listener, &proxy_listener->key.port) != 0) {
    qs_client_release(proxy_listener->client);
    free_proxy_listener(proxy_listener);
    return NULL;
  }
  if (key->password[0])
    memcpy(proxy_listener->key.password, key->password, sizeof key->password);
  else
    snprintf(proxy_listener->key.password, sizeof proxy_listener->key.password,
             "%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
  *key = proxy_listener->key;
  proxy_listener->resource = (qs_resource){.open = begin, .close = shut};
  proxy_listener->gateway = gateway;
  proxy_listener->client->refused = on_refused;
  proxy_listener->client->context = proxy_listener;
  qs_gateway_post(gateway, &proxy_listener->resource);
  return proxy_listener;
}

bool qs_proxy_listener_close(qs_proxy_listener **closing, qs_buffer *violations) {
  qs_proxy_listener *proxy_listener = *closing;
  if (!proxy_listener) return false;
  *closing = NULL;
  uv_mutex_lock(&proxy_listener->mutex);
  const qs_buffer *frames = &proxy_listener->refusals.frames;
  if (violations) qs_buffer_add(violations, frames->data, frames->length);
  bool truncated = proxy_listener->refusals.truncated, last = proxy_listener->shut;
  proxy_listener->dropped = true;
  if (proxy_listener->listening) uv_async_send(&proxy_listener->knock);
  uv_mutex_unlock(&proxy_listener->mutex);
  if (last) free_proxy_listener(proxy_listener);
  return truncated;
}
