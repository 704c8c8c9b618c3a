#include "helper/linux/broker/hooks.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "guard/posix/lfs_hooks.h"
#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/checked_files.h"
#include "helper/linux/broker/dispatch.h"
#include "helper/linux/broker/paths.h"
#include "helper/linux/broker/refusals.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"

enum { MOST_STAND_INS = 256, LARGEST_HOOK = 256 << 10 };
enum { UNFIT = -20000 }; /* the hook can have no stand-in, so the rule refuses the call */

#define DISCARDED_RULE                                                                             \
  QS_GIT_RULE("git-hook", "git would run this hook outside the sandbox, so the command's change "  \
                          "to it was discarded")

typedef struct {
  int fd;          /* the memfd; -1 while the command takes the hook for removed */
  bool is_new;     /* nothing was on the disk: this may become one of git-lfs's hooks */
  bool answered;   /* and it has, or the command was given an error of the OS */
  qs_buffer bytes; /* of the hook on the disk */
} stand_in;

/* ---- The table, under the broker's mutex ---- */

static stand_in *find(qs_broker *broker, const char *path) {
  qs_table_entry *entry = qs_table_find(&broker->hooks, path, strlen(path));
  return entry ? entry->value : NULL;
}

/* Returns NULL with errno set, which is 0 if there are too many. */
static stand_in *find_or_add(qs_broker *broker, const char *path) {
  stand_in *hook = find(broker, path);
  errno = 0;
  if (hook || broker->hooks.count == MOST_STAND_INS) return hook;
  hook = qs_arena_alloc(&broker->arena, sizeof *hook);
  qs_table_entry *entry =
      hook ? qs_table_add(&broker->arena, &broker->hooks, path, strlen(path)) : NULL;
  if (!entry) {
    errno = ENOMEM;
    return NULL;
  }
  *hook = (stand_in){.fd = -1, .is_new = true, .answered = true};
  return entry->value = hook;
}

/* Gives the stand-in a new memfd that holds `bytes`. Returns false, leaving it as it was, on
 * failure. */
static bool renew(stand_in *hook, const qs_buffer *bytes) {
  int fd = memfd_create("qiming-hook", MFD_CLOEXEC);
  if (fd < 0 || !qs_write_all(fd, bytes->data, bytes->length)) {
    qs_close(&fd);
    return false;
  }
  qs_close(&hook->fd);
  hook->fd = fd;
  return true;
}

/* Each open gets a position and flags of its own. Returns a descriptor or a negative errno. */
static long reopen(const qs_broker *broker, const stand_in *hook, int flags) {
  char number[16];
  snprintf(number, sizeof number, "%d", hook->fd);
  flags &= O_ACCMODE | O_TRUNC | O_APPEND | O_NONBLOCK;
  return qs_result(openat(broker->own_fds, number, flags | O_CLOEXEC));
}

/* Reads the hook at the place. Returns 0, a negative errno, or UNFIT. */
static long read_hook(qs_place *place, qs_buffer *bytes) {
  int fd = qs_place_open(place);
  if (fd == 0 && !S_ISREG(place->status.st_mode)) return UNFIT;
  if (fd == 0) fd = qs_place_reopen(place, O_RDONLY | O_NONBLOCK);
  if (fd < 0) return fd;
  long result = qs_read_all(fd, bytes, LARGEST_HOOK) ? 0 : errno == EFBIG ? UNFIT : -errno;
  close(fd);
  return result;
}

/* Finds the stand-in for the existing hook at the call's place, or makes it. Returns 0, a negative
 * errno, or UNFIT. */
static long stand_in_for(qs_call *call, stand_in **found) {
  stand_in *hook = *found = find(call->broker, call->place.path);
  if (hook && !hook->is_new) return 0;
  qs_buffer bytes = {0};
  long result = read_hook(&call->place, &bytes);
  if (result == 0) {
    hook = *found = find_or_add(call->broker, call->place.path);
    if (hook && renew(hook, &bytes)) {
      *hook = (stand_in){.fd = hook->fd, .bytes = bytes};
      return 0;
    }
    result = errno ? -errno : UNFIT;
  }
  qs_buffer_free(&bytes);
  return result;
}

