/* Finds what this machine can enforce, and says what it cannot and how to mend that. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/linux/fixes.h"
#include "backends/linux/selftest.h"
#include "backends/linux/session.h"
#include "os/posix/io.h"
#include "os/posix/spawn.h"
#include "plans/linux.h"

enum { FEATURES_WAIT_MS = 20000, LANDLOCK_ASK_VERSION = 1 };

#define INSTALL_BUBBLEWRAP                                                                         \
  "Install it: `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S "   \
  "bubblewrap`. If it is outside the system folders, name it in QIMING_SANDBOX_BWRAP."
#define GET_BUBBLEWRAP "Make bubblewrap work, as the first note says."
#define GET_LANDLOCK "with `landlock` in the `lsm=` boot option."

static bool run_features(const qs_context *context, qs_host *host) {
  const char *argv[] = {context->helper, "features", NULL};
  int ends[2] = {-1, -1}, status = 0;
  pid_t pid = pipe2(ends, O_CLOEXEC) != 0 ? -1 : qs_spawn(argv, NULL, (int[]){-1, ends[1], -1}, 3);
  char detail[400];
  snprintf(detail, sizeof detail, "%.300s (%s)", context->helper,
           pid < 0 ? strerror(errno) : "it gave no answer");
  qs_close(&ends[1]);
  if (pid > 0) status = qs_wait_for_child(pid, ends[0], FEATURES_WAIT_MS);
  qs_close(&ends[0]);
  host->features = WIFEXITED(status) ? (unsigned)WEXITSTATUS(status) : 0;
  if ((host->features & ~7U) != QS_FEATURES_RAN) {
    qs_add_note(
        host, "The sandbox's helper could not be run: ", detail,
        "Reinstall @qiming/sandbox-native. In a packaged app, list it in asarUnpack, or give "
        "the helper's place in `helperPath`.");
    return false;
  }
  if (host->features & QS_HAS_FILTERS) return true;
  qs_add_note(
      host, "This kernel has no seccomp filters.", "",
      "Use a kernel built with CONFIG_SECCOMP_FILTER, as those of all common distributions are.");
  return false;
}

/* Never from PATH, which may lead into a workspace. */
static bool find_bubblewrap(const qs_context *context, const cJSON *host_env, qs_host *host) {
  const char *named = qs_json_text(host_env, "QIMING_SANDBOX_BWRAP");
  const cJSON *folders = qs_json_at(context->system, "programFolders"), *folder;
  if (named && named[0]) {
    snprintf(host->tool, sizeof host->tool, "%s", named);
    return named[0] == '/' && access(host->tool, X_OK) == 0;
  }
  cJSON_ArrayForEach(folder, folders) {
    snprintf(host->tool, sizeof host->tool, "%s/bwrap", folder->valuestring);
    if (access(host->tool, X_OK) == 0) return true;
  }
  return false;
}

static void note_bubblewrap_failure(qs_host *host, const qs_error *err) {
  char fix[sizeof host->notes[0].fix];
  qs_fix_bubblewrap(host->tool, fix, sizeof fix);
  qs_add_note(host, "bubblewrap does not work here: ", err->message, fix);
}

static void rate_without_broker(qs_host *host, bool isolated) {
  const char *gap =
      isolated ? "Without seccomp notification, patterns, denied paths inside allowed folders and "
                 "protected places hold only for files that exist when a command starts, among the "
                 "4,000 nearest the workspace's top. No Unix socket can be opened, and neither "
                 "violations nor changes are listed."
               : "Without seccomp notification and bubblewrap, only the allowed folders hold: "
                 "patterns, denied paths inside them and protected places do not, and modes and "
                 "times can be changed anywhere. /dev/shm and the terminals are the host's, and no "
                 "socket can be opened.";
  qs_set_strength(host, QS_FILES, QS_PARTIAL, gap);
  qs_set_strength(host, QS_PATTERNS, isolated ? QS_PARTIAL : QS_NONE, gap);
  qs_set_strength(
      host, QS_COMMAND_POLICY, QS_NONE,
      "It needs seccomp notification, and `qiming-sandbox doctor` says how to get that.");
  qs_add_note(host, gap, "", qs_fix_notification());
}

/* A command that can stop its supervisor can stop the watch on itself. */
static void rate_limits(qs_host *host, const qs_selftest *selftest) {
  static const qs_aspect limits[] = {QS_MEMORY, QS_CPU, QS_PROCESSES};
  qs_features features = qs_features_of(host);
  const char *gap = NULL;
  bool watched = false;
  if (!selftest->own_pids && !features.broker && features.landlock_abi < 6) {
    gap = features.isolated
              ? "A command can signal the session's other commands, and the process that watches "
                "its limits and its time."
              : "A command can signal all of this user's processes, among them the one that "
                "watches its limits and its time.";
    qs_add_note(host, gap, "",
                "Get seccomp notification, or use Linux 6.12 or later, " GET_LANDLOCK);
  }
  for (size_t i = 0; i < QS_COUNT(limits); i++) {
    if (selftest->held & 1U << limits[i]) continue;
    qs_set_strength(host, limits[i], gap ? QS_PARTIAL : QS_MONITORED, gap);
    watched = true;
  }
  if (!selftest->own_pids && !features.broker && host->enforcement.of[QS_MEMORY] == QS_MONITORED) {
    gap = "A file in /dev/shm counts as a command's memory only while the command has it open.";
    qs_set_strength(host, QS_MEMORY, QS_PARTIAL, gap);
    qs_add_note(host, gap, "", "Get seccomp notification, or a cgroup.");
  }
  if (watched)
    qs_add_note(host,
                "No cgroup can be made for some limits, so those are watched: a command can pass "
                "one for a moment before it is ended.",
                "", qs_fix_cgroups(host->features & QS_IN_SCOPE));
}

