#include "net/interception.h"

#include <inttypes.h>
#include <stdlib.h>

#include "policy/domains.h"

enum { TLS_HANDSHAKE = 22 };

struct qs_interception {
  const qs_connect_request *request;
  qs_watch *near_side;
  qs_buffer *first;
  qs_intercepted result;
  unsigned connected;
  uint64_t number;
  void (*done)(void *context, const qs_intercepted *result);
  void *context;
};

static uint32_t secrets_for(const qs_connect_request *request) {
  const qs_secret_hosts *secrets = &request->client->secrets;
  uint32_t found = 0;
  for (size_t i = 0; i < secrets->count; i++)
    if (qs_find_domain(&secrets->hosts[i], &request->to)) found |= UINT32_C(1) << i;
  return found;
}

bool qs_is_intercepted(const qs_connect_request *request) {
  return secrets_for(request) != 0;
}

static void close_watches(qs_intercepted *result) {
  qs_watch_close(&result->server, true);
  for (size_t i = 0; i < QS_COUNT(result->ports); i++) qs_watch_close(&result->ports[i], true);
}

void qs_interception_cancel(qs_interception *interception) {
  close_watches(&interception->result);
  free(interception);
}

static void finish(qs_interception *i, int error) {
  qs_interception last = *i;
  free(i);
  last.result.error = error;
  if (error) close_watches(&last.result);
  last.done(last.context, &last.result);
}

/* The line is a few bytes, which a new socket always has room for. */
static void on_port_ready(qs_watch *watch, int events) {
  (void)events;
  qs_interception *i = watch->owner;
  qs_arena arena = {0};
  qs_buffer line = {0};
  qs_buffer_add_text(&line, qs_arena_format(&arena, "%s %s %" PRIu64 " %" PRIu32 " %s\n",
                                            i->request->client->secrets.token,
                                            watch == i->result.ports[0] ? "command" : "server",
                                            i->number, secrets_for(i->request),
                                            qs_destination_text(&arena, &i->request->to)));
  bool sent = !arena.failed && qs_os_connect_result(watch->socket) == 0 &&
              qs_watch_send(watch, &line) && line.length == 0;
  qs_arena_free(&arena);
  qs_buffer_free(&line);
  qs_watch_want(watch, 0);
  if (!sent || ++i->connected == QS_COUNT(i->result.ports)) finish(i, sent ? 0 : UV_ECONNREFUSED);
}

static void connect_to_app(qs_interception *i) {
  qs_client *client = i->request->client;
  const qs_ip loopback = qs_ip_from_v4((const uint8_t[]){127, 0, 0, 1});
  i->number = ++client->secrets.connections;
  qs_watch_want(i->near_side, 0);
  qs_watch_want(i->result.server, 0);
  for (size_t side = 0; side < QS_COUNT(i->result.ports); side++) {
    uv_os_sock_t socket;
    int error = qs_os_connect(&loopback, client->secrets.port, &socket);
    if (!error) i->result.ports[side] = qs_watch_new(client->id.gateway, socket, on_port_ready, i);
    if (!i->result.ports[side]) {
      finish(i, error ? error : UV_EMFILE);
      return;
    }
    qs_watch_want(i->result.ports[side], UV_WRITABLE);
  }
}

/* A server that speaks first does not speak TLS. */
static void on_first_bytes(qs_watch *watch, int events) {
  (void)events;
  qs_interception *i = watch->owner;
  bool open = watch == i->near_side && (i->first->length > 0 || qs_watch_receive(watch, i->first));
  if (open && i->first->length == 0) return;
  if (open && i->first->data[0] == TLS_HANDSHAKE)
    connect_to_app(i);
  else
    finish(i, 0);
}

qs_interception *qs_intercept(const qs_connect_request *request, qs_watch *near_side,
                              qs_buffer *first, qs_watch *server,
                              void (*done)(void *context, const qs_intercepted *result),
                              void *context) {
  qs_interception *i = malloc(sizeof *i);
  if (!i) {
    qs_watch_close(&server, true);
    return NULL;
  }
  *i = (qs_interception){request,      near_side,         first, {.server = server},
                         .done = done, .context = context};
  near_side->ready = server->ready = on_first_bytes;
  near_side->owner = server->owner = i;
  qs_watch_want(near_side, first->length > 0 ? UV_WRITABLE : UV_READABLE);
  qs_watch_want(server, UV_READABLE);
  return i;
}
