#include "ipc/protocol.h"

const char *const qs_operation_names[] = {"write", "read", "network", "exec"};
const char *const qs_change_names[] = {"", "created", "modified", "deleted"};

void qs_put_start(qs_buffer *out, const qs_start *start) {
  size_t frame = qs_frame_begin(out, QS_START);
  qs_put_strings(out, &start->argv);
  qs_put_strings(out, &start->environment);
  qs_put_text(out, start->script);
  qs_put_text(out, start->cwd);
  qs_put_number(out, start->through_shell);
  qs_put_number(out, start->timeout_ms);
  qs_put_number(out, start->cols);
  qs_put_number(out, start->rows);
  qs_put_text(out, start->checkpoint ? start->checkpoint : "");
  qs_put_text(out, start->origin ? start->origin : "");
  qs_put_number(out, start->keeps_jobs);
  qs_frame_end(out, frame);
}

qs_start qs_get_start(qs_reader *in, qs_arena *arena) {
  qs_start start;
  start.argv = qs_get_strings(in, arena);
  start.environment = qs_get_strings(in, arena);
  start.script = qs_get_text(in);
  start.cwd = qs_get_text(in);
  start.through_shell = qs_get_number(in);
  start.timeout_ms = qs_get_number(in);
  start.cols = qs_get_number(in);
  start.rows = qs_get_number(in);
  start.checkpoint = qs_get_text(in);
  start.origin = qs_get_text(in);
  start.keeps_jobs = qs_get_number(in);
  return start;
}

void qs_put_end(qs_buffer *out, const qs_end *end) {
  const uint64_t numbers[] = {end->ending,      end->exit_code,      end->signal, end->cpu_ms,
                              end->peak_memory, end->peak_processes, end->held,   end->jobs_ended};
  for (size_t i = 0; i < QS_COUNT(numbers); i++) qs_put_number(out, numbers[i]);
}

qs_end qs_get_end(qs_reader *in) {
  qs_end end;
  uint64_t *const numbers[] = {&end.ending,      &end.exit_code,      &end.signal, &end.cpu_ms,
                               &end.peak_memory, &end.peak_processes, &end.held,   &end.jobs_ended};
  for (size_t i = 0; i < QS_COUNT(numbers); i++) *numbers[i] = qs_get_number(in);
  return end;
}

void qs_put_failure(qs_buffer *out, const qs_error *err, bool may_retry) {
  size_t frame = qs_frame_begin(out, QS_FAILED);
  qs_put_error(out, err);
  qs_put_number(out, may_retry);
  qs_frame_end(out, frame);
}

void qs_put_violation(qs_buffer *out, qs_operation operation, const char *target, const char *rule,
                      bool unseen) {
  size_t frame = qs_frame_begin(out, QS_VIOLATION);
  qs_put_number(out, operation);
  qs_put_text(out, target);
  qs_put_text(out, rule);
  qs_put_number(out, unseen);
  qs_frame_end(out, frame);
}

void qs_put_plain_end(qs_buffer *out, qs_message type, const qs_end *end,
                      const qs_buffer *last_output, bool violations_truncated) {
  size_t frame = qs_frame_begin(out, type);
  qs_put_end(out, end);
  qs_put_bytes(out, last_output->data, last_output->length);
  qs_put_number(out, violations_truncated);
  qs_put_number(out, false);
  qs_put_number(out, QS_NO_MORE_CHANGES);
  qs_put_number(out, false);
  qs_frame_end(out, frame);
}
