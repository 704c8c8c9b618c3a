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

enum { DEEPEST = 512 };

typedef struct {
  qs_buffer path;
  qs_tree_visitor *visit;
  void *context;
} walker;

static bool walk_folder(walker *w, int handle, int depth);

static bool walk_entries(walker *w, DIR *folder, int depth) {
  size_t length = w->path.length;
  for (;;) {
    errno = 0;
    const struct dirent *entry = readdir(folder);
    if (!entry) return errno == 0;
    if (qs_equal(entry->d_name, ".") || qs_equal(entry->d_name, "..")) continue;
    struct stat status = {.st_mode = DTTOIF(entry->d_type)};
    if (entry->d_type == DT_UNKNOWN &&
        fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
      return false;
    qs_buffer_truncate(&w->path, length);
    qs_buffer_add_text(&w->path, "/");
    qs_buffer_add_text(&w->path, entry->d_name);
    if (w->path.failed || !w->visit(w->context, w->path.data, status.st_mode & S_IFMT))
      return false;
    if (!S_ISDIR(status.st_mode)) continue;
    int below = openat(dirfd(folder), entry->d_name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (!walk_folder(w, below, depth + 1)) return false;
  }
}

/* Takes over `handle`, an O_PATH descriptor. */
static bool walk_folder(walker *w, int handle, int depth) {
  const mode_t needed = S_IRUSR | S_IXUSR;
  struct stat status;
  char alias[32];
  bool whole = false;
  if (handle >= 0 && depth < DEEPEST && fstat(handle, &status) == 0) {
    snprintf(alias, sizeof alias, "/proc/self/fd/%d", handle);
    bool opened = (status.st_mode & needed) != needed && chmod(alias, status.st_mode | needed) == 0;
    int fd = openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder) {
      whole = walk_entries(w, folder, depth);
      closedir(folder);
    } else {
      qs_close(&fd);
    }
    if (opened) chmod(alias, status.st_mode);
  }
  qs_close(&handle);
  return whole;
}

bool qs_walk_tree(const char *folder, qs_tree_visitor *visit, void *context) {
  walker w = {.visit = visit, .context = context};
  qs_buffer_add_text(&w.path, folder);
  bool whole = walk_folder(&w, qs_open_path(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW), 0);
  qs_buffer_free(&w.path);
  return whole;
}
