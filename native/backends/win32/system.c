/* The Windows back end: its plan, and the probe that says how well it holds. */
#include <stdio.h>
#include <string.h>

#include "backends/proxy_only/selftest.h"
#include "ipc/proxy_only_orders.h"
#include "os/win32/system.h"
#include "plans/win32.h"
#include "policy/path.h"

#include <aclapi.h>
#include <sddl.h>

/* qs_host's `features`: this, and the bits of the self-test's exit code. */
enum { CONTAINED = 1 << 16, EXPOSE_WAIT_MS = 40000 };

#define EXISTING_GAP                                                                               \
  "A pattern, a protected place or a denied path inside an allowed folder holds only for a file "  \
  "that exists when the command starts; a pattern, only in the 2,000 folders nearest its start."
#define GIT_BASH_GAP                                                                               \
  "Git Bash cannot run in an AppContainer, and outside one only the limits hold. Use cmd or "      \
  "PowerShell."
#define USE_DOCKER "Where that matters, use backend: 'docker'."

const char *qs_os_name(void) {
  return "win32";
}

void qs_system_gather_facts(const qs_context *context, const qs_host *host, qs_resolver *resolver,
                            qs_host_facts *facts) {
  const char *temp = qs_inner_path(resolver, qs_json_text(facts->host_env, "TEMP"));
  if (temp && temp[0] == '/') facts->user_temp = qs_path_absolute(resolver->arena, "/", temp);
  qs_strings_add(resolver->arena, &facts->app_paths, qs_inner_path(resolver, context->helper));
  facts->git_by_name = true;
  if (host && !(host->features & QS_SEES_DRIVE))
    facts->preset = qs_json_at(context->system, "presetWithoutDrive");
}

static bool is_contained(const qs_host *host, const qs_slot_options *options) {
  return host->features & CONTAINED && qs_fits_container(options->program);
}

void qs_system_plan(const qs_context *context, const qs_host *host, qs_resolver *resolver,
                    const qs_compiled *compiled, const qs_slot_options *options, qs_buffer *plan) {
  (void)context;
  qs_win32_plan made = qs_plan_win32(resolver, compiled, is_contained(host, options));
  qs_put_win32_plan(plan, &made);
}

qs_enforcement qs_backend_enforcement(const qs_host *host, const qs_compiled *compiled,
                                      const qs_slot_options *options) {
  qs_enforcement enforcement = host->enforcement;
  if (host->features & CONTAINED && !is_contained(host, options)) {
    for (qs_aspect aspect = QS_FILES; aspect <= QS_NETWORK; aspect++) {
      enforcement.of[aspect] = QS_NONE;
      enforcement.gap[aspect] = GIT_BASH_GAP;
    }
  } else if (enforcement.of[QS_FILES] > enforcement.of[QS_PATTERNS] &&
             qs_needs_denials(&compiled->policy)) {
    enforcement.of[QS_FILES] = enforcement.of[QS_PATTERNS];
    enforcement.gap[QS_FILES] = enforcement.gap[QS_PATTERNS];
  }
  return enforcement;
}

static bool open_exposure(qs_backend_session *session, unsigned port, unsigned *host_port,
                          qs_error *err) {
  qs_buffer frame = {0};
  qs_slot slot = QS_NO_SLOT;
  qs_reader body;
  uint32_t type = QS_STOP;
  qs_frame_begin(&frame, QS_ORDER_EXPOSE);
  qs_put_number(&frame, port);
  qs_frame_end(&frame, 0);
  if (qs_order_slot(session, &frame, &slot, err)) {
    if (qs_slot_receive(&slot, &frame, EXPOSE_WAIT_MS)) type = qs_frame_open(frame.data, &body);
    if (type != QS_STARTED)
      qs_fail(err, QS_EXECUTION_FAILED, "the sandbox's helper did not open the port");
  }
  if (type == QS_FAILED) qs_get_error(&body, err);
  if (type == QS_STARTED) *host_port = (uint16_t)qs_get_number(&body);
  qs_backend_slot_close(&slot);
  qs_buffer_free(&frame);
  return type == QS_STARTED;
}

