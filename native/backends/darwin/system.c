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
  "out of a pattern's reach by moving the folder round it. git's settings, and hooks that are "    \
  "moved in, are checked only when the command ends. Until then, git that is run outside the "     \
  "sandbox can start what the command has named."
#define NO_PATTERNS "Seatbelt here does not hold rules that match a name, such as *.key."
#define NETWORK_GAP                                                                                \
  "A session has no localhost of its own: other programs and machines can reach its servers. It "  \
  "can reach any Unix socket in the workspace, and one in another writable folder by moving that " \
  "folder. With the network on, trustd fetches what a certificate names."
#define LOOPBACK_GAP                                                                               \
  "A command can reach a server that another program starts on this machine while it runs."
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
                           qs_resolve(resolver, shell ? shell : host->shell).path, host->features};
  qs_darwin_plan made = qs_plan_darwin(resolver, compiled, &input);
  qs_put_number(plan, host->features);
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

/* ---- The probe ---- */

enum { PORTS = QS_SEATBELT_SOME_PORTS | QS_SEATBELT_ALL_PORTS };

typedef struct {
  const qs_context *context;
  const cJSON *host_env;
  qs_host *host;
  qs_end end; /* of the last self-test of the rules that passed */
  qs_error err;
} probe;

/* Returns whether the rules hold in a profile that has `features`, and each of those works. */
static bool works(probe *p, unsigned features) {
  const unsigned shown = features & ~(QS_SEATBELT_PATTERNS | QS_SEATBELT_SENDFILE);
  const unsigned excused =
      features & QS_SEATBELT_PATTERNS ? 0 : QS_WROTE_OLD_MATCH | QS_WROTE_NEW_MATCH;
  qs_selftest_run selftest = {0};
  qs_end end, more;
  /* Where Seatbelt ignores the denial of some ports, one port could pass by chance. */
  uv_os_sock_t listeners[32];
  size_t count = 0;
  for (unsigned port; features & QS_SEATBELT_ALL_PORTS && count < QS_COUNT(listeners); count++)
    if (qs_os_listen(&listeners[count], &port) != 0) break;
  p->host->features = features;
  bool held = qs_selftest_begin(&selftest, p->context, p->host_env, &p->err);
  qs_policy *policy = &selftest.compiled.policy;
  if (held && features & QS_SEATBELT_BYTES)
    qs_policy_add(&selftest.arena, policy,
                  (qs_rule){QS_DENY_WRITE, 0, policy->workspace, QS_SELFTEST_DENIED_NAME, ""});
  held = held && qs_try_rules(&selftest, p->host, &end, &p->err);
  if (held && (end.exit_code & ~excused) != (QS_TRIED | QS_WROTE_WHERE_ALLOWED))
    held =
        qs_fail(&p->err, QS_SANDBOX_UNAVAILABLE,
                "a self-test command was not confined (its code was %u)", (unsigned)end.exit_code);
  if (held && shown)
    held = qs_run_selftest(&selftest, p->host, "features", (qs_limits){0}, &more, &p->err) &&
           more.ending == QS_EXITED && (more.exit_code & ~QS_SEATBELT_ALL) == QS_TRIED &&
           (more.exit_code & shown) == shown;
  qs_selftest_end(&selftest);
  while (count > 0) qs_os_close_socket(listeners[--count], false);
  if (held) p->end = end;
  return held;
}

/* A macOS that rejects or ignores one feature loses that one alone. */
static bool choose_features(probe *p) {
  unsigned found = 0;
  if (works(p, QS_SEATBELT_ALL)) return true;
  if (!works(p, 0)) return false;
  for (unsigned feature = 1; feature < QS_SEATBELT_ALL; feature <<= 1)
    if (works(p, found | feature)) found |= feature;
  p->host->features = found;
  return true;
}

