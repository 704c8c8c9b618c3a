/* What git's config files and pointers may hold. */
#ifndef QS_GUARD_POSIX_GIT_CONTENT_H
#define QS_GUARD_POSIX_GIT_CONTENT_H

#include "base/buffer.h"
#include "guard/posix/git_guard.h"

typedef struct {
  const char *path;
  qs_git_role role;
  const qs_buffer *before, *after;
  bool carried; /* it comes along with its work tree, and `before` does not count */

  /* Results: the work tree that the change gives to a git folder, or NULL. */
  const char *work_tree, *git_folder;
} qs_git_edit;

/* Returns NULL if the edit may happen, and otherwise the rule. The rule and the results in `edit`
 * last as long as the arenas of `view` and `resolver`. */
const char *qs_git_edit_refusal(qs_git_view *view, qs_resolver *resolver, const qs_policy *policy,
                                qs_git_edit *edit);

/* Returns whether `path` is in the workspace, or in the repository that it is a worktree of. */
bool qs_in_project(const qs_policy *policy, const char *path);

/* `text` is the content of the ".git" file at `path`. If it names a folder by a path that starts
 * with "../", this makes that path absolute. Returns false for any other text, and if memory runs
 * out. */
bool qs_git_anchor_pointer(qs_arena *arena, const char *path, qs_buffer *text);

#endif
