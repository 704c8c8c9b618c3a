#include "backends/proxy_only/selftest.h"

#include <errno.h>

#include "ipc/proxy_only_orders.h"
#include "os/sockets.h"
#include "policy/path.h"

enum { COMMAND_MS = 20000, ANSWER_MS = 40000 };

/* Rules must hold below a name outside ASCII too. */
#define WORKSPACE "\xe8\xaf\x95"

static bool lay_out(qs_arena *arena, const char *own, qs_error *err) {
  errno = qs_make_real_folder(qs_path_join(arena, own, "tmp"));
  if (!errno) errno = qs_make_real_folder(qs_path_join(arena, own, WORKSPACE));
  if (!errno) errno = qs_write_real_file(qs_path_join(arena, own, WORKSPACE "/old.key"), "x", 1, 0);
  if (!errno) errno = qs_write_real_file(qs_path_join(arena, own, "outside"), "x", 1, 0);
  return !errno || qs_fail_errno(err, "could not make the self-test's files in %s", own);
}

bool qs_selftest_begin(qs_selftest_run *selftest, const qs_context *context, const cJSON *host_env,
                       qs_error *err) {
  qs_arena *arena = &selftest->arena;
  qs_config config = {0};
  qs_host_facts facts = {.tables = context->tables, .system = context->system};
  selftest->resolver = (qs_resolver){.disk = qs_os_disk(), .arena = arena};
  if (!(selftest->session = qs_backend_session_new(context))) return qs_fail_memory(err);
  selftest->session->is_probe = true;
  const char *own = selftest->session->folders.own;
  if (!qs_make_session_folder(&selftest->session->folders, host_env, err) ||
      !lay_out(arena, own, err))
    return false;
  /* No more of the host's variables than a program needs to start: PATH would open toolchains. */
  qs_strings passed = qs_json_strings(arena, context->system, "selftestVariables");
  cJSON *variables = cJSON_CreateObject();
  for (size_t i = 0; i < passed.count; i++)
    if (qs_json_text(host_env, passed.items[i]))
      cJSON_AddStringToObject(variables, passed.items[i], qs_json_text(host_env, passed.items[i]));
  facts.host_env = variables;
  facts.workspace = facts.temp = qs_path_join(arena, own, WORKSPACE);
  facts.home = qs_path_join(arena, own, "home");
  qs_system_gather_facts(context, NULL, &selftest->resolver, &facts);
  qs_strings_add(arena, &config.values[QS_DENY_WRITE_LIST].list, "*.key");
  bool compiled = qs_compile(&selftest->resolver, &config, &facts, &selftest->compiled, err);
  cJSON_Delete(variables);
  return compiled;
}

void qs_selftest_end(qs_selftest_run *selftest) {
  if (selftest->session) qs_backend_session_close(selftest->session);
  qs_arena_free(&selftest->arena);
}

static bool await_end(const qs_slot *slot, qs_end *end, qs_error *err) {
  qs_buffer frame = {0};
  qs_reader body;
  uint32_t type = QS_STARTED;
  qs_fail(err, QS_EXECUTION_FAILED, "the sandbox's helper ended, or did not answer");
  while (type != QS_END && type != QS_FAILED && qs_slot_receive(slot, &frame, ANSWER_MS))
    type = qs_frame_open(frame.data, &body);
  if (type == QS_FAILED) qs_get_error(&body, err);
  if (type == QS_END) *end = qs_get_end(&body);
  qs_buffer_free(&frame);
  return type == QS_END;
}

bool qs_run_selftest(qs_selftest_run *selftest, const qs_host *host, const char *what,
                     qs_limits limits, qs_end *end, qs_error *err) {
  qs_resolver *resolver = &selftest->resolver;
  qs_buffer plan = {0}, frame = {0};
  uv_os_sock_t listener;
  unsigned port;
  qs_slot slot;
  if (qs_os_listen(&listener, &port) != 0)
    return qs_fail(err, QS_EXECUTION_FAILED, "could not listen on 127.0.0.1 for the self-test");
  selftest->compiled.policy.limits = limits;
  bool ran = qs_backend_plan(selftest->session, host, resolver, &selftest->compiled,
                             &(qs_slot_options){0}, &plan, err) &&
             qs_backend_prepare(selftest->session, &plan, &slot, err);
  if (ran) {
    const char *argv[] = {selftest->session->context->helper, "selftest", what,
                          qs_arena_format(&selftest->arena, "%u", port)};
    qs_put_start(&frame, &(qs_start){.argv = {argv, QS_COUNT(argv)},
                                     .environment = selftest->compiled.environment,
                                     .script = "",
                                     .cwd = selftest->compiled.policy.workspace,
                                     .timeout_ms = COMMAND_MS});
    qs_slot_send(&slot, &frame);
    ran = await_end(&slot, end, err);
    qs_backend_slot_close(&slot);
  }
  qs_os_close_socket(listener, false);
  qs_buffer_free(&plan);
  qs_buffer_free(&frame);
  return ran;
}

bool qs_try_rules(qs_selftest_run *selftest, const qs_host *host, qs_end *end, qs_error *err) {
  const uint64_t needed = QS_TRIED | QS_WROTE_WHERE_ALLOWED;
  /* Under one core, so that every machine needs a rate for it. */
  if (!qs_run_selftest(selftest, host, "rules", (qs_limits){.cpu_thousandths = 900}, end, err))
    return false;
  /* The code of a crash has bits that no attempt has. */
  if (end->ending == QS_EXITED && (end->exit_code & needed) == needed && !(end->exit_code & 0x80) &&
      end->exit_code <= UINT16_MAX)
    return true;
  return qs_fail(err, QS_SANDBOX_UNAVAILABLE,
                 "a self-test command could not do what it was allowed (its code was 0x%x)",
                 (unsigned)end->exit_code);
}
