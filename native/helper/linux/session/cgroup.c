#include "helper/linux/session/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "ipc/linux_spec.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"
#include "policy/strength.h"

enum { MEMORY, PIDS, CPU };
enum { CPU_PERIOD_US = 100000, REMOVE_TRIES = 200 };

#define NOTE "cgroups"
#define PREFIX "qiming-"

static const char *const controllers[QS_CONTROLLERS] = {"memory", "pids", "cpu"};

/* Whether a list with commas or spaces, up to its line's end, holds `word`. */
static bool lists(const char *list, const char *word) {
  for (size_t length; (length = strcspn(list, ", :\n")) > 0; list += length + 1) {
    if (length == strlen(word) && strncmp(list, word, length) == 0) return true;
    if (list[length] != ',' && list[length] != ' ') break;
  }
  return false;
}

static const char *next_line(const char *text) {
  text += strcspn(text, "\n");
  return text + (*text == '\n');
}

/* This process's cgroup in the v1 hierarchy of `controller`, or with NULL in the v2 one. */
static const char *own_cgroup(qs_arena *arena, const char *table, const char *controller) {
  for (const char *line = table; *line; line = next_line(line)) {
    const char *names = strchr(line, ':'), *path = names ? strchr(names + 1, ':') : NULL;
    if (path && (controller ? lists(names + 1, controller) : path == names + 1))
      return qs_arena_slice(arena, path + 1, strcspn(path + 1, "\n"));
  }
  return NULL;
}

static const char *own_folder(qs_arena *arena, const char *table, const char *mounts,
                              const char *controller) {
  const char *own = own_cgroup(arena, table, controller);
  const char *mark = controller ? " - cgroup " : " - cgroup2 ";
  for (const char *type = mounts; own && (type = strstr(type + 1, mark)) != NULL;) {
    char root[512], point[512];
    const char *line = type, *options = strchr(type + strlen(mark), ' ');
    while (line > mounts && line[-1] != '\n') line--;
    if (sscanf(line, "%*s %*s %*s %511s %511s", root, point) != 2 || !options) continue;
    const char *below = qs_path_below(own, root, false);
    if (below && (!controller || lists(options + 1, controller)))
      return qs_path_join(arena, qs_arena_copy(arena, point), below);
  }
  return NULL;
}

static bool make_folder(const char *path) {
  return mkdir(path, 0755) == 0 || errno == EEXIST;
}

static bool is_listed_in(qs_arena *arena, const char *folder, const char *file, const char *word) {
  char list[256];
  qs_read_small(AT_FDCWD, qs_path_join(arena, folder, file), list, sizeof list);
  return lists(list, word);
}

static bool hand_down(qs_arena *arena, const char *folder, const char *controller) {
  return qs_write_small(AT_FDCWD, qs_path_join(arena, folder, "cgroup.subtree_control"),
                        qs_arena_format(arena, "+%s", controller));
}

/* v2 hands controllers down only from a cgroup with no process in it. A scope that systemd made for
 * this session helper alone is emptied by moving into a leaf of it. */
static void vacate_own_scope(qs_arena *arena, const char *own) {
  const char *name = qs_path_name(own), *leaf = qs_path_join(arena, own, "helper");
  if (!qs_starts_with(name, PREFIX) || !qs_ends_with(name, ".scope") || !make_folder(leaf) ||
      !qs_write_small(AT_FDCWD, qs_path_join(arena, leaf, "cgroup.procs"), "0"))
    return;
  for (size_t i = 0; i < QS_CONTROLLERS; i++) hand_down(arena, own, controllers[i]);
}

void qs_cgroups_open(qs_cgroups *cgroups, const char *session_folder) {
  qs_arena *arena = &cgroups->arena, scratch = {0};
  const char *table = qs_real_disk.read(&qs_real_disk, &scratch, "/proc/self/cgroup");
  const char *mounts = qs_real_disk.read(&qs_real_disk, &scratch, "/proc/self/mountinfo");
  const char *name = qs_arena_format(arena, PREFIX "%s", qs_path_name(session_folder));
  const char *unified =
      table && mounts && mounts[0] ? own_folder(arena, table, mounts, NULL) : NULL;
  const char *note = "";
  if (unified) vacate_own_scope(arena, unified);
  for (size_t i = 0; table && mounts && mounts[0] && i < QS_CONTROLLERS; i++) {
    const char *own = own_folder(arena, table, mounts, controllers[i]);
    cgroups->unified[i] =
        !own && unified && is_listed_in(arena, unified, "cgroup.subtree_control", controllers[i]);
    if (cgroups->unified[i]) own = unified;
    if (!own) continue;
    cgroups->folders[i] = qs_path_join(arena, own, name);
    note = qs_arena_format(arena, "%s%s\n", note, cgroups->folders[i]);
  }
  qs_arena_free(&scratch);

  /* The note comes first, so that no crash leaves a cgroup that nobody knows of. */
  int folder = qs_open_path(session_folder, O_PATH | O_DIRECTORY);
  bool noted = !arena->failed && note[0] && qs_replace_file(folder, NOTE, note, strlen(note), NULL);
  qs_close(&folder);
  for (size_t i = 0; i < QS_CONTROLLERS; i++) {
    const char *path = cgroups->folders[i];
    if (!path || !noted || !make_folder(path) ||
        (cgroups->unified[i] && !hand_down(arena, path, controllers[i])))
      cgroups->folders[i] = NULL;
  }
}

