#include "ipc/proxy_only_orders.h"
#include "ipc/policy_codec.h"

void qs_put_order_rules(qs_buffer *out, const qs_order *order) {
  qs_put_number(out, order->direct);
  qs_put_number(out, order->terminal);
  qs_put_number(out, order->report_reads);
  if (order->direct) return;
  qs_policy_put(out, &order->policy);
  qs_put_bytes(out, order->plan.at, (size_t)(order->plan.end - order->plan.at));
}

void qs_put_order(qs_buffer *out, unsigned proxy_port, const char *proxy_password,
                  qs_reader rules) {
  size_t frame = qs_frame_begin(out, QS_ORDER_PREPARE);
  qs_put_number(out, proxy_port);
  qs_put_text(out, proxy_password);
  qs_buffer_add(out, rules.at, (size_t)(rules.end - rules.at));
  qs_frame_end(out, frame);
}

bool qs_get_order(qs_reader *in, qs_arena *arena, qs_order *order) {
  *order = (qs_order){.proxy_port = (uint16_t)qs_get_number(in)};
  order->proxy_password = qs_get_text(in);
  order->direct = qs_get_number(in);
  order->terminal = qs_get_number(in);
  order->report_reads = qs_get_number(in);
  if (!order->direct) {
    qs_policy_get(in, arena, &order->policy);
    order->plan = qs_get_bytes(in);
  }
  return !in->failed && !arena->failed;
}