static void rate(qs_host *host, const qs_selftest *selftest) {
  qs_features features = qs_features_of(host);
  host->available = host->runs = true;
  host->brokered = features.broker;
  host->type = features.isolated ? "bubblewrap" : "landlock";
  for (qs_aspect aspect = 0; aspect < QS_ASPECT_COUNT; aspect++)
    host->enforcement.of[aspect] = QS_ENFORCED;
  if (!features.broker) rate_without_broker(host, features.isolated);
  if (!features.isolated && features.broker) {
    const char *gap =
        "Without bubblewrap, a session has no localhost of its own: other programs on "
        "this machine can reach its servers, and its ports are the host's.";
    qs_set_strength(host, QS_NETWORK, QS_PARTIAL, gap);
    qs_add_note(host, gap, " Commands also see the names of all files and processes.",
                GET_BUBBLEWRAP);
  }
  if (!features.isolated && !features.broker && features.landlock_abi == 1)
    qs_add_note(host,
                "This kernel's Landlock lets no file be renamed or linked into another folder.", "",
                "Use Linux 5.19 or later.");
  rate_limits(host, selftest);
}

/* Keeps the scope only if a command that was started through it really had a cgroup. */
static void try_scope(const qs_context *context, const cJSON *host_env, qs_host *host,
                      qs_selftest *selftest) {
  qs_scope scope;
  qs_selftest scoped;
  qs_error ignored;
  if (!qs_find_scope(context, host_env, &scope)) return;
  host->features |= QS_IN_SCOPE;
  if (qs_run_selftest(context, host_env, host, &scoped, &ignored) && scoped.held)
    *selftest = scoped;
  else
    host->features &= ~(unsigned)QS_IN_SCOPE;
}

/* Rates the host if a command is confined with its present `features`. */
static bool try_features(const qs_context *context, const cJSON *host_env, qs_host *host,
                         qs_error *err) {
  qs_selftest selftest;
  if (!qs_run_selftest(context, host_env, host, &selftest, err)) return false;
  if (!selftest.held) try_scope(context, host_env, host, &selftest);
  rate(host, &selftest);
  return true;
}

static void find_shell(const qs_context *context, qs_host *host) {
  const cJSON *shells = qs_json_at(context->system, "shells"), *shell;
  cJSON_ArrayForEach(shell, shells) {
    snprintf(host->shell, sizeof host->shell, "%s", shell->valuestring);
    if (access(host->shell, X_OK) == 0) return;
  }
}

static void probe_once(const qs_context *context, const cJSON *host_env, qs_host *host) {
  qs_error err;
  memset(host, 0, sizeof *host);
  host->type = "none";
  find_shell(context, host);
  if (!run_features(context, host)) return;
  long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_ASK_VERSION);
  /* ABI 1 forbids every rename from one folder to another, unless a broker makes it. */
  if (abi >= (host->features & QS_HAS_BROKER ? 1 : 2))
    host->features |= (unsigned)abi << QS_LANDLOCK_SHIFT;

  host->features |= QS_IN_BUBBLEWRAP;
  if (!find_bubblewrap(context, host_env, host)) {
    qs_add_note(host, "bubblewrap was not found.", "", INSTALL_BUBBLEWRAP);
  } else if (try_features(context, host_env, host, &err)) {
    host->setup = qs_apparmor_setup(host->tool, true);
    return;
  } else {
    host->setup = qs_apparmor_setup(host->tool, false);
    note_bubblewrap_failure(host, &err);
  }

  host->features &= ~(unsigned)QS_IN_BUBBLEWRAP;
  if (abi == 1) host->features |= 1U << QS_LANDLOCK_SHIFT; /* still better than nothing */
  if (abi < 1)
    qs_add_note(host, "This kernel has no Landlock either, or has it switched off.", "",
                "Use Linux 5.13 or later, " GET_LANDLOCK);
  else if (!try_features(context, host_env, host, &err))
    qs_add_note(host, "Landlock alone does not work here either: ", err.message, GET_BUBBLEWRAP);
}

/* The sum is ordered by how much each feature protects. */
static unsigned rank(const qs_host *host) {
  qs_features has = qs_features_of(host);
  return !host->available ? 0
                          : 16 + 8U * has.broker + 4U * has.isolated + 2U * has.borrows_sockets +
                                (has.landlock_abi > 0);
}

/* The answer lasts as long as the app, so one call that failed for a moment must not weaken it. */
void qs_backend_probe(const qs_context *context, const cJSON *host_env, qs_host *host) {
  enum { BEST = 31 };
  probe_once(context, host_env, host);
  if (!host->available || rank(host) == BEST) return;
  qs_host again;
  probe_once(context, host_env, &again);
  if (rank(&again) > rank(host)) *host = again;
}

qs_enforcement qs_backend_enforcement(const qs_host *host, const qs_compiled *compiled,
                                      const qs_slot_options *options) {
  (void)options;
  qs_enforcement enforcement = host->enforcement;
  qs_features features = qs_features_of(host);
  if (!features.isolated && !features.broker && qs_denies_inside(compiled))
    enforcement.of[QS_FILES] = QS_NONE;
  return enforcement;
}
