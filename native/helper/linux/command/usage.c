#include "helper/linux/command/usage.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/io.h"

/* Fields of /proc/PID/stat. */
enum {
  STATE = 3,
  PARENT = 4,
  FLAGS = 9,
  USER_TIME = 14,
  CHILDREN_SYSTEM_TIME = 17,
  THREADS = 20,
  SIZE = 23,
  RESIDENT = 24
};

typedef struct {
  char folder[64];
  uint64_t field[RESIDENT + 1];
} process;

static bool read_stat(process *p) {
  char file[80], text[1024];
  snprintf(file, sizeof file, "%s/stat", p->folder);
  qs_read_small(AT_FDCWD, file, text, sizeof text);
  char *at = strrchr(text, ')');
  if (!at || strlen(at) < 4) return false;
  p->field[STATE] = (unsigned char)at[2];
  at += 3;
  for (int i = STATE + 1; i <= RESIDENT; i++) p->field[i] = strtoull(at, &at, 10);
  return true;
}

/* When the first thread has exited, only the others still show the process's memory and files. */
static bool find_process(pid_t pid, process *p) {
  snprintf(p->folder, sizeof p->folder, "/proc/%d", pid);
  if (!read_stat(p)) return false;
  if (p->field[STATE] != 'Z' || p->field[THREADS] < 2) return true;
  process thread;
  snprintf(thread.folder, sizeof thread.folder, "/proc/%d/task", pid);
  DIR *tasks = opendir(thread.folder);
  for (const struct dirent *entry; tasks && (entry = readdir(tasks)) != NULL;) {
    snprintf(thread.folder, sizeof thread.folder, "/proc/%d/task/%.16s", pid, entry->d_name);
    if (entry->d_name[0] == '.' || !read_stat(&thread) || thread.field[STATE] == 'Z') continue;
    memcpy(p->folder, thread.folder, sizeof p->folder);
    p->field[RESIDENT] = thread.field[RESIDENT];
    break;
  }
  if (tasks) closedir(tasks);
  return true;
}

qs_usage qs_sample_usage(const qs_pids *pids) {
  qs_usage usage = {0};
  uint64_t tick_us = 1000000 / (uint64_t)sysconf(_SC_CLK_TCK), page = (uint64_t)getpagesize();
  for (size_t i = 0; i < pids->count; i++) {
    process p;
    if (!find_process(pids->items[i], &p)) continue;
    usage.tasks += p.field[THREADS];
    usage.resident += p.field[RESIDENT] * page;
    for (int n = USER_TIME; n <= CHILDREN_SYSTEM_TIME; n++) usage.cpu_us += p.field[n] * tick_us;
  }
  return usage;
}

