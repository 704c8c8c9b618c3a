#include "helper/linux/broker/checked_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/dispatch.h"
#include "helper/linux/broker/hooks.h"
#include "helper/linux/broker/paths.h"
#include "helper/linux/broker/refusals.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"

enum { MOST_WRITTEN = 1 << 20 };

/* A shell moves the descriptor before it writes, and would get a puzzling error: tell it now. */
static bool caller_is_shell(const qs_call *call) {
  char link[32], program[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/%d/exe", call->proc_view.task);
  return readlink(link, program, sizeof program - 1) > 0 && qs_ends_with(program, "sh");
}

bool qs_can_check_writes(qs_call *call) {
  int taken = qs_reach(call, QS_CHECKED_FD);
  if (taken >= 0) close(taken);
  if (taken >= 0 || caller_is_shell(call)) return false;
  call->broker->checks_writes = true;
  return true;
}

static const char *refusal_at_open(qs_call *call, qs_git_role role, bool exists, int flags) {
  /* uv opens an empty ".git" in its cache at every start. */
  bool emptied = exists && (flags & O_TRUNC || call->place.status.st_size == 0);
  bool replaces = !exists || (role != QS_GIT_CONFIG && emptied);
  if (replaces && qs_can_check_writes(call)) return NULL;
  return role == QS_GIT_CONFIG
             ? QS_GIT_RULE("git-config",
                           "git's config changes only through `git config`, and in harmless keys")
             : QS_GIT_RULE("git-link", "this could point git at a repository elsewhere");
}

long qs_open_checked(qs_call *call, qs_git_role role, bool exists, int flags, mode_t mode) {
  qs_broker *broker = call->broker;
  qs_place *place = &call->place;
  const char *rule = refusal_at_open(call, role, exists, flags);
  if (rule) return qs_refuse(call, QS_OP_WRITE, place->path, rule);

  /* O_NONBLOCK, since a lease on the file would otherwise hold up the lock. */
  long own = exists ? qs_place_reopen(place, O_WRONLY | O_NONBLOCK) : qs_umask_begin(call);
  if (!exists && own == 0) {
    own = qs_result(
        openat(place->folder, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    qs_umask_end(call);
    qs_note_made(call, place, own);
  }
  if (own < 0) return own;
  if (!exists) fchmod((int)own, (mode & ~broker->umask) | S_IRUSR);
  long given = qs_place_open(place);
  if (given == 0) given = qs_place_reopen(place, O_RDONLY | O_NONBLOCK);

  qs_checked_file *file = &broker->checked[broker->checked_count++ % QS_MOST_CHECKED];
  qs_close(&file->fd);
  qs_buffer_free(&file->text);
  *file = (qs_checked_file){(int)own, !exists, {0}};
  if (given < 0) return given;
  return qs_give_descriptor(call, (int)given, QS_CHECKED_FD, flags & O_CLOEXEC, false);
}

static qs_checked_file *find_checked(qs_broker *broker, const struct stat *wanted) {
  for (unsigned age = 1; age <= QS_MOST_CHECKED; age++) {
    qs_checked_file *file = &broker->checked[(broker->checked_count - age) % QS_MOST_CHECKED];
    struct stat status;
    if (file->fd >= 0 && fstat(file->fd, &status) == 0 && status.st_ino == wanted->st_ino &&
        status.st_dev == wanted->st_dev)
      return file;
  }
  return NULL;
}

static void discard(const qs_call *call, qs_checked_file *file, qs_arena *arena) {
  int folder = qs_open_path(qs_path_parent(arena, call->place.path), O_PATH | O_DIRECTORY);
  if (file->fresh && call->place.status.st_nlink > 0)
    unlinkat(folder, qs_path_name(call->place.path), 0);
  qs_close(&folder);
  qs_close(&file->fd);
}

static long write_checked(qs_call *call, qs_checked_file *file) {
  qs_buffer *text = &file->text;
  const char *path = call->place.path;
  uint64_t size = qs_argument(call, 2);
  qs_git_role role;
  if (size > MOST_WRITTEN) return -EFBIG;
  if (!qs_buffer_reserve(text, size)) return -ENOMEM;
  long result = qs_read_caller(call, qs_argument(call, 1), text->data + text->length, size);
  if (result != 0) return result;
  qs_buffer_truncate(text, text->length += size);

  /* By where the file is now: it may have moved since it was opened. */
  const char *rule = qs_check_change(&call->check, path, &role);
  if (!rule && role) rule = qs_check_content(&call->check, path, role, text);
  if (rule) {
    discard(call, file, &call->check.arena);
    return qs_refuse(call, QS_OP_WRITE, path, rule);
  }
  file->fresh = false;
  if (lseek(file->fd, 0, SEEK_SET) != 0 || !qs_write_all(file->fd, text->data, text->length))
    return -errno;
  return ftruncate(file->fd, (off_t)text->length) == 0 ? (long)size : -errno;
}

long qs_answer_other_write(const qs_call *call, size_t length) {
  switch (call->request.data.nr) {
  case SYS_ftruncate: /* the next write replaces all that the file holds anyway */
    return qs_argument(call, 1) == length ? 0 : -EINVAL;
  case SYS_sendfile: /* at these two errors, programs copy with read and write */
    return -EINVAL;
  default:
    return -EXDEV;
  }
}

long qs_on_checked_write(qs_call *call) {
  if (!call->broker->checks_writes) return QS_CONTINUE;
  long result = qs_lock(call, true);
  if (result != 0) return result;
  /* The descriptor that we gave cannot be written to, so any other may go ahead. */
  if (qs_find_object(call, &call->place, QS_CHECKED_FD, "", AT_EMPTY_PATH, true) != 0)
    return QS_CONTINUE;
  qs_checked_file *file = find_checked(call->broker, &call->place.status);
  if (!file) return qs_write_new_hook(call);
  return call->request.data.nr == SYS_write ? write_checked(call, file)
                                            : qs_answer_other_write(call, file->text.length);
}
