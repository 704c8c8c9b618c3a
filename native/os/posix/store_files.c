#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/posix/compat.h"
#include "os/store_files.h"

enum { LOCK_WAIT_MS = 2000 };

int qs_file_stamp(const char *path, qs_stamp *stamp) {
  struct stat status;
  *stamp = (qs_stamp){0};
  if (stat(path, &status) != 0) return errno == ENOENT ? 0 : errno;
  *stamp =
      (qs_stamp){S_ISREG(status.st_mode) ? QS_STAMP_FILE : QS_STAMP_OTHER, status.st_dev,
                 status.st_ino, (uint64_t)status.st_size,
                 (uint64_t)status.st_ctim.tv_sec * 1000000000 + (uint64_t)status.st_ctim.tv_nsec};
  return 0;
}

int qs_file_make_parents(const char *path) {
  char folder[PATH_MAX];
  if (snprintf(folder, sizeof folder, "%s", path) >= PATH_MAX) return ENAMETOOLONG;
  for (char *slash = folder; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
    *slash = '\0';
    if (access(folder, F_OK) != 0 && mkdir(folder, 0700) != 0 && errno != EEXIST)
      return qs_file_errno(errno);
  }
  return 0;
}

int qs_file_make_private(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return errno;
  return !(status.st_mode & 077) || chmod(path, status.st_mode & 0700) == 0 ? 0 : errno;
}

int qs_file_rename(const char *from, const char *to) {
  return rename(from, to) == 0 ? 0 : errno;
}

int qs_file_errno(int system_error) {
  return system_error == EDQUOT ? ENOSPC : system_error;
}

intptr_t qs_folder_lock(const char *path) {
  char folder[PATH_MAX];
  const char *slash = strrchr(path, '/');
  snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - path + 1) : 0, path);
  int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  for (int waited = 0; fd >= 0 && waited < LOCK_WAIT_MS; waited++) {
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    usleep(1000);
  }
  return fd;
}

void qs_folder_unlock(intptr_t lock) {
  if (lock < 0) return;
  /* Closing is not enough while a child that another thread forked has a copy. */
  flock((int)lock, LOCK_UN);
  close((int)lock);
}
