#include "helper/linux/broker/outside.h"

#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/linux/command/session_link.h"
#include "helper/linux/command/unconfined.h"
#include "os/posix/io.h"
#include "policy/path.h"

/* A container has no helper outside it, and a mount needs a namespace of the command's own. */
static bool has_way_out(const qs_spec *spec) {
  return spec->features.isolated ? getpid() == 1 && !spec->policy.alias[0]
                                 : !spec->features.own_network;
}

/* Returns whether the mounts show nothing of the host's at `path` or above it. */
static bool is_on_own_root(qs_call *call, const char *path) {
  struct stat status;
  do path = qs_path_parent(&call->check.arena, path);
  while (!call->check.arena.failed && path[1] && lstat(path, &status) != 0);
  return call->broker->setup.spec->own_root && lstat(path, &status) == 0 &&
         status.st_dev == call->broker->root_device;
}

/* Returns whether this user could write a file or a folder there without the sandbox. */
static bool is_writable(int folder, const char *name, bool vacant) {
  struct stat status;
  bool exists = fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
  if (exists && vacant) return false;
  if (exists ? !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) : errno != ENOENT) return false;
  return (exists && faccessat(folder, name, W_OK, 0) == 0) || faccessat(folder, ".", W_OK, 0) == 0;
}

static bool is_prepared(const qs_broker *broker, const char *path) {
  for (unsigned i = 0; i < broker->outside_count; i++)
    if (qs_equal(broker->outside[i].path, path)) return true;
  return false;
}

bool qs_prepare_outside(qs_call *call, const char *path, bool vacant) {
  qs_broker *broker = call->broker;
  const qs_spec *spec = broker->setup.spec;
  if (is_prepared(broker, path)) return true;
  bool hidden = spec->features.isolated && !qs_may_read(&spec->policy, path).allowed;
  if (!has_way_out(spec) || broker->outside_count == QS_MOST_QUESTIONS ||
      (hidden && !is_on_own_root(call, path)))
    return false;
  const char *parent = qs_path_parent(&call->check.arena, path);
  int folder = qs_ask_session_helper(broker->setup.fds[QS_FD_LIFE], QS_OPEN_FOLDER, parent, -1);
  bool added = folder >= 0 && is_writable(folder, qs_path_name(path), vacant);
  pthread_mutex_lock(&broker->mutex);
  const char *copy = added ? qs_arena_copy(&broker->arena, path) : "";
  added = added && !broker->arena.failed && !call->check.arena.failed &&
          broker->outside_count < QS_MOST_QUESTIONS;
  if (added) {
    broker->outside[broker->outside_count] = (qs_outside_path){copy, folder, hidden};
    broker->outside_count++;
  }
  pthread_mutex_unlock(&broker->mutex);
  if (!added) qs_close(&folder);
  return added;
}

static bool is_allowed(const qs_broker *broker, const qs_outside_path *outside) {
  return qs_was_allowed(broker->setup.questions, outside->path);
}

const qs_outside_path *qs_outside_holder(qs_broker *broker, const char *path) {
  for (unsigned i = 0; i < broker->outside_count; i++)
    if (qs_path_within(path, broker->outside[i].path) && is_allowed(broker, &broker->outside[i]))
      return &broker->outside[i];
  return NULL;
}

static int move_to_host(qs_call *call, const qs_outside_path *holder, qs_place *place, int found) {
  qs_arena *arena = &call->check.arena;
  const struct stat seen = place->status;
  bool opened = place->object >= 0;
  const char *way =
      qs_path_below(qs_path_parent(arena, place->path), qs_path_parent(arena, holder->path), false);
  if (arena->failed) return -ENOMEM;
  int folder = qs_open_without_links(holder->folder, way[0] ? way : ".", O_PATH | O_DIRECTORY);
  int error = errno;
  qs_place_close(place);
  if (folder < 0) return -error;
  place->folder = folder;
  snprintf(place->name, sizeof place->name, "%s", qs_path_name(place->path));
  if (!opened) return found;
  int result = qs_place_open(place);
  bool same = place->status.st_dev == seen.st_dev && place->status.st_ino == seen.st_ino;
  return result == 0 && !same ? -ESTALE : result;
}

/* A descriptor that the command opened for reading is on the mount that it sees. */
static bool is_on_read_only_mount(const qs_place *place) {
  struct statvfs mount;
  return place->object >= 0 && place->status.st_nlink > 0 && fstatvfs(place->object, &mount) == 0 &&
         mount.f_flag & ST_RDONLY;
}

int qs_step_outside(qs_call *call, qs_place *place, int found) {
  const qs_outside_path *holder =
      found == 0 || found == -ENOENT ? qs_outside_holder(call->broker, place->path) : NULL;
  if (!holder) return found;
  if (!call->outside) {
    call->outside = call->runs_again = true;
    return -EAGAIN;
  }
  bool names_entry = place->folder >= 0 ? place->object >= 0 || !qs_place_is_dots(place)
                                        : is_on_read_only_mount(place);
  return call->locked && names_entry ? move_to_host(call, holder, place, found) : found;
}

static bool is_shown(qs_arena *arena, const qs_outside_path *outside) {
  struct stat real, shown;
  bool exists =
      fstatat(outside->folder, qs_path_name(outside->path), &real, AT_SYMLINK_NOFOLLOW) == 0 &&
      (S_ISREG(real.st_mode) || S_ISDIR(real.st_mode));
  if (lstat(outside->path, &shown) != 0)
    return !exists && lstat(qs_path_parent(arena, outside->path), &shown) == 0;
  return exists && real.st_dev == shown.st_dev && real.st_ino == shown.st_ino;
}

/* Brings the mounts of the hidden paths up to date with the host. */
static void update_mounts(qs_broker *broker) {
  qs_arena arena = {0};
  for (unsigned i = 0; i < broker->outside_count; i++) {
    const qs_outside_path *outside = &broker->outside[i];
    if (!outside->hidden || !is_allowed(broker, outside) ||
        qs_outside_holder(broker, qs_path_parent(&arena, outside->path)) ||
        is_shown(&arena, outside))
      continue;
    if (!atomic_exchange(&broker->changed_root, true))
      qs_recorder_signal(broker->setup.recorder, QS_ROOT_CHANGED);
    int mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    qs_ask_session_helper(broker->setup.fds[QS_FD_LIFE], QS_SHOW_PATH, outside->path, mounts);
    qs_close(&mounts);
  }
  qs_arena_free(&arena);
}

void qs_handle_outside(qs_call *call, void (*handle)(void *call)) {
  update_mounts(call->broker);
  int error = qs_run_unconfined(handle, call);
  if (error) call->result = -error;
  update_mounts(call->broker);
}
