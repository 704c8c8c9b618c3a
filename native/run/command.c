#include "run/command.h"

#include <stdlib.h>

#include "net/proxy_listener.h"
#include "run/request.h"

enum {
  MOST_ATTEMPTS = 3,
  START_WAIT_MS = 60000,
  STOP_WAIT_MS = 5000,
  LARGE_END = 32768,
  MOST_VIOLATION_BYTES = 16 << 20
};

static void close_command(qs_command *command);

qs_command *qs_find_command(const qs_core *core, qs_id id) {
  qs_command *command = core->commands;
  while (command && command->id != id) command = command->next;
  return command;
}

/* ---- The end ---- */

static void report(qs_job *job) {
  qs_command *command = QS_CONTAINER(job, qs_command, job);
  qs_session *session = command->session;
  qs_buffer outcome = {0};
  qs_command **link = &session->core->commands;
  while (*link != command) link = &(*link)->next;
  *link = command->next;

  qs_event event = {.kind = QS_EVENT_DONE, .id = command->id};
  event.outcome = qs_write_outcome(&outcome, &command->result, &command->error);
  event.first = (qs_bytes){command->output[0].bytes.data, command->output[0].bytes.length};
  event.second = (qs_bytes){command->output[1].bytes.data, command->output[1].bytes.length};
  if (!event.first.data) event.first.data = "";
  if (!event.second.data) event.second.data = "";
  qs_drop_input(command);
  qs_emit(session->core, &event);
  qs_session_warm_now(session);

  qs_buffer *buffers[] = {&outcome,
                          &command->request,
                          &command->plan,
                          &command->order,
                          &command->incoming,
                          &command->orders,
                          &command->output[0].bytes,
                          &command->output[1].bytes,
                          &command->record.violations,
                          &command->record.end,
                          &command->result};
  for (size_t i = 0; i < QS_COUNT(buffers); i++) qs_buffer_free(buffers[i]);
  free(command);
  qs_session_release(session);
}

static void write_result(qs_job *job) {
  qs_command *command = QS_CONTAINER(job, qs_command, job);
  for (size_t i = 0; i < QS_COUNT(command->output); i++) {
    if (qs_capture_finish(&command->output[i])) command->record.output_truncated = true;
    qs_os_recode(&command->output[i].bytes);
  }
  qs_write_result(&command->result, &command->record, &command->error);
}

static void conclude(qs_command *command) {
  const qs_record *record = &command->record;
  command->state = QS_CLOSING;
  command->job = (qs_job){.work = write_result, .done = report};
  bool much_output = command->output[0].total + command->output[1].total > 1 << 20;
  if (command->started && (record->has_unseen || record->end.length > LARGE_END || much_output)) {
    qs_submit(command->session, &command->job);
    return;
  }
  if (command->started) write_result(&command->job);
  report(&command->job);
}

/* ---- The start ---- */

static void prepare(qs_job *job) {
  qs_command *command = QS_CONTAINER(job, qs_command, job);
  qs_request request = {0};
  if (command->attempts++ > 0) qs_backend_session_renew(job->session->os);
  qs_buffer_truncate(&command->plan, 0);
  if (qs_request_read(&request, job->session, command->request.data, &command->error) &&
      qs_request_command(&request, &command->plan, &command->order, &command->error) &&
      qs_take_slot(job->session, &command->plan, &command->slot, &command->error)) {
    const cJSON *limit = qs_json_at(request.json, "maxOutputBytes");
    command->output[0].limit = command->output[1].limit =
        cJSON_IsNumber(limit) && limit->valueint > 0 ? (size_t)limit->valueint : 1;
    command->streams = qs_request_flag(&request, "stream");
    command->takes_input = qs_request_flag(&request, "input");
    command->record.direct = qs_request_flag(&request, "direct");
    command->record.weak = request.weak;
    command->record.limits = request.compiled.policy.limits;
    command->record.timeout_ms = request.config.values[QS_TIMEOUT_MS].number;
  }
  qs_request_free(&request);
}

static void give_up(qs_command *command, qs_code code, const char *reason) {
  if (command->stop.code != QS_OK)
    command->error = command->stop;
  else
    qs_fail(&command->error, code, "%s", reason);
  close_command(command);
}

