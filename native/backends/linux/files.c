/* The host's own file calls, through the guard that the broker uses.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/linux/session.h"
#include "guard/linux/guard.h"
#include "guard/linux/tree_lock.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"

enum { MOST_NEW_FOLDERS = 2048 };

#define ONLY_INSIDE "only commands have this path, inside the sandbox"

typedef struct {
  qs_guard guard;
  qs_check check;
  qs_proc_view proc_view;
  qs_place place;
  const char *verb, *path;
  qs_error *err;
} file_call;

static file_call *begin(const qs_policy *policy, qs_history *history, const char *verb,
                        const char *path, qs_error *err) {
  file_call *call = calloc(1, sizeof *call);
  if (!call) {
    qs_fail_memory(err);
    return NULL;
  }
  qs_guard_init(&call->guard, policy, history);
  call->check.guard = &call->guard;
  call->proc_view.own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
  qs_place_init(&call->place, &call->proc_view);
  call->verb = verb;
  call->path = path;
  call->err = err;
  return call;
}

static void end(file_call *call) {
  qs_place_close(&call->place);
  qs_close(&call->proc_view.own_fds);
  qs_arena_free(&call->check.arena);
  qs_guard_free(&call->guard);
  free(call);
}

static bool fail(const file_call *call, int error) {
  errno = error;
  return qs_fail_errno(call->err, "could not %s %.500s", call->verb, call->path);
}

static bool refuse(const file_call *call, const char *path, const char *rule) {
  if (qs_failure_errno(rule)) return fail(call, qs_failure_errno(rule));
  return qs_fail(call->err, QS_PERMISSION_DENIED, "%s refused: %.500s (%s)", call->verb, path,
                 qs_reason_text(rule));
}

/* Resolves the path and checks the policy on where it leads, whether or not anything is there: a
 * denied file's absence is not told either. `*found` is 0 or a negative errno. */
static bool find(file_call *call, bool write, bool follow, int *found) {
  const qs_policy *policy = call->guard.policy;
  qs_place *place = &call->place;
  const char *rule = NULL;
  qs_place_close(place);
  qs_place_init(place, &call->proc_view);
  *found = qs_place_find(place, -1, call->path);
  if (*found == 0)
    *found = follow ? qs_guard_follow(&call->guard, place, write, &rule) : qs_place_open(place);
  else
    qs_place_close(place);
  const char *path =
      place->path[0] ? place->path : qs_path_absolute(&call->check.arena, "/", call->path);
  qs_verdict verdict = (write ? qs_may_write : qs_may_read)(policy, path);
  if (!rule && !verdict.allowed) rule = verdict.rule;
  if (!rule &&
      (verdict.flags & QS_RULE_PROVIDED || place->through_proc || qs_path_within(path, "/proc") ||
       (write && qs_path_within(path, "/sys")) || (*found == 0 && qs_place_is_ours(place))))
    rule = ONLY_INSIDE;
  if (rule) return refuse(call, path, rule);
  const qs_tree_lock *lock = call->check.lock;
  return !lock || qs_scope_covers(&lock->scope, qs_folder_to_lock(policy, place->path)) ||
         fail(call, EAGAIN);
}

static bool require_file(const file_call *call) {
  mode_t type = call->place.status.st_mode;
  if (S_ISDIR(type)) return fail(call, EISDIR);
  if (call->place.slash) return fail(call, ENOTDIR);
  return S_ISREG(type) ||
         qs_fail(call->err, QS_EXECUTION_FAILED, "could not %s %.500s: it is not a regular file",
                 call->verb, call->path);
}

static bool too_large(const file_call *call) {
  return qs_fail(
      call->err, QS_EXECUTION_FAILED,
      "could not %s %.500s: it is over the limit of %d MiB. Use a command for such files.",
      call->verb, call->path, QS_LARGEST_FILE >> 20);
}

