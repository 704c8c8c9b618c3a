/* Requests that are one job and one answer: the Call of lib/addon/binding.ts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "run/checkpoints.h"
#include "run/explain.h"
#include "run/external.h"
#include "run/external_slot.h"
#include "run/json_writer.h"
#include "run/outcome.h"
#include "run/preview.h"
#include "run/undo_calls.h"

typedef struct {
  qs_job job;
  qs_id id;
  bool closed; /* its session was closing when it came */
  qs_buffer text, data, value, plan;
  bool gives_data;
  qs_proxy_listener *proxy; /* opened for the command `proxy_owner` */
  qs_id proxy_owner;
  qs_error error;
} call;

/* A path that could not be built whole is replaced by one that names nothing. */
static const char *path_of(qs_request *request) {
  const char *path = qs_locate(request, qs_json_text(request->command, "path"));
  return request->arena.failed ? "" : path;
}

static void expose_port(call *c, qs_request *request) {
  const cJSON *port = qs_json_at(request->command, "port");
  unsigned host_port;
  if (qs_backend_expose_port(request->session->os, port ? (uint16_t)port->valueint : 0, &host_port,
                             &c->error))
    qs_buffer_add_text(&c->value, qs_arena_format(&request->arena, "%u", host_port));
}

static void list_folder(call *c, qs_request *request) {
  const qs_policy *policy = &request->compiled.policy;
  qs_arena *arena = &request->arena;
  const char *real, *comma = "";
  qs_strings names;
  if (!qs_backend_list_folder(arena, policy, path_of(request), &real, &names, &c->error)) return;
  qs_buffer_add_text(&c->value, names.count == QS_MOST_LISTED ? "{\"truncated\":true"
                                                              : "{\"truncated\":false");
  qs_buffer_add_text(&c->value, ",\"names\":[");
  for (size_t i = 0; i < names.count; i++) {
    const char *name = qs_arena_slice(arena, names.items[i], strcspn(names.items[i], "/"));
    if (!qs_may_read(policy, qs_path_join(arena, real, name)).allowed) continue;
    qs_buffer_add_text(&c->value, comma);
    qs_write_text(&c->value, names.items[i]);
    comma = ",";
  }
  qs_buffer_add_text(&c->value, "]}");
}

static void plan(call *c, qs_request *request) {
  qs_preview(request, &c->value, &c->error);
}

static void check(call *c, qs_request *request) {
  if (qs_request_compile(request, &c->error)) qs_request_admit(request, NULL, &c->error);
}

static void warm(call *c, qs_request *request) {
  if (qs_request_compile(request, &c->error)) qs_request_admit(request, &c->plan, &c->error);
}

static void layout(call *c, qs_request *request) {
  if (!qs_request_recall(request, &c->data, &c->error)) return;
  qs_reader in = qs_reader_of(&c->data);
  qs_buffer_add_text(&c->value, qs_get_text(&in));
}

static void open_proxy(call *c, qs_request *request) {
  qs_proxy_listener_key key = {0};
  const char *password = qs_json_text(request->command, "password");
  const cJSON *owner = qs_json_at(request->command, "commandId");
  snprintf(key.password, sizeof key.password, "%s", password ? password : "");
  c->proxy_owner = owner ? (qs_id)owner->valuedouble : 0;
  if ((c->proxy = qs_external_open_proxy(request, &key)))
    qs_buffer_add_text(&c->value, qs_arena_format(&request->arena, "%u", key.port));
  else
    qs_fail(&c->error, QS_EXECUTION_FAILED, "could not open the command's proxy on 127.0.0.1");
}

static void read_file(call *c, qs_request *request) {
  c->gives_data =
      qs_backend_read_file(&request->compiled.policy, path_of(request), &c->data, &c->error);
}

static void change_file(call *c, qs_request *request, bool removes) {
  const cJSON *mode = qs_json_at(request->command, "mode");
  const qs_policy *policy = &request->compiled.policy;
  qs_backend_session *session = request->session->os;
  qs_file_recording recording;
  qs_file_recording_begin(&recording, request, path_of(request), removes);
  if (request->arena.failed)
    qs_fail_memory(&c->error);
  else if (removes)
    qs_backend_remove_file(session, policy, path_of(request), &c->error);
  else
    qs_backend_write_file(session, policy, path_of(request), &c->data,
                          mode ? (unsigned)mode->valueint & 0777 : 0, &c->error);
  if (qs_file_recording_end(&recording, request) && c->error.code == QS_OK)
    qs_add_text(&c->value, NULL,
                qs_arena_slice(&request->arena, recording.name.text, QS_ID_LENGTH));
}

static void write_file(call *c, qs_request *request) {
  change_file(c, request, false);
}

static void remove_file(call *c, qs_request *request) {
  change_file(c, request, true);
}

