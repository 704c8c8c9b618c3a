#include "run/command.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "net/proxy_listener.h"
#include "run/external_slot.h"
#include "run/live.h"
#include "run/shell_run.h"

enum {
  MOST_ATTEMPTS = 3,
  START_WAIT_MS = 60000,
  STOP_WAIT_MS = 5000,
  EXTERNAL_STOP_WAIT_MS = 10000,
  LARGE_END = 32768,
  MOST_VIOLATION_BYTES = 16 << 20
};

static void close_command(qs_command *command);
static void update_references(qs_command *command);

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
  assert(command->state == QS_CLOSING && command->open_handles == 0);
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
                          &command->network,
                          &command->secret_hosts,
                          &command->output[0].bytes,
                          &command->output[1].bytes,
                          &command->result};
  for (size_t i = 0; i < QS_COUNT(buffers); i++) qs_buffer_free(buffers[i]);
  qs_record_free(&command->record);
  qs_slot_free(command->external);
  free(command);
  qs_session_release(session);
}

static void note_held_limits(const qs_command *command) {
  qs_reader in;
  if (command->external || command->record.direct || command->record.end.length == 0 ||
      strcmp(qs_os_name(), "linux") != 0)
    return;
  qs_frame_open(command->record.end.data, &in);
  qs_core_note_held(command->session->core, &command->record.limits, qs_get_end(&in).held);
}

static void write_result(qs_job *job) {
  qs_command *command = QS_CONTAINER(job, qs_command, job);
  qs_recording_end(&command->recording, command->session->core, &command->record);
  qs_collect_state(&command->state_file, &command->record);
  if (!command->started) return;
  for (size_t i = 0; i < QS_COUNT(command->output); i++) {
    if (qs_capture_finish(&command->output[i])) command->record.output_truncated = true;
    if (!command->external) qs_os_recode(&command->output[i].bytes);
  }
  note_held_limits(command);
  qs_write_result(&command->result, &command->record, &command->error);
}

static void conclude(qs_command *command) {
  const qs_record *record = &command->record;
  command->state = QS_CLOSING;
  command->job = (qs_job){.work = write_result, .done = report};
  bool much_output = command->output[0].total + command->output[1].total > 1 << 20;
  if (command->recording.written || command->script_ended ||
      (command->started && (record->has_unseen || record->end.length > LARGE_END || much_output))) {
    qs_submit(command->session, &command->job);
    return;
  }
  write_result(&command->job);
  report(&command->job);
}

/* ---- The start ---- */

static bool take_slot(qs_command *command, qs_request *request) {
  qs_error *err = &command->error;
  qs_start start;
  if (!qs_request_start(request, &command->plan, &start, err)) return false;
  if (!qs_prepare_shell_run(command, request, &start) ||
      !qs_recording_begin(&command->recording, request, &start))
    return qs_fail_memory(err);
  qs_put_start(&command->order, &start);
  if (command->order.failed || !qs_read_secret_hosts(command, request)) return qs_fail_memory(err);
  return request->facts.external
             ? qs_slot_prepare(command, &start) || qs_fail_memory(err)
             : qs_take_slot(command->session, &command->plan, &command->slot, err);
}

static void prepare(qs_job *job) {
  qs_command *command = QS_CONTAINER(job, qs_command, job);
  qs_request request = {0};
  if (command->attempts++ > 0 && !command->external) qs_backend_session_renew(job->session->os);
  qs_buffer_truncate(&command->plan, 0);
  qs_buffer_truncate(&command->order, 0);
  if (qs_request_read(&request, job->session, command->request.data, &command->error) &&
      take_slot(command, &request)) {
    const cJSON *limit = qs_json_at(request.json, "maxOutputBytes");
    command->output[0].limit = command->output[1].limit =
        cJSON_IsNumber(limit) && limit->valueint > 0 ? (size_t)limit->valueint : 1;
    command->streams = qs_request_flag(&request, "stream");
    command->takes_input = qs_request_flag(&request, "input");
    command->record.direct = qs_request_flag(&request, "direct");
    command->had_network = request.compiled.policy.network;
    command->record.weak = request.weak;
    command->record.limits = request.compiled.policy.limits;
    command->record.timeout_ms = request.config.values[QS_TIMEOUT_MS].number;
  }
  qs_request_free(&request);
}

