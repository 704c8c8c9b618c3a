#include "os/posix/layer_tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/io.h"

static int enter(int folder, const char *name) {
  struct stat status = {0};
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(status.st_mode))
    unlinkat(folder, name, 0);
  if (!S_ISDIR(status.st_mode))
    mkdirat(folder, name, S_IRWXU);
  else if ((status.st_mode & S_IRWXU) != S_IRWXU &&
           fchmodat(folder, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) != 0)
    return -1;
  return openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int qs_make_way(int base, const char *path) {
  int folder = fcntl(base, F_DUPFD_CLOEXEC, 0);
  while (*path && folder >= 0) {
    char name[NAME_MAX + 1];
    size_t length = strcspn(path, "/");
    snprintf(name, sizeof name, "%.*s", (int)length, path);
    int next = enter(folder, name);
    qs_close(&folder);
    folder = next;
    path += length + (path[length] == '/');
  }
  return folder;
}

void qs_free_name(int folder, const char *name) {
  char aside[32];
  snprintf(aside, sizeof aside, ".replaced-%llx", (unsigned long long)qs_now_us());
  if (unlinkat(folder, name, 0) != 0 && errno != ENOENT) renameat(folder, name, folder, aside);
}

static bool is_later(struct timespec a, struct timespec b) {
  return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static bool read_link(int folder, const char *name, char text[PATH_MAX]) {
  ssize_t length = readlinkat(folder, name, text, PATH_MAX - 1);
  text[length < 0 ? 0 : length] = '\0';
  return length > 0;
}

bool qs_links_to(int folder, const char *name, const char *target) {
  char text[PATH_MAX];
  return read_link(folder, name, text) && qs_equal(text, target);
}

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
  return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

bool qs_link_cache_entries(int folder, const char *cache_path) {
  DIR *cache = opendir(cache_path);
  bool whole = cache != NULL;
  for (const struct dirent *entry; whole && (entry = readdir(cache)) != NULL;) {
    char target[PATH_MAX];
    bool is_link = (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) &&
                   read_link(dirfd(cache), entry->d_name, target);
    if (is_link || join(target, cache_path, entry->d_name))
      whole = symlinkat(target, folder, entry->d_name) == 0 || errno == EEXIST;
  }
  if (cache) closedir(cache);
  return whole;
}

void qs_drop_outdated(int folder, const char *cache_path) {
  int own = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *entries = own < 0 ? NULL : fdopendir(own);
  if (!entries) qs_close(&own);
  for (const struct dirent *entry; entries && (entry = readdir(entries)) != NULL;) {
    char path[PATH_MAX];
    struct stat users, ours;
    if (entry->d_type == DT_DIR || !join(path, cache_path, entry->d_name)) continue;
    bool outdated = lstat(path, &users) != 0
                        ? errno == ENOENT && qs_links_to(folder, entry->d_name, path)
                        : fstatat(folder, entry->d_name, &ours, AT_SYMLINK_NOFOLLOW) == 0 &&
                              S_ISREG(ours.st_mode) && is_later(users.st_mtim, ours.st_mtim);
    if (outdated) unlinkat(folder, entry->d_name, 0);
  }
  if (entries) closedir(entries);
}
