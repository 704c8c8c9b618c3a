#include "os/linux/shared/tree_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

int qs_tree_lock_open(const char *state_root) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/tree.lock", state_root);
  return open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

void qs_tree_lock_init(qs_tree_lock *lock, int fd) {
  *lock = (qs_tree_lock){fd, PTHREAD_RWLOCK_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, 0};
}

bool qs_tree_lock_take(qs_tree_lock *lock, bool exclusive) {
  if ((exclusive ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&lock->threads) != 0)
    return false;
  pthread_mutex_lock(&lock->mutex);
  bool held =
      lock->holders > 0 || TEMP_FAILURE_RETRY(flock(lock->fd, exclusive ? LOCK_EX : LOCK_SH)) == 0;
  lock->holders += held;
  pthread_mutex_unlock(&lock->mutex);
  if (!held) pthread_rwlock_unlock(&lock->threads);
  return held;
}

void qs_tree_lock_release(qs_tree_lock *lock) {
  pthread_mutex_lock(&lock->mutex);
  if (--lock->holders == 0) flock(lock->fd, LOCK_UN);
  pthread_mutex_unlock(&lock->mutex);
  pthread_rwlock_unlock(&lock->threads);
}
