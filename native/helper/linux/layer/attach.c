#include "helper/linux/layer/attach.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "helper/linux/kernel.h"
#include "os/posix/shared/io.h"
#include "os/posix/shared/layer_tree.h"
#include "policy/path.h"

static int receive_descriptor(int server) {
  qs_buffer frame = {0};
  int fd = -1;
  qs_receive_frame(server, &frame, &fd, 1);
  qs_buffer_free(&frame);
  return fd;
}

static int copy_mount(int folder, const char *path) {
  return (int)syscall(SYS_open_tree, folder, path,
                      QS_OPEN_TREE_CLONE | QS_AT_RECURSIVE | AT_EMPTY_PATH | O_CLOEXEC);
}

static int open_source(const qs_layer_mount *m, int tree, int server) {
  if (m->cache[0]) return receive_descriptor(server);
  if (!m->name[0]) return copy_mount(AT_FDCWD, m->path);
  int folder = qs_make_way(tree, m->name), copy = folder < 0 ? -1 : copy_mount(folder, "");
  qs_close(&folder);
  return copy;
}

/* The way may lead through the layer, where a command can have left anything. */
static int open_target(qs_arena *arena, int top, const char *path, bool is_folder) {
  if (is_folder) return qs_make_way(top, path + 1);
  const char *name = qs_path_name(path);
  struct stat status;
  int folder = qs_make_way(top, qs_path_parent(arena, path) + 1);
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode)) {
    unlinkat(folder, name, 0);
    mknodat(folder, name, S_IFREG | 0600, 0);
  }
  int file = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
  if (file >= 0 && (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))) qs_close(&file);
  qs_close(&folder);
  return file;
}

static bool attach(qs_arena *arena, int top, int source, const char *path) {
  struct stat status;
  int target =
      fstat(source, &status) == 0 ? open_target(arena, top, path, S_ISDIR(status.st_mode)) : -1;
  bool attached =
      target >= 0 && !arena->failed &&
      syscall(SYS_move_mount, source, "", target, "", QS_MOVE_MOUNT_BY_DESCRIPTORS) == 0;
  qs_close(&target);
  return attached;
}

bool qs_attach_layer(const qs_layer_mounts *mounts, int server, int *lock) {
  qs_arena arena = {0};
  size_t opened = 0;
  int *sources = qs_arena_alloc(&arena, mounts->count * sizeof *sources);
  bool whole = sources && unshare(CLONE_NEWNS) == 0;
  int top = open("/", O_PATH | O_CLOEXEC), tree = open(mounts->tree, O_PATH | O_CLOEXEC);
  *lock = server < 0 ? -1 : receive_descriptor(server);
  /* All are opened first, since the layer covers some of bubblewrap's mounts. */
  for (; whole && opened < mounts->count; opened++)
    whole = (sources[opened] = open_source(&mounts->items[opened], tree, server)) >= 0;
  for (size_t i = 0; whole && i < mounts->count; i++)
    whole = attach(&arena, top, sources[i], mounts->items[i].path);
  qs_close_all(sources, opened);
  qs_close(&tree);
  qs_close(&top);
  qs_arena_free(&arena);
  return whole;
}
