#include "backends/linux/gateway_links.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net/connection.h"
#include "net/watch.h"
#include "os/linux/gateway_link.h"
#include "os/linux/socket_tables.h"
#include "os/posix/io.h"

enum { MOST_AT_ONCE = 32 };

typedef struct {
  qs_resource resource; /* first, so that a resource can be cast to its link */
  qs_client *client;
  int socket; /* until `watch` has it */
  qs_watch *watch, *proxy;
  char password[QS_PASSWORD_SIZE];
} link_end;

static void close_link(qs_resource *resource) {
  link_end *l = (link_end *)resource;
  qs_gateway_forget(resource);
  qs_watch_close(&l->watch, false);
  qs_watch_close(&l->proxy, false);
  l->client->refused = NULL;
  qs_wind_down(resource->gateway, l->client);
  qs_client_release(l->client);
  free(l);
}

static void on_refused(void *context, const qs_destination *to, const char *rule) {
  const link_end *l = context;
  qs_link_message message = {.kind = QS_LINK_REFUSED, .to = *to};
  snprintf(message.text, sizeof message.text, "%s", rule);
  qs_link_send(l->watch->socket, &message, NULL);
}

static void on_proxy_ready(qs_watch *proxy, int events) {
  (void)events;
  link_end *l = proxy->owner;
  int socket, error = qs_os_accept(proxy->socket, &socket);
  if (!error) qs_connect_as_proxy(l->resource.gateway, l->client, socket, l->password);
  /* If descriptors have run out, the socket stays readable and the loop would spin. */
  if (error && error != UV_EAGAIN && error != UV_ECONNABORTED) qs_watch_close(&l->proxy, false);
}

/* Only the host's network has its abstract sockets. Takes over `near`. */
static int join_abstract(link_end *l, const char *name, int *near) {
  qs_address address = qs_abstract_address(name + 1);
  if (name[0] != '@' || !qs_strings_has(&l->client->policy.unix_sockets, name)) return -EACCES;
  int far = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (far < 0 || connect(far, &address.any, address.length) != 0) {
    qs_close(&far);
    return -errno;
  }
  qs_connect_pair(l->resource.gateway, l->client, *near, far);
  *near = -1;
  return 0;
}

static bool is_sound(const qs_destination *given, qs_destination *to) {
  *to = (qs_destination){.ip = given->ip, .port = given->port};
  return to->port <= UINT16_MAX &&
         (!given->name[0] || qs_set_host(to, given->name, strlen(given->name)));
}

/* Sets the descriptors that it takes over to -1. */
static void take_message(link_end *l, const qs_link_message *message, int *fds) {
  qs_gateway *gateway = l->resource.gateway;
  qs_connect_request connect_request = {.client = l->client, .approved = message->approved};
  if (fds[0] < 0 || (message->kind != QS_LINK_PROXY && fds[1] < 0)) return;
  if (message->kind == QS_LINK_DIAL && is_sound(&message->to, &connect_request.to)) {
    qs_connect_for(gateway, &connect_request, fds[0], fds[1]);
    fds[0] = fds[1] = -1;
  } else if (message->kind == QS_LINK_PAIR) {
    qs_connect_pair(gateway, l->client, fds[0], fds[1]);
    fds[0] = fds[1] = -1;
  } else if (message->kind == QS_LINK_ABSTRACT) {
    int result = join_abstract(l, message->text, &fds[0]);
    qs_os_send(fds[1], (const char *)&result, sizeof result);
  } else if (message->kind == QS_LINK_PROXY && !l->proxy) {
    snprintf(l->password, sizeof l->password, "%.*s", QS_PASSWORD_SIZE - 1, message->text);
    l->proxy = qs_watch_new(gateway, fds[0], on_proxy_ready, l);
    fds[0] = -1;
    if (l->proxy) qs_watch_want(l->proxy, UV_READABLE);
  }
}

static void on_link_ready(qs_watch *watch, int events) {
  (void)events;
  link_end *l = watch->owner;
  qs_link_message message;
  int fds[QS_LINK_FDS];
  qs_watch_want(watch, UV_READABLE);
  for (int i = 0; i < MOST_AT_ONCE; i++) {
    if (!qs_link_receive(watch->socket, &message, fds)) {
      if (errno != EAGAIN) close_link(&l->resource);
      return;
    }
    take_message(l, &message, fds);
    qs_close_all(fds, QS_LINK_FDS);
  }
}

static void open_link(qs_resource *resource) {
  link_end *l = (link_end *)resource;
  l->watch = qs_watch_new(resource->gateway, l->socket, on_link_ready, l);
  if (l->watch)
    qs_watch_want(l->watch, UV_READABLE);
  else
    close_link(resource);
}

int qs_open_link(qs_gateway *gateway, qs_reader rules, qs_client_id *id) {
  int ends[2];
  link_end *l = malloc(sizeof *l);
  qs_client *client = qs_client_new(gateway, rules);
  errno = ENOMEM;
  if (!l || !client || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    qs_client_release(client);
    free(l);
    return -1;
  }
  *l = (link_end){.resource = {.open = open_link, .close = close_link, .client = client},
                  .client = client,
                  .socket = ends[0]};
  client->refused = on_refused;
  client->context = l;
  *id = client->id;
  qs_gateway_post(gateway, &l->resource);
  return ends[1];
}
