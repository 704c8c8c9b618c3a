#include "helper/darwin/git_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "guard/posix/git_content.h"
#include "helper/darwin/git_check.h"
#include "os/posix/io.h"
#include "plans/darwin.h"
#include "policy/path.h"

/* A larger workspace would hold up each command for seconds. */
enum { MOST_FOLDERS = 50000 };

/* The bytes of the record that are locked: one by whoever reads or writes it, and one by all whose
 * commands run. */
enum { TURN, RUNNING };

static bool lock(int record, int byte, int type, bool wait) {
  struct flock range = {.l_type = (short)type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  return TEMP_FAILURE_RETRY(fcntl(record, wait ? F_SETLKW : F_SETLK, &range)) == 0;
}

/* Opens the record, or with `flags` of O_CREAT makes it, and waits for its turn. */
static bool take_turn(qs_git_watch *watch, int flags) {
  const char *workspace = watch->order->policy.workspace;
  struct stat status;
  if (watch->open) return lock(watch->record, TURN, F_WRLCK, true);
  watch->path = qs_arena_format(&watch->arena, "%s/git-%016" PRIx64,
                                qs_path_parent(&watch->arena, watch->session_folder),
                                qs_hash(workspace, strlen(workspace)));
  while (!watch->open && !watch->arena.failed) {
    watch->record = open(watch->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
    bool locked = watch->record >= 0 && lock(watch->record, TURN, F_WRLCK, true) &&
                  fstat(watch->record, &status) == 0;
    watch->open = locked && status.st_nlink > 0;
    if (!watch->open) qs_close(&watch->record);
    if (!locked) break;
  }
  return watch->open;
}

/* Returns false for a record that is empty or cut short. */
static bool load(const qs_git_watch *watch, qs_git_scan *scan) {
  qs_buffer bytes = {0};
  bool read = lseek(watch->record, 0, SEEK_SET) == 0 &&
              qs_read_all(watch->record, &bytes, SIZE_MAX / 2) && bytes.length > 0;
  qs_reader in = qs_reader_of(&bytes);
  read = read && qs_equal(qs_get_text(&in), watch->order->policy.workspace);
  for (size_t left = read ? qs_get_count(&in) : 0; left > 0 && !in.failed; left--) {
    const char *path = qs_get_text(&in);
    qs_git_file file = {.role = (qs_git_role)qs_get_number(&in)};
    file.type = (qs_entry_type)qs_get_number(&in);
    file.mode = (uint32_t)qs_get_number(&in);
    qs_reader text = qs_get_bytes(&in);
    file.text = (qs_buffer){.data = (char *)text.at, .length = (size_t)(text.end - text.at)};
    qs_git_scan_add(scan, path, file);
  }
  qs_buffer_free(&bytes);
  return read && !in.failed && !scan->arena.failed;
}

static bool save(const qs_git_watch *watch, const qs_git_scan *scan) {
  qs_buffer bytes = {0};
  qs_put_text(&bytes, watch->order->policy.workspace);
  qs_put_number(&bytes, scan->files.count);
  for (const qs_table_entry *entry = scan->files.first; entry; entry = entry->next) {
    const qs_git_file *file = entry->value;
    qs_put_text(&bytes, entry->key);
    qs_put_number(&bytes, file->role);
    qs_put_number(&bytes, file->type);
    qs_put_number(&bytes, file->mode);
    qs_put_bytes(&bytes, file->text.data, file->text.length);
  }
  /* What grows is written first, so that a full disk leaves the earlier record whole. */
  off_t size = lseek(watch->record, 0, SEEK_END);
  bool saved = !bytes.failed && size >= 0 &&
               ((size_t)size >= bytes.length ||
                qs_write_all(watch->record, bytes.data + size, bytes.length - (size_t)size)) &&
               lseek(watch->record, 0, SEEK_SET) == 0 &&
               qs_write_all(watch->record, bytes.data, bytes.length);
  qs_buffer_free(&bytes);
  return saved;
}

/* Checks the files against the record if `judge` is set and there is one, and records them as they
 * then are. Returns whether the record can serve a later check. `*settled` is cleared if a check is
 * still owed. */
static bool renew(const qs_git_watch *watch, bool judge, bool *settled) {
  const qs_policy *policy = &watch->order->policy;
  qs_reader plan = watch->order->plan;
  bool hooks_held = qs_get_number(&plan) & QS_SEATBELT_PATTERNS;
  qs_git_scan before = {0}, now = {0};
  bool known = load(watch, &before);
  bool whole = known && judge
                   ? qs_check_git_files(policy, hooks_held, &before, &now, watch->refusals)
                   : qs_scan_git_files(policy, known ? SIZE_MAX : MOST_FOLDERS, &before, &now);
  *settled = whole || !known;
  bool saved = whole && save(watch, &now);
  qs_git_scan_free(&before);
  qs_git_scan_free(&now);
  return saved;
}

static void leave(qs_git_watch *watch, bool settled) {
  if (settled && lock(watch->record, RUNNING, F_WRLCK, false)) unlink(watch->path);
  qs_close(&watch->record);
  watch->open = false;
}

/* While a command that cannot write in the project runs, changes there are somebody else's. */
static bool concerns(const qs_order *order) {
  const qs_policy *policy = &order->policy;
  for (size_t i = 0; !order->direct && i < policy->rule_count; i++) {
    const char *path = policy->rules[i].path;
    if (policy->rules[i].kind == QS_ALLOW_WRITE &&
        (qs_in_project(policy, path) || qs_path_within(policy->workspace, path) ||
         qs_path_within(policy->linked_repository, path)))
      return true;
  }
  return false;
}

bool qs_git_watch_begin(qs_git_watch *watch) {
  const qs_policy *policy = &watch->order->policy;
  bool settled;
  if (!concerns(watch->order)) return true;
  /* Searching the home folder would also make macOS ask the user about each private folder. */
  if (qs_path_within(policy->home, policy->workspace) ||
      !take_turn(watch, policy->guard_git ? O_CREAT : 0))
    return !policy->guard_git;
  bool watched = renew(watch, true, &settled) && policy->guard_git &&
                 lock(watch->record, RUNNING, F_RDLCK, true);
  if (watched)
    lock(watch->record, TURN, F_UNLCK, false);
  else
    leave(watch, settled);
  return watched || !policy->guard_git;
}

void qs_git_watch_check(qs_git_watch *watch) {
  bool settled;
  if (!watch->open || !take_turn(watch, 0)) return;
  renew(watch, true, &settled);
  lock(watch->record, TURN, F_UNLCK, false);
}

/* What a command with allowGitConfig leaves is accepted, also for those that run beside it. */
void qs_git_watch_end(qs_git_watch *watch) {
  bool settled;
  if (concerns(watch->order) && take_turn(watch, 0)) {
    renew(watch, watch->order->policy.guard_git, &settled);
    leave(watch, settled);
  }
  qs_arena_free(&watch->arena);
}
