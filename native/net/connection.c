#include "net/connection.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "net/agent_filter.h"
#include "net/dial.h"
#include "net/interception.h"
#include "net/relay.h"
#include "policy/domains.h"
#include "protocols/handshake.h"
#include "protocols/inspector.h"

enum { HANDSHAKE_MS = 10000, LINGER_MS = 5000, LAST_MOVES = 64, MOST_HELLO_BYTES = 16 << 20 };

typedef struct {
  qs_resource resource; /* first, so that a resource can be cast to its connection */
  qs_connect_request request;
  qs_relay relay;
  uv_timer_t timer;
  bool dialled, relaying, closed;
  uint64_t sent_before; /* `relay.sent` at the last tick of on_linger */

  qs_dial *dial;
  qs_interception *interception;
  uv_os_sock_t reply;
  bool by_proxy;
  qs_proxy_handshake handshake;
  char password[QS_PASSWORD_SIZE];

  qs_inspector inspector;
  qs_ip reached;
} connection;

static connection *of_relay(qs_relay *relay) {
  return (connection *)(void *)((char *)relay - offsetof(connection, relay));
}

static void send_reply(uv_os_sock_t *reply, int error) {
  if (*reply == QS_NO_SOCKET) return;
  qs_os_send(*reply, (const char *)&error, sizeof error);
  qs_os_close_socket(*reply, false);
  *reply = QS_NO_SOCKET;
}

static void drop_hello(connection *c) {
  c->resource.gateway->hello_bytes -= c->inspector.hello.capacity;
  qs_buffer_free(&c->inspector.hello);
}

static void on_closed(uv_handle_t *timer) {
  connection *c = timer->data;
  qs_client_release(c->request.client);
  free(c);
}

static void end(connection *c, bool cleanly) {
  assert(!c->closed && c->resource.gateway->connections > 0);
  c->closed = true;
  c->resource.gateway->connections--;
  drop_hello(c);
  qs_gateway_forget(&c->resource);
  if (c->dial) qs_dial_cancel(c->dial);
  if (c->interception) qs_interception_cancel(c->interception);
  send_reply(&c->reply, UV_ECONNABORTED);
  qs_relay_close(&c->relay, !cleanly);
  uv_close((uv_handle_t *)&c->timer, on_closed);
}

static void on_stalled(uv_timer_t *timer) {
  end(timer->data, false);
}

/* Stops the handshake timeout. After the command has ended the timer belongs to on_linger, and is
 * left running. */
static void end_handshake(connection *c) {
  if (c->request.client->refused) uv_timer_stop(&c->timer);
}

static void on_relay_ended(qs_relay *relay, bool cleanly) {
  end(of_relay(relay), cleanly);
}

/* A session may close right after its command's last write, which is passed on if it can be. */
static void close_resource(qs_resource *resource) {
  connection *c = (connection *)resource;
  for (int i = 0; c->relaying && !c->closed && i < LAST_MOVES; i++) {
    uint64_t before = c->relay.sent;
    qs_relay_move(&c->relay, QS_NEAR, UV_READABLE);
    if (c->relay.sent == before) break;
  }
  if (!c->closed) end(c, c->relay.flows[QS_NEAR].done);
}

/* Takes over `watch`, which may be NULL. */
static connection *new_connection(qs_gateway *gateway, qs_client *client, qs_watch *watch) {
  connection *c = watch && gateway->connections < QS_MOST_CONNECTIONS ? calloc(1, sizeof *c) : NULL;
  if (!c) {
    qs_watch_close(&watch, true);
    return NULL;
  }
  gateway->connections++;
  client->references++;
  c->resource.close = close_resource;
  c->resource.client = c->request.client = client;
  c->relay = (qs_relay){.gateway = gateway, .sides = {watch}, .ended = on_relay_ended};
  c->reply = QS_NO_SOCKET;
  qs_gateway_keep(gateway, &c->resource);
  uv_timer_init(&gateway->loop, &c->timer);
  c->timer.data = watch->owner = c;
  return c;
}

static void start_relay(connection *c, qs_watch *outer) {
  c->relay.sides[QS_FAR] = outer;
  c->relaying = true;
  qs_relay_start(&c->relay);
}

/* Takes over the two watches, either of which may be NULL, and relays between them unchecked. */
static void join(qs_gateway *gateway, qs_client *client, qs_watch *inner, qs_watch *outer) {
  connection *c = new_connection(gateway, client, inner);
  if (c && outer) {
    start_relay(c, outer);
    return;
  }
  qs_watch_close(&outer, true);
  if (c) end(c, false);
}

/* ---- The names that a client presents ---- */

static void report(const connection *c, const qs_destination *to, const char *rule) {
  const qs_client *client = c->request.client;
  if (client->refused) client->refused(client->context, to, rule);
}

