#include "undo/walk.h"

#include <errno.h>

typedef struct {
  const qs_walker *walker;
  qs_arena arena;
  qs_strings folders;
  qs_buffer path;
  size_t folder_length;
} walk;

static bool visit_entry(void *context, const char *name, const qs_state *state) {
  walk *w = context;
  qs_buffer_truncate(&w->path, w->folder_length);
  qs_buffer_add_text(&w->path, name);
  if (w->path.failed) return false;
  qs_walk_choice choice = w->walker->visit(w->walker->context, w->path.data, state);
  if (choice == QS_DESCEND && state->type == QS_FOLDER)
    qs_strings_add(&w->arena, &w->folders, qs_arena_copy(&w->arena, w->path.data));
  return choice != QS_STOP_WALK && !w->arena.failed;
}

bool qs_walk(const char *top, const qs_walker *walker) {
  walk w = {.walker = walker};
  qs_strings_add(&w.arena, &w.folders, top);
  bool whole = !w.arena.failed;
  for (size_t next = 0; next < w.folders.count; next++) {
    const char *folder = w.folders.items[next];
    qs_buffer_truncate(&w.path, 0);
    qs_buffer_add_text(&w.path, folder);
    if (folder[1]) qs_buffer_add_text(&w.path, "/");
    w.folder_length = w.path.length;
    int error = qs_entry_list(folder, visit_entry, &w);
    if (!error && walker->listed) walker->listed(walker->context, folder);
    whole = whole && !error;
    if (error == ECANCELED) break;
  }
  qs_buffer_free(&w.path);
  qs_arena_free(&w.arena);
  return whole;
}
