/* A later commit, branch or index can need what a command added to a repository, such as an object,
 * without changing its file. Removing it would then corrupt the repository. */
#ifndef QS_UNDO_GIT_USE_H
#define QS_UNDO_GIT_USE_H

#include "undo/history.h"

/* A folder that the timeline moved is listed under each of its names. */
typedef struct {
  qs_strings used; /* the git folders in which others have written since the timeline began */
  /* Those of them in which nothing may be undone, with their ".git" files and worktree branches. */
  qs_strings left_alone;
} qs_git_use;

/* `only` is as in qs_restore_options. Call it before anything is restored. */
qs_git_use qs_find_git_use(qs_store_history *history, const qs_timeline *timeline,
                           const qs_disk *disk, const qs_strings *only);

/* Whether later work may need what the edit left. */
bool qs_git_may_need(const qs_git_use *use, const qs_edit *edit);

#endif