static bool check_name(void *context, const qs_destination *name) {
  connection *c = context;
  qs_arena arena = {0};
  qs_destination presented = *name;
  presented.port = c->request.to.port;
  const char *rule =
      qs_connect_request_presented_refusal(&arena, &c->request, &presented, &c->reached);
  if (rule) report(c, &presented, rule);
  qs_arena_free(&arena);
  return !rule;
}

static bool inspect(qs_relay *relay, const char *bytes, size_t length) {
  connection *c = of_relay(relay);
  size_t before = c->inspector.hello.capacity;
  qs_inspection result =
      qs_inspect(&c->inspector, bytes, length, &(qs_name_checker){check_name, c});
  relay->gateway->hello_bytes += c->inspector.hello.capacity - before;
  if (result == QS_INSPECT_MORE && c->inspector.protocol == QS_IN_TLS) {
    if (!uv_is_active((uv_handle_t *)&c->timer))
      uv_timer_start(&c->timer, on_stalled, HANDSHAKE_MS, 0);
    return relay->gateway->hello_bytes <= MOST_HELLO_BYTES;
  }
  if (result == QS_INSPECT_MALFORMED)
    report(
        c, &c->request.to,
        QS_PROTECTED("malformed-name", "the server name or Host in this connection is malformed"));
  if (result == QS_INSPECT_DONE) {
    relay->inspect = NULL;
    drop_hello(c);
    end_handshake(c);
  }
  return result == QS_INSPECT_MORE || result == QS_INSPECT_DONE;
}

/* ---- Opening ---- */

static void on_intercepted(void *context, const qs_intercepted *result) {
  connection *c = context;
  c->interception = NULL;
  if (result->error) {
    end(c, false);
    return;
  }
  if (result->ports[1])
    join(c->resource.gateway, c->request.client, result->ports[1], result->server);
  start_relay(c, result->ports[0] ? result->ports[0] : result->server);
}

/* The refusal is reported before the reply is sent, or the command could end without its violation.
 */
static void on_dialled(void *context, const qs_dialled *result) {
  connection *c = context;
  qs_buffer *to_command = &c->relay.flows[QS_FAR].held;
  c->dial = NULL;
  if (result->refusal) report(c, &c->request.to, result->refusal);
  send_reply(&c->reply, result->error);
  if (c->by_proxy)
    qs_proxy_handshake_answer(&c->handshake, !result->error,
                              result->refusal ? qs_reason_text(result->refusal) : NULL, to_command);
  if (result->error) {
    qs_watch_send(c->relay.sides[QS_NEAR], to_command);
    end(c, c->by_proxy);
    return;
  }
  qs_buffer_add(to_command, result->first_bytes->data, result->first_bytes->length);
  c->reached = result->reached;
  if (qs_limits_names(&c->request.client->policy)) c->relay.inspect = inspect;
  if (result->first_bytes->length > 0 || !qs_is_intercepted(&c->request)) {
    start_relay(c, result->server);
    return;
  }
  qs_watch *near_side = c->relay.sides[QS_NEAR];
  qs_watch_send(near_side, to_command);
  c->interception = qs_intercept(&c->request, near_side, &c->relay.flows[QS_NEAR].held,
                                 result->server, on_intercepted, c);
  if (!c->interception) end(c, false);
}

/* The agent is no destination, so the network rules have no say. */
static void hand_to_agent_filter(connection *c) {
  qs_watch *near_side = c->relay.sides[QS_NEAR];
  qs_buffer *answer = &c->relay.flows[QS_FAR].held;
  int error = qs_filter_agent(c->resource.gateway, c->request.client, near_side,
                              &c->relay.flows[QS_NEAR].held);
  send_reply(&c->reply, error);
  if (c->by_proxy) qs_proxy_handshake_answer(&c->handshake, !error, NULL, answer);
  qs_watch_send(near_side, answer);
  if (!error) c->relay.sides[QS_NEAR] = NULL;
  end(c, true);
}

static void dial(connection *c) {
  if (qs_is_for_agent(&c->request)) {
    hand_to_agent_filter(c);
    return;
  }
  c->dialled = true;
  c->dial = qs_dial_start(c->resource.gateway, &c->request, on_dialled, c);
  if (!c->dial) end(c, false);
}

void qs_connect_for(qs_gateway *gateway, const qs_connect_request *request, uv_os_sock_t inner,
                    uv_os_sock_t reply) {
  connection *c =
      new_connection(gateway, request->client, qs_watch_new(gateway, inner, NULL, NULL));
  if (!c) {
    send_reply(&reply, UV_EMFILE);
    return;
  }
  c->request = *request;
  c->reply = reply;
  dial(c);
}

