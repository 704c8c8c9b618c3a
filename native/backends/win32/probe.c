/* Finds the best way that works here, and says how well it holds. */
#include "backends/win32/probe.h"

#include <stdio.h>
#include <string.h>

#include "backends/proxy_only/selftest.h"
#include "ipc/proxy_only_orders.h"
#include "os/win32/users.h"
#include "plans/win32_setup.h"
#include "policy/path.h"

#include <aclapi.h>
#include <sddl.h>

enum { WAY_SHIFT = 16 };

#define EXISTING_GAP                                                                               \
  "A pattern, a protected place or a denied path inside an allowed folder holds only for a file "  \
  "that exists when the command starts; a pattern, only in the 2,000 folders nearest its start."
#define SHARED_GAP                                                                                 \
  "A command can read what every user of this computer can, such as a data drive, and write "      \
  "where they all can, such as in ProgramData."
#define SERVICES_GAP                                                                               \
  "Windows' own services are outside the firewall rules, so a command can have any name looked "   \
  "up in DNS, and may reach other computers through one, such as file sharing."
#define ACCOUNT_GAP                                                                                \
  "A hostile command can get round its limits through its account's other processes, and can "     \
  "leave something behind for a later session that gets the same account."
#define USE_DOCKER "Where that matters, use backend: 'docker'."
#define RUN_SETUP "Run `qiming-sandbox setup`, which asks once for an administrator's consent."

qs_win32_way qs_way_of(unsigned features) {
  return (qs_win32_way)(features >> WAY_SHIFT);
}

static void rate_one(qs_host *host, qs_aspect aspect, bool held, const char *gap, const char *fix) {
  qs_set_strength(host, aspect, held ? QS_ENFORCED : QS_NONE, gap);
  if (!held) qs_add_note(host, gap, "", fix);
}

static void rate_partial(qs_host *host, qs_aspect aspect, const char *gap) {
  if (host->enforcement.of[aspect] == QS_NONE) return;
  qs_set_strength(host, aspect, QS_PARTIAL, gap);
  qs_add_note(host, gap, "", USE_DOCKER);
}

static void rate_rules(qs_host *host, const qs_end *end) {
  const char *real_windows = "Use Windows 10 1809 or later, with the app on an NTFS drive.";
  uint64_t code = end->exit_code;
  host->features |= (unsigned)code;
  host->runs = true;
  host->available = !(code & (QS_WROTE_BESIDE | QS_READ_BESIDE));
  host->type = "restricted-token";
  rate_one(host, QS_FILES, host->available,
           "A self-test command read or wrote a file outside its allowed folders.", real_windows);
  rate_one(host, QS_PATTERNS, host->available && !(code & QS_WROTE_OLD_MATCH),
           "A self-test command wrote a file that was denied to it.", real_windows);
  rate_one(host, QS_NETWORK, !(code & QS_REACHED_HOST),
           "A self-test command connected to the host with the network off.",
           "Windows Defender Firewall holds this rule: start its service.");
  rate_one(host, QS_CPU, end->held & 1U << QS_CPU, "A job's CPU rate cannot be set here.",
           "Remote Desktop's fair share of the CPU prevents it. Set cpuLimit to null.");
  rate_partial(host, QS_PATTERNS, EXISTING_GAP);
  if (qs_way_of(host->features) == QS_AS_ACCOUNT) {
    rate_partial(host, QS_FILES, SHARED_GAP);
    rate_partial(host, QS_NETWORK, SERVICES_GAP);
  }
  qs_set_strength(host, QS_COMMAND_POLICY, QS_PARTIAL,
                  "A refused program is ended a moment after it has started.");
}

