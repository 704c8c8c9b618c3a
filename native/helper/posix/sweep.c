#include "helper/posix/sweep.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "ipc/protocol.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"

enum { DEEPEST = 64, MOST_PASSES = 1000, UNLOCKED_SECONDS = 60 };

typedef struct {
  int top;
  unsigned lifted; /* deep folders that were moved up to `top`, for a later pass */
} removal;

/* Go's module cache, for one, is made of folders that their owner may not write. */
DIR *qs_open_as_owner(int parent, const char *name) {
#ifdef __APPLE__
  fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW);
  int handle = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  DIR *folder = handle < 0 ? NULL : fdopendir(handle);
  if (!folder) qs_close(&handle);
#else
  char alias[32];
  int handle = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (handle < 0) return NULL;
  snprintf(alias, sizeof alias, "/proc/self/fd/%d", handle);
  chmod(alias, 0700);
  DIR *folder = opendir(alias);
  qs_close(&handle);
#endif
  return folder;
}

static void empty_folder(removal *r, DIR *folder, int depth) {
  int fd = dirfd(folder);
  for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
    const char *name = entry->d_name;
    if (qs_equal(name, ".") || qs_equal(name, "..") || unlinkat(fd, name, 0) == 0) continue;
    DIR *below = qs_open_as_owner(fd, name);
    if (!below) continue;
    if (depth < DEEPEST) {
      empty_folder(r, below, depth + 1);
      unlinkat(fd, name, AT_REMOVEDIR);
    } else {
      char lifted[48];
      snprintf(lifted, sizeof lifted, "deep-%d-%u", getpid(), r->lifted);
      r->lifted += renameat(fd, name, r->top, lifted) == 0;
    }
    closedir(below);
  }
}

void qs_remove_tree(const char *folder) {
  DIR *top = qs_open_as_owner(AT_FDCWD, folder);
  if (!top) return;
  removal r = {dirfd(top), 0};
  for (int pass = 0; pass < MOST_PASSES; pass++) {
    unsigned before = r.lifted;
    rewinddir(top);
    empty_folder(&r, top, 0);
    if (rmdir(folder) == 0 || (r.lifted == before && pass > 0)) break;
  }
  closedir(top);
}

void qs_sweep_sessions(const char *own_folder, void (*clear_up)(const char *folder)) {
  qs_arena arena = {0};
  const char *root = qs_path_parent(&arena, own_folder);
  qs_strings names = qs_real_disk.list(&qs_real_disk, &arena, root, QS_ALL_NAMES);
  for (size_t i = 0; i < names.count && !arena.failed; i++) {
    if (!qs_starts_with(names.items[i], QS_SESSION_PREFIX)) continue;
    const char *path = qs_path_join(&arena, root, names.items[i]);
    struct stat status;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    /* A host locks its folder before it puts anything there, so a young, empty one is left alone.
     */
    if (folder >= 0 && fstat(folder, &status) == 0 &&
        (faccessat(folder, "tmp", F_OK, 0) == 0 ||
         time(NULL) - status.st_mtime > UNLOCKED_SECONDS) &&
        flock(folder, LOCK_EX | LOCK_NB) == 0)
      clear_up(path);
    qs_close(&folder);
  }
  qs_arena_free(&arena);
}
