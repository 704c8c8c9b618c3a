/* A later commit, branch or index can need an object that a command added to a repository, without
 * changing its file. Removing it would then corrupt the repository. */
#ifndef QS_UNDO_GIT_OBJECTS_H
#define QS_UNDO_GIT_OBJECTS_H

#include "undo/history.h"

/* Start it zeroed but for the first three. */
typedef struct {
  qs_store_history *history;
  bool (*is_taken_back)(void *context, const char *path); /* by the undo at hand */
  void *context;
  const char *git_folder; /* the last that was looked at */
  uint64_t last_use_ns;
} qs_git_use;

/* Returns whether the file at `path` is an object, also of Git LFS, in a repository of which some
 * other file was written later and stays. */
bool qs_git_may_need(qs_git_use *use, const char *path, const qs_state *state);

#endif