/* What ordinary programs need, and some versions of Windows keep from a container. */
static void note_container(qs_host *host) {
  qs_add_note(host, "In an AppContainer, Git Bash and pip do not work, and npm and git may not.",
              "", RUN_SETUP);
  if (!(host->features & QS_SEES_DRIVE))
    qs_add_note(host,
                "A command cannot list the topmost folders of the drive, which npm, git and "
                "PowerShell do to resolve a path.",
                "", RUN_SETUP);
  if (!(host->features & QS_HAS_NUL))
    qs_add_note(host, "A command cannot open NUL, so `> nul` fails, as does git.", "", RUN_SETUP);
  if (!(host->features & QS_HAS_LOCALHOST))
    qs_add_note(host, "A command cannot connect to its own localhost, nor so to its proxy.", "",
                "Check for a firewall that blocks AppContainers.");
}

static void note_hindrances(qs_host *host) {
  bool account = qs_way_of(host->features) == QS_AS_ACCOUNT;
  if (qs_way_of(host->features) == QS_IN_CONTAINER) note_container(host);
  if (!(host->features & QS_HAS_SCHANNEL))
    qs_add_note(host,
                "A command cannot use Windows' own TLS, so curl, git and PowerShell fail on https.",
                "", account ? USE_DOCKER : RUN_SETUP);
  if (account && !(host->features & QS_HAS_LOCALHOST))
    qs_add_note(host,
                "A command can connect to localhost only on the ports in QIMING_LOCAL_PORTS, so a "
                "test that calls its own server on another port fails.",
                "", "Have the server listen on 127.0.0.1, on the last port of that range.");
  qs_add_note(host,
              "A refused file is not reported, so it brings no hint and no question, and the "
              "user's package caches are not shared with commands.",
              "", "Open a path ahead with allowRead, allowWrite or requestAccess.");
  qs_add_note(
      host,
      "sshAgent is refused, secrets do not reach programs that use Windows' own TLS, and a "
      "command that started with the network off cannot be given it.",
      "",
      "For git, use an HTTPS remote with a token in secrets, and set http.sslBackend to openssl.");
}

/* Node's installer, for one, takes away the right that Program Files gives containers. */
static void note_closed_tools(qs_resolver *resolver, const cJSON *host_env, qs_host *host) {
  qs_arena *arena = resolver->arena;
  qs_strings folders = qs_search_folders(resolver, qs_json_text(host_env, "PATH"));
  const char *home = qs_inner_path(resolver, qs_json_text(host_env, "HOME")), *closed = "";
  for (size_t i = 0; i < folders.count; i++) {
    PSECURITY_DESCRIPTOR access = NULL;
    char *text = NULL;
    if (qs_path_within(folders.items[i], "/UNC") ||
        (home && qs_path_below(folders.items[i], home, true)))
      continue;
    HANDLE own = qs_open_entry(folders.items[i], WRITE_DAC, QS_SHARE_ALL, OPEN_EXISTING);
    if (!own &&
        GetNamedSecurityInfoW(qs_long_path(arena, folders.items[i]), SE_FILE_OBJECT,
                              DACL_SECURITY_INFORMATION, NULL, NULL, NULL, NULL,
                              &access) == ERROR_SUCCESS &&
        ConvertSecurityDescriptorToStringSecurityDescriptorA(
            access, SDDL_REVISION_1, DACL_SECURITY_INFORMATION, &text, NULL) &&
        !strstr(text, ";AC)"))
      closed =
          qs_arena_format(arena, "%s \"%s\"", closed, qs_outer_path(resolver, folders.items[i]));
    qs_close(&own);
    LocalFree(text);
    LocalFree(access);
  }
  if (closed[0]) qs_add_note(host, "A command cannot run the programs in", closed, RUN_SETUP);
}

/* A system that takes a limit need not keep it, so a command goes over each. */
static bool is_ended(qs_selftest_run *selftest, const qs_host *host, const char *what,
                     qs_limits limits, qs_ending ending) {
  qs_error ignored;
  qs_end end;
  return qs_run_selftest(selftest, host, what, limits, &end, &ignored) && end.ending == ending;
}

static bool try_way(qs_selftest_run *selftest, qs_host *host, qs_win32_way way, qs_end *end,
                    qs_error *err) {
  host->features = (unsigned)way << WAY_SHIFT;
  return qs_try_rules(selftest, host, end, err);
}

