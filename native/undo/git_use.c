#include "undo/git_use.h"

#include <string.h>

#include "base/text.h"
#include "policy/git_places.h"
#include "policy/path.h"
#include "undo/walk.h"

/* How the paths in a git folder start that its other files refer to. */
static const char *const shared_data[] = {"objects/", "lfs/objects/", "reftable/", "sharedindex.",
                                          "shallow"};

static bool is_shared_data(const char *rest) {
  for (size_t i = 0; i < QS_COUNT(shared_data); i++)
    if (qs_starts_with(rest, shared_data[i])) return true;
  return false;
}

bool qs_git_may_need(const qs_git_use *use, const qs_edit *edit) {
  const char *added = qs_path_added_by(edit);
  for (size_t i = 0; added && i < use->used.count; i++) {
    const char *rest = qs_path_below(added, use->used.items[i], false);
    if (rest && is_shared_data(rest)) return true;
  }
  return qs_path_within_any(added ? added : edit->path, &use->left_alone);
}

/* ---- Whether one git folder has been used. `rest` is a path below it. ---- */

typedef struct {
  qs_store_history *history;
  const qs_timeline *timeline;
  const qs_disk *disk;
  const qs_strings *only;
  uint64_t start_ns;

  qs_arena scratch;
  const char *git_folder; /* where it is now */
  const char **names;     /* where it was after each step, or NULL */
  qs_buffer path;
  bool used;
} search;

