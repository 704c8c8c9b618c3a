#include "os/entries.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"

enum { LONGEST_TICK_MS = 12 };

static int error_of(long result) {
  return result >= 0 ? 0 : errno == EDQUOT ? ENOSPC : errno;
}

static uint64_t nanoseconds(struct timespec time) {
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

qs_state qs_state_of(const struct stat *status) {
  mode_t mode = status->st_mode;
  return (qs_state){S_ISREG(mode)   ? QS_FILE
                    : S_ISDIR(mode) ? QS_FOLDER
                    : S_ISLNK(mode) ? QS_LINK
                                    : QS_SPECIAL,
                    mode & 07777,
                    status->st_uid,
                    status->st_gid,
                    S_ISREG(mode) ? (uint64_t)status->st_size : 0,
                    status->st_ino,
                    status->st_nlink,
                    nanoseconds(status->st_mtim),
                    nanoseconds(status->st_ctim)};
}

/* Opens `path`, which it may change. One part at a time is the way for a very long path, and for a
 * kernel that cannot refuse symlinks on the way. */
static int open_folder(char *path) {
  int folder = qs_open_real(path[0] ? path : "/", O_PATH | O_DIRECTORY);
  if (folder >= 0 || (errno != ENAMETOOLONG && errno != ENOSYS && errno != EPERM)) return folder;
  char *rest = NULL;
  folder = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
  for (char *part; folder >= 0 && (part = strtok_r(rest ? NULL : path, "/", &rest));) {
    int next = openat(folder, part, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    qs_close(&folder);
    folder = next;
  }
  return folder;
}

/* An entry as its open folder, which is -1 with errno set after a failure, and its name there. */
typedef struct {
  int folder;
  const char *name;
} place;

static place find(const char *path) {
  const char *slash = strrchr(path, '/');
  errno = EINVAL;
  char *parent = slash ? strndup(path, (size_t)(slash - path)) : NULL;
  place found = {parent ? open_folder(parent) : -1, slash && slash[1] ? slash + 1 : "."};
  free(parent);
  return found;
}

static int leave(place *at, long result) {
  qs_close(&at->folder);
  return error_of(result);
}

int qs_entry_state(const char *path, qs_state *state) {
  struct stat status;
  place at = find(path);
  bool found = at.folder >= 0 && fstatat(at.folder, at.name, &status, AT_SYMLINK_NOFOLLOW) == 0;
  *state = found ? qs_state_of(&status) : (qs_state){0};
  return leave(&at, found || errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1);
}

int qs_entry_read_link(const char *path, qs_buffer *text) {
  char bytes[PATH_MAX];
  place at = find(path);
  ssize_t length = at.folder < 0 ? -1 : readlinkat(at.folder, at.name, bytes, sizeof bytes);
  int error = leave(&at, length);
  if (!error) qs_buffer_add(text, bytes, (size_t)length);
  return text->failed ? ENOMEM : error;
}

static int list_open(DIR *folder, qs_entry_visitor *visit, void *context) {
  for (;;) {
    struct stat status;
    errno = 0;
    const struct dirent *entry = readdir(folder);
    if (!entry) return errno;
    if (qs_equal(entry->d_name, ".") || qs_equal(entry->d_name, "..")) continue;
    if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno == ENOENT) continue;
      return errno;
    }
    qs_state state = qs_state_of(&status);
    if (!visit(context, entry->d_name, &state)) return ECANCELED;
  }
}

int qs_entry_list(const char *path, qs_entry_visitor *visit, void *context) {
  place at = find(path);
  int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  int fd = at.folder < 0 ? -1 : openat(at.folder, at.name, flags);
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  int error = leave(&at, folder ? 0 : -1);
  if (!folder) {
    qs_close(&fd);
    return error;
  }
  error = list_open(folder, visit, context);
  closedir(folder);
  return error;
}

int qs_entry_make_folder(const char *path, uint32_t mode) {
  place at = find(path);
  return leave(&at, at.folder < 0 ? -1 : mkdirat(at.folder, at.name, (mode_t)mode));
}

int qs_entry_make_link(const char *path, const char *text) {
  place at = find(path);
  return leave(&at, at.folder < 0 ? -1 : symlinkat(text, at.folder, at.name));
}

static int change_mode(const place *at, mode_t mode) {
  return fchmodat(at->folder, at->name, mode, AT_SYMLINK_NOFOLLOW);
}

int qs_entry_set_mode(const char *path, const qs_state *like) {
  place at = find(path);
  if (at.folder < 0) return errno;
  /* Only root can give a file away, and a set-id bit must not stand for another owner. */
  uid_t owner = like->owner == QS_UNKNOWN_ID ? (uid_t)-1 : like->owner;
  gid_t group = like->group == QS_UNKNOWN_ID ? (gid_t)-1 : like->group;
  bool owned = fchownat(at.folder, at.name, owner, group, AT_SYMLINK_NOFOLLOW) == 0 &&
               owner == like->owner && group == like->group;
  mode_t kept = owned || like->type == QS_FOLDER ? 07777 : 01777;
  return leave(&at, change_mode(&at, (mode_t)like->mode & kept));
}

