#include "run/checkpoints.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "ipc/policy_codec.h"
#include "policy/path.h"

#define PRUNE_EVERY_NS UINT64_C(60000000000)

/* Listing the store takes longer than most commands, so its size is estimated in between. */
static void prune_if_due(qs_core *core, const qs_undo_scope *scope, uint64_t added) {
  uint64_t now = uv_hrtime(),
           where = qs_hash(scope->stores.items[0], strlen(scope->stores.items[0]));
  uint64_t every = scope->max_ms < PRUNE_EVERY_NS / 1000000 ? 0 : PRUNE_EVERY_NS;
  qs_store_estimate *estimate = &core->store_estimate;
  uv_mutex_lock(&core->host_mutex);
  estimate->bytes += added;
  bool due = estimate->where != (where ^ scope->max_ms) || now - estimate->made_at >= every ||
             estimate->bytes > scope->max_bytes;
  uv_mutex_unlock(&core->host_mutex);
  if (!due) return;
  qs_store_estimate made = {where ^ scope->max_ms, now, qs_prune_store(scope)};
  uv_mutex_lock(&core->host_mutex);
  *estimate = made;
  uv_mutex_unlock(&core->host_mutex);
}

bool qs_conclude_journal(qs_core *core, const qs_undo_scope *scope, const char *name,
                         bool *incomplete) {
  qs_arena arena = {0};
  qs_journal_file journal;
  qs_state state = {0};
  qs_log log = {0};
  bool opened = !qs_open_journal(&arena, &scope->stores, name, QS_OPEN_READ, &journal);
  bool good = opened && !qs_file_state(journal.file, &state) &&
              !qs_read_journal(&arena, journal.file, 0, &log);
  bool exists = good && (log.summary.files > 0 || !log.summary.finished);
  *incomplete = !good || log.summary.incomplete;
  qs_file_close(&journal.file);
  if (opened && !exists && (good || state.size == 0)) qs_entry_remove(journal.path);
  if (core) prune_if_due(core, scope, exists ? state.size : 0);
  qs_arena_free(&arena);
  return exists;
}

const char *qs_origin_text(qs_request *request, const char *kind) {
  cJSON *origin = cJSON_Duplicate(qs_json_at(request->command, "origin"), true);
  char *text =
      cJSON_AddStringToObject(origin, "kind", kind) ? cJSON_PrintUnformatted(origin) : NULL;
  if (!text || strlen(text) >= QS_MOST_ORIGIN_BYTES) request->arena.failed = true;
  const char *copy = qs_arena_copy(&request->arena, text ? text : "");
  cJSON_free(text);
  cJSON_Delete(origin);
  return copy;
}

qs_journal_name qs_name_journal(const qs_request *request, qs_journal_kind kind,
                                const char *workspace) {
  return qs_new_journal_name(kind, workspace, (uintptr_t)request ^ (uint64_t)uv_os_getpid() << 40);
}

/* ---- Commands ---- */

bool qs_recording_begin(qs_recording *recording, qs_request *request, qs_start *start) {
  const qs_undo_scope *scope = &request->compiled.undo;
  const qs_policy *policy = &request->compiled.policy;
  qs_record unused = {0};
  qs_recording_end(recording, request->session->core, &unused);
  qs_buffer_free(&unused.changes);
  if (!scope->enabled) return true;
  const char *origin = qs_origin_text(request, "command");
  recording->name = qs_name_journal(request, QS_CHECKPOINT, policy->workspace);
  qs_undo_scope_put(&recording->scope, scope);
  if (request->arena.failed || recording->scope.failed) return false;
  if (!request->facts.external && request->host.brokered) {
    recording->method = QS_BY_BROKER;
    start->checkpoint = recording->name.text;
    start->origin = origin;
    return true;
  }
  recording->comparison = qs_comparison_begin(scope, policy, recording->name.text, origin);
  recording->written = recording->comparison != NULL;
  if (recording->written) recording->method = QS_BY_COMPARISON;
  return recording->written;
}

typedef struct {
  qs_buffer *out;
  size_t count;
} change_list;

static void list_change(void *context, const char *path, bool existed, bool exists) {
  change_list *list = context;
  qs_arena arena = {0};
  if (list->count++ >= QS_MOST_CHANGES) return;
  qs_put_number(list->out, !existed ? QS_CREATED : exists ? QS_MODIFIED : QS_DELETED);
  qs_put_text(list->out,
              qs_outer_path(&(qs_resolver){.disk = qs_os_disk(), .arena = &arena}, path));
  qs_arena_free(&arena);
}

