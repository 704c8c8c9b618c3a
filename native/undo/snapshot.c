#include "undo/snapshot.h"

#include <string.h>

#include "policy/path.h"
#include "undo/walk.h"

enum { MOST_ENTRIES = 200000, SMALL_FILE = 1 << 20, RECORD_BYTES = 200, LEAST_WASTE = 8 << 20 };

/* A command can nest folders without end. A path too long for one system call is slow to reach, so
 * its bytes count many times. */
enum { MOST_PATH_BYTES = 64 << 20, LONG_PATH = 4096, LONG_PATH_WEIGHT = 32 };

qs_version *qs_manifest_at(const qs_manifest *manifest, const char *path) {
  const qs_table_entry *entry = qs_table_find(&manifest->entries, path, strlen(path));
  qs_version *version = entry ? entry->value : NULL;
  return version && version->state.type != QS_MISSING ? version : NULL;
}

bool qs_manifest_rules_out(const qs_manifest *manifest, const char *path) {
  /* A root that is missing has an entry of its own. Otherwise the nearest one above decides. */
  for (size_t length = strlen(path); length > 0;) {
    const qs_table_entry *entry = qs_table_find(&manifest->entries, path, length);
    const qs_version *above = entry ? entry->value : NULL;
    if (above) return above->state.type != QS_FOLDER || above->keeping != QS_NOT_KEPT;
    while (length > 0 && path[--length] != '/') continue;
  }
  return false;
}

static bool put_entry(qs_manifest *manifest, const char *path, qs_version *version) {
  qs_table_entry *entry = qs_table_find(&manifest->entries, path, strlen(path));
  if (!entry && version)
    entry = qs_table_add(&manifest->arena, &manifest->entries, path, strlen(path));
  if (entry) entry->value = version;
  return entry != NULL;
}

void qs_manifest_free(qs_manifest *manifest) {
  if (manifest->snapshot.file.path) qs_file_close(&manifest->snapshot.file.file);
  qs_arena_free(&manifest->arena);
  *manifest = (qs_manifest){0};
}

/* ---- Scanning ---- */

typedef struct {
  qs_manifest *manifest;
  const qs_manifest *earlier;
  const qs_undo_scope *scope;
  const qs_policy *policy;
  uint64_t newest_ns, now_ns, path_bytes;
} scan;

static bool looks_inside(const scan *s, const char *folder) {
  const qs_version *was = s->earlier ? qs_manifest_at(s->earlier, folder) : NULL;
  if (was && was->state.type == QS_FOLDER) return was->keeping != QS_NOT_KEPT;
  return s->earlier || !qs_strings_has(&s->policy->dependency_folders, qs_path_name(folder));
}

static qs_walk_choice add_entry(void *context, const char *path, const qs_state *state) {
  scan *s = context;
  qs_manifest *manifest = s->manifest;
  /* A folder such as .git may have to stay in its place, while what is in it changes. */
  bool writable = qs_may_write(s->policy, path).allowed ||
                  (state->type == QS_FOLDER && (qs_may_hold_exceptions(s->policy, path) ||
                                                (qs_folder_verdict(s->policy, path, true).allowed &&
                                                 qs_may_read(s->policy, path).allowed)));
  if (!writable || !qs_undo_covers(s->scope, s->policy, path) || qs_manifest_at(manifest, path))
    return QS_PASS_OVER;
  /* The second scan must get at least as far as the first, whatever has been added. */
  size_t factor = s->earlier ? 2 : 1, length = strlen(path);
  s->path_bytes += length < LONG_PATH ? length : length * LONG_PATH_WEIGHT;
  bool room =
      manifest->entries.count < factor * MOST_ENTRIES && s->path_bytes < factor * MOST_PATH_BYTES;
  qs_version *version = room ? qs_arena_alloc(&manifest->arena, sizeof *version) : NULL;
  if (!version || !put_entry(manifest, path, version)) {
    manifest->truncated = true;
    return QS_STOP_WALK;
  }
  *version = (qs_version){.state = *state, .keeping = QS_NOT_KEPT};
  if (state->type == QS_FILE && state->changed_ns > s->newest_ns && state->changed_ns <= s->now_ns)
    s->newest_ns = state->changed_ns;
  return state->type == QS_FOLDER && looks_inside(s, path) ? QS_DESCEND : QS_PASS_OVER;
}

static void mark_listed(void *context, const char *folder) {
  qs_manifest_at(((scan *)context)->manifest, folder)->keeping = QS_UNTOUCHED;
}

static void add_root(scan *s, const char *root) {
  qs_state state;
  if (!s->manifest->truncated && !qs_entry_state(root, &state) &&
      add_entry(s, root, &state) == QS_DESCEND)
    qs_walk(root, &(qs_walker){add_entry, mark_listed, s});
}

void qs_scan(qs_manifest *manifest, const qs_undo_scope *scope, const qs_policy *policy,
             const qs_manifest *earlier) {
  scan s = {manifest, earlier, scope, policy, 0, qs_wall_clock_ns(), 0};
  add_root(&s, policy->workspace);
  for (size_t i = 0; i < policy->rule_count; i++)
    if (policy->rules[i].kind == QS_ALLOW_WRITE) add_root(&s, policy->rules[i].path);
  if (!earlier) qs_outwait_tick(s.newest_ns);
}

/* ---- The snapshot ---- */

/* Reads the open `manifest->snapshot` into `held`, in the same arena or another. A path whose entry
 * has gone has the value NULL. */