static bool read_found(file_call *call, qs_buffer *content) {
  if (call->place.status.st_size > QS_LARGEST_FILE) return too_large(call);
  int fd = qs_place_reopen(&call->place, O_RDONLY | O_NONBLOCK);
  if (fd < 0) return fail(call, -fd);
  qs_buffer_reserve(content, (size_t)call->place.status.st_size + 4096);
  bool whole = qs_read_all(fd, content, QS_LARGEST_FILE);
  qs_close(&fd);
  return whole || (errno == EFBIG ? too_large(call) : fail(call, errno));
}

bool qs_backend_read_file(const qs_policy *policy, const char *path, qs_buffer *content,
                          qs_error *err) {
  file_call *call = begin(policy, NULL, "read", path, err);
  int found;
  if (!call) return false;
  bool done = find(call, false, true, &found) && (found == 0 || fail(call, -found)) &&
              require_file(call) && read_found(call, content);
  end(call);
  return done;
}

/* Makes the first folder that is missing on the way to the place. */
static bool make_next_folder(file_call *call, const qs_buffer *content) {
  qs_arena *arena = &call->check.arena;
  qs_git_role role;
  struct stat status;
  const char *rule = qs_check_create(&call->check, call->place.path, S_IFREG, &role);
  if (!rule && role) rule = qs_check_content(&call->check, call->place.path, role, content);
  if (rule) return refuse(call, call->place.path, rule);
  const char *missing = qs_path_parent(arena, call->place.path);
  while (missing[1] && qs_stat_path(qs_path_parent(arena, missing), &status) != 0)
    missing = qs_path_parent(arena, missing);
  int result = qs_place_find(&call->place, -1, missing);
  if (result != 0) return fail(call, -result);
  rule = qs_check_create(&call->check, call->place.path, S_IFDIR, &role);
  if (rule) return refuse(call, call->place.path, rule);
  if (mkdirat(call->place.folder, call->place.name, 0777) != 0)
    return fail(call, errno == EEXIST ? ENOENT : errno);
  qs_record_made(&call->guard.exemptions, call->place.folder, call->place.name);
  return true;
}

static bool write_locked(file_call *call, const qs_buffer *content, unsigned mode) {
  qs_place *place = &call->place;
  qs_git_role role;
  int found;
  for (int made = 0;; made++) {
    if (!find(call, true, true, &found)) return false;
    if (found != -ENOENT || place->folder >= 0 || !place->path[0] || made == MOST_NEW_FOLDERS)
      break;
    if (!make_next_folder(call, content)) return false;
    qs_arena_free(&call->check.arena);
  }
  bool exists = found == 0;
  if (!exists && (found != -ENOENT || place->folder < 0)) return fail(call, -found);
  if (exists ? !require_file(call) : place->slash && !fail(call, EISDIR)) return false;
  const char *rule = exists ? qs_check_change(&call->check, place->path, &role)
                            : qs_check_create(&call->check, place->path, S_IFREG, &role);
  if (!rule && role) rule = qs_check_content(&call->check, place->path, role, content);
  if (rule) return refuse(call, place->path, rule);
  if (exists && faccessat(place->folder, place->name, W_OK, 0) != 0) return fail(call, errno);
  struct stat like =
      exists ? place->status : (struct stat){.st_uid = (uid_t)-1, .st_gid = (gid_t)-1};
  if (mode) like.st_mode = mode;
  qs_before_removal(&call->check, place->path);
  qs_before_creation(&call->check, place->path);
  if (!qs_replace_file(place->folder, place->name, content->data, content->length,
                       exists || mode ? &like : NULL))
    return fail(call, errno);
  qs_record_made(&call->guard.exemptions, place->folder, place->name);
  return true;
}

static bool remove_locked(file_call *call) {
  qs_place *place = &call->place;
  int found;
  if (!find(call, true, false, &found)) return false;
  if (found != 0 || place->folder < 0) return fail(call, found ? -found : EINVAL);
  const char *rule = qs_check_remove(&call->check, place->path, place->status.st_mode & S_IFMT);
  if (rule) return refuse(call, place->path, rule);
  qs_before_removal(&call->check, place->path);
  return unlinkat(place->folder, place->name, S_ISDIR(place->status.st_mode) ? AT_REMOVEDIR : 0) ==
             0 ||
         fail(call, errno);
}