/* `finish` is qs_comparison_end or qs_comparison_restart. Returns how many changes there are. */
static size_t list_changes(qs_comparison *comparison,
                           bool (*finish)(qs_comparison *, qs_difference_visitor *, void *),
                           qs_buffer *out) {
  change_list list = {out, 0};
  qs_put_number(out, true);
  bool whole = finish(comparison, list_change, &list);
  qs_put_number(out, QS_NO_MORE_CHANGES);
  qs_put_number(out, !whole || list.count > QS_MOST_CHANGES);
  return list.count;
}

static void name_checkpoint(const qs_recording *recording, qs_record *record) {
  snprintf(record->checkpoint, sizeof record->checkpoint, "%.*s", QS_ID_LENGTH,
           recording->name.text);
}

void qs_recording_report(const qs_recording *recording, qs_record *record) {
  qs_arena arena = {0};
  qs_undo_scope scope;
  qs_journal_file journal;
  qs_log log = {0};
  qs_reader in = qs_reader_of(&recording->scope);
  if (!recording->written ||
      (recording->comparison &&
       !list_changes(recording->comparison, qs_comparison_restart, &record->changes)))
    return;
  qs_undo_scope_get(&in, &arena, &scope);
  record->checkpoint_incomplete = true;
  if (!in.failed &&
      !qs_open_journal(&arena, &scope.stores, recording->name.text, QS_OPEN_READ, &journal)) {
    if (!qs_read_journal(&arena, journal.file, 0, &log)) {
      name_checkpoint(recording, record);
      record->checkpoint_incomplete = log.summary.incomplete;
    }
    qs_file_close(&journal.file);
  }
  qs_arena_free(&arena);
}

void qs_recording_end(qs_recording *recording, qs_core *core, qs_record *record) {
  qs_arena arena = {0};
  qs_undo_scope scope;
  qs_reader in = qs_reader_of(&recording->scope);
  if (recording->comparison)
    list_changes(recording->comparison, qs_comparison_end, &record->changes);
  if (recording->written) qs_undo_scope_get(&in, &arena, &scope);
  if (recording->written && !in.failed &&
      qs_conclude_journal(core, &scope, recording->name.text, &record->checkpoint_incomplete))
    name_checkpoint(recording, record);
  qs_arena_free(&arena);
  qs_buffer_free(&recording->scope);
  *recording = (qs_recording){0};
}

/* ---- File calls ---- */

/* Tracks the entry, after the folders that are missing on the way to it. */
static void track_with_parents(qs_tracker *tracker, qs_arena *arena, const char *path) {
  qs_strings paths = {0};
  qs_state state = {0};
  for (const char *at = path; at[1] && !arena->failed; at = qs_path_parent(arena, at)) {
    if (qs_entry_state(at, &state) || (state.type && at != path)) break;
    qs_strings_add(arena, &paths, at);
  }
  while (paths.count > 0)
    if (!qs_entry_state(paths.items[--paths.count], &state))
      qs_track(tracker, paths.items[paths.count], &state, QS_DISCARDS_CONTENT);
}

void qs_file_recording_begin(qs_file_recording *recording, qs_request *request, const char *path,
                             bool removes) {
  const qs_undo_scope *scope = &request->compiled.undo;
  const qs_policy *policy = &request->compiled.policy;
  qs_resolver *resolver = &request->resolver;
  *recording = (qs_file_recording){0};
  if (!scope->enabled || path[0] != '/') return;
  const char *real = removes ? qs_as_spelt(resolver, path) : qs_resolve(resolver, path).path;
  const char *origin = qs_origin_text(request, "file");
  /* Whether it may be written is for the guard to say, which also knows of exemptions. */
  if (request->arena.failed || !qs_folder_verdict(policy, real, true).allowed ||
      !qs_may_read(policy, real).allowed || !qs_undo_covers(scope, policy, real))
    return;
  recording->name = qs_name_journal(request, QS_CHECKPOINT, policy->workspace);
  qs_file file = qs_create_journal(&scope->stores, recording->name.text);
  qs_journal_begin(&recording->tracker.journal, file, scope->max_bytes, origin, scope->rules);
  track_with_parents(&recording->tracker, &request->arena, real);
}

bool qs_file_recording_end(qs_file_recording *recording, const qs_request *request) {
  bool incomplete;
  if (!recording->name.text[0]) return false;
  qs_tracker_finish(&recording->tracker);
  return qs_conclude_journal(request->session->core, &request->compiled.undo, recording->name.text,
                             &incomplete);
}