bool qs_backend_expose_port(qs_backend_session *session, unsigned port, unsigned *host_port,
                            qs_error *err) {
  bool kept = session->helper && qs_session_helper_is_alive(session->helper);
  for (size_t i = 0; kept && i < session->exposure_count; i++) {
    *host_port = session->exposures[i].outside;
    if (session->exposures[i].inside == port) return true;
  }
  if (kept && session->exposure_count == QS_MOST_EXPOSURES) return qs_fail_exposures(err);
  if (!open_exposure(session, port, host_port, err)) return false;
  session->exposures[session->exposure_count].inside = port;
  session->exposures[session->exposure_count++].outside = *host_port;
  return true;
}

/* ---- The probe ---- */

static void rate_one(qs_host *host, qs_aspect aspect, bool held, const char *gap, const char *fix) {
  qs_set_strength(host, aspect, held ? QS_ENFORCED : QS_NONE, gap);
  if (!held) qs_add_note(host, gap, "", fix);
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
  if (host->enforcement.of[QS_PATTERNS] != QS_NONE) {
    qs_set_strength(host, QS_PATTERNS, QS_PARTIAL, EXISTING_GAP);
    qs_add_note(host, EXISTING_GAP, "", USE_DOCKER);
  }
  qs_set_strength(host, QS_COMMAND_POLICY, QS_PARTIAL,
                  "A refused program is ended a moment after it has started.");
}

/* What ordinary programs need, and some versions of Windows keep from a container. */
static void note_hindrances(qs_host *host) {
  if (!(host->features & QS_SEES_DRIVE))
    qs_add_note(host,
                "A command cannot list the topmost folders of the drive, which npm, git and "
                "PowerShell do to resolve a path.",
                "",
                "Once, as an administrator: `icacls C:\\ /grant *S-1-15-2-1:(RX)`, and the same "
                "for C:\\Users and any other drive with a project.");
  if (!(host->features & QS_HAS_NUL))
    qs_add_note(host, "A command cannot open NUL, so `> nul` fails, as does git.", "",
                "Update Windows, or have an administrator open \\Device\\Null to ALL APPLICATION "
                "PACKAGES after each start.");
  if (!(host->features & QS_HAS_LOCALHOST))
    qs_add_note(host, "A command cannot connect to its own localhost, nor so to its proxy.", "",
                "Check for a firewall that blocks AppContainers.");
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
  if (closed[0])
    qs_add_note(
        host, "A command cannot run the programs in", closed,
        "Once, as an administrator, for each: `icacls FOLDER /grant *S-1-15-2-1:(OI)(CI)(RX)`.");
}

/* A system that takes a limit need not keep it, so a command goes over each. */
static bool is_ended(qs_selftest_run *selftest, const qs_host *host, const char *what,
                     qs_limits limits, qs_ending ending) {
  qs_error ignored;
  qs_end end;
  return qs_run_selftest(selftest, host, what, limits, &end, &ignored) && end.ending == ending;
}

static void try_all(qs_selftest_run *selftest, qs_host *host) {
  qs_error err;
  qs_end end;
  host->features = CONTAINED;
  if (!qs_try_rules(selftest, host, &end, &err)) {
    qs_add_note(host, "An AppContainer does not work here: ", err.message,
                "Use Windows 10 1809 or later, as a user with a profile.");
    host->features = 0;
    if (!qs_try_rules(selftest, host, &end, &err)) {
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
  note_hindrances(host);
}

void qs_backend_probe(const qs_context *context, const cJSON *host_env, qs_host *host) {
  qs_selftest_run selftest = {0};
  wchar_t system[MAX_PATH] = L"";
  qs_error err;
  memset(host, 0, sizeof *host);
  host->type = "none";
  GetSystemDirectoryW(system, MAX_PATH);
  snprintf(host->shell, sizeof host->shell, "%s\\cmd.exe", qs_narrow(&selftest.arena, system, -1));
  if (qs_selftest_begin(&selftest, context, host_env, &err))
    try_all(&selftest, host);
  else
    qs_add_note(host, "The sandbox could not be tried: ", err.message,
                "Check that this user may write in %LOCALAPPDATA%.");
  if (host->available) note_closed_tools(&selftest.resolver, host_env, host);
  qs_selftest_end(&selftest);
}