static bool read_snapshot(qs_log *snapshot, uint64_t length, qs_manifest *held) {
  if (qs_read_journal(&held->arena, snapshot->file.file, length, snapshot)) return false;
  for (size_t i = 0; i < snapshot->count; i++) {
    qs_version *version = &snapshot->edits[i].before;
    bool forgotten = version->state.type == QS_MISSING && version->keeping == QS_UNTOUCHED;
    put_entry(held, snapshot->edits[i].path, forgotten ? NULL : version);
  }
  return !held->arena.failed;
}

bool qs_load_snapshot(qs_manifest *manifest, const qs_strings *stores, const char *name,
                      uint64_t length) {
  qs_log *snapshot = &manifest->snapshot;
  return !qs_open_journal(&manifest->arena, stores, name, QS_OPEN_READ, &snapshot->file) &&
         read_snapshot(snapshot, length, manifest) && snapshot->end == length;
}

/* Opens and locks a snapshot of the workspace that no other command is adding to right now. */
static bool open_existing(qs_manifest *manifest, const qs_undo_scope *scope, const char *workspace,
                          qs_manifest *held) {
  qs_journal_file *file = &manifest->snapshot.file;
  qs_stored_list all = qs_list_store(&held->arena, &scope->stores);
  for (size_t i = 0; i < all.count; i++) {
    const char *name = all.items[i].name;
    if (qs_kind_of(name) != QS_SNAPSHOT || !qs_is_of_workspace(name, workspace)) continue;
    if (!qs_open_journal(&manifest->arena, &scope->stores, name, QS_OPEN_WRITE, file) &&
        qs_file_try_lock(file->file) && read_snapshot(&manifest->snapshot, UINT64_MAX, held))
      return true;
    qs_file_close(&file->file);
  }
  return false;
}

static bool is_current(const qs_version *held, const qs_version *found) {
  const qs_state *a = &held->state, *b = &found->state;
  if (a->type != b->type || a->mode != b->mode) return false;
  if (a->type != QS_FILE && a->type != QS_LINK) return held->keeping == found->keeping;
  return qs_same_stamp(a, b) && a->changed_ns == b->changed_ns;
}

static const qs_version *current_copy(const qs_manifest *held, const qs_table_entry *found) {
  const qs_table_entry *entry = qs_table_find(&held->entries, found->key, strlen(found->key));
  return entry && entry->value && is_current(entry->value, found->value) ? entry->value : NULL;
}

/* Whether so much of the snapshot is out of date that a new one should take its place. */
static bool is_wasteful(const qs_manifest *manifest, const qs_manifest *held, uint64_t budget) {
  uint64_t used = 0, size = manifest->snapshot.end;
  for (const qs_table_entry *entry = manifest->entries.first; entry; entry = entry->next) {
    const qs_version *copy = current_copy(held, entry);
    if (copy) used += RECORD_BYTES + copy->length;
  }
  uint64_t waste = size > used ? size - used : 0;
  return (waste > used && waste > LEAST_WASTE) || waste > budget / 4;
}

/* Small files come first, so that a few large ones cannot crowd out the sources. */
static void add_missing(qs_journal *journal, qs_manifest *manifest, const qs_manifest *held,
                        bool large) {
  for (const qs_table_entry *entry = manifest->entries.first; entry; entry = entry->next) {
    qs_version *version = entry->value;
    if ((version->state.size > SMALL_FILE) != large) continue;
    const qs_version *copy = current_copy(held, entry);
    bool may_fit_now = copy && copy->keeping == QS_NOT_KEPT && version->state.type == QS_FILE &&
                       journal->end + version->state.size < journal->max_bytes / 2;
    if (copy && !may_fit_now)
      *version = *copy;
    else
      qs_journal_before(journal, 0, entry->key, version, true);
    version->journal = &manifest->snapshot.file;
  }
}

static void begin_new(qs_journal *journal, qs_manifest *manifest, const qs_undo_scope *scope,
                      const char *workspace) {
  qs_journal_name name = qs_new_journal_name(QS_SNAPSHOT, workspace, (uintptr_t)manifest);
  qs_journal_file *file = &manifest->snapshot.file;
  qs_journal_begin(journal, qs_create_journal(&scope->stores, name.text), 0, "{}", "{}");
  file->path = qs_arena_copy(&manifest->arena, name.text);
}

void qs_keep_snapshot(qs_manifest *manifest, const qs_undo_scope *scope, const char *workspace) {
  qs_log *snapshot = &manifest->snapshot;
  qs_manifest held = {0};
  qs_journal journal;
  uint64_t budget = scope->max_bytes / 2;
  bool exists = open_existing(manifest, scope, workspace, &held);
  if (exists && !is_wasteful(manifest, &held, budget)) {
    journal = (qs_journal){.self = snapshot->file, .summary = snapshot->summary};
    qs_journal_rewind(&journal, snapshot->end);
  } else {
    /* Running comparisons have the old one open, and go on reading it. */
    if (exists) qs_entry_remove(snapshot->file.path);
    if (exists) qs_file_close(&snapshot->file.file);
    qs_manifest_free(&held);
    begin_new(&journal, manifest, scope, workspace);
  }
  journal.max_bytes = budget;
  for (const qs_table_entry *entry = held.entries.first; entry; entry = entry->next)
    if (entry->value && !qs_table_find(&manifest->entries, entry->key, strlen(entry->key)))
      qs_journal_before(&journal, 0, entry->key, &(qs_version){0}, false);
  add_missing(&journal, manifest, &held, false);
  add_missing(&journal, manifest, &held, true);
  qs_journal_sync(&journal);
  *snapshot = (qs_log){.file = {snapshot->file.path, journal.self.file}, .end = journal.end};
  if (journal.self.file != QS_NO_FILE) qs_file_unlock(journal.self.file);
  qs_buffer_free(&journal.record);
  qs_manifest_free(&held);
}
