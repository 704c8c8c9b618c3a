#include "os/posix/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/io.h"
#include "policy/path.h"

enum { MOST_TEXT = 1 << 20, NAMES_TRIED = 16 };

/* Opens as much of a long path as leaves a rest that the kernel takes. */
static int shorten(const char **path) {
  int folder = AT_FDCWD;
  while (strlen(*path) >= PATH_MAX) {
    char head[PATH_MAX];
    size_t length = PATH_MAX - 2;
    while (length > 0 && (*path)[length] != '/') length--;
    snprintf(head, sizeof head, "%.*s", (int)length, *path);
    int next = openat(folder, head, O_PATH | O_DIRECTORY | O_CLOEXEC);
    qs_close(&folder);
    if (next < 0) return -1;
    folder = next;
    *path += length + 1;
  }
  return folder;
}

int qs_open_path(const char *path, int flags) {
  int folder = shorten(&path);
  int fd = folder == -1 ? -1 : openat(folder, path, flags | O_CLOEXEC);
  qs_close(&folder);
  return fd;
}

int qs_stat_path(const char *path, struct stat *status) {
  int folder = shorten(&path);
  int result = folder == -1 ? -1 : fstatat(folder, path, status, AT_SYMLINK_NOFOLLOW);
  qs_close(&folder);
  return result;
}

bool qs_replace_file(int folder, const char *name, const void *bytes, size_t length,
                     const struct stat *like) {
  char draft[QS_TEMPORARY_NAME_BYTES];
  uint64_t unique;
  if (getentropy(&unique, sizeof unique) != 0) unique = qs_now_us() ^ (uint64_t)getpid() << 40;
  qs_temporary_name(draft, unique);
  int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, like ? 0600 : 0666);
  if (fd < 0) return false;
  bool done = qs_write_all(fd, bytes, length);
  if (done && like) {
    if (fchown(fd, like->st_uid, like->st_gid) != 0) errno = 0; /* only root can give a file away */
    done = fchmod(fd, like->st_mode & 0777) == 0 || errno == EPERM;
  }
  qs_close(&fd);
  if (done && renameat(folder, draft, folder, name) == 0) return true;
  int cause = errno;
  unlinkat(folder, draft, 0);
  errno = cause;
  return false;
}

static void note_failure(qs_arena *arena) {
  if (errno == ENOMEM || errno == EMFILE || errno == ENFILE || errno == EIO || errno == EFBIG ||
      errno == EWOULDBLOCK)
    arena->failed = true;
}

static uint64_t changed_ns(const struct stat *status) {
  return (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
}

/* File times move in ticks: a few milliseconds, or on some file systems two seconds. */
static uint64_t stamp_of(const struct stat *status) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  uint64_t changed = changed_ns(status);
  uint64_t tick = status->st_ctim.tv_nsec ? 20000000 : 2100000000;
  return changed + tick < (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec ? changed : 0;
}

static qs_entry look(const qs_disk *disk, qs_arena *arena, const char *path) {
  (void)disk;
  struct stat status;
  char target[PATH_MAX];
  ssize_t length = 0;
  if (qs_stat_path(path, &status) != 0 ||
      (S_ISLNK(status.st_mode) && (length = readlink(path, target, sizeof target)) <= 0)) {
    note_failure(arena);
    return (qs_entry){.type = QS_MISSING};
  }
  qs_entry entry = {.type = QS_SPECIAL,
                    .executable = (status.st_mode & 0111) != 0,
                    .device = (uint64_t)status.st_dev,
                    .inode = status.st_ino,
                    .stamp = stamp_of(&status),
                    .changed_ns = changed_ns(&status)};
  if (S_ISREG(status.st_mode)) entry.type = QS_FILE;
  if (S_ISDIR(status.st_mode)) entry.type = QS_FOLDER;
  if (S_ISLNK(status.st_mode)) {
    entry.type = QS_LINK;
    entry.target = qs_arena_slice(arena, target, (size_t)length);
  }
  return entry;
}

static const char *read_text(const qs_disk *disk, qs_arena *arena, const char *path) {
  (void)disk;
  qs_buffer bytes = {0};
  const char *text = NULL;
  int fd = qs_open_path(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
  if (fd >= 0 && (qs_read_all(fd, &bytes, MOST_TEXT) || errno == EFBIG))
    text = qs_arena_slice(arena, bytes.data, bytes.length);
  else
    note_failure(arena);
  qs_close(&fd);
  qs_buffer_free(&bytes);
  return text;
}

static qs_entry_type type_of(int folder, const struct dirent *entry) {
  struct stat status = {.st_mode = DTTOIF(entry->d_type)};
  if (entry->d_type == DT_UNKNOWN) fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW);
  return S_ISLNK(status.st_mode) ? QS_LINK : S_ISDIR(status.st_mode) ? QS_FOLDER : QS_FILE;
}

static qs_strings list(const qs_disk *disk, qs_arena *arena, const char *path, qs_listing wanted) {
  (void)disk;
  qs_strings names = {0};
  int fd = qs_open_path(path, O_RDONLY | O_DIRECTORY);
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  if (!folder) {
    note_failure(arena);
    qs_close(&fd);
    return names;
  }
  const struct dirent *entry;
  while (names.count < QS_MOST_LISTED && !arena->failed && (entry = readdir(folder)) != NULL)
    qs_add_listed(arena, &names, wanted, entry->d_name, type_of(fd, entry));
  if (wanted == QS_LINKS && names.count == QS_MOST_LISTED)
    arena->failed = true; /* each may name a hook */
  closedir(folder);
  return names;
}

/* Whether `name`, with the case of its letters swapped, is the same entry. -1 if it cannot tell. */
static int same_when_swapped(int folder, const char *name) {
  char swapped[NAME_MAX + 1];
  struct stat a, b;
  snprintf(swapped, sizeof swapped, "%s", name);
  for (char *c = swapped; *c; c++)
    if (qs_lower(*c) >= 'a' && qs_lower(*c) <= 'z') *c ^= 0x20;
  if (qs_equal(swapped, name) || fstatat(folder, name, &a, AT_SYMLINK_NOFOLLOW) != 0) return -1;
  if (fstatat(folder, swapped, &b, AT_SYMLINK_NOFOLLOW) != 0) return 0;
  return a.st_ino == b.st_ino || (a.st_size == b.st_size && a.st_nlink == b.st_nlink &&
                                  memcmp(&a.st_ctim, &b.st_ctim, sizeof a.st_ctim) == 0 &&
                                  memcmp(&a.st_mtim, &b.st_mtim, sizeof a.st_mtim) == 0);
}

static bool ignores_case(const qs_disk *disk, const char *path) {
  (void)disk;
  int same = -1, fd = qs_open_path(path, O_RDONLY | O_DIRECTORY);
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  const struct dirent *entry;
  for (int tried = 0; folder && same < 0 && tried < NAMES_TRIED && (entry = readdir(folder));
       tried++)
    same = same_when_swapped(fd, entry->d_name);
  if (same < 0 && fd >= 0) {
    int parent = openat(fd, "..", O_PATH | O_CLOEXEC);
    same = same_when_swapped(parent, strrchr(path, '/') + 1);
    qs_close(&parent);
  }
  if (folder)
    closedir(folder);
  else
    qs_close(&fd);
  return same > 0;
}

const qs_disk qs_real_disk = {look, read_text, list, ignores_case, false};