/* The accounts are used only if every rule holds, since the AppContainer may do better. */
static bool try_accounts(qs_selftest_run *selftest, qs_host *host, qs_end *end) {
  const char *fix = "Run `qiming-sandbox setup` again. Until then commands run without them.";
  qs_error err;
  qs_setup_plan plan = qs_plan_setup(&selftest->arena, qs_own_sid(&selftest->arena));
  if (!qs_has_machine_value(plan.key, plan.accounts[QS_ACCOUNTS - 1].name)) return false;
  if (!try_way(selftest, host, QS_AS_ACCOUNT, end, &err))
    qs_add_note(host, "The sandbox's accounts do not work here: ", err.message, fix);
  else if (end->exit_code &
           (QS_WROTE_BESIDE | QS_READ_BESIDE | QS_WROTE_OLD_MATCH | QS_REACHED_HOST))
    qs_add_note(host, "The sandbox's accounts did not hold a self-test command to its rules.", "",
                fix);
  else
    host->setup = QS_SETUP_DONE;
  return host->setup == QS_SETUP_DONE;
}

static void rate_accounts_limits(qs_host *host) {
  static const qs_aspect limits[] = {QS_MEMORY, QS_CPU, QS_PROCESSES};
  for (size_t i = 0; i < QS_COUNT(limits); i++)
    if (host->enforcement.of[limits[i]] != QS_NONE)
      qs_set_strength(host, limits[i], QS_PARTIAL, ACCOUNT_GAP);
  qs_add_note(host, ACCOUNT_GAP, "", USE_DOCKER);
}

static void try_all(qs_selftest_run *selftest, qs_host *host) {
  qs_error err;
  qs_end end;
  if (!try_accounts(selftest, host, &end) &&
      !try_way(selftest, host, QS_IN_CONTAINER, &end, &err)) {
    qs_add_note(host, "An AppContainer does not work here: ", err.message,
                "Use Windows 10 1809 or later, as a user with a profile.");
    if (!try_way(selftest, host, QS_BY_TOKEN_ALONE, &end, &err)) {
      qs_add_note(host, "A restricted token does not work here either: ", err.message,
                  "In a packaged app, list @qiming/sandbox-native in asarUnpack.");
      return;
    }
  }
  rate_rules(host, &end);
  rate_one(host, QS_MEMORY,
           is_ended(selftest, host, "memory", (qs_limits){.memory_bytes = QS_SELFTEST_MEMORY},
                    QS_OUT_OF_MEMORY),
           "A self-test command went over its job's memory limit.", "Set memoryLimit to null.");
  rate_one(host, QS_PROCESSES,
           is_ended(selftest, host, "processes", (qs_limits){.processes = QS_SELFTEST_PROCESSES},
                    QS_TOO_MANY_PROCESSES),
           "A self-test command went over its job's process limit.", "Set processLimit to null.");
  if (qs_way_of(host->features) == QS_AS_ACCOUNT) rate_accounts_limits(host);
  note_hindrances(host);
}

void qs_backend_probe(const qs_context *context, const cJSON *host_env, qs_host *host) {
  qs_selftest_run selftest = {0};
  wchar_t system[MAX_PATH] = L"";
  qs_error err;
  memset(host, 0, sizeof *host);
  host->type = "none";
  host->setup = QS_SETUP_OFFERED;
  GetSystemDirectoryW(system, MAX_PATH);
  snprintf(host->shell, sizeof host->shell, "%s\\cmd.exe", qs_narrow(&selftest.arena, system, -1));
  if (qs_selftest_begin(&selftest, context, host_env, &err))
    try_all(&selftest, host);
  else
    qs_add_note(host, "The sandbox could not be tried: ", err.message,
                "Check that this user may write in %LOCALAPPDATA%.");
  if (host->available && qs_way_of(host->features) == QS_IN_CONTAINER)
    note_closed_tools(&selftest.resolver, host_env, host);
  qs_selftest_end(&selftest);
}
