#include "undo/git_use.h"

#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "undo/walk.h"

typedef struct {
  qs_store_history *history;
  const qs_timeline *timeline;
  const qs_strings *only;
  uint64_t start_ns;
  const char *git_folder;
  bool used;
} search;

/* The timeline's first or last edit of `path`, or NULL. */
static const qs_edit *edit_of(const qs_timeline *timeline, const char *path, bool last) {
  for (size_t i = 0; i < timeline->count; i++) {
    const qs_edit *edit = qs_edit_at(&timeline->steps[last ? timeline->count - 1 - i : i], path);
    if (edit) return edit;
  }
  return NULL;
}

/* A comparison has no edit for a file that its command wrote again with the same content. */
static bool is_during_comparison(const qs_timeline *timeline, uint64_t time_ns) {
  for (const qs_step *step = timeline->steps; step < timeline->steps + timeline->count; step++)
    for (const qs_edit *edit = step->edits; edit < step->edits + step->count; edit++)
      if (edit->log->baseline && edit->time <= time_ns && time_ns <= edit->log->written_ns)
        return true;
  return false;
}

static bool is_taken_back(const search *s, const char *path, const qs_state *now) {
  const qs_edit *edit = edit_of(s->timeline, path, true);
  if (!edit) return is_during_comparison(s->timeline, now->modified_ns);
  bool chosen = !s->only || qs_path_within_any(path, s->only);
  return chosen && edit->before.keeping != QS_NOT_KEPT && qs_is_as_left(edit, now, path);
}

/* Whether `path` is where a repository, a submodule or Git LFS keeps objects, and not a branch. */
static bool is_object_store(const search *s, const char *path) {
  return qs_equal(qs_path_name(path), "objects") && !strstr(path + strlen(s->git_folder), "/refs/");
}

static qs_walk_choice look_for_use(void *context, const char *path, const qs_state *state) {
  search *s = context;
  if (state->type == QS_FOLDER) return is_object_store(s, path) ? QS_PASS_OVER : QS_DESCEND;
  s->used = state->modified_ns > s->start_ns && !is_taken_back(s, path, state) &&
            !qs_had_content_at(s->history, path, state, s->start_ns);
  return s->used ? QS_STOP_WALK : QS_DESCEND;
}

/* Whether the undo would put back a file that somebody wrote between the timeline's own changes. */
static bool restores_a_use(const search *s) {
  const qs_timeline *timeline = s->timeline;
  for (const qs_step *step = timeline->steps; step < timeline->steps + timeline->count; step++) {
    for (const qs_edit *edit = step->edits; edit < step->edits + step->count; edit++) {
      const char *rest = qs_path_below(edit->path, s->git_folder, false);
      if (rest && edit->before.state.type == QS_FILE && !edit->moved_to &&
          edit->before.state.modified_ns > s->start_ns &&
          (qs_starts_with(rest, "refs/") || !strstr(rest, "objects/")) &&
          edit == edit_of(timeline, edit->path, false) &&
          !is_during_comparison(timeline, edit->before.state.modified_ns))
        return true;
    }
  }
  return false;
}

/* Returns the folder that has `path` among its objects, or as its HEAD. It may be no git folder. */
static const char *git_folder_of(qs_arena *arena, const char *path) {
  size_t length = 0;
  for (const char *at = path; (at = strstr(at + 1, "/objects/"));) length = (size_t)(at - path);
  if (length == 0) return qs_equal(qs_path_name(path), "HEAD") ? qs_path_parent(arena, path) : NULL;
  const char *folder = qs_arena_format(arena, "%.*s", (int)length, path);
  return qs_equal(qs_path_name(folder), "lfs") ? qs_path_parent(arena, folder) : folder;
}

static bool has(qs_arena *arena, const char *folder, const char *name, qs_entry_type type) {
  qs_state state;
  return !qs_entry_state(qs_path_join(arena, folder, name), &state) && state.type == type;
}

static void add_if_used(search s, qs_strings *folders) {
  qs_arena *arena = s.history->arena;
  if (!has(arena, s.git_folder, "HEAD", QS_FILE) || !has(arena, s.git_folder, "objects", QS_FOLDER))
    return;
  qs_walk(s.git_folder, &(qs_walker){look_for_use, NULL, &s});
  if (!s.used && !restores_a_use(&s)) return;
  const qs_edit *head = edit_of(s.timeline, qs_path_join(arena, s.git_folder, "HEAD"), false);
  if (head && !head->before.state.type) qs_strings_add(arena, folders, s.git_folder);
  qs_strings_add(arena, folders, qs_path_join(arena, s.git_folder, "objects"));
  qs_strings_add(arena, folders, qs_path_join(arena, s.git_folder, "lfs/objects"));
}

qs_strings qs_git_folders_in_use(qs_store_history *history, const qs_timeline *timeline,
                                 const qs_strings *only) {
  search s = {history, timeline, only, UINT64_MAX, NULL, false};
  qs_table touched = {0};
  for (const qs_step *step = timeline->steps; step < timeline->steps + timeline->count; step++) {
    for (const qs_edit *edit = step->edits; edit < step->edits + step->count; edit++) {
      if (edit->time < s.start_ns) s.start_ns = edit->time;
      const char *added = qs_path_added_by(edit);
      const char *folder = added ? git_folder_of(history->arena, added) : NULL;
      if (folder && !qs_table_find(&touched, folder, strlen(folder)))
        qs_table_add(history->arena, &touched, folder, strlen(folder));
    }
  }
  qs_strings folders = {0};
  for (const qs_table_entry *entry = touched.first; entry; entry = entry->next) {
    s.git_folder = entry->key;
    add_if_used(s, &folders);
  }
  return folders;
}
