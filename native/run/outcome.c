#include "run/outcome.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "os/sockets.h"
#include "policy/path.h"

enum { MIB = 1 << 20 };

static void add_reason(qs_buffer *out, const char *reason) {
  qs_arena arena = {0};
  qs_reason fields = qs_reason_fields(&arena, reason);
  qs_add_text(out, "rule", fields.text);
  if (fields.kind[0]) {
    qs_begin_value(out, "reason", "{");
    qs_add_text(out, "kind", fields.kind);
    if (fields.list[0]) qs_add_text(out, "list", fields.list);
    if (fields.entry[0]) qs_add_text(out, "entry", fields.entry);
    qs_buffer_add_text(out, "}");
  }
  if (arena.failed) out->failed = true;
  qs_arena_free(&arena);
}

void qs_write_status(qs_buffer *out, const qs_host *host) {
  qs_buffer_add_text(out, "{");
  qs_add_flag(out, "available", host->available);
  qs_add_flag(out, "brokered", host->brokered);
  if (host->setup) qs_add_text(out, "setup", host->setup == QS_SETUP_DONE ? "done" : "offered");
  qs_add_text(out, "type", host->type);
  qs_add_text(out, "shell", host->shell);
  qs_begin_value(out, "enforcement", "{");
  for (qs_aspect aspect = 0; aspect < QS_COMMAND_POLICY; aspect++)
    qs_add_text(out, qs_aspect_name(aspect), qs_strength_name(host->enforcement.of[aspect]));
  qs_buffer_add_text(out, "}");
  qs_begin_value(out, "notes", "[");
  for (size_t i = 0; i < host->note_count; i++) {
    qs_begin_value(out, NULL, "{");
    qs_add_text(out, "problem", host->notes[i].problem);
    qs_add_text(out, "fix", host->notes[i].fix);
    qs_buffer_add_text(out, "}");
  }
  qs_buffer_add_text(out, "]}");
}

void qs_write_verdict(qs_buffer *out, const qs_verdict *verdict) {
  qs_buffer_add_text(out, "{");
  qs_add_flag(out, "allowed", verdict->allowed);
  add_reason(out, verdict->rule);
  qs_buffer_add_text(out, "}");
}

/* Returns the host's name for a path in a container, or NULL if it is in no mounted folder. */
static const char *path_on_host(qs_arena *arena, const cJSON *binds, const char *path) {
  const qs_resolver resolver = {.disk = qs_os_disk(), .arena = arena};
  const cJSON *bind, *found = NULL;
  if (cJSON_GetArraySize(binds) == 0 || path[0] != '/') return NULL;
  path = qs_path_absolute(arena, "/", path);
  cJSON_ArrayForEach(bind, binds) {
    if (qs_path_within(path, qs_json_text(bind, "target"))) found = bind;
  }
  if (!found) return NULL;
  const char *source = qs_inner_path(&resolver, qs_json_text(found, "source"));
  const char *rest = path + strlen(qs_json_text(found, "target"));
  return qs_outer_path(&resolver, qs_arena_format(arena, "%s%s", source, rest));
}

/* Returns whether the target was a path in one of `binds`. */
static bool add_target(qs_buffer *out, const char *key, const cJSON *binds, const char *target) {
  qs_arena arena = {0};
  const char *path = path_on_host(&arena, binds, target);
  qs_add_text(out, key, path ? path : target);
  if (arena.failed) out->failed = true;
  qs_arena_free(&arena);
  return path != NULL;
}

bool qs_write_question(qs_buffer *out, qs_reader *in, const cJSON *binds, bool *answerable) {
  uint64_t id = qs_get_number(in);
  bool network = qs_get_number(in) == QS_OP_NETWORK;
  qs_buffer_add_text(out, "{");
  qs_add_number(out, "id", id);
  qs_add_text(out, "operation", qs_operation_names[network ? QS_OP_NETWORK : QS_OP_WRITE]);
  *answerable = add_target(out, "target", binds, qs_get_text(in)) || network || !binds;
  add_reason(out, qs_get_text(in));
  qs_buffer_add_text(out, "}");
  return !in->failed && !out->failed;
}

