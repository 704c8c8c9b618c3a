#include "helper/linux/broker/devices.h"

#include <linux/major.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "helper/linux/broker/dispatch.h"
#include "helper/linux/broker/paths.h"
#include "helper/linux/broker/refusals.h"
#include "os/posix/io.h"

enum { MOST_PTYS = 4096 };

static bool is_pty(dev_t device) {
  return major(device) >= UNIX98_PTY_SLAVE_MAJOR &&
         major(device) < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT;
}

/* We keep a descriptor on each pty. Its link count drops to 0 when the pty closes, so a later pty
 * with the same number is not mistaken for it.
 */
void qs_own_pty(qs_broker *broker, int fd) {
  struct stat status;
  char path[32];
  unsigned number;
  if (broker->setup.spec->features.isolated || fstat(fd, &status) != 0) return;
  number = minor(status.st_rdev);
  if (!is_pty(status.st_rdev) && ioctl(fd, TIOCGPTN, &number) != 0) return;
  size_t length = (size_t)snprintf(path, sizeof path, "/dev/pts/%u", number);
  pthread_mutex_lock(&broker->mutex);
  qs_table_entry *entry = qs_table_find(&broker->own_ptys, path, length);
  if (!entry && broker->own_ptys.count < MOST_PTYS)
    entry = qs_table_add(&broker->arena, &broker->own_ptys, path, length);
  if (entry && entry->value) qs_close(entry->value);
  if (entry && !entry->value) entry->value = qs_arena_alloc(&broker->arena, sizeof(int));
  if (entry && entry->value) *(int *)entry->value = open(path, O_PATH | O_CLOEXEC);
  pthread_mutex_unlock(&broker->mutex);
}

bool qs_is_own_pty(qs_broker *broker, const qs_place *place) {
  struct stat kept;
  if (!S_ISCHR(place->status.st_mode) || !is_pty(place->status.st_rdev)) return false;
  if (broker->setup.spec->features.isolated) return true;
  pthread_mutex_lock(&broker->mutex);
  const qs_table_entry *entry = qs_table_find(&broker->own_ptys, place->path, strlen(place->path));
  bool own = entry && entry->value && fstat(*(int *)entry->value, &kept) == 0 && kept.st_nlink > 0;
  pthread_mutex_unlock(&broker->mutex);
  return own;
}

/* Moves the place from /dev/tty to the caller's terminal, since ours would be opened otherwise. */
static int find_terminal(qs_call *call, qs_place *place) {
  char path[32], text[1024];
  snprintf(path, sizeof path, "/proc/%d/stat", call->proc_view.task);
  qs_read_small(AT_FDCWD, path, text, sizeof text);
  char *at = strrchr(text, ')');
  long device = 0;
  if (at && strlen(at) > 3) at += 3;
  for (int field = 0; at && field < 4; field++) device = strtol(at, &at, 10);
  if (!is_pty((dev_t)device)) return -ENXIO;
  snprintf(path, sizeof path, "/dev/pts/%u", minor((dev_t)device));
  return qs_find_object(call, place, AT_FDCWD, path, 0, true);
}

long qs_open_device(qs_call *call, qs_place *place, int flags) {
  qs_broker *broker = call->broker;
  const qs_features *features = &broker->setup.spec->features;
  bool writes = (flags & O_ACCMODE) != O_RDONLY;
  bool character = S_ISCHR(place->status.st_mode);
  bool own_terminal = character && place->status.st_rdev == makedev(TTYAUX_MAJOR, 0);
  bool new_terminal = character && place->status.st_rdev == makedev(TTYAUX_MAJOR, 2);
  qs_unlock(call);
  long result = own_terminal ? find_terminal(call, place) : 0;
  if (result != 0) return result;

  qs_verdict verdict = (writes ? qs_may_write : qs_may_read)(broker->policy, place->path);
  bool terminal = character && is_pty(place->status.st_rdev);
  const char *rule = verdict.allowed ? NULL : verdict.rule;
  if (!rule && (terminal ? !qs_is_own_pty(broker, place) : !(verdict.flags & QS_RULE_DEVICE)))
    rule = QS_PROTECTED("system", "this is one of the host's devices");
  if (rule) return qs_refuse(call, writes ? QS_OP_WRITE : QS_OP_READ, place->path, rule);
  if (terminal || new_terminal) broker->has_terminal = true;
  /* Should the path be swapped, Landlock lets the command write nothing but these terminals.
   * It would not stop the fourth access mode, which can cut a file short without writing it. */
  if (terminal && writes && (flags & O_ACCMODE) != O_ACCMODE && !own_terminal &&
      !(flags & O_NOCTTY) && features->isolated && features->landlock_abi)
    return QS_CONTINUE;

  result = qs_place_reopen(place, flags & ~O_EXCL);
  if (result < 0) return result;
  if (new_terminal) qs_own_pty(broker, (int)result);
  return qs_give_descriptor(call, (int)result, -1, flags & O_CLOEXEC, false);
}

uint64_t qs_tally_shared_memory(qs_broker *broker, bool remove) {
  uint64_t bytes = 0;
  pthread_mutex_lock(&broker->mutex);
  for (const qs_table_entry *entry = broker->own_shm.first; entry; entry = entry->next) {
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "/dev/shm/%s", entry->key);
    if (lstat(path, &status) != 0) continue;
    bytes += (uint64_t)status.st_blocks * 512;
    if (remove) unlink(path);
  }
  pthread_mutex_unlock(&broker->mutex);
  return bytes;
}