/* The supervisor keeps the time. This is for when it has stopped answering. */
static void on_watchdog(uv_timer_t *timer) {
  qs_command *command = QS_CONTAINER(timer, qs_command, watchdog);
  /* After the app has held up its loop, the answer may be waiting unread: allow it one more turn.
   */
  if (!command->overdue) {
    command->overdue = true;
    uv_timer_start(timer, on_watchdog, STOP_WAIT_MS, 0);
  } else if (command->started) {
    give_up(command, QS_TIMEOUT,
            "the command ran past its timeout, and the sandbox did not answer");
  } else {
    give_up(command, QS_EXECUTION_FAILED, "the sandbox did not answer, so the command was dropped");
  }
}

static void watch_for(qs_command *command, uint64_t milliseconds) {
  command->overdue = false;
  uv_timer_start(&command->watchdog, on_watchdog, milliseconds, 0);
}

static void launch(qs_job *job) {
  qs_command *command = QS_CONTAINER(job, qs_command, job);
  if (command->error.code == QS_OK && command->stop.code != QS_OK) {
    qs_drop_slot(&command->slot);
    command->error = command->stop;
  }
  if (command->error.code != QS_OK) {
    conclude(command);
    return;
  }
  command->state = QS_STARTING;
  command->order_lost = false;
  uv_timer_init(command->session->core->loop, &command->watchdog);
  watch_for(command, START_WAIT_MS);
  if (!qs_open_streams(command))
    give_up(command, QS_EXECUTION_FAILED, "the command's pipes could not be opened");
}

static void submit(qs_command *command) {
  command->state = QS_PREPARING;
  command->retry = false;
  command->error.code = QS_OK;
  command->job = (qs_job){.work = prepare, .done = launch};
  qs_submit(command->session, &command->job);
}

bool qs_core_start(qs_core *core, qs_id id, qs_id session_id, const char *request) {
  qs_session *session = qs_find_session(core, session_id);
  qs_command *command = session && !session->closing ? calloc(1, sizeof *command) : NULL;
  if (command) qs_buffer_add_text(&command->request, request);
  if (!command || command->request.failed) {
    free(command);
    return false;
  }
  command->session = session;
  command->id = id;
  command->input_end = &command->input;
  command->created_at = uv_hrtime();
  command->next = core->commands;
  core->commands = command;
  qs_session_hold(session);
  submit(command);
  return true;
}

/* ---- Closing ---- */

static void on_handle_closed(uv_handle_t *handle) {
  qs_command *command = handle->data;
  if (--command->open_handles > 0) return;
  if (command->retry && command->stop.code != QS_OK) command->error = command->stop;
  if (command->retry && command->stop.code == QS_OK)
    submit(command);
  else
    conclude(command);
}

static void close_handle(qs_command *command, void *any) {
  uv_handle_t *handle = any;
  handle->data = command;
  if (uv_is_closing(handle)) return;
  command->open_handles++;
  uv_close(handle, on_handle_closed);
}

static void on_input_closed(uv_handle_t *handle) {
  qs_command *command = handle->data;
  if (command->state == QS_CLOSING)
    on_handle_closed(handle);
  else
    command->open_handles--;
}

void qs_close_input(qs_command *command) {
  uv_handle_t *pipe = (uv_handle_t *)&command->pipes[QS_SLOT_STDIN];
  if (uv_is_closing(pipe)) return;
  command->open_handles++;
  uv_close(pipe, on_input_closed);
}

/* Closing the channel also makes a supervisor that is still there end the command. */
static void close_command(qs_command *command) {
  if (command->state == QS_CLOSING) return;
  command->state = QS_CLOSING;
  command->record.duration_ms = (double)(uv_hrtime() - command->created_at) / 1e6;
  qs_buffer_truncate(&command->incoming, 0);
  if (command->started) qs_drain_streams(command);
  if (qs_proxy_listener_close(&command->slot.proxy_listener, &command->record.violations))
    command->record.violations_truncated = true;
  close_handle(command, &command->watchdog);
  for (size_t i = 0; i < QS_SLOT_FDS; i++) close_handle(command, &command->pipes[i]);
}

void qs_stop_command(qs_command *command, qs_code code, const char *reason) {
  if (command->stop.code != QS_OK) return;
  qs_fail(&command->stop, code, "%s", reason);
  if (command->state != QS_STARTING && command->state != QS_RUNNING) return;
  qs_send_order(command, QS_STOP, 0, 0);
  watch_for(command, 0);
}

void qs_end_commands(qs_session *session) {
  for (qs_command *command = session->core->commands; command; command = command->next)
    if (command->session == session)
      qs_stop_command(command, QS_EXECUTION_FAILED,
                      "the command was ended by cleanup() of its session");
}

