/* The disk, as Seatbelt names what is on it. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "os/darwin/apple.h"
#include "os/files.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"

static qs_entry look(const qs_disk *disk, qs_arena *arena, const char *path) {
  qs_entry entry = qs_real_disk.look(disk, arena, path);
  if (entry.type != QS_MISSING) entry.real = qs_kernel_spelling(arena, path);
  return entry;
}

static const char *read_text(const qs_disk *disk, qs_arena *arena, const char *path) {
  return qs_real_disk.read(disk, arena, path);
}

static qs_strings list(const qs_disk *disk, qs_arena *arena, const char *path, qs_listing wanted) {
  return qs_real_disk.list(disk, arena, path, wanted);
}

static bool ignores_case(const qs_disk *disk, const char *folder) {
  return qs_real_disk.ignores_case(disk, folder);
}

const qs_disk *qs_os_disk(void) {
  static const qs_disk disk = {look, read_text, list, ignores_case, false};
  return &disk;
}

int qs_read_real_file(const char *path, qs_buffer *content) {
  struct stat status;
  int fd = qs_open_real(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  int error = fd < 0 || fstat(fd, &status) != 0            ? errno
              : !S_ISREG(status.st_mode)                   ? EINVAL
              : status.st_size > QS_LARGEST_FILE           ? EFBIG
              : !qs_read_all(fd, content, QS_LARGEST_FILE) ? errno
                                                           : 0;
  qs_close(&fd);
  return error;
}

static int open_parent(const char *path) {
  qs_arena arena = {0};
  const char *parent = qs_path_parent(&arena, path);
  errno = ENOMEM;
  int folder = arena.failed ? -1 : qs_open_real(parent, O_RDONLY | O_DIRECTORY), cause = errno;
  qs_arena_free(&arena);
  errno = cause;
  return folder;
}

int qs_write_real_file(const char *path, const void *bytes, size_t length, unsigned mode) {
  const char *name = qs_path_name(path);
  struct stat status = {.st_uid = (uid_t)-1, .st_gid = (gid_t)-1};
  int folder = open_parent(path);
  if (folder < 0) return errno;
  bool exists = fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
  if (mode) status.st_mode = (mode_t)mode;
  bool done = (!exists || faccessat(folder, name, W_OK, 0) == 0) &&
              qs_replace_file(folder, name, bytes, length, exists || mode ? &status : NULL);
  qs_close(&folder);
  return done ? 0 : errno;
}

int qs_make_real_folder(const char *path) {
  int folder = open_parent(path);
  bool done = folder >= 0 && mkdirat(folder, qs_path_name(path), 0777) == 0;
  qs_close(&folder);
  return done ? 0 : errno;
}

int qs_remove_real_entry(const char *path) {
  const char *name = qs_path_name(path);
  struct stat status;
  int folder = open_parent(path);
  bool done = folder >= 0 && fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
              unlinkat(folder, name, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0) == 0;
  qs_close(&folder);
  return done ? 0 : errno;
}