/* Where `inode` is, or would go. */
static size_t place_of(const qs_shared_files *files, uint64_t inode) {
  size_t low = 0;
  for (size_t high = files->count; low < high;) {
    size_t middle = (low + high) / 2;
    if (files->inodes[middle] < inode)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static bool is_counted(const qs_shared_files *files, uint64_t inode) {
  size_t at = place_of(files, inode);
  return at < files->count && files->inodes[at] == inode;
}

/* If memory runs out, the file counts again wherever it is met. */
static void mark_counted(qs_shared_files *files, uint64_t inode) {
  if (files->count == files->capacity) {
    size_t capacity = files->capacity ? files->capacity * 2 : 64;
    uint64_t *inodes = realloc(files->inodes, capacity * sizeof *inodes);
    if (!inodes) return;
    files->inodes = inodes;
    files->capacity = capacity;
  }
  size_t at = place_of(files, inode);
  memmove(files->inodes + at + 1, files->inodes + at, (files->count++ - at) * sizeof inode);
  files->inodes[at] = inode;
}

static void add_open_files(const process *p, qs_shm_view shm, qs_shared_files *files) {
  char path[80], target[16];
  snprintf(path, sizeof path, "%s/fd", p->folder);
  DIR *fds = opendir(path);
  for (const struct dirent *entry; fds && (entry = readdir(fds)) != NULL;) {
    struct stat status;
    memset(target, 0, sizeof target);
    if (readlinkat(dirfd(fds), entry->d_name, target, sizeof target - 1) < 0) continue;
    bool in_shm = shm != QS_SHM_OWN && qs_starts_with(target, "/dev/shm/");
    if (!(in_shm || qs_starts_with(target, "/memfd:")) ||
        fstatat(dirfd(fds), entry->d_name, &status, 0) != 0 || status.st_blocks == 0 ||
        (shm == QS_SHM_TALLIED && in_shm && status.st_nlink > 0) ||
        is_counted(files, status.st_ino))
      continue;
    files->bytes += (uint64_t)status.st_blocks * 512;
    mark_counted(files, status.st_ino);
  }
  if (fds) closedir(fds);
}

void qs_find_shared_files(const qs_pids *pids, qs_shm_view shm, qs_shared_files *files) {
  struct statfs mount;
  struct shm_info segments;
  files->bytes = files->count = 0;
  if (shm == QS_SHM_OWN && statfs("/dev/shm", &mount) == 0)
    files->bytes += (mount.f_blocks - mount.f_bfree) * (uint64_t)mount.f_bsize;
  if (shm == QS_SHM_OWN && shmctl(0, SHM_INFO, (struct shmid_ds *)&segments) >= 0)
    files->bytes += (segments.shm_rss + segments.shm_swp) * (uint64_t)getpagesize();
  for (size_t i = 0; i < pids->count; i++) {
    process p;
    if (find_process(pids->items[i], &p)) add_open_files(&p, shm, files);
  }
}

static bool is_counted_by_name(qs_shm_view shm, const char *mapping) {
  bool in_shm = qs_starts_with(mapping, "/dev/shm/");
  if (shm == QS_SHM_OWN) return in_shm || qs_starts_with(mapping, "/SYSV");
  return shm == QS_SHM_TALLIED && in_shm && !qs_ends_with(mapping, " (deleted)\n");
}

/* The process's share, in KiB, of the mapped pages that `files` has counted already. */
static uint64_t mapped_twice(const process *p, qs_shm_view shm, const qs_shared_files *files) {
  char path[80], line[512];
  uint64_t total = 0;
  bool counted = false;
  snprintf(path, sizeof path, "%s/smaps", p->folder);
  FILE *maps = fopen(path, "re");
  while (maps && fgets(line, sizeof line, maps)) {
    char rights[8];
    int at = 0;
    if (sscanf(line, "%*x-%*x %7s %*s %*s %n", rights, &at) == 1 && at > 0) {
      char *name;
      uint64_t inode = strtoull(line + at, &name, 10);
      name += strspn(name, " ");
      counted = rights[3] == 's' && (is_counted(files, inode) || is_counted_by_name(shm, name));
    } else if (counted && qs_starts_with(line, "Pss:")) {
      total += qs_number_after(line, "Pss:", 10);
    }
  }
  if (maps) fclose(maps);
  return total;
}

/* In KiB. Leaves both as they are if the kernel does not say. */
static bool read_shares(const process *p, uint64_t *own, uint64_t *shared) {
  char path[80], text[4096];
  snprintf(path, sizeof path, "%s/smaps_rollup", p->folder);
  if (qs_read_small(AT_FDCWD, path, text, sizeof text) <= 0 || !strstr(text, "\nPss_Anon:"))
    return false;
  *own = qs_number_after(text, "\nPss_Anon:", 10) + qs_number_after(text, "\nSwapPss:", 10);
  *shared = qs_number_after(text, "\nPss_Shmem:", 10);
  return true;
}

static bool is_mapped(process *p) {
  return read_stat(p) && p->field[RESIDENT] > 0;
}

/* Until its exec, a child of vfork or posix_spawn has the very memory of its parent. */
static bool borrows_memory(pid_t pid, const process *p) {
  enum { FORKED_WITHOUT_EXEC = 0x40 };
  process parent;
  if (!(p->field[FLAGS] & FORKED_WITHOUT_EXEC)) return false;
  long order = syscall(SYS_kcmp, pid, (pid_t)p->field[PARENT], KCMP_VM, 0, 0);
  if (order >= 0 || errno == ESRCH) return order == 0;
  return find_process((pid_t)p->field[PARENT], &parent) && parent.field[SIZE] == p->field[SIZE] &&
         parent.field[RESIDENT] == p->field[RESIDENT];
}

uint64_t qs_measure_memory(const qs_pids *pids, qs_shm_view shm, const qs_shared_files *files,
                           uint64_t *cached) {
  uint64_t kib = 0;
  for (size_t i = 0; i < pids->count; i++) {
    char path[80], text[4096];
    process p;
    if (!find_process(pids->items[i], &p) || borrows_memory(pids->items[i], &p)) continue;
    snprintf(path, sizeof path, "%s/status", p.folder);
    qs_read_small(AT_FDCWD, path, text, sizeof text);
    uint64_t file = qs_number_after(text, "\nRssFile:", 10) * 1024;
    uint64_t own = qs_number_after(text, "\nRssAnon:", 10) + qs_number_after(text, "\nVmSwap:", 10);
    uint64_t shared = qs_number_after(text, "\nRssShmem:", 10);
    if (file > *cached) *cached = file;
    /* One process shares with nobody. For one that hides its maps, the larger figures stand. */
    bool overlaps = shared && (files->bytes || shm == QS_SHM_TALLIED);
    if (pids->count > 1 || overlaps) read_shares(&p, &own, &shared);
    if (overlaps) {
      /* A mapping that comes or goes meanwhile is missing from one of the two readings. */
      uint64_t twice = mapped_twice(&p, shm, files), after = shared;
      if (!read_shares(&p, &own, &after) && !is_mapped(&p)) continue;
      if (after < shared) shared = after;
      shared -= twice < shared ? twice : shared;
    }
    kib += own + shared;
  }
  return kib * 1024;
}
