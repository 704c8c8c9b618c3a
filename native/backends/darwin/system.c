/* The Seatbelt back end: its plan, and the probe that says how well it holds. */
#include <stdio.h>
#include <string.h>

#include "backends/proxy_only/selftest.h"
#include "ipc/proxy_only_orders.h"
#include "os/darwin/apple.h"
#include "os/posix/inet.h"
#include "os/sockets.h"
#include "plans/darwin.h"
#include "policy/path.h"

#define PATTERN_GAP                                                                                \
  "Seatbelt checks a renamed folder by its own name alone, so a command can carry a file into or " \
  "out of a pattern's reach, or bring in a repository with hooks, by moving the folder round it."
#define NETWORK_GAP                                                                                \
  "A session has no localhost of its own: other programs and machines can reach its servers, and " \
  "it reaches them itself only if `localhost` is in allowedDomains. A Unix socket in a writable "  \
  "folder can be reached by moving that folder. With the network on, trustd fetches what a "       \
  "certificate names."
#define TREE_GAP                                                                                   \
  "This macOS does not tell which processes are in a sandbox, so one that leaves its parent and "  \
  "its session is neither counted nor ended."
#define USE_DOCKER "Where that matters, use backend: 'docker'."

const char *qs_os_name(void) {
  return "darwin";
}

bool qs_os_is_own_address(const qs_ip *ip) {
  return qs_can_bind(ip);
}

void qs_system_gather_facts(const qs_context *context, const qs_host *host, qs_resolver *resolver,
                            qs_host_facts *facts) {
  (void)host;
  qs_darwin_facts(resolver->arena, facts);
  qs_strings_add(resolver->arena, &facts->app_paths, context->helper);
  const char *temp = qs_user_temp(resolver->arena);
  if (!temp) return;
  facts->user_temp = temp;
  /* The host's `git` and `cc` start what this file names. */
  qs_strings_add(resolver->arena, &facts->own_paths,
                 qs_path_absolute(resolver->arena, temp, "xcrun_db"));
}

void qs_system_plan(const qs_context *context, const qs_host *host, qs_resolver *resolver,
                    const qs_compiled *compiled, const qs_slot_options *options, qs_buffer *plan) {
  const char *shell = options->program ? options->program : host->shell;
  if (!strchr(shell, '/'))
    shell = qs_find_program(resolver, qs_environment_get(&compiled->environment, "PATH"), shell);
  qs_darwin_input input = {qs_json_text(context->tables, "seatbelt"),
                           qs_resolve(resolver, context->helper).path,
                           qs_resolve(resolver, shell ? shell : host->shell).path};
  qs_darwin_plan made = qs_plan_darwin(resolver->arena, compiled, &input);
  qs_put_text(plan, made.profile);
  qs_put_strings(plan, &made.parameters);
}

/* A session's servers are on the host's loopback already. */
bool qs_backend_expose_port(qs_backend_session *session, unsigned port, unsigned *host_port,
                            qs_error *err) {
  (void)session, (void)err;
  *host_port = port;
  return true;
}

static void rate(qs_host *host, const qs_end *end) {
  static const qs_aspect limits[] = {QS_MEMORY, QS_CPU, QS_PROCESSES};
  bool whole_tree = end->held & 1U << QS_PROCESSES;
  host->available = host->runs = true;
  host->type = "seatbelt";
  qs_set_strength(host, QS_FILES, QS_ENFORCED, NULL);
  qs_set_strength(host, QS_PATTERNS, QS_PARTIAL, PATTERN_GAP);
  qs_set_strength(host, QS_NETWORK, QS_PARTIAL, NETWORK_GAP);
  qs_set_strength(
      host, QS_COMMAND_POLICY, QS_PARTIAL,
      "Seatbelt knows a program by its real path alone, and the shell is always allowed.");
  for (size_t i = 0; i < QS_COUNT(limits); i++)
    qs_set_strength(host, limits[i], whole_tree ? QS_MONITORED : QS_PARTIAL, TREE_GAP);
  qs_add_note(host, PATTERN_GAP, "", USE_DOCKER);
  qs_add_note(host, NETWORK_GAP, "", USE_DOCKER);
  qs_add_note(host,
              "What is written to git's settings cannot be checked here, so `git init`, `clone` "
              "and `remote add` are refused in the workspace.",
              "", "Set allowGitConfig for those commands.");
  if (!whole_tree) qs_add_note(host, TREE_GAP, "", USE_DOCKER);
}

void qs_backend_probe(const qs_context *context, const cJSON *host_env, qs_host *host) {
  qs_selftest_run selftest = {0};
  qs_error err;
  qs_end end;
  memset(host, 0, sizeof *host);
  host->type = "none";
  snprintf(host->shell, sizeof host->shell, "%s", qs_json_text(context->system, "shell"));
  bool ran = qs_selftest_begin(&selftest, context, host_env, &err) &&
             qs_try_rules(&selftest, host, &end, &err);
  qs_selftest_end(&selftest);
  if (ran && end.exit_code != (QS_TRIED | QS_WROTE_WHERE_ALLOWED))
    ran =
        qs_fail(&err, QS_SANDBOX_UNAVAILABLE,
                "a self-test command was not confined (its code was %u)", (unsigned)end.exit_code);
  if (ran)
    rate(host, &end);
  else
    qs_add_note(
        host, "Seatbelt does not work here: ", err.message,
        "It cannot be used from inside another sandbox, such as a Mac App Store app's. In a "
        "packaged app, list @qiming/sandbox-native in asarUnpack, and sign its helper.");
}

qs_enforcement qs_backend_enforcement(const qs_host *host, const qs_compiled *compiled,
                                      const qs_slot_options *options) {
  (void)compiled, (void)options;
  return host->enforcement;
}