void qs_give_up(qs_command *command, qs_code code, const char *reason) {
  assert(command->state != QS_PREPARING);
  if (command->state == QS_CLOSING) return;
  if (command->stop.code != QS_OK)
    command->error = command->stop;
  else
    qs_fail(&command->error, code, "%s", reason);
  close_command(command);
}

static void renew(qs_job *job) {
  qs_backend_session_renew(job->session->os);
}

static void free_job(qs_job *job) {
  free(job);
}

/* Later commands get a new sandbox. The spare slots of one that has failed can still look alive. */
static void renew_session(qs_command *command) {
  qs_job *job = command->external ? NULL : malloc(sizeof *job);
  if (!job) return;
  *job = (qs_job){.work = renew, .done = free_job};
  qs_submit(command->session, job);
}

/* A supervisor keeps the time, and this is for when it has stopped answering. An external slot may
 * have no supervisor, so it is told to stop as soon as the time is up. */
static void on_watchdog(uv_timer_t *timer) {
  qs_command *command = QS_CONTAINER(timer, qs_command, watchdog);
  if (command->external && command->started && command->stop.code == QS_OK) {
    qs_error late;
    qs_explain_ending(&command->record, &(qs_end){.ending = QS_OUT_OF_TIME}, &late);
    qs_stop_command(command, late.code, late.message);
  } else if (!command->overdue) {
    /* If the app has held up its loop, the answer may be waiting unread. */
    command->overdue = true;
    uv_timer_start(timer, on_watchdog, command->external ? EXTERNAL_STOP_WAIT_MS : STOP_WAIT_MS, 0);
  } else {
    renew_session(command);
    if (command->started)
      qs_give_up(command, QS_TIMEOUT,
                 "the command ran past its timeout, and the sandbox did not answer");
    else
      qs_give_up(command, QS_EXECUTION_FAILED,
                 "the sandbox did not answer, so the command was dropped");
  }
}

static void watch_for(qs_command *command, uint64_t milliseconds) {
  command->overdue = false;
  uv_update_time(command->watchdog.loop);
  uv_timer_start(&command->watchdog, on_watchdog, milliseconds, 0);
}

void qs_await_start(qs_command *command) {
  command->state = QS_STARTING;
  command->order_lost = false;
  watch_for(command, START_WAIT_MS);
}

