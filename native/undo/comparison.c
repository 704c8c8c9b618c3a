#include "undo/comparison.h"

#include <stdlib.h>

#include "ipc/policy_codec.h"
#include "policy/path.h"
#include "undo/snapshot.h"

struct qs_comparison {
  qs_arena arena;
  qs_buffer encoded; /* what the next two point into */
  qs_undo_scope scope;
  qs_policy policy;
  qs_tracker tracker;
  qs_manifest first, later;
  qs_manifest *before; /* one of those two: the scan since the last cut */
};

static bool differs(const char *path, const qs_version *was, const qs_version *is) {
  const qs_state *a = &was->state, *b = &is->state;
  if (a->type == b->type && a->mode == b->mode && qs_same_stamp(a, b) &&
      a->changed_ns == b->changed_ns)
    return false;
  return !qs_same_version(was, NULL, is, path);
}

/* Calls `visit` for each path of which both manifests know, and at which they differ. */
static void compare(const qs_manifest *before, const qs_manifest *after,
                    qs_difference_visitor *visit, void *context) {
  for (const qs_table_entry *entry = after->entries.first; entry; entry = entry->next) {
    const qs_version *was = qs_manifest_at(before, entry->key),
                     *is = qs_manifest_at(after, entry->key);
    if (is && (was ? differs(entry->key, was, is) : qs_manifest_rules_out(before, entry->key)))
      visit(context, entry->key, was != NULL, true);
  }
  for (const qs_table_entry *entry = before->entries.first; entry; entry = entry->next) {
    qs_state now;
    if (!qs_manifest_at(before, entry->key) || qs_manifest_at(after, entry->key)) continue;
    /* The scan also misses what is behind a folder that the command has closed. */
    if (qs_manifest_rules_out(after, entry->key) || qs_entry_state(entry->key, &now) || !now.type)
      visit(context, entry->key, true, false);
  }
}

static void track_difference(void *context, const char *path, bool existed, bool exists) {
  qs_comparison *c = context;
  qs_version was = existed ? *qs_manifest_at(c->before, path) : (qs_version){0};
  qs_state now;
  /* Of a folder that is still there, only the mode is to be restored. */
  if (exists && was.state.type == QS_FOLDER && !qs_entry_state(path, &now) && now.type == QS_FOLDER)
    was.keeping = QS_UNTOUCHED;
  qs_track_past(&c->tracker, path, &was);
}

static void take_baseline(qs_comparison *c, qs_manifest *manifest) {
  c->before = manifest;
  c->tracker.time = qs_wall_clock_ns();
  qs_scan(manifest, &c->scope, &c->policy, NULL);
  qs_keep_snapshot(manifest, &c->scope, c->policy.workspace);
  qs_journal_baseline(&c->tracker.journal, qs_path_name(manifest->snapshot.file.path),
                      manifest->snapshot.end);
}

/* Scans into `after`, and tracks how that differs from the baseline. */
static void record_changes(qs_comparison *c, qs_manifest *after) {
  qs_scan(after, &c->scope, &c->policy, c->before);
  compare(c->before, after, track_difference, c);
  if (c->before->truncated || after->truncated) c->tracker.journal.summary.incomplete = true;
}

qs_comparison *qs_comparison_begin(const qs_undo_scope *scope, const qs_policy *policy,
                                   const char *name, const char *origin) {
  qs_comparison *c = calloc(1, sizeof *c);
  if (!c) return NULL;
  qs_undo_scope_put(&c->encoded, scope);
  qs_policy_put(&c->encoded, policy);
  qs_reader in = qs_reader_of(&c->encoded);
  qs_undo_scope_get(&in, &c->arena, &c->scope);
  qs_policy_get(&in, &c->arena, &c->policy);
  if (in.failed || c->arena.failed) {
    qs_buffer_free(&c->encoded);
    qs_arena_free(&c->arena);
    free(c);
    return NULL;
  }
  qs_journal_begin(&c->tracker.journal, qs_create_journal(&scope->stores, name), scope->max_bytes,
                   origin, scope->rules);
  take_baseline(c, &c->first);
  return c;
}

void qs_comparison_cut(qs_comparison *c) {
  qs_manifest after = {0};
  record_changes(c, &after);
  qs_tracker_cut(&c->tracker);
  qs_manifest_free(&after);
  qs_manifest_free(&c->later);
  take_baseline(c, &c->later);
}

/* Visits all changes since the first scan and frees the scans. Returns whether they were whole. */
static bool conclude(qs_comparison *c, void (*settle)(qs_tracker *), qs_difference_visitor *visit,
                     void *context) {
  qs_manifest after = {0};
  record_changes(c, &after);
  settle(&c->tracker);
  if (visit) compare(&c->first, &after, visit, context);
  bool whole = !c->first.truncated && !after.truncated;
  qs_manifest_free(&after);
  qs_manifest_free(&c->later);
  qs_manifest_free(&c->first);
  return whole;
}

bool qs_comparison_restart(qs_comparison *c, qs_difference_visitor *visit, void *context) {
  bool whole = conclude(c, qs_tracker_cut, visit, context);
  take_baseline(c, &c->first);
  return whole;
}

bool qs_comparison_end(qs_comparison *c, qs_difference_visitor *visit, void *context) {
  bool whole = conclude(c, qs_tracker_finish, visit, context);
  qs_buffer_free(&c->encoded);
  qs_arena_free(&c->arena);
  free(c);
  return whole;
}

void qs_comparison_recover(const qs_undo_scope *scope, const qs_policy *policy, qs_log *log) {
  qs_comparison c = {.scope = *scope, .policy = *policy};
  qs_journal *journal = &c.tracker.journal;
  qs_manifest after = {0};
  *journal = (qs_journal){.self = log->file,
                          .befores = log->befores,
                          .max_bytes = scope->max_bytes,
                          .summary = log->summary};
  log->file.file = QS_NO_FILE;
  qs_journal_rewind(journal, log->end);
  c.before = &c.first;
  c.tracker.time = log->written_ns;
  if (qs_load_snapshot(&c.first, &scope->stores, log->baseline, log->baseline_length))
    record_changes(&c, &after);
  else
    journal->summary.incomplete = true;
  /* No AFTER is written, since nobody knows how much of what is there now is the command's. A
   * baseline with no name keeps this from being done again, and says when the app was last seen. */
  qs_journal_baseline(journal, "", log->written_ns);
  qs_journal_sync(journal);
  qs_journal_close(journal);
  qs_arena_free(&c.tracker.arena);
  qs_manifest_free(&after);
  qs_manifest_free(&c.first);
}
