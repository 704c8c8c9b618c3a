#include "undo/git_objects.h"

#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "undo/walk.h"

/* Returns the git folder that has `path` among its objects, or NULL. */
static const char *git_folder_of(qs_arena *arena, const char *path) {
  for (const char *at = path; (at = strstr(at + 1, "/objects/"));) {
    const char *folder = qs_arena_format(arena, "%.*s", (int)(at - path), path);
    if (qs_equal(qs_path_name(folder), "lfs")) folder = qs_path_parent(arena, folder);
    qs_state head;
    if (!qs_entry_state(qs_path_join(arena, folder, "HEAD"), &head) && head.type == QS_FILE)
      return folder;
  }
  return NULL;
}

typedef struct {
  qs_git_use *use;
  uint64_t since_ns;
} search;

static qs_walk_choice note_use(void *context, const char *path, const qs_state *state) {
  const search *s = context;
  qs_git_use *use = s->use;
  if (state->type == QS_FOLDER)
    return qs_equal(qs_path_name(path), "objects") ? QS_PASS_OVER : QS_DESCEND;
  if (state->modified_ns > use->last_use_ns && !use->is_taken_back(use->context, path)) {
    uint64_t written = qs_first_written(use->history, path, state, s->since_ns);
    if (written > use->last_use_ns) use->last_use_ns = written;
  }
  return QS_DESCEND;
}

bool qs_git_may_need(qs_git_use *use, const char *path, const qs_state *state) {
  qs_arena scratch = {0};
  const char *folder = state->type == QS_FILE ? git_folder_of(&scratch, path) : NULL;
  if (folder && !(use->git_folder && qs_equal(folder, use->git_folder))) {
    use->git_folder = qs_arena_copy(use->history->arena, folder);
    use->last_use_ns = 0;
    qs_walk(folder, &(qs_walker){note_use, NULL, &(search){use, state->modified_ns}});
  }
  bool needed = scratch.failed || (folder && use->last_use_ns > state->modified_ns);
  qs_arena_free(&scratch);
  return needed;
}
