/* Keeps real paths true between a check and the change that it allows.
 *
 * Without it, one command could move a folder while another creates a file in it that is allowed at
 * the old path and denied at the new. Changes that can alter what other paths mean (renames, links,
 * and names that matter to git) take the lock exclusively, all others shared. It spans every
 * sandbox of one user, through flock on one file, and so is released when its holder dies. */
#ifndef QS_GUARD_LINUX_TREE_LOCK_H
#define QS_GUARD_LINUX_TREE_LOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int fd;
  unsigned patience_ms; /* how long to wait for another process */
  pthread_rwlock_t threads;
  pthread_mutex_t mutex; /* over `holders` */
  unsigned holders;
  uint64_t edition; /* while held: moves with each announcement, by anyone */
} qs_tree_lock;

/* Opens the lock file in the user's state folder. Each qs_tree_lock needs its own descriptor. */
int qs_tree_lock_open(const char *state_root);
void qs_tree_lock_init(qs_tree_lock *lock, int fd);

/* Returns false, holding nothing, if the kernel refused or the wait ran out. */
bool qs_tree_lock_take(qs_tree_lock *lock, bool exclusive);
void qs_tree_lock_release(qs_tree_lock *lock);

/* Under the exclusive lock: tells all others that what they remember of the disk is out of date. */
bool qs_tree_lock_announce(qs_tree_lock *lock);

#endif