/* The last edit of `rest` before step `end`, or NULL. */
static const qs_edit *edit_before(search *s, const char *rest, size_t end) {
  while (end-- > 0 && s->names[end]) {
    qs_buffer_truncate(&s->path, 0);
    qs_buffer_add_text(&s->path, s->names[end]);
    qs_buffer_add_text(&s->path, "/");
    qs_buffer_add_text(&s->path, rest);
    const qs_edit *edit =
        s->path.failed ? NULL : qs_edit_at(&s->timeline->steps[end], s->path.data);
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

static bool is_taken_back(search *s, const char *path, const qs_state *now) {
  const qs_edit *edit =
      edit_before(s, qs_path_below(path, s->git_folder, false), s->timeline->count);
  if (!edit) return is_during_comparison(s->timeline, now->modified_ns);
  bool chosen = !s->only || qs_path_within_any(edit->path, s->only);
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

/* Whether somebody wrote the file between the timeline's own changes. */
static bool hides_a_use(search *s, size_t step, const qs_edit *edit, const char *rest) {
  const qs_version *before = &edit->before;
  if (edit->moved_to || (!qs_starts_with(rest, "refs/") && strstr(rest, "objects/"))) return false;
  if (edit->interrupted) return true;
  if (before->state.type != QS_FILE || before->state.modified_ns <= s->start_ns) return false;
  const qs_edit *earlier = edit_before(s, rest, step);
  return earlier ? !qs_same_version(&earlier->after, NULL, before, NULL)
                 : !is_during_comparison(s->timeline, before->state.modified_ns);
}

/* Looks at the timeline's edits in the folder. Returns whether no part of them can be undone alone:
 * if they made it, or rewrote its shallow list, of which old and new commits each need their own.
 */
static bool read_edits(search *s) {
  bool made = false, reshallowed = false;
  for (size_t i = 0; i < s->timeline->count; i++) {
    const qs_step *step = &s->timeline->steps[i];
    for (size_t n = 0; s->names[i] && n < step->count; n++) {
      const qs_edit *edit = &step->edits[n];
      const char *rest = qs_path_below(edit->path, s->names[i], false);
      if (!rest) continue;
      if (!s->used) s->used = hides_a_use(s, i, edit, rest);
      if (qs_equal(rest, "HEAD") && !edit_before(s, rest, i)) made = !edit->before.state.type;
      if (qs_equal(rest, "shallow") && edit->before.state.type && edit->after.state.type)
        reshallowed = true;
    }
  }
  return made || reshallowed;
}

static bool has(search *s, const char *name, qs_entry_type type) {
  qs_state state;
  return !qs_entry_state(qs_path_join(&s->scratch, s->git_folder, name), &state) &&
         state.type == type;
}

/* A worktree's branch is kept in the repository, two folders above the worktree's git folder. */
static void add_worktree_branch(search *s, const char *name, qs_git_use *use) {
  qs_arena *arena = s->history->arena;
  qs_resolver resolver = {.disk = s->disk, .arena = &s->scratch};
  const char *head = qs_read_text(&resolver, qs_path_join(&s->scratch, s->git_folder, "HEAD"));
  if (!has(s, "commondir", QS_FILE) || !head || !qs_starts_with(head, "ref: refs/heads/")) return;
  const char *branch = head + strlen("ref: ");
  qs_strings_add(arena, &use->left_alone,
                 qs_path_join(arena, qs_path_parent(arena, qs_path_parent(arena, name)),
                              qs_arena_slice(arena, branch, strcspn(branch, "\r\n"))));
}

static void add_if_used(search *s, qs_git_use *use) {
  qs_arena *arena = s->history->arena;
  size_t count = s->timeline->count;
  if (!has(s, "HEAD", QS_FILE) || !(has(s, "objects", QS_FOLDER) || has(s, "commondir", QS_FILE)) ||
      !(s->names = (const char **)qs_arena_alloc(&s->scratch, count * sizeof *s->names)))
    return;
  for (const char *name = s->git_folder; name && count-- > 0;) {
    const qs_edit *edit = s->timeline->steps[count].edits;
    s->names[count] = name;
    if (edit->moved_to) name = qs_follow_move(&s->scratch, name, edit->moved_to, edit->path);
  }
  s->used = false;
  qs_walk(s->git_folder, &(qs_walker){look_for_use, NULL, s});
  bool inseparable = read_edits(s);
  for (size_t i = 0; s->used && i < s->timeline->count; i++) {
    if (!s->names[i] || (i > 0 && s->names[i] == s->names[i - 1])) continue;
    const char *name = qs_arena_copy(arena, s->names[i]);
    qs_strings_add(arena, &use->used, name);
    if (!inseparable) continue;
    qs_strings_add(arena, &use->left_alone, name);
    add_worktree_branch(s, name, use);
  }
}

/* ---- The git folders that the timeline changed ---- */

static void clear_scratch(search *s) {
  if (s->scratch.failed || s->path.failed) s->history->arena->failed = true;
  qs_arena_free(&s->scratch);
}

static bool is_new(qs_arena *arena, qs_table *seen, const char *text, size_t length) {
  return !qs_table_find(seen, text, length) && qs_table_add(arena, seen, text, length);
}

/* Adds each folder that has a path of the step as its HEAD or among its shared data, by its
 * present name. It may be no git folder. */
static void add_touched(search *s, const qs_step *step, qs_table *touched) {
  const qs_step *end = s->timeline->steps + s->timeline->count;
  qs_arena *arena = s->history->arena;
  qs_table seen = {0};
  for (const qs_edit *edit = step->edits; edit < step->edits + step->count; edit++) {
    const char *path = edit->moved_to ? edit->moved_to : edit->path;
    for (const char *at = path; (at = strchr(at + 1, '/'));) {
      size_t length = (size_t)(at - path);
      if (!(qs_equal(at + 1, "HEAD") || is_shared_data(at + 1)) ||
          !is_new(arena, &seen, path, length))
        continue;
      const char *folder =
          qs_path_after(&s->scratch, qs_arena_slice(&s->scratch, path, length), step + 1, end);
      if (folder) is_new(arena, touched, folder, strlen(folder));
      clear_scratch(s);
    }
  }
}

/* A new worktree or submodule has a file ".git" that names its git folder. */
static void add_pointers(search *s, const qs_step *step, qs_git_use *use) {
  const qs_step *end = s->timeline->steps + s->timeline->count;
  for (const qs_edit *edit = step->edits; edit < step->edits + step->count; edit++) {
    if (edit->after.state.type != QS_FILE || !qs_equal(qs_path_name(edit->path), ".git")) continue;
    qs_resolver resolver = {.disk = s->disk, .arena = &s->scratch};
    const char *pointer = qs_path_after(&s->scratch, edit->path, step + 1, end);
    const char *folder =
        pointer ? qs_git_folder_of(&resolver, qs_path_parent(&s->scratch, pointer)) : NULL;
    if (folder && qs_strings_has(&use->left_alone, folder))
      qs_strings_add(s->history->arena, &use->left_alone, edit->path);
    clear_scratch(s);
  }
}

qs_git_use qs_find_git_use(qs_store_history *history, const qs_timeline *timeline,
                           const qs_disk *disk, const qs_strings *only) {
  search s = {history, timeline, disk, only, .start_ns = UINT64_MAX};
  qs_table touched = {0};
  qs_git_use use = {0};
  for (const qs_step *step = timeline->steps; step < timeline->steps + timeline->count; step++) {
    for (const qs_edit *edit = step->edits; edit < step->edits + step->count; edit++)
      if (edit->time < s.start_ns) s.start_ns = edit->time;
    add_touched(&s, step, &touched);
  }
  for (const qs_table_entry *entry = touched.first; entry; entry = entry->next) {
    s.git_folder = entry->key;
    add_if_used(&s, &use);
    clear_scratch(&s);
  }
  for (size_t i = 0; use.left_alone.count > 0 && i < timeline->count; i++)
    add_pointers(&s, &timeline->steps[i], &use);
  qs_buffer_free(&s.path);
  return use;
}