const char *qs_write_outcome(qs_buffer *out, const qs_buffer *value, const qs_error *err) {
  qs_buffer_add_text(out, "{");
  if (err->code != QS_OK) {
    qs_begin_value(out, "error", "{");
    qs_add_text(out, "code", qs_code_name(err->code));
    qs_add_text(out, "message", err->message);
    if (err->field[0]) qs_add_text(out, "field", err->field);
    if (err->os_error > 0) qs_add_number(out, "errno", (uint64_t)err->os_error);
    qs_buffer_add_text(out, "}");
  }
  if (value->length > 0) qs_begin_value(out, "value", value->data);
  qs_buffer_add_text(out, "}");
  if (!out->failed && !value->failed) return out->data;
  return "{\"error\":{\"code\":\"EXECUTION_FAILED\",\"message\":\"the sandbox ran out of "
         "memory\"}}";
}

static bool exists_on_host(const char *target, qs_ports *served) {
  qs_arena arena = {0};
  if (qs_starts_with(target, QS_LOCALHOST)) {
    uint16_t port = (uint16_t)strtoul(target + sizeof QS_LOCALHOST - 1, NULL, 10);
    if (!served->known) qs_os_served_ports(served);
    return served->bits[port / 8] >> port % 8 & 1;
  }
  bool exists = qs_os_disk()->look(qs_os_disk(), &arena, target).type != QS_MISSING;
  qs_arena_free(&arena);
  return exists;
}

bool qs_write_violations(qs_buffer *out, const char *key, const qs_buffer *frames,
                         const cJSON *binds) {
  qs_arena arena = {0};
  qs_table seen[QS_OP_COUNT] = {0};
  size_t listed = 0;
  qs_ports served;
  served.known = false;
  qs_begin_value(out, key, "[");
  for (size_t at = 0; at < frames->length && listed <= QS_MOST_VIOLATIONS;
       at += qs_frame_size(frames->data + at)) {
    qs_reader in;
    qs_frame_open(frames->data + at, &in);
    uint64_t operation = qs_get_number(&in);
    const char *target = qs_get_text(&in), *rule = qs_get_text(&in);
    bool unseen = qs_get_number(&in);
    if (in.failed || operation >= QS_OP_COUNT ||
        (unseen && (binds || !exists_on_host(target, &served))) ||
        qs_table_find(&seen[operation], target, strlen(target)) || listed++ == QS_MOST_VIOLATIONS)
      continue;
    qs_table_add(&arena, &seen[operation], target, strlen(target));
    qs_begin_value(out, NULL, "{");
    qs_add_text(out, "operation", qs_operation_names[operation]);
    add_target(out, "target", binds, target);
    add_reason(out, rule);
    qs_buffer_add_text(out, "}");
  }
  qs_buffer_add_text(out, "]");
  qs_arena_free(&arena);
  return listed > QS_MOST_VIOLATIONS;
}

static void add_changes(qs_buffer *out, qs_reader *in, const cJSON *binds) {
  bool known = qs_get_number(in);
  uint64_t kind;
  if (known) qs_begin_value(out, "changes", "[");
  for (size_t listed = 0; (kind = qs_get_number(in)) != QS_NO_MORE_CHANGES; listed++) {
    if (!known || kind >= QS_CHANGE_COUNT || listed == QS_MOST_CHANGES) break;
    qs_begin_value(out, NULL, "{");
    add_target(out, "path", binds, qs_get_text(in));
    qs_add_text(out, "kind", qs_change_names[kind]);
    qs_buffer_add_text(out, "}");
  }
  if (known) qs_buffer_add_text(out, "]");
  qs_add_flag(out, "changesTruncated", qs_get_number(in));
}

