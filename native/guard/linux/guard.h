/* Decides whether a change to the disk may happen, by the policy and by what git would make of it.
 * The broker and the host's own file calls both ask here.
 *
 * Paths are real: absolute, with no symlink before the last part. A decision holds for as long as
 * the caller holds the tree lock (tree_lock.h). Each qs_check_ function returns NULL if the change
 * may happen, and otherwise the rule that refuses it, which lasts until the check's arena is freed.
 * If an error of the OS keeps it from checking, it returns a failure (failure.h) in the rule's
 * place. */
#ifndef QS_GUARD_LINUX_GUARD_H
#define QS_GUARD_LINUX_GUARD_H

#include "base/buffer.h"
#include "guard/linux/copies.h"
#include "guard/linux/exemptions.h"
#include "guard/linux/failure.h"
#include "guard/linux/repositories.h"
#include "guard/posix/git_guard.h"
#include "os/linux/place.h"

typedef struct {
  const qs_policy *policy; /* points at `with_exemptions` */
  qs_policy with_exemptions;
  qs_exemptions exemptions;
  qs_repositories repositories;
} qs_guard;

/* One change being checked. Start it zeroed but for `guard`; free `arena` afterwards. */
typedef struct qs_check {
  qs_guard *guard;
  qs_tree_lock *lock; /* once it is held */
  qs_arena arena;
  const char *link_text; /* of a symlink that is to be made */
  const char *from, *to; /* of the move or link that is being checked, else NULL */
  bool older_admitted;   /* that move may take along what the session did not make */
  const char *culprit;   /* the path that a refusal is about, where it is not the one asked about */
  qs_copies copies;      /* of the files that gain a git role */
  struct qs_check *whole; /* the check of the tree that this one is a part of, or NULL */
} qs_check;

/* `policy` and `history` must outlast the guard, which must not be moved in memory. `history` may
 * be NULL. Free the guard with qs_guard_free. */
void qs_guard_init(qs_guard *guard, const qs_policy *policy, qs_history *history);
void qs_guard_free(qs_guard *guard);

/* Follows a resolved place through symlinks and opens what it finally names. Returns 0 or a
 * negative errno. If a pattern denies a symlink's own name, it stops there, sets `*rule` and
 * returns -EACCES. */
int qs_guard_follow(const qs_guard *guard, qs_place *place, bool write, const char **rule);

/* Checks a change to an entry's content or attributes. If it sets `*role` to anything but
 * QS_GIT_NOTHING, new content must also pass qs_check_content. */
const char *qs_check_change(qs_check *check, const char *path, qs_git_role *role);

/* Checks taking away the owner's right to read or search an entry, which could hide a protected
 * path from the guard. */
const char *qs_check_hiding(qs_check *check, const char *path, bool folder);

/* Checks making an entry of `type` (S_IFREG and so on), and sets `*role` as qs_check_change does.
 */
const char *qs_check_create(qs_check *check, const char *path, mode_t type, qs_git_role *role);

/* Checks removing one entry of `type`. It does not look inside a folder. */
const char *qs_check_remove(qs_check *check, const char *path, mode_t type);

/* Checks giving the file at `from` the further name `to`. The caller must also check a change of
 * `from` and the creation of `to`. */
const char *qs_check_hard_link(qs_check *check, const char *from, const char *to, mode_t type);

/* Checks moving an entry, and all below it, to `to`. It needs the exclusive lock. If all the checks
 * of a move pass, call qs_copies_install on `copies` before making it. Whether or not they do, end
 * with qs_copies_finish. Even a refused move may add to the session's history. */
const char *qs_check_move(qs_check *check, const char *from, const char *to, mode_t type);

/* Checks `text` as the whole new content of the file at `path`, which has this role. */
const char *qs_check_content(qs_check *check, const char *path, qs_git_role role,
                             const qs_buffer *text);

/* Returns whether `path` is in a hooks folder, and could be written if it were not. */
bool qs_is_in_hooks_folder(qs_check *check, const char *path);

/* These enter an allowed change in the session's history. Call them just before making it, and
 * qs_record_made after making a new entry. */
void qs_before_creation(qs_check *check, const char *path);
void qs_before_removal(qs_check *check, const char *path);

#endif
