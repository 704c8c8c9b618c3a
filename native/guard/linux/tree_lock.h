/* Keeps real paths true between a check and the change that it allows.
 *
 * Without it, one command could move a folder while another creates a file in it that is allowed at
 * the old path and denied at the new. Changes that can alter what other paths mean (renames, links,
 * and names that matter to git) take the lock exclusively, all others shared.
 *
 * The lock is taken for a scope of a few folders. Two holders wait for each other only if a folder
 * of one is, or lies in, a folder of the other, so sandboxes that share no writable folder never
 * do. All of a user's sandboxes map one file, in which each holder publishes its scope and then
 * looks at the others'. The kernel's record locks on that file tell whether a holder is still
 * alive. */
#ifndef QS_GUARD_LINUX_TREE_LOCK_H
#define QS_GUARD_LINUX_TREE_LOCK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "policy/policy.h"

enum { QS_SCOPE_FOLDERS = 4 };

/* Real paths, which must outlast the scope. Start it zeroed. */
typedef struct {
  const char *folders[QS_SCOPE_FOLDERS];
  size_t count;
} qs_lock_scope;

/* The folder whose lock guards a change at the real path `path`, or NULL if no rule lets anything
 * be written there. It points into the policy. */
const char *qs_folder_to_lock(const qs_policy *policy, const char *path);

/* Adds a folder unless it is NULL or covered already. A scope that is full becomes the whole disk.
 */
void qs_scope_add(qs_lock_scope *scope, const char *folder);

/* Adds what every holder needs besides the folders that it changes: git's checks look from there
 * into the workspace and its repository, and a change in those can protect a path elsewhere. */
void qs_scope_add_project(qs_lock_scope *scope, const qs_policy *policy);

/* NULL is covered by every scope. */
bool qs_scope_covers(const qs_lock_scope *scope, const char *folder);

typedef struct {
  int fd;
  unsigned patience_ms; /* how long to wait for another process */
  atomic_bool cancelled;
  pthread_rwlock_t threads;
  pthread_mutex_t mutex;       /* over the rest */
  struct qs_lock_table *table; /* NULL until the lock is first taken */
  unsigned slot, holders;
  qs_lock_scope scope; /* while held */
  uint64_t edition;    /* while held: moves with each announcement, by anyone */
} qs_tree_lock;

/* Opens the lock file in the user's state folder. Returns a descriptor that the caller closes, or
 * -1 with errno set. Each qs_tree_lock needs its own. */
int qs_tree_lock_open(const char *state_root);

/* `fd` stays the caller's. With -1 the lock can never be taken. */
void qs_tree_lock_init(qs_tree_lock *lock, int fd);

/* Unmaps the lock file. Nobody may hold the lock. */
void qs_tree_lock_free(qs_tree_lock *lock);

/* Waits for the lock, which this thread must not hold yet. Among the threads that use one
 * qs_tree_lock, an exclusive holder is alone whatever its scope. Returns false, holding nothing, if
 * the kernel refuses, or with ENOLCK if the lock was cancelled or another process kept it for
 * `patience_ms`. */
bool qs_tree_lock_take(qs_tree_lock *lock, const qs_lock_scope *scope, bool exclusive);

/* The thread that took the lock releases it. */
void qs_tree_lock_release(qs_tree_lock *lock);

/* Ends every wait, now and later, and returns once no thread holds the lock. */
void qs_tree_lock_cancel(qs_tree_lock *lock);

/* Advances `edition`, which tells later holders that what they remember of the disk is out of date.
 * It needs the exclusive lock. */
void qs_tree_lock_announce(qs_tree_lock *lock);

#endif
