#include "guard/linux/tree_lock.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "os/posix/io.h"

enum { PATIENCE_MS = 30000, SHORTEST_PAUSE_US = 20, LONGEST_PAUSE_US = 2000 };

int qs_tree_lock_open(const char *state_root) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/tree.lock", state_root);
  return open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

void qs_tree_lock_init(qs_tree_lock *lock, int fd) {
  *lock = (qs_tree_lock){.fd = fd,
                         .patience_ms = PATIENCE_MS,
                         .threads = PTHREAD_RWLOCK_INITIALIZER,
                         .mutex = PTHREAD_MUTEX_INITIALIZER};
}

/* flock has no time limit, and its holder may be a process that was stopped. */
static bool take_file(qs_tree_lock *lock, bool exclusive) {
  uint64_t deadline = 0;
  for (unsigned pause = SHORTEST_PAUSE_US;
       flock(lock->fd, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0;) {
    if (errno != EWOULDBLOCK) return false;
    if (!deadline) deadline = qs_now_us() + (uint64_t)lock->patience_ms * 1000;
    if (qs_now_us() >= deadline) {
      errno = ENOLCK;
      return false;
    }
    usleep(pause);
    if (pause < LONGEST_PAUSE_US) pause += pause / 4;
  }
  if (pread(lock->fd, &lock->edition, sizeof lock->edition, 0) != sizeof lock->edition)
    lock->edition = 0;
  return true;
}

bool qs_tree_lock_take(qs_tree_lock *lock, bool exclusive) {
  if ((exclusive ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&lock->threads) != 0)
    return false;
  pthread_mutex_lock(&lock->mutex);
  bool held = lock->holders > 0 || take_file(lock, exclusive);
  lock->holders += held;
  pthread_mutex_unlock(&lock->mutex);
  if (!held) pthread_rwlock_unlock(&lock->threads);
  return held;
}

void qs_tree_lock_release(qs_tree_lock *lock) {
  pthread_mutex_lock(&lock->mutex);
  assert(lock->holders > 0);
  if (--lock->holders == 0) flock(lock->fd, LOCK_UN);
  pthread_mutex_unlock(&lock->mutex);
  pthread_rwlock_unlock(&lock->threads);
}

bool qs_tree_lock_announce(qs_tree_lock *lock) {
  assert(lock->holders > 0);
  lock->edition++;
  return pwrite(lock->fd, &lock->edition, sizeof lock->edition, 0) == sizeof lock->edition;
}
