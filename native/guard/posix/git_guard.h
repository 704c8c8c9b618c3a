/* What an entry means to git. A git folder is known by its shape as well as by the name ".git",
 * since git takes any folder of that shape for a repository. */
#ifndef QS_GUARD_POSIX_GIT_GUARD_H
#define QS_GUARD_POSIX_GIT_GUARD_H

#include <sys/types.h>

#include "policy/git_places.h"
#include "policy/policy.h"

#define QS_GIT_ELSEWHERE_RULE                                                                      \
  QS_GIT_RULE("git-link", "this would point git at a repository elsewhere")
#define QS_GIT_SYMLINK_RULE                                                                        \
  QS_GIT_RULE("git-link", "git would write through a symlink in its own folder")

typedef enum {
  QS_GIT_NOTHING,
  QS_GIT_HOOK,
  QS_GIT_HOOKS_FOLDER,
  QS_GIT_CONFIG, /* this and the next two are checked by their content */
  QS_GIT_POINTER,
  QS_GIT_COMMONDIR
} qs_git_role;

/* The disk as it would be after one change. */
typedef struct {
  qs_arena *arena;
  const char *made; /* the entry that appears, or NULL */
  const char *from; /* where it and all below it are now, or NULL for a new one */
  int error;        /* the errno once something could not be looked at: the answers are then void */
} qs_git_view;

/* Returns whether an entry of this name can have a role, or give one to its neighbours. */
bool qs_git_name_matters(const char *name);

/* Returns the type (S_IFREG and so on) that `path` has in the view. It is 0 where there is nothing,
 * and for an entry that is new. */
mode_t qs_git_view_type(qs_git_view *view, const char *path);

/* These three answer for the disk as the view shows it. They take real paths, and set the view's
 * `error` if they cannot look. */
bool qs_git_view_has(qs_git_view *view, const char *folder, const char *name);
bool qs_is_git_folder(qs_git_view *view, const char *folder);
qs_git_role qs_git_role_of(qs_git_view *view, const char *path);

/* Returns the git folder that `path` lies in, as a string in the view's arena, or NULL. A work tree
 * that is kept in a bare repository is not part of it. */
const char *qs_git_folder_above(qs_git_view *view, const char *path);

/* Returns the rule if a file with this role may not be at `path` whatever it holds, and otherwise
 * NULL. */
const char *qs_git_location_refusal(qs_arena *arena, const char *path, qs_git_role role);

#endif
