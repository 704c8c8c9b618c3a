#include <stdlib.h>

#include "run/outcome.h"
#include "run/session.h"

#define REPROBE_NS UINT64_C(2000000000)

qs_core *qs_core_new(uv_loop_t *loop, const char *options, qs_listener *listener, void *context) {
  qs_core *core = calloc(1, sizeof *core);
  if (!core) return NULL;
  core->loop = loop;
  core->listener = listener;
  core->listener_context = context;
  core->waiting_end = &core->waiting;
  core->options = cJSON_Parse(options);
  const cJSON *tables = qs_json_at(core->options, "tables");
  core->context = (qs_context){tables, qs_json_at(qs_json_at(tables, "system"), qs_os_name()),
                               qs_json_text(core->options, "helperPath"),
                               qs_json_strings(&core->arena, core->options, "ownPaths"),
                               qs_json_strings(&core->arena, core->options, "appPaths")};
  if (core->context.system && core->context.helper && !core->arena.failed &&
      uv_mutex_init(&core->host_mutex) == 0)
    return core;
  cJSON_Delete(core->options);
  qs_arena_free(&core->arena);
  free(core);
  return NULL;
}

void qs_core_release(qs_core *core) {
  if (!core->closed || core->sessions) return;
  void (*closed)(void *) = core->closed;
  void *context = core->listener_context;
  uv_mutex_destroy(&core->host_mutex);
  cJSON_Delete(core->options);
  qs_arena_free(&core->arena);
  free(core);
  closed(context);
}

void qs_core_close(qs_core *core, void (*closed)(void *context)) {
  core->closed = closed;
  for (qs_session *session = core->sessions; session; session = session->next)
    qs_session_close(session);
  qs_core_release(core);
}

void qs_emit(const qs_core *core, const qs_event *event) {
  if (!core->closed) core->listener(core->listener_context, event);
}

void qs_core_host(qs_core *core, const cJSON *host_env, qs_host *host) {
  uv_mutex_lock(&core->host_mutex);
  if (!core->probed_at || (!core->host.available && uv_hrtime() - core->probed_at > REPROBE_NS)) {
    qs_backend_probe(&core->context, host_env, &core->host);
    core->probed_at = uv_hrtime();
  }
  *host = core->host;
  uv_mutex_unlock(&core->host_mutex);
}

void qs_core_reprobe(qs_core *core) {
  uv_mutex_lock(&core->host_mutex);
  core->probed_at = 0;
  uv_mutex_unlock(&core->host_mutex);
}

void qs_session_host(qs_session *session, const cJSON *host_env, qs_host *host) {
  const qs_host *first = &session->first_host;
  qs_core_host(session->core, host_env, host);
  if (!first->available)
    session->first_host = *host;
  else if (first->features != host->features || first->setup != host->setup)
    *host = *first;
}

void qs_core_note_held(qs_core *core, const qs_limits *limits, uint64_t held) {
  static const qs_aspect aspects[] = {QS_MEMORY, QS_CPU, QS_PROCESSES};
  const uint64_t values[] = {limits->memory_bytes, limits->cpu_thousandths, limits->processes};
  uv_mutex_lock(&core->host_mutex);
  for (size_t i = 0; i < QS_COUNT(aspects); i++) {
    if (!values[i] || held >> aspects[i] & 1 ||
        core->host.enforcement.of[aspects[i]] != QS_ENFORCED)
      continue;
    qs_set_strength(&core->host, aspects[i], QS_MONITORED, NULL);
    qs_add_note(&core->host,
                "The kernel refused a command's cgroup limit, which was watched instead: ",
                qs_aspect_name(aspects[i]),
                "Use a limit that fits within those of the app's own cgroup, and restart the app.");
  }
  uv_mutex_unlock(&core->host_mutex);
}

char *qs_core_status(qs_core *core, const char *request) {
  qs_host host;
  qs_buffer text = {0};
  cJSON *json = cJSON_Parse(request);
  qs_core_host(core, qs_json_at(json, "hostEnv"), &host);
  cJSON_Delete(json);
  qs_write_status(&text, &host);
  if (text.failed) qs_buffer_free(&text);
  return text.data;
}

bool qs_core_open_session(qs_core *core, qs_id session) {
  return qs_find_session(core, session) || qs_session_new(core, session);
}

bool qs_core_close_session(qs_core *core, qs_id id, qs_id session_id) {
  if (!qs_core_open_session(core, session_id)) return false;
  qs_session *session = qs_find_session(core, session_id);
  qs_id *closers =
      qs_arena_grow(&session->arena, session->closers, session->closer_count, sizeof id);
  if (closers) {
    closers[session->closer_count++] = id;
    session->closers = closers;
  }
  qs_session_close(session);
  return closers != NULL;
}
