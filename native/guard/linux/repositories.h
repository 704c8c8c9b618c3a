/* Protects the hooks and settings files that git repositories refer to. A repository is found when
 * a command first writes in or below it, so starting a command takes no longer in a large
 * workspace. Any thread may use these functions. */
#ifndef QS_GUARD_LINUX_REPOSITORIES_H
#define QS_GUARD_LINUX_REPOSITORIES_H

#include <pthread.h>

#include "base/table.h"
#include "guard/linux/tree_lock.h"
#include "policy/git_places.h"
#include "policy/policy.h"

typedef struct {
  const qs_policy *policy;
  pthread_mutex_t mutex; /* over the rest */
  qs_arena arena, searched_arena;
  qs_table searched; /* folders in which a repository has been looked for */
  uint64_t edition;  /* of the tree lock, when they were */
  qs_policy found;
  qs_table routes;     /* the paths that git passes on its way to a git folder or a work tree */
  bool routes_missing; /* there were too many submodules to follow */
} qs_repositories;

/* Returns the paths that `git_folder` refers to, in the resolver's arena. `work_tree` is
 * where the folder was found, or NULL. */
qs_git_places qs_places_of(const qs_policy *policy, qs_resolver *resolver, const char *work_tree,
                           const char *git_folder);

/* `policy` must outlast `known`, which the caller frees with qs_repositories_free. */
void qs_repositories_init(qs_repositories *known, const qs_policy *policy);
void qs_repositories_free(qs_repositories *known);

/* Returns the rule that keeps the real `path` from being written, or with `link` from becoming a
 * symlink, and otherwise NULL. It may return a failure (failure.h). The rule lasts as long as
 * `known`. `lock` is held, or is NULL where nothing is about to change. */
const char *qs_repositories_refusal(qs_repositories *known, const qs_tree_lock *lock,
                                    const char *path, bool link);

/* Returns whether no repository keeps any entry directly in the real `folder` from being written.
 * `inside` is the path of such an entry, which need not exist. */
bool qs_repositories_allow_all(qs_repositories *known, const qs_tree_lock *lock, const char *folder,
                               const char *inside);

/* Adds the places of a work tree that is being made, and has other sandboxes look again. `lock` is
 * held exclusively, or NULL. */
void qs_repositories_add(qs_repositories *known, qs_tree_lock *lock, qs_resolver *resolver,
                         const qs_git_places *places);

#endif