static void launch(qs_job *job) {
  qs_command *command = QS_CONTAINER(job, qs_command, job);
  assert(command->state == QS_PREPARING);
  if (command->error.code == QS_OK && command->stop.code != QS_OK) {
    if (!command->external) qs_drop_slot(&command->slot);
    command->error = command->stop;
  }
  if (command->error.code != QS_OK) {
    conclude(command);
    return;
  }
  uv_timer_init(command->session->core->loop, &command->watchdog);
  uv_timer_init(command->session->core->loop, &command->report_timer);
  if (command->external) {
    qs_slot_request(command);
    return;
  }
  qs_await_start(command);
  const qs_slot *slot = &command->slot;
  bool told = qs_give_secret_hosts(command, slot->proxy_listener
                                                ? qs_proxy_listener_client(slot->proxy_listener)
                                                : slot->client);
  if (!qs_open_streams(command) || !told)
    qs_give_up(command, QS_EXECUTION_FAILED, "the command's pipes could not be opened");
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

void qs_core_restart(qs_core *core, qs_id id, const char *request) {
  qs_command *command = qs_find_command(core, id);
  if (!command || command->state != QS_AWAITING_SLOT) return;
  qs_buffer_truncate(&command->request, 0);
  qs_buffer_add_text(&command->request, request);
  command->retry = command->attempts < MOST_ATTEMPTS && !command->request.failed;
  qs_give_up(command, QS_EXECUTION_FAILED, "the sandbox kept changing, so the command was dropped");
}

/* ---- Closing ---- */

static void on_handle_closed(uv_handle_t *handle) {
  qs_command *command = handle->data;
  assert(command->open_handles > 0);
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
  close_handle(command, &command->watchdog);
  close_handle(command, &command->report_timer);
  if (command->external) {
    qs_slot_close(command);
    return;
  }
  if (command->started) qs_drain_streams(command);
  if (qs_proxy_listener_close(&command->slot.proxy_listener, &command->record.violations))
    command->record.violations_truncated = true;
  for (size_t i = 0; i < QS_SLOT_FDS; i++) close_handle(command, &command->pipes[i]);
}

void qs_stop_command(qs_command *command, qs_code code, const char *reason) {
  if (command->stop.code != QS_OK) return;
  qs_fail(&command->stop, code, "%s", reason);
  /* Whoever stops it waits for its end. */
  update_references(command);
  if (command->state == QS_AWAITING_SLOT) qs_give_up(command, code, reason);
  if (command->state != QS_STARTING && command->state != QS_RUNNING) return;
  watch_for(command, 0);
  qs_send_order(command, QS_STOP, 0, 0);
}

void qs_end_commands(qs_session *session) {
  const char *reason = "the command was ended by cleanup() of its session";
  for (qs_command *command = session->core->commands; command; command = command->next) {
    if (command->session != session) continue;
    qs_stop_command(command, QS_EXECUTION_FAILED, reason);
    /* Once the thread is ending, no JavaScript is left to close an external slot. */
    if (session->core->closed && command->state != QS_PREPARING && command->external)
      qs_give_up(command, QS_EXECUTION_FAILED, reason);
  }
}

void qs_core_abort(qs_core *core, qs_id id) {
  qs_command *command = qs_find_command(core, id);
  if (command) qs_stop_command(command, QS_ABORTED, "The operation was aborted");
}

static void update_references(qs_command *command) {
  if (command->state != QS_RUNNING || command->external) return;
  void (*update)(uv_handle_t *) =
      command->unreferenced && command->stop.code == QS_OK ? uv_unref : uv_ref;
  update((uv_handle_t *)&command->watchdog);
  update((uv_handle_t *)&command->report_timer);
  for (size_t i = 0; i < QS_SLOT_FDS; i++) update((uv_handle_t *)&command->pipes[i]);
}

void qs_core_keep_alive(qs_core *core, qs_id id, bool keep) {
  qs_command *command = qs_find_command(core, id);
  if (!command) return;
  command->unreferenced = !keep;
  update_references(command);
}

/* ---- Cuts ---- */

typedef struct {
  qs_job job;
  qs_command *command; /* for `work`, which runs before the job that ends the comparison */
  qs_id id;
} cut_job;

static void emit_cut(const qs_core *core, qs_id id) {
  qs_emit(core, &(qs_event){.kind = QS_EVENT_CUT, .id = id});
}

static void cut_comparison(qs_job *job) {
  qs_comparison_cut(QS_CONTAINER(job, cut_job, job)->command->recording.comparison);
}

static void report_cut(qs_job *job) {
  cut_job *cut = QS_CONTAINER(job, cut_job, job);
  emit_cut(job->session->core, cut->id);
  free(cut);
}

/* A command that is closing answers with its end. */
static void cut(qs_command *command) {
  cut_job *job = NULL;
  if (command->state != QS_RUNNING) return;
  if (command->recording.method == QS_BY_BROKER) {
    qs_send_order(command, QS_CUT, 0, 0);
  } else if (command->recording.method == QS_BY_COMPARISON && (job = malloc(sizeof *job))) {
    *job = (cut_job){{.work = cut_comparison, .done = report_cut}, command, command->id};
    qs_submit(command->session, &job->job);
  } else {
    emit_cut(command->session->core, command->id);
  }
}

void qs_core_cut(qs_core *core, qs_id id) {
  qs_command *command = qs_find_command(core, id);
  if (command && !command->started)
    command->early_cuts++;
  else if (command)
    cut(command);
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
  bool answerable;
  uint64_t id = qs_get_number(&start);
  if (id >= QS_MOST_QUESTIONS || command->asked >> id & 1 ||
      !qs_write_question(&question, &body, command->record.binds, &answerable)) {
    qs_stop_command(command, QS_EXECUTION_FAILED, "the sandbox's question could not be read");
  } else if (!answerable) {
    command->asked |= UINT32_C(1) << id;
    qs_send_order(command, QS_ANSWER, (unsigned)id, QS_NO);
  } else {
    command->asked |= UINT32_C(1) << id;
    command->open_questions |= UINT32_C(1) << id;
    watch_timeout(command);
    qs_emit(command->session->core,
            &(qs_event){.kind = QS_EVENT_ASKED, .id = command->id, .outcome = question.data});
  }
  qs_buffer_free(&question);
}

void qs_core_answer(qs_core *core, qs_id id, unsigned question, unsigned answer) {
  qs_command *command = qs_find_command(core, id);
  if (!command || command->state == QS_CLOSING || question >= QS_MOST_QUESTIONS ||
      !(command->open_questions >> question & 1))
    return;
  command->open_questions &= ~(UINT32_C(1) << question);
  watch_timeout(command);
  qs_send_order(command, QS_ANSWER, question, answer);
}

void qs_mark_started(qs_command *command) {
  assert(command->state == QS_STARTING && !command->started);
  command->state = QS_RUNNING;
  command->started = true;
  update_references(command);
  watch_timeout(command);
  if (!command->external) {
    qs_flush_streams(command);
    qs_session_warm(command->session, &command->plan);
  }
  qs_emit(command->session->core, &(qs_event){.kind = QS_EVENT_STARTED, .id = command->id});
  for (; command->early_cuts > 0; command->early_cuts--) cut(command);
  if (command->state == QS_RUNNING) qs_begin_live(command);
}

static void on_violation(qs_command *command, const char *frame, qs_reader body) {
  qs_record *record = &command->record;
  if (record->violations.length < MOST_VIOLATION_BYTES)
    qs_buffer_add(&record->violations, frame, qs_frame_size(frame));
  if (record->violations.length >= MOST_VIOLATION_BYTES || record->violations.failed)
    record->violations_truncated = true;
  if (body.at < body.end && body.end[-1]) record->has_unseen = true;
  qs_report_violations(command);
}

static void on_end(qs_command *command, const char *frame, qs_reader body) {
  qs_end end = qs_get_end(&body);
  qs_reader last_output = qs_get_bytes(&body);
  command->started = true;
  qs_buffer_add(&command->record.end, frame, qs_frame_size(frame));
  if (body.failed || command->record.end.failed) {
    qs_buffer_free(&command->record.end);
    qs_fail(&command->error, QS_EXECUTION_FAILED, "the sandbox's last message could not be read");
  } else if (end.ending == QS_STOPPED || (command->external && command->stop.code != QS_OK)) {
    command->error = command->stop;
  }
  if (last_output.at < last_output.end) {
    if (!command->external) qs_drain_streams(command);
    qs_take_output(command, QS_SLOT_STDOUT, last_output.at,
                   (size_t)(last_output.end - last_output.at));
  }
  close_command(command);
}

void qs_take_message(qs_command *command, const char *frame) {
  assert(command->state == QS_STARTING || command->state == QS_RUNNING);
  bool may_retry = !command->started && !command->external && command->attempts < MOST_ATTEMPTS;
  qs_reader body;
  uint32_t type = frame ? qs_frame_open(frame, &body) : QS_STOP;
  if (type == QS_STARTED && !command->started) {
    qs_mark_started(command);
  } else if (type == QS_VIOLATION) {
    on_violation(command, frame, body);
  } else if (type == QS_ASK) {
    on_ask(command, body);
  } else if (type == QS_WAITING && command->started) {
    if (!command->external) watch_timeout(command);
  } else if (type == QS_JOURNAL_BEGUN && command->recording.method == QS_BY_BROKER) {
    command->recording.written = true;
  } else if (type == QS_CUT && command->recording.method == QS_BY_BROKER) {
    emit_cut(command->session->core, command->id);
  } else if (type == QS_ROOT_CHANGED && !command->external) {
    renew_session(command);
  } else if (type == QS_SCRIPT_END && command->keeps_jobs && command->started &&
             !command->script_ended) {
    if (command->stop.code == QS_OK) qs_on_script_end(command, frame);
  } else if (type == QS_END) {
    on_end(command, frame, body);
  } else if (type == QS_FAILED) {
    qs_get_error(&body, &command->error);
    if (command->error.code == QS_OK) command->error.code = QS_EXECUTION_FAILED;
    command->retry = may_retry && qs_get_number(&body);
    close_command(command);
  } else {
    renew_session(command);
    /* Only an order that nobody read is safe to give again. */
    command->retry = may_retry && command->order_lost;
    qs_give_up(command, QS_EXECUTION_FAILED, QS_HELPER_DIED);
  }
}
