#include "helper/linux/session/show_path.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helper/linux/kernel.h"
#include "os/linux/place.h"
#include "os/posix/layer_tree.h"
#include "policy/path.h"

/* Returns a mount of the host's file or folder that is not attached anywhere, or -1. */
static int copy_mount(const char *path, struct stat *status) {
  int entry = qs_open_without_links(AT_FDCWD, path, O_PATH);
  if (entry < 0 || fstat(entry, status) != 0 ||
      !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)))
    return -1;
  return (int)syscall(SYS_open_tree, entry, "",
                      QS_OPEN_TREE_CLONE | QS_AT_RECURSIVE | AT_EMPTY_PATH);
}

/* It runs in a process of its own, which ends straight after, and so frees nothing. */
static void show(int mounts, const char *path) {
  qs_arena arena = {0};
  struct stat status, root, parent, point;
  const char *name = qs_path_name(path), *folder = qs_path_parent(&arena, path);
  /* Only in a namespace of our own may we copy a mount. */
  if (arena.failed || unshare(CLONE_NEWNS) != 0) return;
  int source = copy_mount(path, &status);
  if (setns(mounts, CLONE_NEWNS) != 0 || fchdir(qs_make_way(open("/", O_PATH), folder + 1)) != 0 ||
      stat("/", &root) != 0 || stat(".", &parent) != 0 || parent.st_dev != root.st_dev)
    return;
  umount2(name, MNT_DETACH | UMOUNT_NOFOLLOW);
  /* To remove a mount point is to take the mount from every command that has one there. */
  if (source < 0 || lstat(name, &point) != 0 || (point.st_mode ^ status.st_mode) & S_IFMT)
    remove(name);
  if (source < 0) return;
  if (S_ISDIR(status.st_mode))
    mkdir(name, 0);
  else
    mknod(name, S_IFREG, 0);
  syscall(SYS_move_mount, source, "", qs_open_without_links(AT_FDCWD, name, O_PATH), "",
          QS_MOVE_MOUNT_BY_DESCRIPTORS);
}

void qs_show_path(int mounts, const char *path) {
  pid_t pid = path[0] == '/' ? fork() : -1;
  if (pid == 0) {
    show(mounts, path);
    _exit(0);
  }
  if (pid > 0) waitpid(pid, NULL, 0);
}