/* Puts a file in the session's TMPDIR unless it is there, and answers its path for commands. */
static void share_file(call *c, qs_request *request) {
  const qs_policy *policy = &request->compiled.policy;
  const char *temp = qs_session_temp(policy);
  if (!temp) {
    qs_fail(&c->error, QS_SANDBOX_UNAVAILABLE,
            "secrets do not work with the portable back end, so nothing was run. Use another back "
            "end.");
    return;
  }
  const char *path = qs_path_join(&request->arena, temp, qs_json_text(request->command, "name"));
  qs_buffer now = {0};
  qs_error absent;
  if (!request->arena.failed &&
      ((qs_backend_read_file(policy, path, &now, &absent) && qs_buffer_equal(&now, &c->data)) ||
       qs_backend_write_file(request->session->os, policy, path, &c->data, 0, &c->error)))
    qs_write_text(&c->value,
                  request->facts.external ? path : qs_outer_path(&request->resolver, path));
  qs_buffer_free(&now);
}

static void explain(call *c, qs_request *request) {
  qs_explain(request, path_of(request), &c->value);
}

static void explain_all(call *c, qs_request *request) {
  qs_explain_all(request, &c->value);
}

static void diagnose(call *c, qs_request *request) {
  qs_diagnose(request, &c->value);
}

static void review_grant(call *c, qs_request *request) {
  qs_review_grant(request, &c->value, &c->error);
}

static const struct {
  const char *name;
  void (*serve)(call *c, qs_request *request);
  bool needs_policy; /* The request's policy is compiled, or recalled, before `serve` is called. */
} calls[] = {{"plan", plan, false},
             {"check", check, false},
             {"warm", warm, false},
             {"layout", layout, false},
             {"openProxy", open_proxy, true},
             {"readFile", read_file, true},
             {"writeFile", write_file, true},
             {"removeFile", remove_file, true},
             {"listFolder", list_folder, true},
             {"shareFile", share_file, true},
             {"explain", explain, true},
             {"explainAll", explain_all, true},
             {"diagnose", diagnose, true},
             {"reviewGrant", review_grant, true},
             {"exposePort", expose_port, true}};

static void serve(call *c, qs_request *request) {
  const char *name = qs_json_text(request->command, "call");
  size_t at = 0;
  if (!name) name = "";
  while (at < QS_COUNT(calls) && !qs_equal(name, calls[at].name)) at++;
  if (at < QS_COUNT(calls)) {
    if (!calls[at].needs_policy || qs_request_recall(request, NULL, &c->error))
      calls[at].serve(c, request);
  } else if (qs_serve_undo_call(request, name, &c->value, &c->data, &c->error)) {
    c->gives_data = true;
  } else {
    qs_fail(&c->error, QS_EXECUTION_FAILED, "the core has no call named \"%.100s\"", name);
  }
  if (request->arena.failed) c->value.failed = true;
}

static void work(qs_job *job) {
  call *c = QS_CONTAINER(job, call, job);
  qs_request request = {0};
  if (c->closed)
    qs_fail(&c->error, QS_EXECUTION_FAILED, "the session was cleaned up");
  else if (qs_request_read(&request, job->session, c->text.data, &c->error))
    serve(c, &request);
  qs_request_free(&request);
}

static void free_call(call *c) {
  qs_buffer_free(&c->text);
  qs_buffer_free(&c->data);
  qs_buffer_free(&c->value);
  qs_buffer_free(&c->plan);
  free(c);
}

static void done(qs_job *job) {
  call *c = QS_CONTAINER(job, call, job);
  qs_buffer outcome = {0};
  qs_event event = {.kind = QS_EVENT_DONE, .id = c->id};
  if (c->plan.length > 0 && c->error.code == QS_OK) {
    qs_session_warm(job->session, &c->plan);
    qs_session_warm_now(job->session);
  }
  if (c->proxy) qs_slot_adopt_proxy(job->session, c->proxy_owner, c->proxy, &c->error);
  event.outcome = qs_write_outcome(&outcome, &c->value, &c->error);
  if (c->gives_data) event.first = (qs_bytes){c->data.data, c->data.length};
  qs_emit(job->session->core, &event);
  qs_buffer_free(&outcome);
  free_call(c);
}

bool qs_core_call(qs_core *core, qs_id id, qs_id session_id, const char *request, qs_bytes data) {
  qs_session *session = qs_find_session(core, session_id);
  call *c = session && !session->ending ? calloc(1, sizeof *c) : NULL;
  if (!c) return false;
  c->job = (qs_job){.work = work, .done = done};
  c->id = id;
  c->closed = session->closing;
  qs_buffer_add_text(&c->text, request);
  qs_buffer_add(&c->data, data.data, data.length);
  if (c->text.failed || c->data.failed) {
    free_call(c);
    return false;
  }
  qs_submit(session, &c->job);
  return true;
}