/* ---- Hooks that exist ---- */

bool qs_is_at_hook(qs_call *call, const char *rule) {
  return rule && qs_equal(rule, QS_GIT_HOOK_RULE) &&
         qs_is_in_hooks_folder(&call->check, call->place.path);
}

static long refuse(qs_call *call) {
  return qs_refuse(call, QS_OP_WRITE, call->place.path, QS_GIT_HOOK_RULE);
}

bool qs_is_removed_hook(qs_call *call) {
  qs_broker *broker = call->broker;
  pthread_mutex_lock(&broker->mutex);
  const stand_in *hook = find(broker, call->place.path);
  bool removed = hook && !hook->is_new && hook->fd < 0;
  pthread_mutex_unlock(&broker->mutex);
  return removed;
}

long qs_open_hook(qs_call *call, int flags) {
  qs_broker *broker = call->broker;
  stand_in *hook;
  pthread_mutex_lock(&broker->mutex);
  long fd = stand_in_for(call, &hook);
  if (fd == 0 && hook->fd < 0 && !(flags & O_CREAT))
    fd = -ENOENT;
  else if (fd == 0)
    fd = hook->fd >= 0 || renew(hook, &(qs_buffer){0}) ? reopen(broker, hook, flags) : -errno;
  pthread_mutex_unlock(&broker->mutex);
  if (fd < 0) return fd == UNFIT ? refuse(call) : fd;
  return qs_give_descriptor(call, (int)fd, -1, flags & O_CLOEXEC, false);
}

long qs_remove_hook(qs_call *call) {
  pthread_mutex_lock(&call->broker->mutex);
  stand_in *hook;
  long result = stand_in_for(call, &hook);
  if (result == 0 && hook->fd < 0) result = -ENOENT;
  if (result == 0) qs_close(&hook->fd);
  pthread_mutex_unlock(&call->broker->mutex);
  return result == UNFIT ? refuse(call) : result;
}

long qs_chmod_hook(qs_call *call, mode_t mode) {
  pthread_mutex_lock(&call->broker->mutex);
  bool written = find(call->broker, call->place.path) != NULL;
  pthread_mutex_unlock(&call->broker->mutex);
  /* git asks only whether it may run a hook. The rest of the mode follows the umask of the day. */
  mode_t changed = (mode ^ call->place.status.st_mode) & (written ? S_IXUSR : 07777);
  return changed ? refuse(call) : 0;
}

/* ---- git-lfs's hooks ---- */

long qs_open_new_hook(qs_call *call, int flags) {
  qs_broker *broker = call->broker;
  long fd;
  if (!qs_is_lfs_hook_name(call->place.name) || !(flags & (O_TRUNC | O_EXCL)) ||
      !qs_can_check_writes(call))
    return refuse(call);
  pthread_mutex_lock(&broker->mutex);
  stand_in *hook = find_or_add(broker, call->place.path);
  if (hook && renew(hook, &(qs_buffer){0})) {
    qs_buffer_free(&hook->bytes);
    *hook = (stand_in){.fd = hook->fd, .is_new = true};
    fd = reopen(broker, hook, O_RDONLY);
    hook->answered = fd < 0;
  } else {
    fd = errno ? -errno : UNFIT;
  }
  pthread_mutex_unlock(&broker->mutex);
  if (fd < 0) return fd == UNFIT ? refuse(call) : fd;
  return qs_give_descriptor(call, (int)fd, QS_CHECKED_FD, flags & O_CLOEXEC, false);
}

