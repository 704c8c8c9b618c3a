/* A later commit, branch or index can need an object that a command added to a repository, without
 * changing its file. Removing it would then corrupt the repository. */
#ifndef QS_UNDO_GIT_USE_H
#define QS_UNDO_GIT_USE_H

#include "undo/history.h"

/* Returns the folders from which an undo must remove nothing that the timeline added. They are the
 * object stores of each repository that others have written since, or its whole git folder if that
 * is new. `only` is as in qs_restore_options. Call it before anything is restored. */
qs_strings qs_git_folders_in_use(qs_store_history *history, const qs_timeline *timeline,
                                 const qs_strings *only);

#endif
