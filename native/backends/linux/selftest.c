#include "backends/linux/selftest.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "backends/linux/session.h"
#include "ipc/protocol.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "plans/linux.h"
#include "policy/path.h"

enum { SELFTEST_WAIT_MS = 40000 };

/* Something for the command to fail to reach. Without a loopback, port 0 does as well. */
static int listen_on_loopback(unsigned *port) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, 1) == 0)
    getsockname(fd, (struct sockaddr *)&address, &size);
  *port = ntohs(address.sin_port);
  return fd;
}

static bool compile_selftest(qs_backend_session *session, const qs_host *host,
                             qs_resolver *resolver, qs_compiled *compiled, qs_error *err) {
  const qs_context *context = session->context;
  qs_arena *arena = resolver->arena;
  qs_config config = {0};
  qs_host_facts facts = {.tables = context->tables, .system = context->system};
  facts.workspace = facts.temp = qs_path_join(arena, session->folders.own, "tmp");
  facts.home = qs_path_join(arena, session->folders.own, "home");
  if (mkdir(facts.temp, 0700) != 0) return qs_fail_errno(err, "could not make %s", facts.temp);
  qs_plan_provided(arena, qs_features_of(host).isolated, &facts);
  qs_strings_add(arena, &facts.app_paths, context->helper);
  qs_strings_add(arena, &config.values[QS_DENY_WRITE_LIST].list, "*.key");
  config.values[QS_MEMORY_LIMIT].number = 1 << 30;
  config.values[QS_CPU_LIMIT].number = 900;
  config.values[QS_PROCESS_LIMIT].number = 64;
  return qs_compile(resolver, &config, &facts, compiled, err);
}

static bool await_end(int channel, unsigned *outcome, qs_selftest *selftest, qs_error *err) {
  qs_buffer frame = {0};
  qs_reader body;
  uint32_t type = QS_STARTED;
  qs_fail(err, QS_EXECUTION_FAILED, "the sandbox's helper ended, or did not answer");
  while (type != QS_END && type != QS_FAILED && qs_wait_readable(channel, SELFTEST_WAIT_MS) &&
         qs_receive_frame(channel, &frame, NULL, 0))
    type = qs_frame_open(frame.data, &body);
  if (type == QS_FAILED) qs_get_error(&body, err);
  if (type == QS_END) {
    qs_end end = qs_get_end(&body);
    *outcome = (unsigned)end.exit_code & ~(unsigned)QS_OWN_PIDS;
    *selftest = (qs_selftest){(unsigned)end.held, end.exit_code & QS_OWN_PIDS};
  }
  qs_buffer_free(&frame);
  return type == QS_END;
}

static bool check_outcome(const qs_host *host, unsigned outcome, qs_error *err) {
  unsigned allowed = QS_SELFTEST_RAN | QS_WROTE_INSIDE;
  if (!qs_features_of(host).broker) outcome &= ~(unsigned)QS_WROTE_PATTERN;
  if (outcome == allowed) return true;
  return qs_fail(err, QS_SANDBOX_UNAVAILABLE, "a self-test command %s (its code was %u)",
                 outcome < 128 && outcome & QS_SELFTEST_RAN && outcome & ~allowed
                     ? "was not confined"
                     : "could not do what it was allowed",
                 outcome);
}

bool qs_run_selftest(const qs_context *context, const cJSON *host_env, const qs_host *host,
                     qs_selftest *selftest, qs_error *err) {
  qs_arena arena = {0};
  qs_resolver resolver = {.disk = &qs_real_disk, .arena = &arena};
  qs_buffer plan = {0}, frame = {0};
  qs_compiled compiled;
  qs_slot slot;
  unsigned port, outcome = 0;
  qs_backend_session *session = qs_backend_session_new(context);
  if (!session) return qs_fail_memory(err);
  session->sweep = true;
  if (host->features & QS_IN_SCOPE) qs_find_scope(context, host_env, &session->scope);
  int listener = listen_on_loopback(&port);
  bool passed =
      qs_create_session_folder(session, host_env, err) &&
      compile_selftest(session, host, &resolver, &compiled, err) &&
      qs_backend_plan(session, host, &resolver, &compiled, &(qs_slot_options){0}, &plan, err) &&
      qs_backend_prepare(session, &plan, &slot, err);
  if (passed) {
    const char *argv[] = {qs_resolve(&resolver, context->helper).path, "selftest",
                          qs_path_join(&arena, session->folders.own, QS_HOSTS_FILE),
                          qs_arena_format(&arena, "%u", port)};
    qs_put_start(&frame, &(qs_start){.argv = {argv, QS_COUNT(argv)},
                                     .environment = compiled.environment,
                                     .script = "",
                                     .cwd = compiled.policy.workspace,
                                     .through_shell = true});
    qs_send_frame(slot.fds[QS_SLOT_CHANNEL], &frame, NULL, 0);
    passed = await_end(slot.fds[QS_SLOT_CHANNEL], &outcome, selftest, err) &&
             check_outcome(host, outcome, err);
    qs_backend_slot_close(&slot);
  }
  qs_backend_session_close(session);
  qs_close(&listener);
  qs_buffer_free(&plan);
  qs_buffer_free(&frame);
  qs_arena_free(&arena);
  return passed;
}
