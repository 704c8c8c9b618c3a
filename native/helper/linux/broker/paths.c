#include "helper/linux/broker/paths.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/hooks.h"
#include "helper/linux/broker/linked_caches.h"
#include "helper/linux/broker/outside.h"
#include "helper/linux/broker/refusals.h"
#include "helper/linux/command/unconfined.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"

int qs_lock(qs_call *call, bool exclusive) {
  qs_unlock(call);
  /* Where a call writes is known only once its path is resolved, which needs the lock. So the first
   * try is a guess: the project, and for a shared call the last one's folder too. */
  call->scope = call->needed;
  if (!exclusive && call->scope.count == 0) qs_scope_add(&call->scope, call->last_locked);
  qs_scope_add_project(&call->scope, call->broker->policy);
  call->locked = qs_tree_lock_take(&call->broker->lock, &call->scope, exclusive);
  call->exclusive = exclusive;
  call->check.lock = call->locked ? &call->broker->lock : NULL;
  return call->locked ? 0 : -ENOLCK;
}

int qs_require_locked(qs_call *call, const char *folder) {
  qs_scope_add(&call->needed, folder);
  if (qs_scope_covers(&call->scope, folder)) return 0;
  call->runs_again = true;
  return -EAGAIN;
}

/* Passes `found` on if the lock covers the place. Otherwise the call is to be handled again. */
static int require_scope(qs_call *call, const qs_place *place, int found) {
  if (!call->locked || place->path[0] != '/') return found;
  const char *folder = qs_folder_to_lock(call->broker->policy, place->path);
  if (folder) call->last_locked = folder;
  return qs_require_locked(call, folder) == 0 ? found : -EAGAIN;
}

void qs_unlock(qs_call *call) {
  if (call->locked) qs_tree_lock_release(&call->broker->lock);
  call->locked = false;
  call->check.lock = NULL;
}

static int find_entry(qs_call *call, qs_place *place, int fd, const char *path) {
  qs_place_close(place);
  qs_place_init(place, &call->proc_view);
  bool relative = path[0] && path[0] != '/';
  int base = relative ? qs_reach(call, fd) : -1;
  if (relative && base < 0) return base;
  int result = qs_place_find(place, base, path);
  bool moved;
  if (call->locked && !call->finds_source)
    result = qs_redirect_write(call, place, result, false, &moved);
  return require_scope(call, place, result);
}

int qs_find(qs_call *call, qs_place *place, int fd, const char *path) {
  return qs_step_outside(call, place, find_entry(call, place, fd, path));
}

int qs_find_object(qs_call *call, qs_place *place, int fd, const char *path, int at_flags,
                   bool write) {
  if (!path[0] && at_flags & AT_EMPTY_PATH) {
    int file = qs_reach(call, fd);
    if (file < 0) return file;
    return qs_step_outside(call, place, require_scope(call, place, qs_place_adopt(place, file)));
  }
  const char *rule = NULL;
  int result = find_entry(call, place, fd, path);
  if (result != 0)
    qs_place_close(place);
  else if (at_flags & AT_SYMLINK_NOFOLLOW && !place->slash)
    result = qs_place_open(place);
  else
    result = qs_guard_follow(&call->broker->guard, place, write, &rule);
  bool moved = false;
  if (call->locked && !call->finds_source && !rule)
    result = qs_redirect_write(call, place, result, true, &moved);
  if (moved && result == 0) result = qs_guard_follow(&call->broker->guard, place, write, &rule);
  result = qs_step_outside(call, place, require_scope(call, place, result));
  if (call->runs_again) return -EAGAIN;
  if (rule) return (int)qs_refuse(call, write ? QS_OP_WRITE : QS_OP_READ, place->path, rule);
  return result == 0 && place->slash && !S_ISDIR(place->status.st_mode) ? -ENOTDIR : result;
}

int qs_lock_and_find(qs_call *call, bool exclusive) {
  int result = qs_lock(call, exclusive);
  if (result == 0)
    result = qs_find(call, &call->place, qs_folder_argument(call, false), call->path);
  if (result == 0 && qs_needs_exclusive(call)) return qs_lock_and_find(call, true);
  return result;
}

bool qs_needs_exclusive(const qs_call *call) {
  return !call->exclusive && call->broker->policy->guard_git &&
         qs_git_name_matters(qs_path_name(call->place.path));
}

long qs_write_not_found(qs_call *call, const qs_place *place, long error, bool creating) {
  const qs_broker *broker = call->broker;
  if (error != -ENOENT || place->path[0] != '/' || !broker->setup.spec->features.isolated ||
      qs_folder_verdict(broker->policy, place->path, false).allowed ||
      qs_may_read(broker->policy, place->path).allowed)
    return error;
  /* It is out of the sandbox's sight, and may well exist. */
  const char *rule = qs_may_write(broker->policy, place->path).rule;
  if (creating) return qs_refuse(call, QS_OP_WRITE, place->path, rule);
  qs_recorder_add_violation(broker->setup.recorder, QS_OP_WRITE, place->path, rule, true);
  return error;
}

