#include "helper/linux/layer/attach.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "helper/linux/kernel.h"
#include "os/linux/place.h"
#include "os/posix/io.h"
#include "os/posix/layer_tree.h"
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

/* A mount point in the layer is made anew if need be, since a command can have left anything there.
 */
static void make_mount_point(qs_arena *arena, const char *base, const char *path, bool is_folder) {
  const char *name = qs_path_name(path);
  int top = qs_open_without_links(AT_FDCWD, base, O_PATH | O_DIRECTORY);
  int folder =
      qs_make_way(top, qs_path_below(is_folder ? path : qs_path_parent(arena, path), base, false));
  if (folder >= 0 && !is_folder) {
    qs_free_name(folder, name);
    mknodat(folder, name, S_IFREG | 0600, 0);
  }
  qs_close(&folder);
  qs_close(&top);
}

static bool move_mount_to(int source, const char *path) {
  int target = qs_open_without_links(AT_FDCWD, path, O_PATH);
  bool moved = target >= 0 &&
               syscall(SYS_move_mount, source, "", target, "", QS_MOVE_MOUNT_BY_DESCRIPTORS) == 0;
  qs_close(&target);
  return moved;
}

/* The nearest folder of the layer's that the mount `m` goes inside, or NULL. */
static const char *layer_folder_above(const qs_layer_mounts *mounts, const qs_layer_mount *m) {
  const char *in_tree = qs_path_below(m->path, mounts->tree, false), *nearest = NULL;
  for (const qs_layer_mount *above = mounts->items; above < m; above++)
    if (above->name[0] && qs_path_within(m->path, above->path)) nearest = above->path;
  return in_tree && in_tree[0] ? mounts->tree : nearest;
}

static bool attach(qs_arena *arena, const qs_layer_mounts *mounts, const qs_layer_mount *m,
                   int source) {
  struct stat status;
  if (move_mount_to(source, m->path)) return true;
  const char *base = layer_folder_above(mounts, m);
  if (!base || fstat(source, &status) != 0) return false;
  make_mount_point(arena, base, m->path, S_ISDIR(status.st_mode));
  return move_mount_to(source, m->path);
}

static bool attach_folder(const qs_layer_mount *m) {
  int folder = qs_open_without_links(AT_FDCWD, m->source, O_PATH | O_DIRECTORY);
  int copy = folder < 0 ? -1 : copy_mount(folder, "");
  bool moved = copy >= 0 && move_mount_to(copy, m->path);
  qs_close(&copy);
  qs_close(&folder);
  return moved;
}

bool qs_attach_layer(const qs_layer_mounts *mounts, int server, int *lock) {
  qs_arena arena = {0};
  size_t opened = 0;
  int *sources = qs_arena_alloc(&arena, mounts->count * sizeof *sources);
  bool whole = sources && unshare(CLONE_NEWNS) == 0;
  int tree = open(mounts->tree, O_PATH | O_CLOEXEC);
  *lock = server < 0 ? -1 : receive_descriptor(server);
  /* All are opened first, since the layer covers some of bubblewrap's mounts. */
  for (; whole && opened < mounts->count && !mounts->items[opened].source[0]; opened++)
    whole = (sources[opened] = open_source(&mounts->items[opened], tree, server)) >= 0;
  for (size_t i = 0; whole && i < mounts->count; i++)
    whole = i < opened ? attach(&arena, mounts, &mounts->items[i], sources[i])
                       : attach_folder(&mounts->items[i]);
  qs_close_all(sources, opened);
  qs_close(&tree);
  qs_arena_free(&arena);
  return whole;
}
