#include "helper/linux/command/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "os/linux/place.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"

enum {
  MOST_TOUCHED = 200000,
  MOST_TOUCHED_BYTES = 32 << 20,
  MOST_UNSEEN = 20000,
  MOST_UNSENT_BYTES = 16 << 20
};

typedef struct {
  uint64_t inode, size, modified_ns;
  uint32_t mode, owner, group;
  bool marked;
} state;

void qs_recorder_init(qs_recorder *recorder, int channel) {
  *recorder = (qs_recorder){.mutex = PTHREAD_MUTEX_INITIALIZER, .channel = channel};
}

static void send_unsent(qs_recorder *recorder, int flags) {
  qs_buffer *unsent = &recorder->unsent;
  while (unsent->length > 0) {
    ssize_t sent = send(recorder->channel, unsent->data, unsent->length, flags | MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0 && errno == EAGAIN) return;
    /* After any other error the host is gone. */
    qs_buffer_consume(unsent, sent < 0 ? unsent->length : (size_t)sent);
  }
}

static bool send_or_keep(qs_recorder *recorder, const qs_buffer *frame) {
  qs_buffer_add(&recorder->unsent, frame->data, frame->failed ? 0 : frame->length);
  bool kept = !frame->failed && !recorder->unsent.failed;
  recorder->unsent.failed = false; /* a frame is added whole or not at all */
  send_unsent(recorder, MSG_DONTWAIT);
  return kept;
}

void qs_recorder_send(qs_recorder *recorder, const qs_buffer *frame) {
  pthread_mutex_lock(&recorder->mutex);
  send_or_keep(recorder, frame);
  pthread_mutex_unlock(&recorder->mutex);
}

bool qs_recorder_flush(qs_recorder *recorder, bool wait) {
  pthread_mutex_lock(&recorder->mutex);
  send_unsent(recorder, wait ? 0 : MSG_DONTWAIT);
  bool left = recorder->unsent.length > 0;
  pthread_mutex_unlock(&recorder->mutex);
  return left;
}

void qs_recorder_add_violation(qs_recorder *recorder, qs_operation operation, const char *target,
                               const char *rule, bool unseen) {
  qs_buffer key = {0}, frame = {0};
  qs_buffer_add(&key, &"wrnx"[operation], 1);
  qs_buffer_add_text(&key, target);
  qs_put_violation(&frame, operation, target, rule, unseen);

  pthread_mutex_lock(&recorder->mutex);
  if (key.failed || !qs_table_find(&recorder->refused, key.data, key.length)) {
    bool room = unseen ? recorder->unseen < MOST_UNSEEN
                       : recorder->refused.count - recorder->unseen < QS_MOST_VIOLATIONS;
    if (room && !key.failed && recorder->unsent.length < MOST_UNSENT_BYTES &&
        qs_table_add(&recorder->arena, &recorder->refused, key.data, key.length)) {
      recorder->unseen += unseen;
      if (!send_or_keep(recorder, &frame)) recorder->violations_truncated = true;
    } else {
      recorder->violations_truncated = true;
    }
  }
  pthread_mutex_unlock(&recorder->mutex);
  qs_buffer_free(&key);
  qs_buffer_free(&frame);
}

static uint64_t nanoseconds(struct timespec time) {
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Of a folder only the type, mode and owner count: the rest follows from what is in it. */
static state state_of(const struct stat *status) {
  state s = {.mode = status->st_mode, .owner = status->st_uid, .group = status->st_gid};
  if (S_ISDIR(status->st_mode)) return s;
  s.inode = status->st_ino;
  s.size = (uint64_t)status->st_size;
  s.modified_ns = nanoseconds(status->st_mtim);
  return s;
}

/* File times move in ticks. A change within the tick of the last one would not show. */
static void outwait_tick(uint64_t modified_ns) {
  struct timespec now;
  for (int tries = 0; tries < 12; tries++) {
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (modified_ns != nanoseconds(now)) return;
    usleep(1000);
  }
}

void qs_recorder_before_change(qs_recorder *recorder, const char *path, const struct stat *now) {
  size_t length = strlen(path);
  uint64_t modified_ns = 0;
  pthread_mutex_lock(&recorder->mutex);
  if (!qs_table_find(&recorder->touched, path, length)) {
    bool room = recorder->touched.count < MOST_TOUCHED && recorder->path_bytes < MOST_TOUCHED_BYTES;
    state *before = room ? qs_arena_alloc(&recorder->arena, sizeof *before) : NULL;
    qs_table_entry *entry =
        before ? qs_table_add(&recorder->arena, &recorder->touched, path, length) : NULL;
    if (entry) {
      if (now) *before = state_of(now);
      entry->value = before;
      modified_ns = before->modified_ns;
      recorder->path_bytes += length;
    } else {
      recorder->changes_truncated = true;
    }
  }
  pthread_mutex_unlock(&recorder->mutex);
  if (modified_ns) outwait_tick(modified_ns);
}

void qs_recorder_mark_modified(qs_recorder *recorder, const char *path) {
  pthread_mutex_lock(&recorder->mutex);
  qs_table_entry *entry = qs_table_find(&recorder->touched, path, strlen(path));
  if (entry) ((state *)entry->value)->marked = true;
  pthread_mutex_unlock(&recorder->mutex);
}

/* As qs_stat_path, but an entry that is reached only through a symlink is not there. */
static int stat_real(const char *path, struct stat *status) {
  if (qs_stat_path(path, status) != 0) return -1;
  int fd = qs_open_without_links(AT_FDCWD, path, O_PATH | O_NOFOLLOW);
  bool linked = fd < 0 && errno == ELOOP;
  qs_close(&fd);
  if (linked) errno = ENOENT;
  return linked ? -1 : 0;
}

static qs_change change_of(const char *path, const state *before) {
  struct stat status;
  if (stat_real(path, &status) != 0) {
    /* Behind a folder that was closed afterwards, the change that was allowed is taken as made. */
    if (errno == EACCES) return before->mode ? QS_MODIFIED : QS_CREATED;
    return before->mode ? QS_DELETED : QS_NO_MORE_CHANGES;
  }
  if (!before->mode) return QS_CREATED;
  state after = state_of(&status);
  bool same = !before->marked && before->inode == after.inode && before->size == after.size &&
              before->modified_ns == after.modified_ns && before->mode == after.mode &&
              before->owner == after.owner && before->group == after.group;
  return same ? QS_NO_MORE_CHANGES : QS_MODIFIED;
}

void qs_recorder_finish(qs_recorder *recorder, bool changes_known, qs_buffer *frame) {
  size_t listed = 0;
  pthread_mutex_lock(&recorder->mutex);
  qs_put_number(frame, recorder->violations_truncated);
  qs_put_number(frame, changes_known);
  for (const qs_table_entry *entry = recorder->touched.first; entry; entry = entry->next) {
    qs_change change = change_of(entry->key, entry->value);
    if (change == QS_NO_MORE_CHANGES) continue;
    if (listed++ == QS_MOST_CHANGES) {
      recorder->changes_truncated = true;
      break;
    }
    qs_put_number(frame, change);
    qs_put_text(frame, entry->key);
  }
  qs_put_number(frame, QS_NO_MORE_CHANGES);
  qs_put_number(frame, recorder->changes_truncated);
}
