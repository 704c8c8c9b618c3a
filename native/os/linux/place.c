#include "os/linux/place.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/io.h"
#include "policy/path.h"

enum { MOST_LINKS = 40 };

#define DELETED " (deleted)"

int qs_open_without_links(int folder, const char *path, int flags) {
  struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}

void qs_place_init(qs_place *place, const qs_proc_view *proc_view) {
  place->proc_view = proc_view;
  place->folder = place->object = -1;
  place->slash = place->through_proc = false;
  place->links = 0;
  place->name[0] = place->path[0] = '\0';
}

void qs_place_close(qs_place *place) {
  qs_close(&place->folder);
  qs_close(&place->object);
}

bool qs_place_is_dots(const qs_place *place) {
  return qs_equal(place->name, ".") || qs_equal(place->name, "..");
}

static const char *decimal(int number, char text[16]) {
  char *at = text + 15;
  *at = '\0';
  do *--at = (char)('0' + number % 10);
  while ((number /= 10) > 0);
  return at;
}

int qs_place_reopen(const qs_place *place, int flags) {
  char number[16];
  flags = (flags & ~(O_NOFOLLOW | O_CREAT)) | O_CLOEXEC | O_NOCTTY;
  int fd = openat(place->proc_view->own_fds, decimal(place->object, number), flags, 0);
  return fd < 0 ? -errno : fd;
}

const char *qs_place_alias(const qs_place *place, char alias[32]) {
  snprintf(alias, 32, "/proc/self/fd/%d", place->object);
  return alias;
}

/* Adds the parts of `rest` to a path by their text alone. */
static int append(char *path, const char *rest) {
  size_t used = qs_equal(path, "/") ? 0 : strlen(path);
  for (rest += strspn(rest, "/"); *rest; rest += strspn(rest, "/")) {
    size_t length = strcspn(rest, "/");
    if (used + length + 2 > QS_LONGEST_PATH) return -ENAMETOOLONG;
    if (length == 2 && rest[0] == '.' && rest[1] == '.') {
      while (used > 0 && path[--used] != '/') continue;
    } else if (length > 1 || rest[0] != '.') {
      path[used++] = '/';
      memcpy(path + used, rest, length);
      used += length;
    }
    rest += length;
  }
  if (used == 0) path[used++] = '/';
  path[used] = '\0';
  return 0;
}

static int kernel_path(const qs_place *place, int fd, char *path) {
  char number[16];
  ssize_t length = readlinkat(place->proc_view->own_fds, decimal(fd, number), path, PATH_MAX);
  path[length < 0 ? 0 : length] = '\0';
  return length < 0 ? -errno : 0;
}

/* Puts "/name" of the folder `*fd` before `*tail`, and moves `*fd` to its parent. */
static int climb(int *fd, char **tail, const char *limit) {
  struct stat self, other;
  int parent = fstat(*fd, &self) != 0 ? -1 : openat(*fd, "..", O_RDONLY | O_CLOEXEC);
  DIR *folder = parent < 0 ? NULL : fdopendir(parent);
  int result = -ENAMETOOLONG;
  qs_close(fd);
  if (!folder) qs_close(&parent);
  for (const struct dirent *entry; folder && result != 0 && (entry = readdir(folder)) != NULL;) {
    size_t length = strlen(entry->d_name);
    if (fstatat(parent, entry->d_name, &other, AT_SYMLINK_NOFOLLOW) != 0 ||
        other.st_ino != self.st_ino || other.st_dev != self.st_dev || *tail - length - 1 < limit)
      continue;
    *tail -= length + 1;
    **tail = '/';
    memcpy(*tail + 1, entry->d_name, length);
    *fd = fcntl(parent, F_DUPFD_CLOEXEC, 0);
    result = 0;
  }
  if (folder) closedir(folder);
  return result;
}

/* Sets the place's path to that of `fd`. The kernel names nothing longer than PATH_MAX, so a deeper
 * folder is named by climbing to one that it does name. */
