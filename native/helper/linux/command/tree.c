#include "helper/linux/command/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/posix/io.h"

enum { DEEPEST = 4096, PATIENCE_US = 100000, LAST_MOMENT_US = 20000 };

bool qs_pids_reserve(qs_pids *pids) {
  if (pids->count < pids->capacity) return true;
  size_t capacity = pids->capacity ? pids->capacity * 2 : 64;
  pid_t *items = realloc(pids->items, capacity * sizeof *items);
  if (!items) return false;
  pids->items = items;
  pids->capacity = capacity;
  return true;
}

bool qs_pids_add(qs_pids *pids, pid_t pid) {
  if (!qs_pids_reserve(pids)) return false;
  pids->items[pids->count++] = pid;
  return true;
}

static bool has(const qs_pids *pids, pid_t pid, size_t *at) {
  for (*at = 0; pids && *at < pids->count; ++*at)
    if (pids->items[*at] == pid) return true;
  return false;
}

bool qs_pids_has(const qs_pids *pids, pid_t pid) {
  size_t ignored;
  return has(pids, pid, &ignored);
}

bool qs_pids_remove(qs_pids *pids, pid_t pid) {
  size_t at;
  if (!has(pids, pid, &at)) return false;
  pids->items[at] = pids->items[--pids->count];
  return true;
}

static pid_t parent_of(pid_t task) {
  char file[32], status[1024];
  snprintf(file, sizeof file, "/proc/%d/status", task);
  qs_read_small(AT_FDCWD, file, status, sizeof status);
  return (pid_t)qs_number_after(status, "\nPPid:", 10);
}

static pid_t next_number(DIR *folder) {
  for (const struct dirent *entry; folder && (entry = readdir(folder)) != NULL;)
    if (entry->d_name[0] > '0' && entry->d_name[0] <= '9')
      return (pid_t)strtol(entry->d_name, NULL, 10);
  if (folder) closedir(folder);
  return 0;
}

/* After an open in /proc has failed: whether that was for more than the process having ended. */
static bool is_starved(void) {
  return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
}

static bool add_children(qs_pids *pids, pid_t parent, const qs_pids *spared) {
  char file[64];
  snprintf(file, sizeof file, "/proc/%d/task", parent);
  DIR *tasks = opendir(file);
  bool whole = tasks || !is_starved();
  for (pid_t task; (task = next_number(tasks)) != 0;) {
    qs_buffer list = {0};
    snprintf(file, sizeof file, "/proc/%d/task/%d/children", parent, task);
    int fd = open(file, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) qs_read_all(fd, &list, 1 << 26);
    if (fd >= 0 ? list.failed : is_starved()) whole = false;
    pid_t child;
    for (char *at = list.data; at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
      if (!qs_pids_has(spared, child) && !qs_pids_add(pids, child)) whole = false;
    qs_close(&fd);
    qs_buffer_free(&list);
  }
  return whole;
}

static bool is_below(pid_t task, const qs_pids *spared) {
  for (int depth = 0; task > 0 && depth < DEEPEST && !qs_pids_has(spared, task); depth++)
    if ((task = parent_of(task)) == getpid()) return true;
  return false;
}

bool qs_is_descendant(pid_t task) {
  return is_below(task, NULL);
}

bool qs_list_descendants(qs_pids *pids, const qs_pids *spared) {
  bool own_namespace = getpid() == 1 && !spared;
  pids->count = 0;
  if (own_namespace || access("/proc/thread-self/children", F_OK) != 0) {
    DIR *all = opendir("/proc");
    bool whole = all || !is_starved();
    for (pid_t pid; (pid = next_number(all)) != 0;)
      if ((own_namespace ? pid != 1 : is_below(pid, spared)) && !qs_pids_add(pids, pid))
        whole = false;
    return whole;
  }
  bool whole = add_children(pids, getpid(), spared);
  for (size_t i = 0; i < pids->count; i++)
    if (!add_children(pids, pids->items[i], spared)) whole = false;
  return whole;
}

void qs_kill_descendants(const qs_pids *spared) {
  qs_pids pids = {0};
  qs_list_descendants(&pids, spared);
  for (size_t i = 0; i < pids.count; i++) {
    /* By its group too, which also takes a child that is being forked this moment. A command has a
     * session of its own, so its groups hold nobody else. */
    pid_t group = getpgid(pids.items[i]);
    if (group > 1 && group != getpgrp()) kill(-group, SIGKILL);
    kill(pids.items[i], SIGKILL);
  }
  free(pids.items);
}

/* Outside the sandbox, a command can leave behind a process of another user's, through sudo. */
static bool all_beyond_reach(void) {
  qs_pids pids = {0};
  bool beyond = qs_list_descendants(&pids, NULL) && pids.count > 0;
  for (size_t i = 0; beyond && i < pids.count; i++)
    beyond = kill(pids.items[i], 0) != 0 && errno == EPERM;
  free(pids.items);
  return beyond;
}

/* A process that was told to end keeps that signal pending until it is gone. */
static bool is_at_work(pid_t pid) {
  const uint64_t endings =
      1U << (SIGHUP - 1) | 1U << (SIGINT - 1) | 1U << (SIGKILL - 1) | 1U << (SIGTERM - 1);
  char file[32], status[4096];
  snprintf(file, sizeof file, "/proc/%d/status", pid);
  return qs_read_small(AT_FDCWD, file, status, sizeof status) > 0 &&
         !strstr(status, "\nState:\tZ") && !(qs_number_after(status, "\nShdPnd:", 16) & endings);
}

bool qs_has_running_jobs(void) {
  for (uint64_t deadline = qs_now_us() + LAST_MOMENT_US; qs_now_us() < deadline;) {
    pid_t pid = waitpid(-1, NULL, WNOHANG | __WALL);
    if (pid < 0) return false;
    if (pid == 0) usleep(500);
  }
  qs_pids pids = {0};
  bool found = false;
  qs_list_descendants(&pids, NULL);
  for (size_t i = 0; !found && i < pids.count; i++) found = is_at_work(pids.items[i]);
  free(pids.items);
  return found;
}

void qs_end_tree(const pid_t *watched, int *status) {
  uint64_t deadline = qs_now_us() + PATIENCE_US;
  for (int found;;) {
    pid_t pid = waitpid(-1, &found, WNOHANG | __WALL);
    if (pid == 0 && getpid() == 1) {
      kill(-1, SIGKILL); /* all of this namespace, in one step */
      pid = waitpid(-1, &found, __WALL);
    } else if (pid == 0) {
      qs_kill_descendants(NULL);
      if (qs_now_us() > deadline && all_beyond_reach()) return;
      usleep(200);
    }
    if (pid < 0 && errno == ECHILD) return;
    if (watched && pid == *watched) *status = found;
  }
}