void qs_record_free(qs_record *record) {
  qs_buffer *buffers[] = {&record->violations, &record->end, &record->changes, &record->state};
  for (size_t i = 0; i < QS_COUNT(buffers); i++) qs_buffer_free(buffers[i]);
}

void qs_explain_ending(const qs_record *record, const qs_end *end, qs_error *err) {
  char peak[48] = "";
  if (end->peak_memory)
    snprintf(peak, sizeof peak, " (peak %" PRIu64 " MiB)", (end->peak_memory + MIB - 1) / MIB);
  if (end->ending == QS_OUT_OF_TIME)
    qs_fail(
        err, QS_TIMEOUT,
        "the command ran past its timeout of %.10g s and was ended. Raise timeout, or set it to "
        "null.",
        (double)record->timeout_ms / 1000);
  else if (end->ending == QS_OUT_OF_MEMORY)
    qs_fail(err, QS_RESOURCE_LIMIT,
            "the command went over its memoryLimit of %" PRIu64
            " MiB%s and was ended. Raise memoryLimit, or have it do less at once.",
            record->limits.memory_bytes / MIB, peak);
  else if (end->ending == QS_TOO_MANY_PROCESSES)
    qs_fail(
        err, QS_RESOURCE_LIMIT,
        "the command went over its processLimit of %" PRIu64 " (peak %" PRIu64
        " processes and threads) and was ended. Raise processLimit, or have it do less at once.",
        record->limits.processes, end->peak_processes);
}

void qs_write_result(qs_buffer *out, const qs_record *record, qs_error *err) {
  qs_end end = {.exit_code = 128 + QS_KILLED, .signal = QS_KILLED};
  qs_reader in = qs_reader_of(&(qs_buffer){0});
  char duration[48];
  if (record->end.length > 0) {
    qs_frame_open(record->end.data, &in);
    end = qs_get_end(&in);
    qs_get_bytes(&in);
  }
  if (err->code == QS_OK) qs_explain_ending(record, &end, err);
  uint64_t microseconds = (uint64_t)(record->duration_ms * 1000);
  snprintf(duration, sizeof duration, "%" PRIu64 ".%03u", microseconds / 1000,
           (unsigned)(microseconds % 1000));
  qs_buffer_add_text(out, "{");
  qs_add_number(out, "exitCode", end.exit_code & 0xffffffff);
  qs_add_number(out, "signal", end.signal & 0xff);
  qs_add_flag(out, "truncated", record->output_truncated);
  qs_add_flag(out, "sandboxed", !record->direct);
  if (end.jobs_ended) qs_add_flag(out, "jobsEnded", true);
  qs_begin_value(out, "duration", duration);
  qs_begin_value(out, "resources", "{");
  qs_add_number(out, "cpuMs", end.cpu_ms);
  qs_add_number(out, "peakMemoryBytes", end.peak_memory);
  qs_buffer_add_text(out, "}");
  bool cut = qs_write_violations(out, "violations", &record->violations, record->binds);
  qs_add_flag(out, "violationsTruncated",
              qs_get_number(&in) || cut || record->violations_truncated);
  qs_reader ahead = in, compared = qs_reader_of(&record->changes);
  if (qs_get_number(&ahead) || record->changes.length == 0)
    add_changes(out, &in, record->binds);
  else
    add_changes(out, &compared, NULL);
  if (record->checkpoint[0]) qs_add_text(out, "checkpoint", record->checkpoint);
  if (record->checkpoint_incomplete) qs_add_flag(out, "checkpointIncomplete", true);
  if (record->state.length > 0) qs_add_text(out, "shellState", record->state.data);
  qs_begin_value(out, "unenforced", "[");
  for (qs_aspect aspect = 0; aspect < QS_ASPECT_COUNT; aspect++)
    if (record->weak & 1U << aspect) qs_add_text(out, NULL, qs_aspect_name(aspect));
  qs_buffer_add_text(out, "]}");
}