/* The entry of the new hook whose stand-in is at the call's place, or NULL. */
static const qs_table_entry *find_new(qs_call *call) {
  const struct stat *wanted = &call->place.status;
  pthread_mutex_lock(&call->broker->mutex);
  const qs_table_entry *entry = call->broker->hooks.first;
  for (; entry; entry = entry->next) {
    const stand_in *hook = entry->value;
    struct stat status;
    if (hook->is_new && fstat(hook->fd, &status) == 0 && status.st_ino == wanted->st_ino &&
        status.st_dev == wanted->st_dev)
      break;
  }
  pthread_mutex_unlock(&call->broker->mutex);
  return entry;
}

/* The path is checked anew, since its folders may have moved since the open. */
static long install(qs_call *call, const char *path, const qs_buffer *text) {
  qs_place *place = &call->place;
  qs_git_role role;
  const struct stat like = {.st_mode = 0755, .st_uid = (uid_t)-1, .st_gid = (gid_t)-1};
  long result = qs_find(call, place, AT_FDCWD, path);
  if (result != 0) return result;
  if ((result = qs_place_open(place)) != 0 && result != -ENOENT) return result;
  if (result == 0 || !qs_is_lfs_hook(place->name, text)) return refuse(call);
  const char *rule = qs_check_create(&call->check, place->path, S_IFREG, &role);
  if (qs_failure_errno(rule)) return -qs_failure_errno(rule);
  if (!qs_is_at_hook(call, rule)) return refuse(call);
  qs_note(call, place->path, NULL, QS_DISCARDS_CONTENT);
  if (!qs_replace_file(place->folder, place->name, text->data, text->length, &like)) return -errno;
  qs_record_made(&call->broker->guard.exemptions, place->folder, place->name);
  return 0;
}

long qs_write_new_hook(qs_call *call) {
  assert(call->locked && call->exclusive);
  char bytes[QS_LONGEST_LFS_HOOK];
  const qs_table_entry *entry = find_new(call);
  if (!entry) return QS_CONTINUE;
  if (call->request.data.nr != SYS_write) return qs_answer_other_write(call, 0);
  uint64_t size = qs_argument(call, 2);
  if (size == 0) return 0;
  const qs_buffer text = {.data = bytes, .length = size <= sizeof bytes ? size : 0};
  long result = qs_read_caller(call, qs_argument(call, 1), bytes, text.length);
  if (result == 0) result = install(call, entry->key, &text);
  if (result != -EACCES) ((stand_in *)entry->value)->answered = true;
  return result != 0 ? result : (long)size;
}

/* ---- The end of the command ---- */

/* A stand-in that cannot be read is not known to have changed. */
static bool is_unchanged(const stand_in *hook) {
  qs_buffer left = {0};
  if (hook->fd < 0) return false;
  bool whole = lseek(hook->fd, 0, SEEK_SET) == 0 && qs_read_all(hook->fd, &left, LARGEST_HOOK);
  bool same = whole ? qs_buffer_equal(&left, &hook->bytes) : errno != EFBIG;
  qs_buffer_free(&left);
  return same;
}

void qs_report_hooks(qs_broker *broker) {
  pthread_mutex_lock(&broker->mutex);
  for (const qs_table_entry *entry = broker->hooks.first; entry; entry = entry->next) {
    const stand_in *hook = entry->value;
    if (hook->is_new ? !hook->answered : !is_unchanged(hook))
      qs_recorder_add_violation(broker->setup.recorder, QS_OP_WRITE, entry->key,
                                hook->is_new ? QS_GIT_HOOK_RULE : DISCARDED_RULE, false);
  }
  pthread_mutex_unlock(&broker->mutex);
}

uint64_t qs_tally_hooks(qs_broker *broker) {
  uint64_t bytes = 0;
  pthread_mutex_lock(&broker->mutex);
  for (const qs_table_entry *entry = broker->hooks.first; entry; entry = entry->next) {
    struct stat status;
    if (fstat(((const stand_in *)entry->value)->fd, &status) == 0)
      bytes += (uint64_t)status.st_blocks * 512;
  }
  pthread_mutex_unlock(&broker->mutex);
  return bytes;
}