static int name_descriptor(qs_place *place, int fd) {
  char *path = place->path, *tail = path + QS_LONGEST_PATH - 1;
  int result = kernel_path(place, fd, path);
  if (result != -ENAMETOOLONG) return result;
  int step = fcntl(fd, F_DUPFD_CLOEXEC, 0);
  *tail = '\0';
  while (climb(&step, &tail, path + PATH_MAX + 1) == 0 &&
         (result = kernel_path(place, step, path)) == -ENAMETOOLONG)
    continue;
  qs_close(&step);
  if (result == 0) memmove(path + strlen(path), tail, strlen(tail) + 1);
  return result;
}

/* Sets the place's path to that of its folder. One that was removed goes by the path that it had.
 */
static int name_folder(qs_place *place) {
  struct stat status;
  int result = name_descriptor(place, place->folder);
  if (result == 0 && qs_ends_with(place->path, DELETED) && fstat(place->folder, &status) == 0 &&
      status.st_nlink == 0)
    place->path[strlen(place->path) - strlen(DELETED)] = '\0';
  return result;
}

int qs_place_adopt(qs_place *place, int fd) {
  assert(fd >= 0);
  qs_place_close(place);
  place->object = fd;
  place->name[0] = '\0';
  int result = fstat(fd, &place->status) != 0 ? -errno : name_descriptor(place, fd);
  if (result != 0 || !qs_ends_with(place->path, DELETED)) return result;
  /* A file that lost its name is checked by the name it had, unless that really ends this way. */
  struct stat named;
  if (lstat(place->path, &named) != 0 || named.st_ino != place->status.st_ino)
    place->path[strlen(place->path) - strlen(DELETED)] = '\0';
  return 0;
}

static bool is_on_proc(int fd) {
  struct statfs system;
  return fstatfs(fd, &system) != 0 || system.f_type == PROC_SUPER_MAGIC;
}

static bool shows_this_process(const char *path) {
  const char *below = qs_path_below(path, "/proc", false);
  if (!below) return true; /* mounted elsewhere, where the numbers mean something else */
  long task = strtol(below, NULL, 10);
  return task > 0 && syscall(SYS_tgkill, getpid(), task, 0) == 0;
}

bool qs_place_is_ours(const qs_place *place) {
  return major(place->status.st_dev) == 0 && is_on_proc(place->object) &&
         shows_this_process(place->path);
}

static void name_self(const qs_place *place, bool thread, char *target) {
  char file[32], status[1024];
  snprintf(file, sizeof file, "/proc/%d/status", place->proc_view->task);
  qs_read_small(AT_FDCWD, file, status, sizeof status);
  snprintf(target, PATH_MAX, thread ? "%d/task/%d" : "%d",
           (int)qs_number_after(status, "\nTgid:", 10), place->proc_view->task);
}

/* Reads the symlink `name` in the place's folder. One that names a path fills `target` and leaves
 * `*file` at -1; one of /proc's that leads straight to a file opens that. */
static int read_link(qs_place *place, const char *name, char *target, int *file) {
  *file = -1;
  if (++place->links > MOST_LINKS) return -ELOOP;
  if (is_on_proc(place->folder)) {
    char folder[PATH_MAX + 1];
    place->through_proc = true;
    if (!place->proc_view->task || kernel_path(place, place->folder, folder) != 0 ||
        shows_this_process(folder))
      return -EACCES;
    if (!qs_equal(folder, "/proc")) {
      *file = openat(place->folder, name, O_PATH | O_CLOEXEC);
      return *file < 0 ? -errno : 0;
    }
    if (qs_ends_with(name, "self")) {
      name_self(place, name[0] == 't', target);
      return 0;
    }
  }
  ssize_t length = readlinkat(place->folder, name, target, PATH_MAX - 1);
  if (length < 0) return errno == EINVAL ? -ENOTDIR : -errno;
  target[length] = '\0';
  return 0;
}

static int enter(qs_place *place, int folder) {
  if (folder < 0) return -errno;
  qs_close(&place->folder);
  place->folder = folder;
  return 0;
}