static bool set(int folder, const char *name, uint64_t value) {
  char text[32];
  snprintf(text, sizeof text, "%" PRIu64, value);
  return qs_write_small(folder, name, text);
}

static bool limit_memory(int folder, bool unified, uint64_t bytes, int *fds) {
  if (!set(folder, unified ? "memory.max" : "memory.limit_in_bytes", bytes)) return false;
  /* Else the limit would only push the command into swap. Each file is absent on some kernels. */
  bool no_swap = unified ? set(folder, "memory.swap.max", 0)
                         : set(folder, "memory.memsw.limit_in_bytes", bytes) ||
                               set(folder, "memory.swappiness", 0);
  if (!no_swap && errno != ENOENT) return false;
  fds[QS_FD_MEMORY_EVENTS] =
      openat(folder, unified ? "memory.events" : "memory.oom_control", O_RDONLY | O_CLOEXEC);
  fds[QS_FD_MEMORY_STAT] = openat(folder, "memory.stat", O_RDONLY | O_CLOEXEC);
  return fds[QS_FD_MEMORY_EVENTS] >= 0 && fds[QS_FD_MEMORY_STAT] >= 0;
}

static bool limit(size_t controller, int folder, bool unified, uint64_t value, int *fds) {
  if (controller == MEMORY) return limit_memory(folder, unified, value, fds);
  if (controller == CPU)
    return set(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", value * CPU_PERIOD_US / 1000);
  fds[QS_FD_PIDS_EVENTS] = openat(folder, "pids.events", O_RDONLY | O_CLOEXEC);
  return fds[QS_FD_PIDS_EVENTS] >= 0 && set(folder, "pids.max", value);
}

static void name_cgroup(char path[PATH_MAX], const char *folder, unsigned serial) {
  snprintf(path, PATH_MAX, "%s/%u", folder, serial);
}

unsigned qs_cgroups_add(const qs_cgroups *cgroups, unsigned serial, const qs_limits *limits,
                        int *fds, bool *refused) {
  static const qs_aspect aspects[] = {QS_MEMORY, QS_PROCESSES, QS_CPU};
  uint64_t values[] = {limits->memory_bytes, limits->processes, limits->cpu_thousandths};
  unsigned held = 0;
  *refused = false;
  if (values[CPU] >= (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * 1000) {
    values[CPU] = 0; /* the machine itself holds it */
    if (cgroups->folders[CPU]) held |= 1U << QS_CPU;
  }
  for (size_t i = 0; i < QS_CONTROLLERS; i++) {
    char path[PATH_MAX];
    if (!cgroups->folders[i] || values[i] == 0) continue;
    name_cgroup(path, cgroups->folders[i], serial);
    int folder = make_folder(path) ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    bool unified = cgroups->unified[i];
    /* In v1 a thread that moves itself takes no global lock, which would cost milliseconds. */
    if (folder >= 0 && limit(i, folder, unified, values[i], fds))
      fds[QS_FD_JOIN_MEMORY + i] =
          openat(folder, unified ? "cgroup.procs" : "tasks", O_WRONLY | O_CLOEXEC);
    if (fds[QS_FD_JOIN_MEMORY + i] >= 0)
      held |= 1U << aspects[i];
    else
      *refused = true;
    if (unified && fds[QS_FD_CGROUP] < 0)
      fds[QS_FD_CGROUP] = folder;
    else
      qs_close(&folder);
  }
  return held;
}

bool qs_cgroups_remove(const qs_cgroups *cgroups, unsigned serial) {
  bool gone = true;
  for (size_t i = 0; i < QS_CONTROLLERS; i++) {
    char path[PATH_MAX];
    if (!cgroups->folders[i]) continue;
    name_cgroup(path, cgroups->folders[i], serial);
    if (rmdir(path) != 0 && errno == EBUSY) gone = false;
  }
  return gone;
}

static bool remove_with_children(const char *folder) {
  qs_arena arena = {0};
  if (rmdir(folder) == 0 || errno != EBUSY) return true;
  qs_strings names = qs_real_disk.list(&qs_real_disk, &arena, folder, false);
  for (size_t i = 0; i < names.count; i++) rmdir(qs_path_join(&arena, folder, names.items[i]));
  qs_arena_free(&arena);
  return rmdir(folder) == 0;
}

static void remove_when_empty(const char *folder) {
  for (int tries = 0; tries < REMOVE_TRIES && !remove_with_children(folder); tries++) usleep(5000);
}

void qs_cgroups_close(const qs_cgroups *cgroups) {
  for (size_t i = 0; i < QS_CONTROLLERS; i++)
    if (cgroups->folders[i]) remove_when_empty(cgroups->folders[i]);
}

void qs_cgroups_remove_all(const char *session_folder) {
  qs_arena arena = {0};
  const char *note =
      qs_real_disk.read(&qs_real_disk, &arena, qs_path_join(&arena, session_folder, NOTE));
  for (const char *line = note; line && *line; line = next_line(line)) {
    const char *folder = qs_arena_slice(&arena, line, strcspn(line, "\n"));
    if (qs_starts_with(qs_path_name(folder), PREFIX)) remove_when_empty(folder);
  }
  qs_arena_free(&arena);
}