const char *qs_host_entry_refusal(qs_call *call, const char *path, bool exists) {
  qs_broker *broker = call->broker;
  if (qs_path_within(path, "/proc") || qs_path_within(path, "/sys"))
    return QS_PROTECTED("system", "this changes the system");
  if (!qs_path_within(path, "/dev")) return NULL;
  const char *name = qs_path_below(path, "/dev/shm", false);
  if (!name || !name[0]) return QS_PROTECTED("system", "devices may be used, not changed");
  if (getpid() == 1) return NULL; /* with its own namespaces comes its own /dev/shm */

  size_t length = strcspn(name, "/");
  pthread_mutex_lock(&broker->mutex);
  bool own = qs_table_find(&broker->own_shm, name, length), is_new = !exists && !name[length];
  if (!own && is_new) own = qs_table_add(&broker->arena, &broker->own_shm, name, length);
  pthread_mutex_unlock(&broker->mutex);
  if (!own && is_new) return qs_failure(ENOMEM);
  return own ? NULL : QS_PROTECTED("system", "this is another program's shared memory");
}

bool qs_lists_changes(const qs_call *call, const char *path) {
  return !(qs_folder_verdict(call->broker->policy, path, true).flags & QS_RULE_SCRATCH);
}

qs_tracker *qs_lock_tracker(qs_call *call) {
  qs_command_checkpoint *checkpoint = call->broker->setup.checkpoint;
  if (!call->tracks) qs_checkpoint_enter(checkpoint);
  call->tracks = true;
  return qs_checkpoint_lock(checkpoint);
}

void qs_stop_tracking(qs_call *call) {
  if (call->tracks) qs_checkpoint_leave(call->broker->setup.checkpoint);
  call->tracks = false;
}

void qs_note(qs_call *call, const char *path, const struct stat *now, qs_intent intent) {
  qs_command_checkpoint *checkpoint = call->broker->setup.checkpoint;
  qs_state state = now ? qs_state_of(now) : (qs_state){0};
  if (!qs_lists_changes(call, path)) return;
  qs_changes_before(&call->broker->setup.recorder->changes, path, now);
  /* Opening a named pipe changes nothing, and may wait for ever. */
  if (state.type == QS_SPECIAL || !qs_checkpoint_covers(checkpoint, path)) return;
  qs_track(qs_lock_tracker(call), path, &state, intent);
  qs_checkpoint_unlock(checkpoint);
}

bool qs_is_nameless(const qs_place *place) {
  return place->folder < 0 && (place->path[0] != '/' || (place->status.st_nlink == 0 &&
                                                         qs_starts_with(place->path, "/memfd:")));
}

long qs_allow_change(qs_call *call, qs_place *place, qs_intent intent, qs_git_role *role) {
  *role = QS_GIT_NOTHING;
  if (qs_is_nameless(place)) return 0;
  const char *rule = qs_check_change(&call->check, place->path, role);
  if (call->handles_hooks && qs_is_at_hook(call, rule)) return QS_AT_HOOK;
  if (!rule && place->status.st_nlink > 0) rule = qs_host_entry_refusal(call, place->path, true);
  if (rule) return qs_refuse(call, QS_OP_WRITE, place->path, rule);
  if (place->status.st_nlink > 0) qs_note(call, place->path, &place->status, intent);
  return 0;
}

/* Where a yes can need a mount point the sandbox's root is writable, and what is put there is lost.
 * Landlock keeps the broker off it, if there is one. */
static bool is_on_writable_root(const qs_broker *broker, const qs_place *place) {
  const qs_spec *spec = broker->setup.spec;
  struct stat folder;
  return spec->asks && spec->own_root && (!spec->features.landlock_abi || qs_is_unconfined()) &&
         fstat(place->folder, &folder) == 0 && folder.st_dev == broker->root_device;
}

long qs_allow_create(qs_call *call, qs_place *place, mode_t type, qs_git_role *role) {
  if (qs_path_within(place->path, "/proc")) return -ENOENT; /* as the kernel answers there */
  const char *rule = qs_check_create(&call->check, place->path, type, role);
  if (call->handles_hooks && qs_is_at_hook(call, rule)) return QS_AT_HOOK;
  if (!rule && S_ISDIR(type) && getpid() != 1 && qs_path_within(place->path, "/dev/shm"))
    rule = QS_PROTECTED("system",
                        "in a shared /dev/shm only files can be counted as memory; use $TMPDIR");
  if (!rule) rule = qs_host_entry_refusal(call, place->path, false);
  if (rule) return qs_refuse(call, QS_OP_WRITE, place->path, rule);
  if (is_on_writable_root(call->broker, place)) return -EROFS;
  qs_note(call, place->path, NULL, QS_DISCARDS_CONTENT);
  qs_before_creation(&call->check, place->path);
  return 0;
}

long qs_note_made(qs_call *call, const qs_place *place, long result) {
  if (result >= 0) qs_record_made(&call->broker->guard.exemptions, place->folder, place->name);
  return result;
}

/* The kernel applies the mask, since a folder's default ACL takes its place. */
int qs_umask_begin(qs_call *call) {
  qs_broker *broker = call->broker;
  char status[160];
  int result = qs_caller_status(call, status, sizeof status);
  if (result != 0) return result;
  mode_t wanted = (mode_t)qs_number_after(status, "\nUmask:", 8);
  pthread_rwlock_rdlock(&broker->umask_lock);
  if (broker->umask == wanted) return 0;
  pthread_rwlock_unlock(&broker->umask_lock);
  pthread_rwlock_wrlock(&broker->umask_lock);
  umask(broker->umask = wanted);
  return 0;
}

void qs_umask_end(qs_call *call) {
  pthread_rwlock_unlock(&call->broker->umask_lock);
}
