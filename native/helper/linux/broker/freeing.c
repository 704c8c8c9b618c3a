#include "helper/linux/broker/freeing.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "helper/linux/broker/dispatch.h"
#include "helper/linux/command/unconfined.h"
#include "os/posix/io.h"

enum { SMALL_FILE = 128 << 10, LARGE_FILE = 16 << 20 };
enum { MOST_WAITING = 32, LOOK_US = 500, MOST_IDLE_LOOKS = 20 };

static struct {
  pthread_mutex_t mutex;
  bool attended; /* a thread is running that will close them */
  size_t count;
  int fds[MOST_WAITING];
} waiting = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* It looks at intervals, since waking it for each file would cost as much as it saves. */
static void *close_waiting(void *unused) {
  int fds[MOST_WAITING];
  for (int idle_looks = 0; idle_looks < MOST_IDLE_LOOKS;) {
    usleep(LOOK_US);
    pthread_mutex_lock(&waiting.mutex);
    size_t count = waiting.count;
    memcpy(fds, waiting.fds, sizeof fds);
    waiting.count = 0;
    idle_looks = count > 0 ? 0 : idle_looks + 1;
    waiting.attended = idle_looks < MOST_IDLE_LOOKS;
    pthread_mutex_unlock(&waiting.mutex);
    qs_close_all(fds, count);
  }
  return unused;
}

/* Takes `*fd`, unless too many are waiting already. */
static void close_later(int *fd) {
  pthread_t thread;
  pthread_mutex_lock(&waiting.mutex);
  if (!waiting.attended && pthread_create(&thread, NULL, close_waiting, NULL) == 0)
    waiting.attended = pthread_detach(thread) == 0;
  if (waiting.attended && waiting.count < MOST_WAITING) {
    waiting.fds[waiting.count++] = *fd;
    *fd = -1;
  }
  pthread_mutex_unlock(&waiting.mutex);
}

/* XFS and btrfs free files in the background by themselves, and NFS and FUSE keep a name for a file
 * that is held, which would fail the removal of its folder. An unconfined thread must start none.
 */
static bool gains_by_waiting(const qs_place *place) {
  struct statfs system;
  return !qs_is_unconfined() && fstatfs(place->folder, &system) == 0 &&
         system.f_type == EXT4_SUPER_MAGIC;
}

qs_hold qs_hold_entry(qs_place *place) {
  int64_t bytes = place->status.st_blocks * S_BLKSIZE;
  qs_hold hold = bytes > LARGE_FILE                               ? QS_HELD_LARGE
                 : bytes <= SMALL_FILE && gains_by_waiting(place) ? QS_HELD_SMALL
                                                                  : QS_NOT_HELD;
  return hold && qs_place_open(place) == 0 ? hold : QS_NOT_HELD;
}

void qs_release_entry(qs_call *call, qs_place *place, qs_hold hold) {
  if (hold == QS_HELD_LARGE) qs_may_block(call);
  if (hold == QS_HELD_SMALL) close_later(&place->object);
}
