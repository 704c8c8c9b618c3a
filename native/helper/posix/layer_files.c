#include "helper/clean/layer_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

#include "base/text.h"
#include "helper/posix/sweep.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"

enum { FOLDER = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC, BLOCK_BYTES = 512 };

void qs_lower_priority(void) {
  setpriority(PRIO_PROCESS, 0, 19);
#ifdef __APPLE__
  setpriority(PRIO_DARWIN_PROCESS, 0, PRIO_DARWIN_BG);
#else
  enum { IOPRIO_PROCESS = 1, IOPRIO_IDLE = 3 << 13 };
  syscall(SYS_ioprio_set, IOPRIO_PROCESS, 0, IOPRIO_IDLE);
#endif
}

const char *qs_own_path(qs_arena *arena, const char *path) {
  (void)arena;
  return path;
}

static int open_root(const char *root) {
  struct stat status;
  int fd = open(root, FOLDER);
  if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_uid != geteuid())) qs_close(&fd);
  return fd;
}

qs_strings qs_list_folders(qs_arena *arena, const char *root) {
  qs_strings names = {0};
  errno = 0;
  int fd = open_root(root);
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  if (!folder) {
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) arena->failed = true;
    qs_close(&fd);
    return names;
  }
  for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
    const char *name = entry->d_name;
    struct stat status;
    if (!qs_equal(name, ".") && !qs_equal(name, "..") &&
        fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode))
      qs_strings_add(arena, &names, qs_arena_copy(arena, name));
  }
  closedir(folder);
  return names;
}

bool qs_session_has_marker(qs_arena *arena, const char *session, const char *marker) {
  struct stat status;
  int folder = open(session, FOLDER);
  if (folder < 0 && errno != ENOENT) arena->failed = true;
  bool has = folder >= 0 && fstatat(folder, marker, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
             flock(folder, LOCK_EX | LOCK_NB) != 0;
  qs_close(&folder);
  return has;
}

/* The file's time is the last use. Only a small, regular file counts. */
static void read_workspace(qs_arena *arena, qs_layer_usage *layer, int folder) {
  char text[QS_LONGEST_WORKSPACE];
  struct stat status;
  if (fstatat(folder, QS_LAYER_WORKSPACE_FILE, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
      !S_ISREG(status.st_mode) || status.st_size > QS_LONGEST_WORKSPACE)
    return;
  layer->last_used = status.st_mtime;
  int fd = openat(folder, QS_LAYER_WORKSPACE_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  ssize_t got = fd < 0 ? -1 : read(fd, text, sizeof text);
  if (got > 0 && text[got - 1] == '\n') got--;
  if (got > 0) layer->workspace = qs_arena_slice(arena, text, (size_t)got);
  qs_close(&fd);
}

static void measure(qs_arena *arena, qs_layer_usage *layer, int parent, const char *name,
                    int depth) {
  struct stat status;
  if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0) return;
  bool is_folder = S_ISDIR(status.st_mode);
  /* Each name of a file bears its share, so that links within a layer count once. */
  uint64_t names = is_folder || status.st_nlink == 0 ? 1 : status.st_nlink;
  layer->bytes += (uint64_t)status.st_blocks * BLOCK_BYTES / names;
  if (depth == 0) layer->last_used = status.st_mtime;
  if (!is_folder) return;
  /* A folder that its owner may not read is opened up for the moment, unless commands may see it.
   */
  bool closed = (status.st_mode & 0500) != 0500 && !layer->in_use;
  int fd = depth < QS_DEEPEST_MEASURED && !closed ? openat(parent, name, FOLDER) : -1;
  DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
  if (!folder) qs_close(&fd);
  if (depth < QS_DEEPEST_MEASURED && closed) folder = qs_open_as_owner(parent, name);
  if (!folder) {
    /* An overlay that is mounted keeps a closed folder, with nothing in it. */
    if (!layer->in_use || depth >= QS_DEEPEST_MEASURED) layer->partly_measured = true;
    return;
  }
  if (depth == 0) read_workspace(arena, layer, dirfd(folder));
  for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
    if (!qs_equal(entry->d_name, ".") && !qs_equal(entry->d_name, ".."))
      measure(arena, layer, dirfd(folder), entry->d_name, depth + 1);
  if (closed) fchmod(dirfd(folder), status.st_mode & 07777);
  closedir(folder);
}

void qs_measure_layer(qs_arena *arena, qs_layer_usage *layer) {
  int root = open_root(layer->root);
  if (root >= 0) measure(arena, layer, root, layer->name, 0);
  qs_close(&root);
}

bool qs_rename_layer(qs_arena *arena, const char *root, const char *from, const char *to) {
  (void)arena;
  int fd = open_root(root);
  bool renamed = fd >= 0 && renameat(fd, from, fd, to) == 0;
  qs_close(&fd);
  return renamed;
}

bool qs_remove_layer(qs_arena *arena, const char *root, const char *name) {
  (void)arena;
  struct stat status;
  int fd = open_root(root);
  /* This role has one thread, and no other use for its working folder. */
  if (fd >= 0 && fchdir(fd) == 0) qs_remove_tree(name);
  bool gone = fd >= 0 && fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT;
  qs_close(&fd);
  return gone;
}