int qs_entry_remove(const char *path) {
  place at = find(path);
  int result = at.folder < 0 ? -1 : unlinkat(at.folder, at.name, 0), cause = errno;
  if (result != 0 && at.folder >= 0 && (cause == EISDIR || cause == EPERM) &&
      (result = unlinkat(at.folder, at.name, AT_REMOVEDIR)) != 0 && errno == ENOTDIR)
    errno = cause;
  if (result != 0 && errno == EEXIST) errno = ENOTEMPTY;
  return leave(&at, result);
}

int qs_entry_move(const char *from, const char *to, bool replace) {
  struct stat status;
  place source = find(from), target = source.folder < 0 ? source : find(to);
  bool taken = !replace && target.folder >= 0 &&
               fstatat(target.folder, target.name, &status, AT_SYMLINK_NOFOLLOW) == 0;
  if (taken) errno = EEXIST;
  int result = taken || target.folder < 0
                   ? -1
                   : renameat(source.folder, source.name, target.folder, target.name);
  qs_close(&source.folder);
  return leave(&target, result);
}

/* ---- Open files ---- */

/* Otherwise `chmod 0 f; rm f` would leave nothing to restore. */
static int open_unreadable(const place *at, int flags) {
  struct stat status;
  bool opened = fstatat(at->folder, at->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                S_ISREG(status.st_mode) && !(status.st_mode & S_IRUSR) &&
                change_mode(at, (status.st_mode & 07777) | S_IRUSR) == 0;
  errno = EACCES;
  if (!opened) return -1;
  int fd = openat(at->folder, at->name, flags), cause = errno;
  change_mode(at, status.st_mode & 07777);
  errno = cause;
  return fd;
}

int qs_file_open(const char *path, qs_open_mode mode, qs_file *file) {
  static const int access[] = {O_RDONLY, O_RDWR, O_RDWR | O_CREAT | O_EXCL};
  int flags = access[mode] | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  struct stat status;
  int fd = mode == QS_OPEN_NEW ? -1 : qs_open_real(path, flags);
  if (fd < 0) {
    place at = find(path);
    if (at.folder >= 0 && (fd = openat(at.folder, at.name, flags, 0600)) < 0 && errno == EACCES &&
        mode == QS_OPEN_READ)
      fd = open_unreadable(&at, flags);
    qs_close(&at.folder);
  }
  int error = fd < 0 || fstat(fd, &status) != 0 ? error_of(-1)
              : S_ISREG(status.st_mode)         ? 0
                                                : EINVAL;
  if (error) qs_close(&fd);
  *file = fd;
  return error;
}

void qs_file_close(qs_file *file) {
  int fd = (int)*file;
  qs_close(&fd);
  *file = QS_NO_FILE;
}

int qs_file_state(qs_file file, qs_state *state) {
  struct stat status;
  if (fstat((int)file, &status) != 0) return errno;
  *state = qs_state_of(&status);
  return 0;
}

int qs_file_read(qs_file file, uint64_t offset, void *bytes, size_t length) {
  for (size_t done = 0; done < length;) {
    ssize_t got = TEMP_FAILURE_RETRY(
        pread((int)file, (char *)bytes + done, length - done, (off_t)(offset + done)));
    if (got <= 0) return got ? errno : EIO;
    done += (size_t)got;
  }
  return 0;
}

int qs_file_write(qs_file file, uint64_t offset, const void *bytes, size_t length) {
  for (size_t done = 0; done < length;) {
    ssize_t put = TEMP_FAILURE_RETRY(
        pwrite((int)file, (const char *)bytes + done, length - done, (off_t)(offset + done)));
    if (put <= 0) return put ? error_of(put) : ENOSPC;
    done += (size_t)put;
  }
  return 0;
}

int qs_file_truncate(qs_file file, uint64_t size) {
  return error_of(TEMP_FAILURE_RETRY(ftruncate((int)file, (off_t)size)));
}

bool qs_file_try_lock(qs_file file) {
  /* On a disk that has no locks, nobody can be seen to hold one. */
  return flock((int)file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void qs_file_unlock(qs_file file) {
  flock((int)file, LOCK_UN);
}

uint64_t qs_file_free_space(qs_file file) {
  struct statvfs disk;
  bool known = fstatvfs((int)file, &disk) == 0 && disk.f_blocks > 0;
  return known ? (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
}

/* ---- File times ---- */

uint64_t qs_wall_clock_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return nanoseconds(now);
}

void qs_outwait_tick(uint64_t file_time_ns) {
  struct timespec now;
  for (int tries = 0; tries < LONGEST_TICK_MS; tries++) {
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (file_time_ns != nanoseconds(now)) return;
    usleep(1000);
  }
}