void qs_connect_pair(qs_gateway *gateway, qs_client *client, uv_os_sock_t inner,
                     uv_os_sock_t outer) {
  join(gateway, client, qs_watch_new(gateway, inner, NULL, NULL),
       qs_watch_new(gateway, outer, NULL, NULL));
}

/* The answers of a handshake are a few bytes, which a new socket always has room for. */
static void on_proxy_ready(qs_watch *watch, int events) {
  (void)events;
  connection *c = watch->owner;
  qs_buffer *in = &c->relay.flows[QS_NEAR].held, *out = &c->relay.flows[QS_FAR].held;
  qs_handshake_state shake = qs_watch_receive(watch, in)
                                 ? qs_proxy_handshake_step(&c->handshake, c->password, in, out)
                                 : QS_SHAKE_FAILED;
  if (!qs_watch_send(watch, out) || shake == QS_SHAKE_FAILED) {
    end(c, true);
    return;
  }
  qs_watch_want(watch, shake == QS_SHAKE_MORE ? UV_READABLE : 0);
  if (shake == QS_SHAKE_MORE) return;
  end_handshake(c);
  c->request.to = c->handshake.to;
  dial(c);
}

void qs_connect_as_proxy(qs_gateway *gateway, qs_client *client, uv_os_sock_t inner,
                         const char *password) {
  connection *c = new_connection(gateway, client, qs_watch_new(gateway, inner, NULL, NULL));
  if (!c) return;
  c->by_proxy = true;
  snprintf(c->password, sizeof c->password, "%s", password);
  c->relay.sides[QS_NEAR]->ready = on_proxy_ready;
  qs_watch_want(c->relay.sides[QS_NEAR], UV_READABLE);
  uv_timer_start(&c->timer, on_stalled, HANDSHAKE_MS, 0);
}

/* ---- Changed rules ---- */

typedef struct {
  qs_resource resource; /* first, so that a resource can be cast to its change */
  uint64_t client;
  qs_client_part part;
  qs_buffer bytes;
} rule_change;

/* The user's yes holds only against the rule that they were asked about. */
static void check_again(connection *c, const qs_policy *earlier) {
  qs_arena arena = {0};
  qs_connect_request *request = &c->request;
  const char *then = qs_destination_refusal(&arena, earlier, &request->to);
  const char *now = qs_destination_refusal(&arena, &request->client->policy, &request->to);
  request->approved = request->approved && then && now && qs_equal(then, now);
  const char *rule = qs_connect_request_refusal(&arena, request);
  if (!rule && !c->dial)
    rule = qs_connect_request_address_refusal(&arena, request, &c->reached,
                                              qs_os_is_own_address(&c->reached));
  if (rule) {
    report(c, &request->to, rule);
    end(c, false);
  } else if (c->dial) { /* its addresses were picked under the earlier rules */
    qs_dial_cancel(c->dial);
    dial(c);
  }
  qs_arena_free(&arena);
}

static void change_rules(qs_resource *resource) {
  rule_change *change = (rule_change *)resource;
  qs_resource *holder = resource->gateway->resources;
  qs_gateway_forget(resource);
  while (holder && !(holder->client && holder->client->id.number == change->client))
    holder = holder->next;
  if (holder) {
    qs_client *client = holder->client;
    const qs_policy earlier = client->policy;
    qs_client_set(client, change->part, qs_reader_of(&change->bytes));
    for (qs_resource *next; holder; holder = next) {
      next = holder->next;
      if (holder->client == client && holder->close == close_resource &&
          ((connection *)holder)->dialled)
        check_again((connection *)holder, &earlier);
    }
  }
  qs_buffer_free(&change->bytes);
  free(change);
}

bool qs_change_client(qs_client_id id, qs_client_part part, qs_reader bytes) {
  if (!id.gateway) return true;
  rule_change *change = malloc(sizeof *change);
  if (!change) return false;
  *change = (rule_change){.resource = {.open = change_rules}, .client = id.number, .part = part};
  qs_buffer_add(&change->bytes, bytes.at, (size_t)(bytes.end - bytes.at));
  qs_gateway_post(id.gateway, &change->resource);
  return true;
}

/* ---- After the command ---- */

static void on_linger(uv_timer_t *timer) {
  connection *c = timer->data;
  if (c->relay.sent == c->sent_before)
    end(c, c->relay.flows[QS_NEAR].done);
  else
    c->sent_before = c->relay.sent;
}

void qs_wind_down(qs_gateway *gateway, const qs_client *client) {
  for (qs_resource *resource = gateway->resources; resource; resource = resource->next) {
    connection *c = (connection *)resource;
    if (resource->close != close_resource || c->request.client != client) continue;
    c->sent_before = c->relay.sent;
    uv_timer_start(&c->timer, on_linger, LINGER_MS, LINGER_MS);
  }
}