/* Moves the place's folder along `path`. On -ENOENT the place's path says where that led. */
static int walk(qs_place *place, const char *path) {
  const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
  if (!path[0] || enter(place, qs_open_without_links(place->folder, path, flags)) == 0) return 0;
  int result = path[0] == '/' ? enter(place, open("/", O_PATH | O_CLOEXEC)) : 0;
  for (path += strspn(path, "/"); *path && result == 0; path += strspn(path, "/")) {
    char name[NAME_MAX + 1], target[PATH_MAX];
    target[0] = '\0';
    size_t length = strcspn(path, "/");
    if (length > NAME_MAX) return -ENAMETOOLONG;
    snprintf(name, sizeof name, "%.*s", (int)length, path);
    path += length;
    result = enter(place, openat(place->folder, name, flags | O_NOFOLLOW));
    if (result == -ENOENT && name_folder(place) == 0) append(place->path, name);
    if (result == -ENOTDIR) {
      int file = -1;
      result = read_link(place, name, target, &file);
      if (result == 0) result = file >= 0 ? enter(place, file) : walk(place, target);
    }
  }
  if (result == -ENOENT && place->path[0]) append(place->path, path);
  return result;
}

int qs_place_find(qs_place *place, int base, const char *path) {
  char head[PATH_MAX];
  head[0] = '\0';
  qs_place_close(place);
  place->folder = base;
  place->path[0] = '\0';
  size_t end = strlen(path);
  if (end == 0) return -ENOENT;
  if (end >= PATH_MAX) return -ENAMETOOLONG;
  for (; end > 0 && path[end - 1] == '/'; end--) place->slash = true;
  size_t start = end;
  while (start > 0 && path[start - 1] != '/') start--;
  size_t head_length = end == 0 ? 1 : start, name_length = end - start;
  memcpy(head, path, head_length);
  head[head_length] = '\0';
  int result = walk(place, head);
  if (name_length > NAME_MAX) {
    place->path[0] = '\0';
    return result != 0 ? result : -ENAMETOOLONG;
  }
  memcpy(place->name, end == 0 ? "." : path + start, end == 0 ? 1 : name_length);
  place->name[end == 0 ? 1 : name_length] = '\0';
  if (result == 0) result = name_folder(place);
  if (result == 0 && place->path[0] != '/') result = -ENOTDIR;
  if (result != 0 && (result != -ENOENT || place->path[0] != '/')) {
    place->path[0] = '\0';
    return result;
  }
  return append(place->path, place->name) != 0 ? -ENAMETOOLONG : result;
}

int qs_place_open(qs_place *place) {
  if (place->object >= 0) return 0;
  place->object = openat(place->folder, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  if (place->object >= 0 && fstat(place->object, &place->status) == 0) return 0;
  qs_close(&place->object);
  return -errno;
}

/* protected_symlinks: the kernel follows no stranger's link in a folder such as /tmp. It is asked
 * itself, since in a user namespace all strangers have one number. */
static bool is_barred_link(const qs_place *place) {
  struct stat folder, after;
  if (fstat(place->folder, &folder) != 0 || !(folder.st_mode & S_ISVTX) ||
      !(folder.st_mode & S_IWOTH))
    return false;
  if (fstatat(place->folder, place->name, &after, 0) != 0 && errno == EACCES) return true;
  /* A stranger may have shown the kernel something else meanwhile. */
  return place->status.st_uid != geteuid() &&
         (fstat(place->object, &after) != 0 ||
          memcmp(&after.st_ctim, &place->status.st_ctim, sizeof after.st_ctim) != 0);
}

int qs_place_follow(qs_place *place) {
  assert(place->object >= 0 && S_ISLNK(place->status.st_mode));
  char target[PATH_MAX];
  int file, result = read_link(place, place->name, target, &file);
  if (result == 0 && file < 0 && is_barred_link(place)) result = -EACCES;
  if (result == -ENOTDIR || (result == -ENOENT && !is_on_proc(place->folder))) {
    qs_close(&place->object); /* it is a symlink no longer: have the caller look again */
    return 0;
  }
  if (result != 0) {
    place->path[0] = '\0';
    return result;
  }
  if (file >= 0) return qs_place_adopt(place, file);
  int base = place->folder;
  place->folder = -1;
  return qs_place_find(place, base, target);
}
