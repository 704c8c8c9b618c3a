#include "guard/file_op.h"
#include "guard/linux/guard.h"
#include "os/posix/disk.h"

static const char *check_move(qs_check *check, const qs_file_op *file_op, mode_t type) {
  struct stat replaced;
  const char *rule = qs_check_move(check, file_op->path, file_op->other, type);
  if (!rule && qs_stat_path(file_op->other, &replaced) == 0 &&
      !(S_ISREG(type) && S_ISREG(replaced.st_mode)))
    rule = qs_check_remove(check, file_op->other, replaced.st_mode);
  int error = rule ? 0 : qs_copies_install(&check->copies, &check->guard->exemptions);
  qs_copies_finish(&check->copies, rule || error ? QS_COPIES_UNDO : QS_COPIES_KEEP);
  return error ? qs_failure(error) : rule;
}

static const char *check_change(qs_check *check, const qs_file_op *file_op) {
  struct stat status = {0};
  qs_git_role role = QS_GIT_NOTHING;
  const char *path = file_op->path, *rule;
  bool exists = qs_stat_path(path, &status) == 0;
  switch (file_op->kind) {
  case QS_FILE_OP_WRITE:
    rule =
        exists ? qs_check_change(check, path, &role) : qs_check_create(check, path, S_IFREG, &role);
    if (rule || !role) return rule;
    return file_op->content ? qs_check_content(check, path, role, file_op->content)
                            : QS_GIT_SETTINGS_RULE;
  case QS_FILE_OP_TOUCH:
    return qs_check_change(check, path, &role);
  case QS_FILE_OP_MKDIR:
    return qs_check_create(check, path, S_IFDIR, &role);
  case QS_FILE_OP_SYMLINK:
    check->link_text = file_op->other;
    return qs_check_create(check, path, S_IFLNK, &role);
  case QS_FILE_OP_REMOVE:
    return qs_check_remove(check, path, status.st_mode & S_IFMT);
  default:
    return check_move(check, file_op, status.st_mode);
  }
}

const char *qs_check_file_op(qs_arena *arena, const qs_policy *policy, const qs_file_op *file_op) {
  qs_guard guard;
  qs_check check = {.guard = &guard};
  if (file_op->kind == QS_FILE_OP_READ) {
    qs_verdict verdict = qs_may_read(policy, file_op->path);
    return verdict.allowed ? NULL : verdict.rule;
  }
  qs_guard_init(&guard, policy, NULL);
  const char *rule = check_change(&check, file_op);
  if (rule) rule = qs_arena_copy(arena, rule);
  if (check.arena.failed) arena->failed = true;
  qs_arena_free(&check.arena);
  qs_guard_free(&guard);
  return rule;
}
