#include <stdlib.h>

#include "backends/proxy_only/system.h"
#include "ipc/proxy_only_orders.h"
#include "net/client.h"
#include "net/gateway.h"
#include "net/proxy_listener.h"

qs_backend_session *qs_backend_session_new(const qs_context *context) {
  qs_backend_session *session = calloc(1, sizeof *session);
  if (session) session->context = context;
  return session;
}

static void end_session_helper(qs_backend_session *session) {
  if (session->helper) qs_session_helper_end(session->helper);
  session->helper = NULL;
  session->exposure_count = 0;
}

static bool ensure_session_helper(qs_backend_session *session, qs_error *err) {
  qs_buffer order = {0};
  if (session->helper && qs_session_helper_is_alive(session->helper)) return true;
  end_session_helper(session);
  qs_frame_begin(&order, QS_ORDER_OPEN_SESSION);
  qs_put_text(&order, session->folders.own);
  qs_put_number(&order, session->is_probe);
  qs_frame_end(&order, 0);
  session->helper = qs_session_helper_start(session->context->helper, &order, err);
  qs_buffer_free(&order);
  return session->helper != NULL;
}

void qs_backend_session_close(qs_backend_session *session) {
  qs_error ignored;
  /* It is the session helper that removes the folder. */
  if (session->folders.own[0]) ensure_session_helper(session, &ignored);
  qs_leave_session_folder(&session->folders);
  end_session_helper(session);
  if (session->gateway) qs_gateway_stop(session->gateway);
  free(session);
}

qs_folders *qs_backend_folders(qs_backend_session *session) {
  return &session->folders;
}

void qs_backend_session_renew(qs_backend_session *session) {
  session->generation++;
}

unsigned qs_backend_session_generation(const qs_backend_session *session) {
  return session->generation;
}

static bool ensure_folder(qs_backend_session *session, const cJSON *host_env, qs_error *err) {
  qs_arena arena = {0};
  qs_folders *folders = &session->folders;
  if (folders->own[0] && qs_os_disk()->look(qs_os_disk(), &arena, folders->own).type != QS_FOLDER) {
    qs_leave_session_folder(folders); /* somebody has removed it: start again */
    end_session_helper(session);
  }
  qs_arena_free(&arena);
  return folders->own[0] ||
         (qs_make_session_folder(folders, host_env, err) && ensure_session_helper(session, err));
}

bool qs_backend_gather_facts(qs_backend_session *session, const qs_host *host,
                             qs_resolver *resolver, qs_host_facts *facts, qs_error *err) {
  if (host) session->features = host->features;
  qs_system_gather_facts(session->context, host, resolver, facts);
  return ensure_folder(session, facts->host_env, err) &&
         qs_make_command_folders(&session->folders, resolver, facts, err);
}

/* A plan is: number generation; bytes the order's rules; then the gateway's, if it needs that. */
static bool put_plan(const qs_backend_session *session, const qs_order *order,
                     const qs_proxies *proxies, qs_buffer *plan, qs_error *err) {
  qs_buffer rules = {0};
  qs_put_order_rules(&rules, order);
  qs_put_number(plan, session->generation);
  qs_put_bytes(plan, rules.data, rules.length);
  if (order->policy.network) qs_put_client(plan, &order->policy, proxies);
  bool failed = rules.failed || plan->failed;
  qs_buffer_free(&rules);
  return !failed || qs_fail_memory(err);
}

bool qs_backend_plan(qs_backend_session *session, const qs_host *host, qs_resolver *resolver,
                     const qs_compiled *compiled, const qs_slot_options *options, qs_buffer *plan,
                     qs_error *err) {
  qs_buffer own = {0};
  if (!qs_prepare_layer(resolver, compiled, err)) return false;
  qs_system_plan(session->context, host, resolver, compiled, options, &own);
  qs_order order = {.terminal = options->terminal,
                    .report_reads = options->report_reads,
                    .policy = compiled->policy,
                    .plan = qs_reader_of(&own)};
  bool planned = own.failed || resolver->arena->failed
                     ? qs_fail_memory(err)
                     : put_plan(session, &order, &compiled->proxies, plan, err);
  qs_buffer_free(&own);
  return planned;
}

bool qs_backend_plan_direct(qs_backend_session *session, const cJSON *host_env, bool terminal,
                            qs_buffer *plan, qs_error *err) {
  return ensure_folder(session, host_env, err) &&
         put_plan(session, &(qs_order){.direct = true, .terminal = terminal}, NULL, plan, err);
}

const char *qs_backend_direct_folder(const qs_backend_session *session) {
  return session->folders.own;
}

bool qs_order_slot(qs_backend_session *session, const qs_buffer *order, qs_slot *slot,
                   qs_error *err) {
  for (int attempt = 0; attempt < 2; attempt++) {
    if (!ensure_session_helper(session, err)) break;
    if (qs_session_helper_order(session->helper, order, slot, err)) return true;
    qs_backend_slot_close(slot);
    if (qs_session_helper_is_alive(session->helper)) break;
  }
  return false;
}

bool qs_backend_prepare(qs_backend_session *session, const qs_buffer *plan, qs_slot *slot,
                        qs_error *err) {
  qs_reader rest = qs_reader_of(plan);
  qs_proxy_listener_key key = {0};
  qs_buffer order = {0};
  qs_get_number(&rest);
  qs_reader rules = qs_get_bytes(&rest);
  *slot = QS_NO_SLOT;
  if (rest.at < rest.end) {
    if (!session->gateway) session->gateway = qs_gateway_start();
    if (session->gateway)
      slot->proxy_listener = qs_proxy_listener_open(session->gateway, rest, &key);
    if (!slot->proxy_listener)
      return qs_fail(err, QS_EXECUTION_FAILED, "could not open the command's proxy on 127.0.0.1");
  }
  qs_put_order(&order, key.port, key.password, rules);
  bool ordered = order.failed ? qs_fail_memory(err) : qs_order_slot(session, &order, slot, err);
  if (!ordered) qs_proxy_listener_close(&slot->proxy_listener, NULL);
  qs_buffer_free(&order);
  return ordered;
}

/* Neither system can move bytes between sockets without a copy. */
ptrdiff_t qs_os_pass(qs_splice_pipe *splice_pipe, uv_os_sock_t from, uv_os_sock_t to, size_t most,
                     qs_buffer *rest) {
  (void)splice_pipe, (void)from, (void)to, (void)most, (void)rest;
  return 0;
}

void qs_os_close_splice_pipe(qs_splice_pipe *splice_pipe) {
  (void)splice_pipe;
}

/* Only a broker reports a refusal whose target is out of its sight, so nobody asks here. */
void qs_os_served_ports(qs_ports *ports) {
  *ports = (qs_ports){.known = true};
}
