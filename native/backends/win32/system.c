/* The Windows back end's facts, plans and exposed ports. */
#include "backends/proxy_only/system.h"
#include "backends/win32/probe.h"
#include "ipc/protocol.h"
#include "ipc/proxy_only_orders.h"
#include "policy/path.h"

enum { EXPOSE_WAIT_MS = 40000 };

#define GIT_BASH_GAP                                                                               \
  "Git Bash cannot run in an AppContainer, and outside one only the limits hold. Run the "         \
  "sandbox's set-up, or use cmd or PowerShell."

const char *qs_os_name(void) {
  return "win32";
}

void qs_system_gather_facts(const qs_context *context, const qs_host *host, qs_resolver *resolver,
                            qs_host_facts *facts) {
  const char *temp = qs_inner_path(resolver, qs_json_text(facts->host_env, "TEMP"));
  if (temp && temp[0] == '/') facts->user_temp = qs_path_absolute(resolver->arena, "/", temp);
  qs_strings_add(resolver->arena, &facts->app_paths, qs_inner_path(resolver, context->helper));
  facts->git_by_name = true;
  if (host && qs_way_of(host->features) == QS_AS_ACCOUNT) {
    facts->preset = qs_json_at(context->system, "presetForAccount");
    facts->sitecustomize = qs_json_text(context->tables, "ports");
  } else if (host && !(host->features & QS_SEES_DRIVE)) {
    facts->preset = qs_json_at(context->system, "presetWithoutDrive");
  }
}

static qs_win32_way way_for(const qs_host *host, const qs_slot_options *options) {
  qs_win32_way way = qs_way_of(host->features);
  return way == QS_IN_CONTAINER && !qs_fits_container(options->program) ? QS_BY_TOKEN_ALONE : way;
}

void qs_system_plan(const qs_context *context, const qs_host *host, qs_resolver *resolver,
                    const qs_compiled *compiled, const qs_slot_options *options, qs_buffer *plan) {
  (void)context;
  qs_win32_plan made = qs_plan_win32(resolver, compiled, way_for(host, options));
  qs_put_win32_plan(plan, &made);
}

qs_enforcement qs_backend_enforcement(const qs_host *host, const qs_compiled *compiled,
                                      const qs_slot_options *options) {
  qs_enforcement enforcement = host->enforcement;
  if (way_for(host, options) != qs_way_of(host->features)) {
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
  qs_put_number(&frame, qs_way_of(session->features) == QS_IN_CONTAINER);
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
