#include "run/external_slot.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "run/live.h"

/* A command needs a proxy for its own clients, one for the host's, and one for each approval. */
enum { MOST_PROXIES = 2 + QS_MOST_QUESTIONS };

struct qs_external_slot {
  cJSON *admission;
  qs_buffer last; /* QS_END or QS_FAILED, kept until the slot has passed on all the output */
  qs_proxy_listener *proxies[MOST_PROXIES];
  size_t proxy_count;
};

/* ---- The slot's life ---- */

bool qs_slot_prepare(qs_command *command, const qs_start *start) {
  qs_reader plan = qs_reader_of(&command->plan);
  qs_slot_free(command->external);
  if (!(command->external = calloc(1, sizeof *command->external))) return false;
  cJSON *admission = command->external->admission = cJSON_Parse(qs_get_text(&plan));
  qs_json_add_strings(admission, "environment", &start->environment);
  command->record.binds = qs_json_at(admission, "binds");
  return command->record.binds && cJSON_AddStringToObject(admission, "cwd", start->cwd);
}

void qs_slot_free(qs_external_slot *slot) {
  if (!slot) return;
  assert(slot->proxy_count == 0);
  cJSON_Delete(slot->admission);
  qs_buffer_free(&slot->last);
  free(slot);
}

void qs_slot_request(qs_command *command) {
  qs_reader plan = qs_reader_of(&command->plan);
  qs_get_text(&plan);
  qs_reader policy = qs_get_bytes(&plan);
  char *text = cJSON_PrintUnformatted(command->external->admission);
  command->state = QS_AWAITING_SLOT;
  if (text)
    qs_emit(command->session->core,
            &(qs_event){.kind = QS_EVENT_ADMITTED,
                        .id = command->id,
                        .outcome = text,
                        .first = {policy.at, (size_t)(policy.end - policy.at)}});
  else
    qs_give_up(command, QS_EXECUTION_FAILED, "the sandbox ran out of memory");
  cJSON_free(text);
}

void qs_slot_forward(qs_command *command, qs_buffer *frames) {
  qs_buffer sent = *frames; /* The listener may give more orders. */
  *frames = (qs_buffer){0};
  if (sent.length > 0 && !sent.failed)
    qs_emit(command->session->core, &(qs_event){.kind = QS_EVENT_ORDERS,
                                                .id = command->id,
                                                .number = command->stop.code != QS_OK,
                                                .first = {sent.data, sent.length}});
  qs_buffer_free(&sent);
}

/* Returns NULL unless the command has an external slot that has been sent its order. */
static qs_command *find_open(const qs_core *core, qs_id id) {
  qs_command *command = qs_find_command(core, id);
  bool open = command && (command->state == QS_STARTING || command->state == QS_RUNNING);
  return open && command->external ? command : NULL;
}

void qs_slot_adopt_proxy(qs_session *session, qs_id id, qs_proxy_listener *proxy, qs_error *err) {
  const qs_command *command = find_open(session->core, id);
  if (command && command->session == session && command->external->proxy_count < MOST_PROXIES &&
      qs_give_secret_hosts(command, qs_proxy_listener_client(proxy))) {
    command->external->proxies[command->external->proxy_count++] = proxy;
    return;
  }
  qs_proxy_listener_close(&proxy, NULL);
  qs_fail(err, QS_EXECUTION_FAILED, "the command has ended, or has too many proxies");
}

size_t qs_slot_proxies(qs_external_slot *slot, qs_proxy_listener ***proxies) {
  *proxies = slot->proxies;
  return slot->proxy_count;
}

void qs_slot_close(qs_command *command) {
  qs_external_slot *slot = command->external;
  while (slot->proxy_count > 0)
    if (qs_proxy_listener_close(&slot->proxies[--slot->proxy_count], &command->record.violations))
      command->record.violations_truncated = true;
}

/* ---- What a container's supervisor says ---- */

static void take_frame(qs_command *command, const char *frame) {
  qs_reader in;
  uint32_t type = qs_frame_open(frame, &in);
  if (command->external->last.length > 0) return;
  if (type == QS_END || type == QS_FAILED)
    qs_buffer_add(&command->external->last, frame, qs_frame_size(frame));
  else if (type != QS_STARTED)
    qs_take_message(command, frame);
  if ((type == QS_STARTED || type == QS_END) && command->state == QS_STARTING)
    qs_mark_started(command);
}

void qs_core_feed(qs_core *core, qs_id id, int stream, qs_bytes data) {
  qs_command *command = find_open(core, id);
  if (!command || data.length == 0) return;
  if (stream == 0) qs_take_frames(command, data, take_frame);
  if (stream != 1 && stream != 2) return;
  /* A container's output can overtake the message that the command has started. */
  if (!command->started) qs_mark_started(command);
  qs_take_output(command, QS_SLOT_STDIN + stream, data.data, data.length);
}

/* ---- What JavaScript reports ---- */

static uint64_t number_at(const cJSON *object, const char *key, uint64_t otherwise) {
  const cJSON *item = qs_json_at(object, key);
  return cJSON_IsNumber(item) && item->valuedouble >= 0 ? (uint64_t)item->valuedouble : otherwise;
}

