#include "net/relay.h"

#include <assert.h>

enum {
  BULK_BYTES = 16384, /* from here on, copying costs more than the calls that avoid it */
  LARGE_PIECE = 512 << 10,
  SMALL_PIECE = 2048,
  MOST_HELD = 32 << 20 /* past it, connections read small pieces */
};

static void recount(qs_gateway *gateway, qs_flow *flow) {
  gateway->held_bytes += flow->held.capacity - flow->counted;
  flow->counted = flow->held.capacity;
}

/* Reads from `side` and passes it on. Returns false if the inspector refuses it. */
static bool take(qs_relay *relay, int side) {
  qs_gateway *gateway = relay->gateway;
  qs_flow *flow = &relay->flows[side];
  uv_os_sock_t from = relay->sides[side]->socket, to = relay->sides[!side]->socket;
  bool inspected = side == QS_NEAR && relay->inspect;
  size_t most = gateway->held_bytes > MOST_HELD ? SMALL_PIECE : LARGE_PIECE;
  char *bytes = gateway->reading;
  ptrdiff_t got =
      flow->bulk && !inspected ? qs_os_pass(&gateway->splice_pipe, from, to, most, &flow->held) : 0;
  bool copied = got == 0;
  if (copied)
    got =
        qs_os_receive(from, bytes, most < sizeof gateway->reading ? most : sizeof gateway->reading);
  if (got <= 0 && got != UV_EAGAIN) flow->source = got == 0 ? QS_ENDED : QS_BROKEN;
  if (got <= 0) return true;
  size_t length = (size_t)got;
  if (copied) {
    if (inspected && !relay->inspect(relay, bytes, length)) return false;
    ptrdiff_t sent = qs_os_send(to, bytes, length);
    if (sent < 0) sent = 0;
    if (sent < got) qs_buffer_add(&flow->held, bytes + sent, (size_t)(got - sent));
  }
  flow->bulk = length >= BULK_BYTES;
  if (side == QS_NEAR) relay->sent += length;
  return true;
}

/* Sends what is held from `side`. If the receiver takes no more, only this flow ends, since the
 * receiver may still have sent something. */
static void give(qs_relay *relay, int side) {
  qs_flow *flow = &relay->flows[side];
  if (qs_watch_send(relay->sides[!side], &flow->held)) return;
  qs_buffer_free(&flow->held);
  flow->done = true;
}

/* Passes on the end of a flow once nothing is held. Returns false if the connection must be reset.
 */
static bool settle(qs_relay *relay, int side) {
  qs_flow *flow = &relay->flows[side];
  recount(relay->gateway, flow);
  if (flow->done || flow->held.length > 0 || flow->source == QS_FLOWING) return !flow->held.failed;
  flow->done = true;
  if (flow->source == QS_ENDED) qs_os_end_sending(relay->sides[!side]->socket);
  return flow->source == QS_ENDED;
}

static bool wants_more(const qs_flow *flow) {
  return !flow->done && flow->source == QS_FLOWING && flow->held.length == 0;
}

void qs_relay_move(qs_relay *relay, int side, int events) {
  const qs_flow *flows = relay->flows;
  if (events & UV_WRITABLE) give(relay, !side);
  bool sound = !(events & UV_READABLE) || !wants_more(&flows[side]) || take(relay, side);
  sound = sound && settle(relay, QS_NEAR) && settle(relay, QS_FAR);
  if (!sound || (flows[QS_NEAR].done && flows[QS_FAR].done)) {
    relay->ended(relay, sound);
    return;
  }
  for (int i = QS_NEAR; i <= QS_FAR; i++)
    qs_watch_want(relay->sides[i], (wants_more(&flows[i]) ? UV_READABLE : 0) |
                                       (flows[!i].held.length > 0 ? UV_WRITABLE : 0));
}

static void on_ready(qs_watch *watch, int events) {
  qs_relay *relay = watch->owner;
  qs_relay_move(relay, watch == relay->sides[QS_FAR], events);
}

void qs_relay_start(qs_relay *relay) {
  const qs_buffer *early = &relay->flows[QS_NEAR].held;
  assert(relay->sides[QS_NEAR] && relay->sides[QS_FAR]);
  for (int i = QS_NEAR; i <= QS_FAR; i++) {
    relay->sides[i]->ready = on_ready;
    relay->sides[i]->owner = relay;
  }
  if (early->length > 0 && relay->inspect && !relay->inspect(relay, early->data, early->length))
    relay->ended(relay, false);
  else
    qs_relay_move(relay, QS_NEAR, 0);
}

void qs_relay_close(qs_relay *relay, bool reset) {
  for (int i = QS_NEAR; i <= QS_FAR; i++) {
    qs_watch_close(&relay->sides[i], reset);
    qs_buffer_free(&relay->flows[i].held);
    recount(relay->gateway, &relay->flows[i]);
  }
}
