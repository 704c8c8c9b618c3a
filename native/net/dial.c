#include "net/dial.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "net/lookup.h"
#include "protocols/handshake.h"

enum { GIVE_UP_MS = 30000, NEXT_ADDRESS_MS = 250, LOOKUP_BEFORE_PROXY_MS = 1000 };

struct qs_dial {
  qs_waiter waiter; /* first, so that a waiter can be cast to its dial */
  qs_gateway *gateway;
  const qs_connect_request *request;
  void (*done)(void *context, const qs_dialled *result);
  void *context;
  uv_timer_t timer;
  uint64_t deadline;
  qs_arena arena;

  qs_addresses addresses; /* of the server, or of the proxy */
  qs_watch *attempts[QS_MOST_ADDRESSES];
  size_t tried, pending;
  int error; /* of the attempt that failed last */

  qs_proxy proxy;
  qs_watch *to_proxy;
  unsigned step;
  qs_buffer in, out;
};

static void on_closed(uv_handle_t *timer) {
  qs_dial *dial = timer->data;
  qs_arena_free(&dial->arena);
  qs_buffer_free(&dial->in);
  qs_buffer_free(&dial->out);
  free(dial);
}

static void drop_attempts(qs_dial *dial) {
  for (size_t i = 0; i < dial->tried; i++) qs_watch_close(&dial->attempts[i], false);
}

void qs_dial_cancel(qs_dial *dial) {
  qs_lookup_cancel(&dial->waiter);
  drop_attempts(dial);
  qs_watch_close(&dial->to_proxy, false);
  uv_close((uv_handle_t *)&dial->timer, on_closed);
}

static void finish(qs_dial *dial, qs_dialled result) {
  result.first_bytes = &dial->in;
  qs_dial_cancel(dial);
  dial->done(dial->context, &result);
}

static void fail(qs_dial *dial, int error) {
  finish(dial, (qs_dialled){.error = error});
}

static void refuse(qs_dial *dial, const char *rule) {
  finish(dial, (qs_dialled){.error = UV_EACCES, .refusal = rule});
}

static void on_deadline(uv_timer_t *timer) {
  fail(timer->data, UV_ETIMEDOUT);
}

static void await_deadline(qs_dial *dial) {
  uint64_t now = uv_now(&dial->gateway->loop);
  uv_timer_start(&dial->timer, on_deadline, dial->deadline > now ? dial->deadline - now : 0, 0);
}

/* ---- Talking to the proxy ---- */

static void on_proxy_ready(qs_watch *watch, int events) {
  qs_dial *dial = watch->owner;
  qs_dialled result = {.server = watch};
  bool open = !(events & UV_READABLE) || qs_watch_receive(watch, &dial->in);
  qs_handshake_state shake =
      qs_upstream_step(&dial->proxy, &dial->request->to, &dial->step, &dial->in, &dial->out);
  if (shake == QS_SHAKE_DONE) {
    memset(&result.reached, 0xff, sizeof result.reached); /* only the proxy knows */
    dial->to_proxy = NULL;
    finish(dial, result);
  } else if (shake == QS_SHAKE_FAILED || !open || !qs_watch_send(watch, &dial->out)) {
    fail(dial, UV_ECONNREFUSED);
  } else {
    qs_watch_want(watch, UV_READABLE | (dial->out.length ? UV_WRITABLE : 0));
  }
}

/* ---- Connecting: a slow address is not waited for before the next is tried ---- */

static void try_next(uv_timer_t *timer);

static void on_attempt_ready(qs_watch *watch, int events) {
  (void)events;
  qs_dial *dial = watch->owner;
  size_t index = 0;
  while (dial->attempts[index] != watch) index++;
  int error = qs_os_connect_result(watch->socket);
  assert(index < dial->tried && dial->pending > 0);
  dial->pending--;
  if (error) {
    dial->error = error;
    qs_watch_close(&dial->attempts[index], false);
    try_next(&dial->timer);
    return;
  }
  dial->attempts[index] = NULL;
  if (dial->proxy.kind == QS_DIRECT) {
    finish(dial, (qs_dialled){.server = watch, .reached = dial->addresses.items[index]});
    return;
  }
  drop_attempts(dial);
  await_deadline(dial);
  dial->to_proxy = watch;
  watch->ready = on_proxy_ready;
  on_proxy_ready(watch, 0);
}

