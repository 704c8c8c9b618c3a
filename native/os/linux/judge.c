#include "os/linux/shared/guard.h"
#include "os/os.h"
#include "os/posix/shared/disk.h"

static const char *judge_move(qs_check *check, const qs_deed *deed, mode_t type) {
  struct stat replaced;
  const char *rule = qs_check_move(check, deed->path, deed->other, type);
  if (rule || qs_stat_path(deed->other, &replaced) != 0) return rule;
  return S_ISREG(type) && S_ISREG(replaced.st_mode)
             ? NULL
             : qs_check_remove(check, deed->other, replaced.st_mode);
}

static const char *judge_change(qs_check *check, const qs_deed *deed) {
  struct stat status = {0};
  qs_git_role role = QS_GIT_NOTHING;
  const char *path = deed->path, *rule;
  bool exists = qs_stat_path(path, &status) == 0;
  switch (deed->kind) {
  case QS_DEED_WRITE:
    rule =
        exists ? qs_check_change(check, path, &role) : qs_check_create(check, path, S_IFREG, &role);
    if (rule || !role) return rule;
    return deed->content ? qs_check_content(check, path, role, deed->content)
                         : QS_GIT_SETTINGS_RULE;
  case QS_DEED_TOUCH:
    return qs_check_change(check, path, &role);
  case QS_DEED_MKDIR:
    return qs_check_create(check, path, S_IFDIR, &role);
  case QS_DEED_SYMLINK:
    check->link_text = deed->other;
    return qs_check_create(check, path, S_IFLNK, &role);
  case QS_DEED_REMOVE:
    return qs_check_remove(check, path, status.st_mode & S_IFMT);
  default:
    return judge_move(check, deed, status.st_mode);
  }
}

const char *qs_os_judge(qs_arena *arena, const qs_policy *policy, const qs_deed *deed) {
  qs_guard guard;
  qs_check check = {.guard = &guard};
  if (deed->kind == QS_DEED_READ) {
    qs_verdict verdict = qs_may_read(policy, deed->path);
    return verdict.allowed ? NULL : verdict.rule;
  }
  qs_guard_init(&guard, policy, NULL);
  const char *rule = judge_change(&check, deed);
  if (rule) rule = qs_arena_copy(arena, rule);
  if (check.arena.failed) arena->failed = true;
  qs_arena_free(&check.arena);
  qs_guard_free(&guard);
  return rule;
}
