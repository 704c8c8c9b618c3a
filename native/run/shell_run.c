#include "run/shell_run.h"

#include <stdlib.h>

#include "base/text.h"
#include "os/entries.h"
#include "policy/path.h"
#include "run/live.h"

enum { MOST_STATE_BYTES = 2 << 20, MOST_JOB_OUTPUT = 64 << 10 };

/* ---- The state ---- */

/* Returns the session's TMPDIR. A command outside the sandbox gets a folder that those inside
 * cannot write, since it runs what it finds there. The portable back end reports the state itself.
 */
static const char *folder_for_state(qs_request *request) {
  if (qs_request_flag(request, "direct"))
    return qs_resolve(&request->resolver, qs_backend_direct_folder(request->session->os)).path;
  return qs_session_temp(&request->compiled.policy);
}

bool qs_prepare_shell_run(qs_command *command, qs_request *request, qs_start *start) {
  const cJSON *wrapper = qs_json_at(request->command, "wrapper");
  const char *name = qs_json_text(wrapper, "stateFile");
  qs_arena *arena = &request->arena;
  if (!name) return true;
  qs_strings environment = qs_json_strings(arena, wrapper, "variables");
  const char *folder = folder_for_state(request);
  qs_buffer_truncate(&command->state_file, 0);
  if (folder) {
    const char *path = qs_path_join(arena, folder, name);
    qs_buffer_add_text(&command->state_file, path);
    if (!request->facts.external) path = qs_outer_path(&request->resolver, path);
    qs_strings_add(arena, &environment, qs_arena_format(arena, "QIMING_SHELL_FILE=%s", path));
  }
  for (size_t i = 0; i < start->environment.count; i++)
    if (!qs_starts_with(start->environment.items[i], "QIMING_SHELL_"))
      qs_strings_add(arena, &environment, start->environment.items[i]);
  start->environment = environment;
  start->keeps_jobs = command->keeps_jobs = cJSON_IsTrue(qs_json_at(wrapper, "keepsJobs"));
  return !arena->failed && !command->state_file.failed;
}

void qs_collect_state(qs_buffer *path, qs_record *record) {
  qs_buffer *text = &record->state;
  qs_file file;
  qs_state found;
  if (path->length > 0 && !qs_file_open(path->data, QS_OPEN_READ, &file)) {
    if (!qs_file_state(file, &found) && found.size <= MOST_STATE_BYTES &&
        qs_buffer_reserve(text, (size_t)found.size + 1) &&
        !qs_file_read(file, 0, text->data, (size_t)found.size)) {
      text->length = (size_t)found.size;
      text->data[text->length] = '\0';
      qs_os_recode(text);
    }
    qs_file_close(&file);
  }
  if (path->length > 0) qs_entry_remove(path->data);
  qs_buffer_free(path);
}

/* ---- The end of a script that left jobs ---- */

typedef struct {
  qs_job job;
  qs_command *command; /* which is concluded in a later job */
  qs_record record;
  qs_recording recording;
  qs_capture output[2];
  qs_buffer state_file, result;
} script_end;

static void write_script_result(qs_job *job) {
  script_end *end = QS_CONTAINER(job, script_end, job);
  qs_error none = {.code = QS_OK};
  qs_recording_report(&end->recording, &end->record);
  qs_collect_state(&end->state_file, &end->record);
  for (size_t i = 0; i < QS_COUNT(end->output); i++) {
    if (qs_capture_finish(&end->output[i])) end->record.output_truncated = true;
    if (!end->command->external) qs_os_recode(&end->output[i].bytes);
  }
  qs_write_result(&end->result, &end->record, &none);
}

static void emit_script_result(qs_job *job) {
  script_end *end = QS_CONTAINER(job, script_end, job);
  qs_buffer outcome = {0}, *out = &end->output[0].bytes, *err = &end->output[1].bytes;
  qs_emit(job->session->core,
          &(qs_event){.kind = QS_EVENT_SCRIPT_ENDED,
                      .id = end->command->id,
                      .outcome = qs_write_outcome(&outcome, &end->result, &(qs_error){0}),
                      .first = {out->data, out->length},
                      .second = {err->data, err->length}});
  qs_buffer *buffers[] = {&outcome, out, err, &end->result};
  for (size_t i = 0; i < QS_COUNT(buffers); i++) qs_buffer_free(buffers[i]);
  qs_record_free(&end->record);
  free(end);
}

void qs_on_script_end(qs_command *command, const char *frame) {
  qs_record *record = &command->record;
  script_end *end = malloc(sizeof *end);
  if (!end) {
    qs_stop_command(command, QS_EXECUTION_FAILED, "the sandbox ran out of memory");
    return;
  }
  if (!command->external) qs_drain_streams(command);
  qs_gather_refusals(command);
  *end = (script_end){{.work = write_script_result, .done = emit_script_result},
                      command,
                      *record,
                      command->recording,
                      {command->output[0], command->output[1]},
                      command->state_file,
                      {0}};
  qs_buffer_add(&end->record.end, frame, qs_frame_size(frame));
  end->record.duration_ms = (double)(uv_hrtime() - command->created_at) / 1e6;
  record->violations = command->state_file = (qs_buffer){0};
  record->timeout_ms = 0;
  command->reported_bytes = 0;
  command->output[0] = command->output[1] = (qs_capture){.limit = MOST_JOB_OUTPUT};
  command->streams = false;
  command->script_ended = true;
  uv_timer_stop(&command->watchdog);
  qs_submit(command->session, &end->job);
}