/* The path is resolved once to learn which folder to lock, and again under the lock. */
static bool lock_for(file_call *call, qs_tree_lock *lock, bool follow) {
  qs_lock_scope scope = {0};
  int found;
  if (lock->fd < 0) return fail(call, errno);
  if (!find(call, true, follow, &found)) return false;
  qs_scope_add(&scope, qs_folder_to_lock(call->guard.policy, call->place.path));
  qs_scope_add_project(&scope, call->guard.policy);
  return qs_tree_lock_take(lock, &scope, true) || fail(call, errno);
}

/* Writes `content`, or with NULL removes the file. */
static bool change(qs_backend_session *session, const qs_policy *policy, const char *path,
                   const qs_buffer *content, unsigned mode, qs_error *err) {
  qs_history *history = session->history < 0 ? NULL : qs_history_map(session->history);
  if (!history && session->history >= 0) return qs_fail_memory(err);
  file_call *call = begin(policy, history, content ? "write" : "remove", path, err);
  qs_tree_lock lock;
  if (!call) {
    qs_history_unmap(history);
    return false;
  }
  qs_tree_lock_init(&lock, qs_tree_lock_open(session->folders.state_root));
  bool locked = !content || content->length <= QS_LARGEST_FILE
                    ? lock_for(call, &lock, content != NULL)
                    : too_large(call);
  call->check.lock = &lock;
  bool done = locked && (content ? write_locked(call, content, mode) : remove_locked(call));
  if (locked) qs_tree_lock_release(&lock);
  qs_tree_lock_free(&lock);
  qs_close(&lock.fd);
  end(call);
  qs_history_unmap(history);
  return done;
}

bool qs_backend_write_file(qs_backend_session *session, const qs_policy *policy, const char *path,
                           const qs_buffer *content, unsigned mode, qs_error *err) {
  return change(session, policy, path, content, mode, err);
}

bool qs_backend_remove_file(qs_backend_session *session, const qs_policy *policy, const char *path,
                            qs_error *err) {
  return change(session, policy, path, NULL, 0, err);
}

bool qs_backend_list_folder(qs_arena *arena, const qs_policy *policy, const char *path,
                            const char **real, qs_strings *names, qs_error *err) {
  file_call *call = begin(policy, NULL, "list", path, err);
  char alias[32];
  int found;
  if (!call) return false;
  bool done = find(call, false, true, &found) && (found == 0 || fail(call, -found)) &&
              (S_ISDIR(call->place.status.st_mode) || fail(call, ENOTDIR)) &&
              (access(qs_place_alias(&call->place, alias), R_OK) == 0 || fail(call, errno));
  if (done) {
    *real = qs_arena_copy(arena, call->place.path);
    *names = qs_real_disk.list(&qs_real_disk, arena, alias, QS_MARKED_NAMES);
  }
  end(call);
  return done;
}

qs_verdict qs_backend_explain_write(qs_backend_session *session, qs_arena *arena,
                                    const qs_policy *policy, const qs_resolved *place) {
  qs_guard guard;
  qs_check check = {.guard = &guard};
  qs_git_role role = QS_GIT_NOTHING;
  qs_history *history = session && session->history >= 0 ? qs_history_map(session->history) : NULL;
  qs_guard_init(&guard, policy, history);
  qs_verdict verdict = qs_may_write(guard.policy, place->path);
  const char *rule = qs_check_change(&check, place->path, &role);
  if (!rule && role && place->entry.type != QS_FOLDER) rule = QS_GIT_SETTINGS_RULE;
  if (rule) verdict = (qs_verdict){.rule = qs_arena_copy(arena, rule)};
  qs_arena_free(&check.arena);
  qs_guard_free(&guard);
  qs_history_unmap(history);
  return verdict;
}
