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

/* Opens the lock file in the user's state folder. Returns a descriptor that the caller closes, or
 * -1 with errno set. Each qs_tree_lock needs its own. */
int qs_tree_lock_open(const char *state_root);

/* `fd` stays the caller's. With -1 the lock can never be taken. */
void qs_tree_lock_init(qs_tree_lock *lock, int fd);

/* Waits for the lock, which this thread must not hold yet. Returns false, holding nothing, if the
 * kernel refuses or if another process keeps it for `patience_ms`; in the second case errno is
 * ENOLCK. */
bool qs_tree_lock_take(qs_tree_lock *lock, bool exclusive);

/* The thread that took the lock releases it. */
void qs_tree_lock_release(qs_tree_lock *lock);

/* Advances `edition`, which tells later holders that what they remember of the disk is out of date.
 * It needs the exclusive lock. Returns false if the lock file could not be written. */
bool qs_tree_lock_announce(qs_tree_lock *lock);

#endif