void qs_core_abort(qs_core *core, qs_id id) {
  qs_command *command = qs_find_command(core, id);
  if (command) qs_stop_command(command, QS_ABORTED, "The operation was aborted");
}

/* ---- The supervisor's messages ---- */

static void watch_timeout(qs_command *command) {
  if (command->stop.code != QS_OK) return;
  if (command->record.timeout_ms && command->open_questions == 0)
    watch_for(command, command->record.timeout_ms);
  else
    uv_timer_stop(&command->watchdog);
}

static void on_ask(qs_command *command, qs_reader body) {
  qs_buffer question = {0};
  qs_reader start = body;
  uint64_t id = qs_get_number(&start);
  if (id >= QS_MOST_QUESTIONS || command->asked >> id & 1 || !qs_write_question(&question, &body)) {
    qs_stop_command(command, QS_EXECUTION_FAILED, "the sandbox's question could not be read");
  } else {
    command->asked |= UINT32_C(1) << id;
    command->open_questions |= UINT32_C(1) << id;
    watch_timeout(command);
    qs_emit(command->session->core,
            &(qs_event){.kind = QS_EVENT_ASKED, .id = command->id, .outcome = question.data});
  }
  qs_buffer_free(&question);
}

void qs_core_answer(qs_core *core, qs_id id, unsigned question, bool allow) {
  qs_command *command = qs_find_command(core, id);
  if (!command || command->state == QS_CLOSING || question >= QS_MOST_QUESTIONS ||
      !(command->open_questions >> question & 1))
    return;
  command->open_questions &= ~(UINT32_C(1) << question);
  qs_send_order(command, QS_ANSWER, question, allow);
  watch_timeout(command);
}

static void on_started(qs_command *command) {
  command->state = QS_RUNNING;
  command->started = true;
  watch_timeout(command);
  qs_flush_streams(command);
  qs_session_warm(command->session, &command->plan);
  qs_emit(command->session->core, &(qs_event){.kind = QS_EVENT_STARTED, .id = command->id});
}

static void on_violation(qs_command *command, const char *frame, qs_reader body) {
  qs_record *record = &command->record;
  if (record->violations.length < MOST_VIOLATION_BYTES)
    qs_buffer_add(&record->violations, frame, qs_frame_size(frame));
  if (record->violations.length >= MOST_VIOLATION_BYTES || record->violations.failed)
    record->violations_truncated = true;
  if (body.at < body.end && body.end[-1]) record->has_unseen = true;
}

static void on_end(qs_command *command, const char *frame, qs_reader body) {
  qs_end end = qs_get_end(&body);
  qs_reader last_output = qs_get_bytes(&body);
  command->started = true;
  qs_buffer_add(&command->record.end, frame, qs_frame_size(frame));
  if (body.failed || command->record.end.failed) {
    qs_buffer_free(&command->record.end);
    qs_fail(&command->error, QS_EXECUTION_FAILED, "the sandbox's last message could not be read");
  } else if (end.ending == QS_STOPPED) {
    command->error = command->stop;
  }
  if (last_output.at < last_output.end) {
    qs_drain_streams(command);
    qs_take_output(command, QS_SLOT_STDOUT, last_output.at,
                   (size_t)(last_output.end - last_output.at));
  }
  close_command(command);
}

void qs_take_message(qs_command *command, const char *frame) {
  bool may_retry = !command->started && command->attempts < MOST_ATTEMPTS;
  qs_reader body;
  uint32_t type = frame ? qs_frame_open(frame, &body) : QS_STOP;
  if (type == QS_STARTED && !command->started) {
    on_started(command);
  } else if (type == QS_VIOLATION) {
    on_violation(command, frame, body);
  } else if (type == QS_ASK) {
    on_ask(command, body);
  } else if (type == QS_END) {
    on_end(command, frame, body);
  } else if (type == QS_FAILED) {
    qs_get_error(&body, &command->error);
    if (command->error.code == QS_OK) command->error.code = QS_EXECUTION_FAILED;
    command->retry = may_retry && qs_get_number(&body);
    close_command(command);
  } else {
    /* Only an order that nobody read is safe to give again. */
    command->retry = may_retry && command->order_lost;
    give_up(command, QS_EXECUTION_FAILED,
            "the sandbox's helper died under the command. The next command starts a new one.");
  }
}
