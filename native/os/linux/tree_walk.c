#include "os/linux/tree_walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"

typedef struct {
  qs_buffer path;
  qs_tree_visitor *visit;
  void *context;
} walker;

static int walk_folder(walker *w, int handle, int depth);

static int walk_entries(walker *w, DIR *folder, int depth) {
  qs_buffer_add_text(&w->path, "/");
  size_t length = w->path.length;
  for (;;) {
    errno = 0;
    const struct dirent *entry = readdir(folder);
    if (!entry) return errno;
    if (qs_equal(entry->d_name, ".") || qs_equal(entry->d_name, "..")) continue;
    qs_tree_entry found = {NULL, entry->d_name, dirfd(folder), depth, DTTOIF(entry->d_type)};
    if (entry->d_type == DT_UNKNOWN) {
      struct stat status;
      if (fstatat(found.folder, found.name, &status, AT_SYMLINK_NOFOLLOW) != 0) return errno;
      found.type = status.st_mode & S_IFMT;
    }
    qs_buffer_truncate(&w->path, length);
    qs_buffer_add_text(&w->path, found.name);
    if (w->path.failed) return ENOMEM;
    found.path = w->path.data;
    if (!w->visit(w->context, &found)) return ECANCELED;
    if (!S_ISDIR(found.type)) continue;
    int below = openat(found.folder, found.name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int error = walk_folder(w, below, depth + 1);
    if (error) return error;
  }
}

/* Takes over `handle`, which is an O_PATH descriptor, or -1 with errno set. */
static int walk_folder(walker *w, int handle, int depth) {
  const mode_t needed = S_IRUSR | S_IXUSR;
  struct stat status;
  char alias[32];
  int error = ELOOP;
  if (handle < 0 || fstat(handle, &status) != 0) {
    error = errno;
  } else if (depth < QS_DEEPEST_TREE) {
    snprintf(alias, sizeof alias, "/proc/self/fd/%d", handle);
    bool opened = (status.st_mode & needed) != needed && chmod(alias, status.st_mode | needed) == 0;
    int fd = openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder) {
      error = walk_entries(w, folder, depth);
      closedir(folder);
    } else {
      error = errno;
      qs_close(&fd);
    }
    if (opened) chmod(alias, status.st_mode);
  }
  qs_close(&handle);
  return error;
}

int qs_walk_tree(const char *folder, qs_tree_visitor *visit, void *context) {
  walker w = {.visit = visit, .context = context};
  qs_buffer_add_text(&w.path, folder);
  int error = walk_folder(&w, qs_open_path(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW), 0);
  qs_buffer_free(&w.path);
  return error;
}