static void add_notes(qs_host *host) {
  const unsigned features = host->features;
  if (features & QS_SEATBELT_PATTERNS)
    qs_add_note(host, PATTERN_GAP, "", USE_DOCKER);
  else
    qs_add_note(host, NO_PATTERNS, "", USE_DOCKER);
  qs_add_note(host,
              "The check of git's files covers the workspace alone, and does not run in one that "
              "holds the home folder or over 50,000 folders, which a command can make. It also "
              "sets aside what you change there while a command runs, if that could start a "
              "program.",
              "", "Change git's settings when no command runs.");
  if (features & QS_SEATBELT_PATTERNS && !(features & QS_SEATBELT_BYTES))
    qs_add_note(host,
                "In a rule that matches a name, a character outside ASCII stands for any such "
                "character here, so the rule denies more than it says.",
                "", "Give the whole path of each such file.");
  qs_add_note(host, NETWORK_GAP, "", USE_DOCKER);
  if (features & PORTS) qs_add_note(host, LOOPBACK_GAP, "", USE_DOCKER);
  if ((features & PORTS) == QS_SEATBELT_SOME_PORTS)
    qs_add_note(host,
                "A command can reach its session's servers here only if they ran when it started, "
                "use a usual port such as 3000, or got one of the next free ports.",
                "", "Start the server as a command of its own, before the one that connects.");
  if (!(features & PORTS))
    qs_add_note(host,
                "The servers on this machine cannot be told from a command's own here, so it can "
                "reach neither.",
                "", "Turn the network on, and allow localhost with the server's port.");
  if (!(features & QS_SEATBELT_SENDFILE))
    qs_add_note(host, "A server that uses sendfile may cut files off here.", "",
                "Turn sendfile off in the server.");
  if (!(features & QS_SEATBELT_ABSENCE))
    qs_add_note(host,
                "A hidden file looks forbidden here and not missing, which stops yarn 1 and tells "
                "that the file exists.",
                "", USE_DOCKER);
  qs_add_note(host,
              "Some versions of macOS let a command read the arguments and variables with which "
              "your other programs were started. On all, it can open their named shared memory.",
              "", "Do not start programs with tokens in their variables.");
  qs_add_note(host,
              "Where bun is installed, commands can list the names in each folder above the "
              "workspace, because bun needs that.",
              "", USE_DOCKER);
  qs_add_note(host, "On macOS, commands do not see the packages that you have downloaded already.",
              "", "Turn the network on for the first installation in each workspace.");
  qs_add_note(host,
              "On macOS, commands cannot use your SSH agent, and programs written in Go or Java "
              "cannot use a secret.",
              "", USE_DOCKER);
  qs_add_note(host,
              "On macOS, nobody is asked about a refused file while the command runs, and the "
              "refusal is listed only for an administrator. Turning the network on, and changing "
              "the rules for localhost, affect only later commands.",
              "", "Read the result's hints, allow what is needed, and run the command again.");
}

static void rate(qs_host *host, const qs_end *end) {
  static const qs_aspect limits[] = {QS_MEMORY, QS_CPU, QS_PROCESSES};
  bool whole_tree = end->held & 1U << QS_PROCESSES;
  bool patterns = host->features & QS_SEATBELT_PATTERNS;
  host->available = host->runs = true;
  host->type = "seatbelt";
  qs_set_strength(host, QS_FILES, QS_ENFORCED, NULL);
  qs_set_strength(host, QS_PATTERNS, patterns ? QS_PARTIAL : QS_NONE,
                  patterns ? PATTERN_GAP : NO_PATTERNS);
  qs_set_strength(host, QS_NETWORK, QS_PARTIAL,
                  host->features & PORTS ? NETWORK_GAP " " LOOPBACK_GAP : NETWORK_GAP);
  qs_set_strength(
      host, QS_COMMAND_POLICY, patterns ? QS_PARTIAL : QS_NONE,
      patterns ? "Seatbelt knows a program by its real path alone, and the shell is always allowed."
               : NO_PATTERNS);
  for (size_t i = 0; i < QS_COUNT(limits); i++)
    qs_set_strength(host, limits[i], whole_tree ? QS_MONITORED : QS_PARTIAL, TREE_GAP);
  if (!whole_tree) qs_add_note(host, TREE_GAP, "", USE_DOCKER);
  add_notes(host);
}

void qs_backend_probe(const qs_context *context, const cJSON *host_env, qs_host *host) {
  probe p = {.context = context, .host_env = host_env, .host = host};
  memset(host, 0, sizeof *host);
  host->type = "none";
  snprintf(host->shell, sizeof host->shell, "%s", qs_json_text(context->system, "shell"));
  if (choose_features(&p))
    rate(host, &p.end);
  else
    qs_add_note(
        host, "Seatbelt does not work here: ", p.err.message,
        "It cannot be used from inside another sandbox, such as a Mac App Store app's. In a "
        "packaged app, list @qiming/sandbox-native in asarUnpack, and sign its helper.");
}

qs_enforcement qs_backend_enforcement(const qs_host *host, const qs_compiled *compiled,
                                      const qs_slot_options *options) {
  (void)compiled, (void)options;
  return host->enforcement;
}