static const char *text_at(const cJSON *object, const char *key) {
  const char *text = qs_json_text(object, key);
  return text ? text : "";
}

/* Returns `count` for a name that is not among them. */
static unsigned index_of(const char *name, const char *const *names, unsigned count) {
  unsigned at = 0;
  while (at < count && !qs_equal(name, names[at])) at++;
  return at;
}

/* Writes the QS_END of a slot that has no supervisor, or has lost it. */
static void put_reported_end(qs_buffer *out, const cJSON *report) {
  const cJSON *changes = qs_json_at(report, "changes"), *change;
  uint64_t signal = number_at(report, "signal", qs_json_at(report, "exitCode") ? 0 : QS_KILLED);
  qs_buffer_truncate(out, 0);
  qs_frame_begin(out, QS_END);
  qs_put_end(out, &(qs_end){.exit_code = number_at(report, "exitCode", 128 + signal),
                            .signal = signal,
                            .cpu_ms = number_at(report, "cpuMs", 0),
                            .peak_memory = number_at(report, "peakMemoryBytes", 0)});
  qs_put_bytes(out, "", 0);
  qs_put_number(out, false);
  qs_put_number(out, changes != NULL);
  cJSON_ArrayForEach(change, changes) {
    qs_put_number(out, index_of(text_at(change, "kind"), qs_change_names, QS_CHANGE_COUNT));
    qs_put_text(out, text_at(change, "path"));
  }
  qs_put_number(out, QS_NO_MORE_CHANGES);
  qs_put_number(out, cJSON_IsTrue(qs_json_at(report, "changesTruncated")));
  qs_frame_end(out, 0);
}

/* Sets `err` to why the command failed, by the body of a QS_FAILED or else by the report. */
static void read_failure(qs_reader *failed, const cJSON *report, qs_error *err) {
  const cJSON *failure = qs_json_at(report, "failure");
  if (failed) {
    qs_get_error(failed, err);
    if (err->code == QS_OK || err->code == QS_ABORTED) err->code = QS_EXECUTION_FAILED;
    /* The number is Linux's, and these two mean the same on every host. */
    if (err->os_error != ENOENT && err->os_error != EACCES) err->os_error = 0;
  } else if (failure) {
    qs_code code = QS_INVALID_CONFIG;
    while (code != QS_OK && !qs_equal(qs_code_name(code), text_at(failure, "code"))) code--;
    qs_fail(err, code == QS_OK ? QS_EXECUTION_FAILED : code, "%s", text_at(failure, "message"));
  } else if (!qs_json_at(report, "exitCode") && !qs_json_at(report, "signal")) {
    qs_fail(err, QS_EXECUTION_FAILED, "%s", QS_HELPER_DIED);
  }
}

static void take_ending(qs_command *command, const cJSON *report) {
  qs_buffer *last = &command->external->last;
  const char *memory = text_at(report, "outOfMemory");
  qs_reader in = {.failed = true};
  uint32_t type = last->length > 0 ? qs_frame_open(last->data, &in) : QS_STOP;
  if (type != QS_END) {
    read_failure(type == QS_FAILED ? &in : NULL, report, &command->error);
    put_reported_end(last, report);
    if (!last->failed) qs_frame_open(last->data, &in);
  }
  qs_end end = last->failed ? (qs_end){0} : qs_get_end(&in);
  if (end.ending == QS_EXITED &&
      (qs_equal(memory, "certain") || (qs_equal(memory, "possible") && end.exit_code != 0))) {
    end.ending = QS_OUT_OF_MEMORY;
    qs_explain_ending(&command->record, &end, &command->error);
  }
  if (command->started) {
    qs_take_message(command, last->failed ? NULL : last->data);
    return;
  }
  const qs_error error = command->error;
  qs_give_up(command, error.code == QS_OK ? QS_EXECUTION_FAILED : error.code, error.message);
  if (command->stop.code == QS_OK) command->error.os_error = error.os_error;
}

void qs_core_report(qs_core *core, qs_id id, const char *text) {
  qs_command *command = qs_find_command(core, id);
  if (!command || command->state == QS_PREPARING || command->state == QS_CLOSING ||
      !command->external)
    return;
  cJSON *report = cJSON_Parse(text);
  const char *kind = text_at(report, "kind");
  unsigned operation = index_of(text_at(report, "operation"), qs_operation_names, QS_OP_COUNT);
  if (qs_equal(kind, "ready") && command->state == QS_AWAITING_SLOT) {
    qs_await_start(command);
    qs_buffer_add(&command->order, command->orders.data, command->orders.length);
    qs_buffer_free(&command->orders);
    qs_slot_forward(command, &command->order);
  } else if (qs_equal(kind, "started")) {
    if (command->state == QS_STARTING) qs_mark_started(command);
  } else if (qs_equal(kind, "refused") && operation < QS_OP_COUNT) {
    qs_put_violation(&command->record.violations, (qs_operation)operation,
                     text_at(report, "target"), text_at(report, "reason"), false);
  } else if (qs_equal(kind, "ended")) {
    qs_buffer_add_text(&command->record.state, text_at(report, "shellState"));
    take_ending(command, report);
  } else {
    qs_give_up(command, QS_EXECUTION_FAILED, "the back end's report could not be read");
  }
  cJSON_Delete(report);
}
