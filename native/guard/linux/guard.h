/* Decides whether a change to the disk may happen: by the policy, and by what git would make of it.
 * The broker and the host's own file calls both ask here.
 *
 * A decision is about real paths, and holds while the caller holds the tree lock (tree_lock.h).
 * Each check returns NULL if the change may happen, else the rule that refuses it. */
#ifndef QS_GUARD_LINUX_GUARD_H
#define QS_GUARD_LINUX_GUARD_H

#include "base/buffer.h"
#include "guard/linux/exemptions.h"
#include "guard/linux/git_guard.h"
#include "guard/linux/repositories.h"
#include "os/linux/place.h"

typedef struct {
  const qs_policy *policy; /* points at `with_exemptions` */
  qs_policy with_exemptions;
  qs_exemptions exemptions;
  qs_repositories repositories;
} qs_guard;

/* One change being checked. Start it zeroed but for `guard`; free `arena` afterwards. */
typedef struct {
  qs_guard *guard;
  qs_tree_lock *lock; /* once it is held */
  qs_arena arena;
  const char *link_text; /* of a symlink that is to be made */
  const char *from, *to; /* of the move or link that is being checked, else NULL */
  bool older_admitted;   /* that move may take along what the session did not make */
  const char *culprit;   /* the path that a refusal is about, where it is not the one asked about */
  /* Told of each entry below a moved folder. */
  void (*moved)(void *context, const char *from, const char *to);
  void *context;
} qs_check;

/* `policy` and `history` must outlast the guard, which must not be moved. `history` may be NULL. */
void qs_guard_init(qs_guard *guard, const qs_policy *policy, qs_history *history);
void qs_guard_free(qs_guard *guard);

/* Follows a place through symlinks to what it finally names, and opens that. A symlink whose own
 * name a pattern denies stops it, with -EACCES and `*rule`. */
int qs_guard_follow(const qs_guard *guard, qs_place *place, bool write, const char **rule);

/* Changing an entry's content or attributes. `*role` tells the files whose content must be checked.
 */
const char *qs_check_change(qs_check *check, const char *path, qs_git_role *role);

/* Taking away the owner's right to read or search, which would hide a rule's path from the guard.
 */
const char *qs_check_hiding(qs_check *check, const char *path, bool folder);

/* Making an entry of `type` (S_IFREG and so on). With a role, the content must be checked. */
const char *qs_check_create(qs_check *check, const char *path, mode_t type, qs_git_role *role);
const char *qs_check_remove(qs_check *check, const char *path, mode_t type);

/* Giving the file at `from` the further name `to`. Both need their own check as well. */
const char *qs_check_hard_link(qs_check *check, const char *from, const char *to, mode_t type);

/* Moving an entry, and all below it, to `to`. Needs the exclusive lock. It enters the move in the
 * session's history as it goes. */
const char *qs_check_move(qs_check *check, const char *from, const char *to, mode_t type);

/* `text` as the whole content of the file at `path`, which has this role. */
const char *qs_check_content(qs_check *check, const char *path, qs_git_role role,
                             const qs_buffer *text);

/* Whether `path` is in a hooks folder, and could be written if it were not. */
bool qs_is_in_hooks_folder(qs_check *check, const char *path);

/* These enter an allowed change in the session's history. Call them just before making it, and
 * qs_record_made after making a new entry. */
void qs_before_creation(qs_check *check, const char *path);
void qs_before_removal(qs_check *check, const char *path);

#endif