static void try_next(uv_timer_t *timer) {
  qs_dial *dial = timer->data;
  unsigned port = (dial->proxy.kind == QS_DIRECT ? &dial->request->to : &dial->proxy.server)->port;
  while (dial->tried < dial->addresses.count) {
    uv_os_sock_t socket;
    size_t index = dial->tried++;
    int error = qs_os_connect(&dial->addresses.items[index], port, &socket);
    if (!error) dial->attempts[index] = qs_watch_new(dial->gateway, socket, on_attempt_ready, dial);
    if (dial->attempts[index]) {
      dial->pending++;
      qs_watch_want(dial->attempts[index], UV_WRITABLE);
      uv_timer_start(timer, try_next, NEXT_ADDRESS_MS, 0);
      return;
    }
    /* Keep a server's "refused": it tells more than "no route" for the other address family. */
    if (dial->error != UV_ECONNREFUSED) dial->error = error ? error : UV_EMFILE;
  }
  if (dial->pending > 0)
    await_deadline(dial);
  else
    fail(dial, dial->error);
}

static void connect_to(qs_waiter *waiter, const qs_addresses *addresses) {
  qs_dial *dial = (qs_dial *)waiter;
  qs_ip *items = dial->addresses.items;
  dial->addresses = *addresses;
  /* Try the other address family second, since all of IPv4 or IPv6 may be unreachable. */
  for (size_t i = 1; i < addresses->count; i++) {
    if (qs_ip_is_v4(&items[i]) == qs_ip_is_v4(&items[0])) continue;
    items[i] = items[1];
    items[1] = addresses->items[i];
    break;
  }
  try_next(&dial->timer);
}

/* ---- Finding and checking the addresses ---- */

static void find(qs_dial *dial, const qs_destination *where,
                 void (*found)(qs_waiter *waiter, const qs_addresses *addresses)) {
  dial->waiter.found = found;
  if (where->name[0])
    qs_lookup(dial->gateway, where->name, &dial->waiter);
  else
    found(&dial->waiter, &(qs_addresses){{where->ip}, 1});
}

static void go_through_proxy(uv_timer_t *timer) {
  qs_dial *dial = timer->data;
  qs_lookup_cancel(&dial->waiter);
  await_deadline(dial);
  find(dial, &dial->proxy.server, connect_to);
}

static void check_addresses(qs_waiter *waiter, const qs_addresses *found) {
  qs_dial *dial = (qs_dial *)waiter;
  qs_addresses allowed = {.count = 0};
  const char *refusal = NULL;
  for (const qs_ip *ip = found->items; ip < found->items + found->count; ip++) {
    bool own = qs_ip_is_loopback(ip) || qs_ip_is_link_local(ip) || qs_os_is_own_address(ip);
    const char *rule = qs_connect_request_address_refusal(&dial->arena, dial->request, ip, own);
    if (!refusal) refusal = rule;
    if (!rule) allowed.items[allowed.count++] = *ip;
    if (!rule && own) dial->proxy.kind = QS_DIRECT;
  }
  /* A proxy picks an address for itself, so none may be refused. */
  if (refusal && (allowed.count == 0 || dial->proxy.kind != QS_DIRECT))
    refuse(dial, refusal);
  else if (dial->proxy.kind != QS_DIRECT)
    go_through_proxy(&dial->timer);
  else
    connect_to(waiter, &allowed);
}

static void begin(uv_timer_t *timer) {
  qs_dial *dial = timer->data;
  const qs_connect_request *request = dial->request;
  const char *refusal = qs_connect_request_refusal(&dial->arena, request);
  if (refusal) {
    refuse(dial, refusal);
    return;
  }
  dial->proxy = qs_proxy_for(&request->client->proxies, &request->to);
  /* Behind a proxy this machine may have no DNS at all. */
  if (dial->proxy.kind != QS_DIRECT)
    uv_timer_start(timer, go_through_proxy, LOOKUP_BEFORE_PROXY_MS, 0);
  else
    await_deadline(dial);
  find(dial, &request->to, check_addresses);
}

qs_dial *qs_dial_start(qs_gateway *gateway, const qs_connect_request *request,
                       void (*done)(void *context, const qs_dialled *result), void *context) {
  qs_dial *dial = calloc(1, sizeof *dial);
  if (!dial) return NULL;
  dial->gateway = gateway;
  dial->request = request;
  dial->done = done;
  dial->context = context;
  dial->error = UV_EHOSTUNREACH;
  dial->deadline = uv_now(&gateway->loop) + GIVE_UP_MS;
  uv_timer_init(&gateway->loop, &dial->timer);
  dial->timer.data = dial;
  uv_timer_start(&dial->timer, begin, 0, 0);
  return dial;
}
