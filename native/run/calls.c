/* Requests that are one job and one answer: the Call of lib/binding.ts. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "run/explain.h"
#include "run/external.h"
#include "run/outcome.h"
#include "run/preview.h"
#include "run/request.h"

typedef struct {
  qs_job job;
  qs_id id;
  bool closed; /* its session was closing when it came */
  qs_buffer text, data, value, plan;
  bool gives_data;
  qs_error error;
} call;

static void expose_port(call *c, qs_request *request) {
  const cJSON *port = qs_json_at(request->command, "port");
  unsigned host_port;
  if (qs_backend_expose_port(request->session->os, port ? (uint16_t)port->valueint : 0, &host_port,
                             &c->error))
    qs_buffer_add_text(&c->value, qs_arena_format(&request->arena, "%u", host_port));
  if (request->arena.failed) c->value.failed = true;
}

static void list_folder(call *c, qs_request *request, const char *path) {
  const qs_policy *policy = &request->compiled.policy;
  qs_arena *arena = &request->arena;
  const char *real, *comma = "";
  qs_strings names;
  if (!qs_backend_list_folder(arena, policy, path, &real, &names, &c->error)) return;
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
  if (arena->failed) c->value.failed = true;
}

static void serve(call *c, qs_request *request) {
  const qs_policy *policy = &request->compiled.policy;
  const char *name = qs_json_text(request->command, "call"),
             *path = qs_locate(request, qs_json_text(request->command, "path"));
  if (!name || request->arena.failed) {
    qs_fail_memory(&c->error);
  } else if (qs_equal(name, "plan")) {
    qs_preview(request, &c->value, &c->error);
  } else if (qs_equal(name, "check") || qs_equal(name, "warm")) {
    if (qs_request_compile(request, &c->error))
      qs_request_admit(request, qs_equal(name, "warm") ? &c->plan : NULL, &c->error);
  } else if (qs_equal(name, "admit")) {
    c->gives_data = qs_external_admit(request, &c->value, &c->data, &c->error);
  } else if (qs_equal(name, "closeDoor")) {
    qs_external_close_proxy_listener(request, &c->data);
    c->gives_data = true;
  } else if (!qs_request_recall(request, NULL, &c->error)) {
    return;
  } else if (qs_equal(name, "openDoor")) {
    qs_external_open_proxy_listener(request, &c->value, &c->error);
  } else if (qs_equal(name, "readFile")) {
    c->gives_data = qs_backend_read_file(policy, path, &c->data, &c->error);
  } else if (qs_equal(name, "writeFile")) {
    const cJSON *mode = qs_json_at(request->command, "mode");
    qs_backend_write_file(request->session->os, policy, path, &c->data,
                          mode ? (unsigned)mode->valueint & 0777 : 0, &c->error);
  } else if (qs_equal(name, "removeFile")) {
    qs_backend_remove_file(request->session->os, policy, path, &c->error);
  } else if (qs_equal(name, "listFolder")) {
    list_folder(c, request, path);
  } else if (qs_equal(name, "explainAll")) {
    qs_explain_all(request, &c->value);
  } else if (qs_equal(name, "diagnose")) {
    qs_diagnose(request, &c->value);
  } else if (qs_equal(name, "exposePort")) {
    expose_port(c, request);
  } else {
    qs_explain(request, path, &c->value);
  }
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
